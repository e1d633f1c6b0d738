"""Every stated limit on input. Each is checked before the work that it bounds."""

TEXT_CHARACTERS = 20_000
RUNGS = 32
NEW_TOKENS = 1024
ALPHA = 1e6
PAIRS = 16
WAITING_JOBS = 16
TEXT_FILE_BYTES = 50 * 2**20
VECTOR_FILE_BYTES = 256 * 2**20
