"""A text that a model wrote, which knows whether the model ended it."""

UNFINISHED_MARK = " […]"


class Written(str):
    finished: bool
    """False if it was cut at a limit of tokens."""

    def __new__(cls, text: str, finished: bool = False) -> "Written":
        written = super().__new__(cls, text)
        written.finished = finished
        return written


def marked(text: str, finished: bool | None) -> str:
    """For a table or a terminal, where nothing else would show that a text is not all there."""
    return text + UNFINISHED_MARK if finished is False else str(text)
