"""Who writes the example replies: the model itself, another local model, or an OpenAI-compatible endpoint."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from steering import limits
from steering.errors import SteeringError
from steering.generation.decoding import row_for, stream_writings
from steering.model.loading import Model
from steering.model.profiles import profile_of
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.scoring.endpoint import ChatEndpoint, CutShort
from steering.settings import Settings

KEY_VARIABLE = "STEERING_WRITER_KEY"
ITSELF = "self"
WRITTEN_TOKENS = 64

_ENDPOINT_TOKENS = 256
_TEMPERATURE = 0.5


class Writer(Protocol):
    @property
    def name(self) -> str: ...

    def write(self, prompts: Sequence[Prompt], seed: int, progress: Progress) -> Iterator[list[str]]:
        """Every prompt's reply so far, each time that one has grown. In the end, one that was cut short is empty."""


@dataclass(frozen=True)
class LocalWriter:
    model: Model

    def __post_init__(self) -> None:
        if not self.model.tokenizer.is_chat:
            raise SteeringError(f"{self.name} is not a chat model, so it cannot write example replies: name a writer.")

    @property
    def name(self) -> str:
        return self.model.identity.short_name

    def write(self, prompts: Sequence[Prompt], seed: int, progress: Progress) -> Iterator[list[str]]:
        rows = [row_for(self.model, prompt, seed * len(prompts) + row) for row, prompt in enumerate(prompts)]
        settings = Settings(tokens=WRITTEN_TOKENS, temperature=_TEMPERATURE)
        for step, writings in enumerate(stream_writings(self.model, rows, settings), 1):
            progress("Writing example replies", step, WRITTEN_TOKENS)
            yield ["" if writing.ending == "length" else str(writing.text(self.model)) for writing in writings]


@dataclass(frozen=True)
class EndpointWriter:
    address: str = field(repr=False)
    model: str | None = None

    @property
    def name(self) -> str:
        """Never the address, which a vector file or a visitor must not learn."""
        return self.model or "an endpoint"

    def write(self, prompts: Sequence[Prompt], seed: int, progress: Progress) -> Iterator[list[str]]:
        endpoint, replies = ChatEndpoint(self.address, self.model, "writer", KEY_VARIABLE), [""] * len(prompts)
        for index, prompt in enumerate(prompts):
            progress("Writing example replies", index, len(prompts))
            with suppress(CutShort):
                answer = endpoint.ask(prompt.messages, _ENDPOINT_TOKENS, temperature=_TEMPERATURE, seed=seed)
                replies[index] = answer[: limits.EXAMPLE_CHARACTERS_IN_PAGE]
            yield list(replies)


def load_writer(
    model: Model, writer: str | Model | None = None, writer_model: str | None = None, progress: Progress = silent
) -> Writer:
    """By default the larger model that the profile names, or else the model itself."""
    if isinstance(writer, str) and writer.lower().startswith(("http://", "https://")):
        return EndpointWriter(writer, writer_model)
    if writer_model:
        raise SteeringError("The writer's model is named only for an endpoint: give its address as the writer.")
    if isinstance(writer, Model):
        return LocalWriter(writer)
    profile = profile_of(model.identity)
    name = writer or (profile and profile.writer) or ITSELF
    return LocalWriter(model if name in (ITSELF, model.name) else model.companion(name, progress))
