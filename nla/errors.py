"""The exception that this package's users are meant to read."""


class CheckpointError(ValueError):
    """A checkpoint that cannot be used. The message is one sentence that names the cause."""
