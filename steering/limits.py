"""Every stated limit on input. Each is checked before the work that it bounds."""

from numbers import Real

from steering.errors import SteeringError, TooLong

TEXT_CHARACTERS = 20_000
SENTENCE_CHARACTERS = 300
NAME_CHARACTERS = 80
OWN_VECTORS = 40
RUNGS = 32
MESSAGES = 400
EVALUATION_CELLS = 200
NEW_TOKENS = 1024
LADDER_TOKENS_IN_PAGE = 25_000
PROMPTS = 100_000
PROMPTS_IN_PAGE = 24
SERVED_ROWS = 32
WAITING_ROWS = 128
CHOICES = 8
STOP_SEQUENCES = 32
BODY_BYTES = 2**20
ALPHA = 1e6
PAIRS = 16
REQUEST_CHARACTERS = 600
EXAMPLES_IN_PAGE = 32
EXAMPLE_CHARACTERS_IN_PAGE = 1000
BLEND_PARTS = 8
LIVE_SWEEP_TEXTS = 400
SAVED_CHARACTERS = 3_000_000
REPLIES = 10_000
REPLIES_IN_PAGE = 500
VERDICT_PROMPTS = 16
SHADED_WORDS = 300
JOB_TOKENS = 100_000
WAITING_JOBS = 400
JOBS_A_VISITOR = 20
TEXT_FILE_BYTES = 50 * 2**20
FILE_LINES = 1_000_000
TABLE_COLUMNS = 1000
MARKDOWN_CHARACTERS = 10_000_000
VECTOR_FILE_ARRAYS = 50_000
VECTOR_META_BYTES = 32 * 2**20
PACKED_META_BYTES = 4 * 2**20
FOREIGN_VECTOR_BYTES = 32 * 2**20
VECTOR_FILE_BYTES = 256 * 2**20


def check_length(text: str, what: str) -> None:
    if not text.strip():
        raise SteeringError(f"The {what} is empty.")
    if len(text) > TEXT_CHARACTERS:
        raise TooLong(f"The {what} is too long: {len(text):,} characters, and the limit is {TEXT_CHARACTERS:,}.")


def check_alpha(alpha: float) -> None:
    if not isinstance(alpha, Real) or not abs(float(alpha)) <= ALPHA:
        raise SteeringError(f"α must be a finite number within ±{ALPHA:,.0f}, not {alpha}.")


def check_size(size: int, most: int, subject: str) -> None:
    """In bytes, since a rounded size may equal the limit that it passes."""
    if size > most:
        raise SteeringError(f"{subject} {size:,} bytes, and the limit is {most >> 20} MB ({most:,} bytes).")


def check_cells(cells: int) -> None:
    if not 1 <= cells <= EVALUATION_CELLS:
        raise SteeringError(f"An evaluation has 1 to {EVALUATION_CELLS} cells (layers × strengths), not {cells:,}.")
