"""Who writes the example replies: the model itself, another local model, or an OpenAI-compatible endpoint."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from huggingface_hub import InferenceClient

from steering import limits
from steering.catalogue.profiles import profile_of
from steering.errors import SteeringError
from steering.generation.decoding import row_for, stream_tokens
from steering.generation.settings import Settings
from steering.model.loading import Model, load_model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent

KEY_VARIABLE = "STEERING_WRITER_KEY"
ITSELF = "self"

_TOKENS = 28
_TEMPERATURE = 0.5
_TIMEOUT_SECONDS = 60


class Writer(Protocol):
    @property
    def name(self) -> str: ...

    def write(self, prompts: Sequence[Prompt], seed: int, progress: Progress) -> Iterator[list[str]]:
        """Every prompt's reply so far, each time that one has grown."""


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
        for step, written in enumerate(
            stream_tokens(self.model, rows, Settings(tokens=_TOKENS, temperature=_TEMPERATURE)), 1
        ):
            progress("Writing example replies", step, _TOKENS)
            yield [self.model.tokenizer.decode(tokens) for tokens in written]


@dataclass(frozen=True)
class EndpointWriter:
    address: str = field(repr=False)
    model: str | None = None

    @property
    def name(self) -> str:
        """Never the address, which a vector file or a visitor must not learn."""
        return self.model or "an endpoint"

    def write(self, prompts: Sequence[Prompt], seed: int, progress: Progress) -> Iterator[list[str]]:
        # With no key at all, the client would send the user's Hub token to this address.
        key = os.environ.get(KEY_VARIABLE) or "none"
        client = InferenceClient(base_url=self.address, api_key=key, timeout=_TIMEOUT_SECONDS)
        options: dict[str, Any] = {"model": self.model, "max_tokens": 2 * _TOKENS, "temperature": _TEMPERATURE}
        replies = [""] * len(prompts)
        for index, prompt in enumerate(prompts):
            progress("Writing example replies", index, len(prompts))
            messages = [{"role": role, "content": text} for role, text in prompt.messages]
            try:
                answer = client.chat_completion(messages, seed=seed, **options).choices[0].message.content
                replies[index] = (answer or "").strip()[: limits.EXAMPLE_CHARACTERS_IN_PAGE]
            except Exception as error:  # The client raises its HTTP library's errors, and anything on a malformed body.
                raise SteeringError(f"The writer's endpoint {_fault(error)}.") from error
            yield list(replies)


def _fault(error: Exception) -> str:
    if status := getattr(getattr(error, "response", None), "status_code", None):
        advice = f"check the key in {KEY_VARIABLE}" if status in (401, 403) else "check its address and --writer-model"
        return f"answered with HTTP {status}: {advice}"
    if isinstance(error, ValueError | TypeError | AttributeError | LookupError):
        return "did not answer as an OpenAI-compatible chat API does: check its address"
    return "could not be reached: check its address, and that it is running"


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
    name = writer or (profile.writer if (profile := profile_of(model.identity)) else ITSELF)
    if name in (ITSELF, model.name):
        return LocalWriter(model)
    if (name, "writer") not in model.companions:
        model.companions[name, "writer"] = load_model(name, model.device, progress=progress)
    return LocalWriter(model.companions[name, "writer"])
