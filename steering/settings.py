"""How text is written, apart from its prompt, vector and α.

Python's keywords, the commands' flags, the route's fields and the page's form are all made from `Settings`.
"""

import inspect
import math
from collections.abc import Callable, Collection
from dataclasses import Field, dataclass, field, fields
from numbers import Integral
from typing import Any, TypeVar, get_args

from steering import defaults, limits
from steering.defaults import Operation, Scale
from steering.errors import SteeringError

Function = TypeVar("Function", bound=Callable[..., Any])


def setting(default: Any, label: str, explanation: str) -> Any:
    """The page shows the label, and both the page and `--help` show the explanation."""
    return field(default=default, metadata={"label": label, "explanation": explanation})


@dataclass(frozen=True, kw_only=True)
class Settings:
    tokens: int | None = setting(
        None,
        "New tokens",
        f"At most this many. By default a chat reply runs until the model ends it, up to {limits.NEW_TOKENS:,}. "
        f"A rung shows its first {defaults.CHAT_PREVIEW_TOKENS}, and other text has {defaults.TOKENS}.",
    )
    seed: int = setting(0, "Seed", "The same seed draws the same random numbers.")
    temperature: float | None = setting(
        None,
        "Temperature",
        f"0 is greedy. By default {defaults.GUARDED_TEMPERATURE} for a chat reply that is guarded against loops, "
        f"and otherwise {defaults.TEMPERATURE}.",
    )
    layer: int | None = setting(None, "Layer", f"Steered in place of the vector's own. {defaults.LAYER_NUMBERING}")
    scale: Scale = setting("typical", "Scale", "The length that α multiplies: a typical token's, each token's, or 1.")
    operation: Operation = setting(
        "add", "Operation", "Ablate takes the direction away, wholly at α = 1. Clamp holds every token at α along it."
    )
    top_p: float = setting(defaults.TOP_P, "Top-p", "Tokens are drawn from the likeliest, up to this share in all.")
    repetition_penalty: float | None = setting(
        None, "Repetition penalty", f"1 is none. By default {defaults.REPETITION_PENALTY}, or none if greedy."
    )
    loop_guard: bool = setting(
        True,
        "Guard against loops",
        "In a sampled, steered chat reply, a phrase is less likely to be repeated.",
    )
    reply_only: bool | None = setting(
        None, "Steer the reply only", "By default a chat model's prompt is left unsteered, and a base model's is not."
    )
    steer_history: bool = setting(
        False, "Steer the earlier turns too", "Steers the whole prompt, with a conversation's earlier turns."
    )
    system: str | None = setting(
        None, "System prompt", f"For a chat model. By default “{defaults.SYSTEM_PROMPT}” Empty gives the model's own."
    )
    reply_start: str = setting("", "Start of the reply", "The model goes on from this text.")

    def __post_init__(self) -> None:
        is_count = isinstance(self.tokens, Integral) and 1 <= int(self.tokens) <= limits.NEW_TOKENS
        if self.tokens is not None and not is_count:
            raise SteeringError(f"The number of new tokens must be from 1 to {limits.NEW_TOKENS:,}, not {self.tokens}.")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise SteeringError(f"The temperature must be 0 (greedy) or more, not {self.temperature}.")
        if not 0 < self.top_p <= 1:
            raise SteeringError(f"Top-p must be above 0 and at most 1, not {self.top_p}.")
        if not 0 < self.penalty < math.inf:
            raise SteeringError(f"The repetition penalty must be above 0 (1 is none), not {self.penalty}.")
        check_seed(self.seed)
        check_operation(self.operation, self.scale)

    @property
    def samples(self) -> bool:
        return self.temperature != 0

    def temperature_for(self, is_chat: bool) -> float:
        if self.temperature is not None:
            return self.temperature
        return defaults.GUARDED_TEMPERATURE if self.guards_loops(is_chat) else defaults.TEMPERATURE

    @property
    def penalty(self) -> float:
        if self.repetition_penalty is not None:
            return self.repetition_penalty
        return defaults.REPETITION_PENALTY if self.samples else 1.0

    def steers_reply_only(self, is_chat: bool) -> bool:
        """A steered prompt is read askew, and the reply then loses the question."""
        return is_chat and not self.steer_history if self.reply_only is None else self.reply_only

    def guards_loops(self, is_chat: bool) -> bool:
        return is_chat and self.loop_guard and self.samples

    @property
    def keywords(self) -> dict[str, Any]:
        """To hand these settings to a public function."""
        return {option.name: getattr(self, option.name) for option in fields(Settings)}


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise SteeringError(f"The seed must be a whole number, 0 or more, not {seed}.")


def check_operation(operation: Operation, scale: Scale) -> None:
    if operation not in get_args(Operation):
        raise SteeringError(f"Unknown operation {operation!r}: use add, ablate or clamp.")
    if scale not in get_args(Scale):
        raise SteeringError(f"Unknown scale {scale!r}: use typical, token or absolute.")
    if operation == "clamp" and scale == "token":
        raise SteeringError("A clamp sets one value for all tokens, so it takes the typical or the absolute scale.")


def takes_settings(
    annotate: Callable[[Field[Any]], Any] = lambda option: option.type, only: Collection[str] | None = None
) -> Callable[[Function], Function]:
    """Spell out a function's `**options` as one keyword for each setting, for whatever reads its signature."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = [own for own in signature.parameters.values() if own.kind is not own.VAR_KEYWORD]
        for option in fields(Settings):
            if (only is None or option.name in only) and option.name not in signature.parameters:
                keyword = inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
                parameters.append(keyword.replace(annotation=annotate(option)))
                function.__annotations__[option.name] = annotate(option)
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return function

    return spell_out
