"""How far steering moves the probability of a matching answer."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nla.lazy import special

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A mean over pairs, with the 95% interval of a bootstrap over them."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> "Estimate":
        means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(1)
        return cls(float(values.mean()), *map(float, np.percentile(means, [2.5, 97.5])))

    def text(self, scale: float = 1, digits: int = 2) -> str:
        return "{0:+.{3}f} ({1:+.{3}f} to {2:+.{3}f})".format(*(scale * x for x in self), digits).replace("-", "−")


@dataclass(frozen=True)
class Effect:
    """One cell. The log-odds of a pair are log p(matching answer) − log p(other answer)."""

    layer: int | None
    """None where the vector steers several at once."""
    alpha: float
    shift: Estimate
    """The change in the matching answer's probability, between the two."""
    log_odds_shift: Estimate
    control_shift: Estimate
    control_log_odds_shift: Estimate
    wrong_way: float
    """The share of pairs whose log-odds moved against the vector."""
    kl: float
    """From the unsteered model, in nats a token, on neutral text."""
    log_odds: list[float]

    @classmethod
    def of(cls, layer: int | None, alpha: float, sign: float, kl: float, *log_odds: NDArray[np.float64]) -> "Effect":
        """From each pair's log-odds: unsteered, steered, and under the control."""
        before, steered, control = log_odds
        shifts = (
            Estimate.of(x)
            for after in (steered, control)
            for x in (special.expit(after) - special.expit(before), after - before)
        )
        shift, log_odds_shift, control_shift, control_log_odds_shift = shifts
        wrong_way = float((sign * (steered - before) < 0).mean())
        return cls(
            layer, alpha, shift, log_odds_shift, control_shift, control_log_odds_shift, wrong_way, kl, steered.tolist()
        )


@dataclass(frozen=True)
class Evaluation:
    vector: str
    model: str
    operation: str
    unsteered_log_odds: list[float]
    effects: list[Effect]
    seen: int = 0
    """How many of the pairs are known to have gone into the vector."""
    total: int = 0
    """How many pairs were given, of which these may be a sample."""

    @property
    def caption(self) -> str:
        count, before = len(self.unsteered_log_odds), special.expit(self.unsteered_log_odds).mean()
        pairs = f"a sample of {count} pairs out of {self.total:,}" if self.total > count else f"{count} pairs"
        caption = f"{self.model} · {self.operation} · {pairs}. Unsteered, the matching answer has {before:.0%}."
        if self.seen:
            caption += f" The vector was made from at least {self.seen} of them, so this flatters it."
        return caption

    def table(self) -> tuple[list[str], list[list[str]]]:
        headings = [
            "Layer",
            "α",
            "Probability, points",
            "Random vector",
            "Log-odds",
            "Random vector",
            "Wrong way",
            "KL",
        ]
        return headings, [
            [
                *("all" if effect.layer is None else str(effect.layer), f"{effect.alpha:g}"),
                *(shift.text(100, 1) for shift in (effect.shift, effect.control_shift)),
                *(shift.text() for shift in (effect.log_odds_shift, effect.control_log_odds_shift)),
                *(f"{effect.wrong_way:.0%}", f"{effect.kl:.3f}"),
            ]
            for effect in self.effects
        ]

    def to_dict(self) -> dict[str, Any]:
        effects = [{k: v._asdict() if isinstance(v, Estimate) else v for k, v in vars(e).items()} for e in self.effects]
        return asdict(self) | {"effects": effects}
