"""One choice of a request: its row, and the part of its text that can be sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from steering.generation.decoding import Writing
from steering.model.loading import Model


@dataclass(eq=False)
class Replying:
    writing: Writing
    stops: Sequence[str] = ()
    echo: str = ""
    """The prompt, if the text is to open with it."""
    sent: str = ""

    def new_text(self, model: Model) -> str:
        """What has become certain since the last call. A stop sequence ends the row."""
        writing, text = self.writing, str(self.writing.text(model))
        found = [text.index(stop) for stop in self.stops if stop in text]
        if found:
            text, writing.ending = text[: min(found)], "stop"
        elif not writing.ending:
            # The last token may begin a stop sequence.
            text = text[: len(text) - max((_overlap(text, stop) for stop in self.stops), default=0)]
        new, self.sent = text[len(self.sent) :], max(text, self.sent, key=len)
        return new


def _overlap(text: str, stop: str) -> int:
    """The length of the longest end of the text with which the stop sequence begins."""
    return next((size for size in range(min(len(text), len(stop)), 0, -1) if stop.startswith(text[-size:])), 0)
