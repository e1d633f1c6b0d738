"""Requests for a chat reply or a completion, as OpenAI's schema has them."""

import secrets
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from steering import limits
from steering.server.errors import Refusal
from steering.settings import Settings

# What would change the answer and cannot be done, each with the values that ask for nothing.
_UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "tool_choice": ("none", "auto"),
    "function_call": ("none", "auto"),
    "response_format": ({"type": "text"},),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "logit_bias": ({},),
    "modalities": (["text"],),
    "audio": (),
    "reasoning_effort": ("none",),
    "verbosity": ("medium",),
    "web_search_options": (),
    "suffix": ("",),
    "best_of": (1,),
}
# These change nothing in a reply. A model may always decline the tools that it is offered.
_IGNORED = (
    *("tools", "functions", "parallel_tool_calls"),
    *("user", "metadata", "service_tier", "safety_identifier", "store", "prediction"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "cache_control", "cache_prompt"),
)
_INSTRUCTING = ("system", "developer")


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    role: str
    content: str | list[_Part] | None = None
    tool_calls: list[Any] | None = None
    function_call: Any = None

    @property
    def text(self) -> str:
        if self.role in ("tool", "function") or self.tool_calls or self.function_call:
            raise Refusal(400, "Tool calls and their results are not supported.", "messages", "unsupported_value")
        if not isinstance(self.content, list):
            return self.content or ""
        for part in self.content:
            if part.type != "text":
                message = f"Content of type {part.type[:40]!r} is not supported: only text is."
                raise Refusal(400, message, "messages", "unsupported_value")
        return "\n".join(part.text for part in self.content)


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    model: str
    max_tokens: int = Field(limits.NEW_TOKENS, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: float = Field(0, ge=-2, le=2)
    frequency_penalty: float = Field(0, ge=-2, le=2)
    seed: int = Field(default_factory=lambda: secrets.randbelow(2**31))
    stop: str | list[str] | None = None
    n: int = Field(1, ge=1, le=limits.CHOICES)
    stream: bool = False
    stream_options: _StreamOptions | None = None

    @classmethod
    def of(cls, body: Any) -> Self:
        if not isinstance(body, dict):
            raise Refusal(400, "The body must be a JSON object.")
        given = {name: value for name, value in body.items() if value is not None and name not in _IGNORED}
        for name, harmless in _UNSUPPORTED.items():
            if name in given and given.pop(name) not in harmless:
                raise Refusal(400, f"That value of {name!r} is not supported.", name, "unsupported_parameter")
        if "max_completion_tokens" in given:
            given["max_tokens"] = given.pop("max_completion_tokens")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0] if fault["loc"] else "body")[:80]
            if fault["type"] == "extra_forbidden":
                raise Refusal(400, f"There is no parameter {name!r}.", name, "unknown_parameter") from None
            raise Refusal(400, f"The parameter {name!r} is not valid: {fault['msg'].lower()}.", name) from None

    @property
    def stops(self) -> list[str]:
        listed = [self.stop] if isinstance(self.stop, str) else self.stop or []
        if len(listed) > limits.STOP_SEQUENCES:
            raise Refusal(400, f"There are at most {limits.STOP_SEQUENCES} stop sequences.", "stop")
        return [stop for stop in listed if stop]

    def settings(self, choice: int, room: int) -> Settings:
        """What is left out has Python's default. Each further choice takes the next seed."""
        given: dict[str, Any] = {"temperature": self.temperature, "top_p": self.top_p}
        if self.top_p == 0:
            given["top_p"] = 1e-9  # Only the likeliest token.
        chosen = {name: value for name, value in given.items() if value is not None}
        tokens = max(1, min(self.max_tokens, limits.NEW_TOKENS, room))
        return Settings(tokens=tokens, seed=(self.seed + choice) % 2**64, **chosen)


class ChatRequest(Request):
    messages: list[_Message] = Field(min_length=1, max_length=limits.MESSAGES)

    @property
    def conversation(self) -> tuple[list[dict[str, str]], str]:
        """The turns, and the opening of the reply if the assistant's was the last.

        Many templates drop an instruction that is not at the head, so all of them make one system prompt.
        """
        instructions = [message.text for message in self.messages if message.role in _INSTRUCTING]
        turns = [{"role": m.role, "content": m.text} for m in self.messages if m.role not in _INSTRUCTING]
        reply_start = turns.pop()["content"] if turns and turns[-1]["role"] == "assistant" else ""
        system = [{"role": "system", "content": "\n\n".join(instructions)}] if instructions else []
        return system + turns, reply_start


class TextRequest(Request):
    prompt: str | list[str] | list[int] | list[list[int]]
    max_tokens: int = Field(16, ge=1)
    echo: bool = False

    @property
    def prompts(self) -> list[str | list[int]]:
        """Each is a text, or its tokens."""
        if isinstance(self.prompt, str):
            return [self.prompt]
        several: list[str | list[int]] = [prompt for prompt in self.prompt if not isinstance(prompt, int)]
        if len(several) * self.n > limits.SERVED_ROWS:
            raise Refusal(400, f"A request has at most {limits.SERVED_ROWS} prompts × choices.", "prompt")
        return several or [[token for token in self.prompt if isinstance(token, int)]]
