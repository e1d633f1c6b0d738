"""The one exception that users are meant to read."""

TOO_LARGE = "it is too large for this machine's memory, so choose a smaller model"


class SteeringError(ValueError):
    """A mistake in what the user gave us. The message is one sentence that names the cause."""


def first_line(error: BaseException) -> str:
    """Another library's error, cut to fit inside one of our sentences."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
