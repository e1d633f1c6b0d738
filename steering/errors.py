"""The exceptions that users are meant to read."""

import re

OUT_OF_MEMORY = "There is not enough memory: use shorter texts, fewer at once, or a smaller model."
DISK_FULL = "the disk is full"
TOO_LARGE = "it is too large for this machine's memory, so choose a smaller model"
# Libraries in Rust give these as text alone.
_NO_ROOM = {
    "no space left on device|disk quota exceeded|not enough (free )?(disk )?space|storage limit exceeded": DISK_FULL,
    "file too large": "a file is too large for this system's limit on the size of files",
}


class SteeringError(ValueError):
    """A mistake in what the user gave us. The message is one sentence that names the cause."""


class TooLong(SteeringError):
    """A text is past a limit on its length. A client of the server may shorten it and ask again."""


def cause_of(error: OSError) -> str:
    """Without its number, or the path that our own sentence names."""
    return first_line(OSError(error.strerror) if error.strerror else error)


def first_line(error: BaseException) -> str:
    """Another library's error, cut to fit inside one of our sentences."""
    for words, cause in _NO_ROOM.items():
        if re.search(words, str(error), re.IGNORECASE):
            return cause
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for this on CUDA alone. The CPU, MPS, cuBLAS and mmap each raise a RuntimeError."""
    words = r"out of memory|can(no|')t allocate|not enough memory|ALLOC_FAILED|bad_alloc|Invalid buffer size"
    return isinstance(error, MemoryError) or (
        not isinstance(error, SteeringError) and bool(re.search(words, str(error), re.IGNORECASE))
    )


def unexpected(error: Exception) -> str:
    """What a visitor is told of a failure that was no mistake of theirs."""
    if first_line(error) in _NO_ROOM.values():
        return f"The server could not write a file: {first_line(error)}."
    return OUT_OF_MEMORY if is_out_of_memory(error) else "Something went wrong on the server, and its log says what."
