"""What a model reads before it writes. `Tokenizer` renders it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prompt:
    messages: tuple[tuple[str, str], ...]
    """Each one's role and text. The last is the user's."""
    reply_start: str = ""
    """The opening of the reply, which the model goes on from."""

    @classmethod
    def of(cls, text: str, system: str | None = None, reply_start: str = "") -> "Prompt":
        opening = (("system", system),) if system and system.strip() else ()
        return cls((*opening, ("user", text)), reply_start)

    @property
    def text(self) -> str:
        return self.messages[-1][1]
