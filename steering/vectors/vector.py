"""A steering vector and its arithmetic."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from steering import defaults
from steering.defaults import Scale
from steering.errors import SteeringError
from steering.figures.markup import table
from steering.limits import check_alpha
from steering.model.identity import ModelIdentity

Array = NDArray[np.float32]

# What is left of a difference between equal vectors is rounding, and must not be scaled up.
_ROUNDING = 1e-6


def unit(array: NDArray[np.floating[Any]]) -> Array:
    """The same direction at length one. Zero stays zero."""
    length = np.linalg.norm(array.astype(np.float64))
    return np.asarray(array / length if length else array, dtype=np.float32)


def _sum(first: Array, second: Array) -> Array:
    total = first + second
    return np.zeros_like(total) if np.linalg.norm(total) <= _ROUNDING * np.linalg.norm(first) else total


@dataclass(frozen=True)
class Exported:
    """The rung that a file was exported from."""

    alpha: float
    scale: Scale = "typical"
    reply_only: bool = False

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        if self.scale not in get_args(Scale):
            raise SteeringError(f"Unknown scale {self.scale!r}: use typical, token or absolute.")

    def __str__(self) -> str:
        scale = f" on the {self.scale} scale" * (self.scale != "typical")
        return f"α = {self.alpha:g}".replace("= -", "= −") + scale + ", reply only" * self.reply_only


@dataclass(frozen=True, eq=False)
class Vector:
    """One array per known layer, of which the active `layers` are steered.

    Steering normalises the arrays, so weights in a sum set the mix and α sets the strength.
    `alpha` is a good strength on the `typical` scale. `strengths` multiplies it layer by layer, and defaults to 1.
    """

    name: str
    arrays: Mapping[int, Array] = field(repr=False)
    layers: tuple[int, ...]
    model: ModelIdentity
    alpha: float = defaults.ALPHA
    typical_norms: Mapping[int, float] = field(default_factory=dict, repr=False)
    provenance: Mapping[str, Any] = field(default_factory=dict, repr=False)
    strengths: Mapping[int, float] = field(default_factory=dict, repr=False)
    exported: Exported | None = field(default=None, repr=False)

    # Makes NumPy scalars defer to __rmul__.
    __array_ufunc__ = None

    def __post_init__(self) -> None:
        if not self.layers:
            raise SteeringError(f"The vector {self.name!r} has no active layer.")
        for layer in self.layers:
            self._check_known(layer)
        if not all(0 <= strength < math.inf for strength in self.strengths.values()):
            raise SteeringError(f"The vector {self.name!r} has a per-layer strength that is negative or not finite.")
        for layer, array in self.arrays.items():
            self.model.check_layer(layer)
            if array.shape != (self.model.width,):
                raise SteeringError(
                    f"The vector {self.name!r} has shape {array.shape}, "
                    f"but {self.model.short_name} is {self.model.width} wide."
                )
            if not np.isfinite(array).all():
                raise SteeringError(f"The vector {self.name!r} holds NaN or infinite values.")

    @property
    def layer(self) -> int:
        """The default layer: the first active one."""
        return self.layers[0]

    @property
    def direction(self) -> Array:
        """The unit direction at the default layer."""
        return self.direction_at(self.layer)

    @property
    def net_direction(self) -> Array:
        """For reading activations at the default layer: with per-layer strengths, all that is added up to there."""
        offsets = self.offsets(1, self.typical_norms) if self.strengths else {self.layer: self.direction}
        return unit(np.sum([offset for layer, offset in offsets.items() if layer <= self.layer], axis=0))

    @property
    def is_fitted(self) -> bool:
        return self.provenance.get("method") == "fitted"

    @property
    def writes_english(self) -> bool:
        """False for one that was fitted to examples in another language."""
        return bool(self.provenance.get("english", True))

    @property
    def origin(self) -> str:
        """How it was made, in a few words."""
        method, named = self.provenance.get("method", "imported"), self.provenance.get("reconstructor")
        if "pairs" in self.provenance:
            return f"{method} compiler" + (f" ({Path(named).name})" if named else "")
        if self.is_fitted:
            return f"fitted to {self.provenance.get('texts', 'examples')}"
        return f"from {self.provenance['texts']}" if "texts" in self.provenance else str(method)

    def direction_at(self, layer: int) -> Array:
        self._check_known(layer)
        return unit(self.arrays[layer])

    def offsets(self, alpha: float, norms: Mapping[int, float]) -> dict[int, Array]:
        """What is added at each active layer: α × its norm × its strength, along its direction."""
        sizes = {k: np.float32(alpha * norms.get(k, 1) * self.strengths.get(k, 1)) for k in self.layers}
        return {layer: size * self.direction_at(layer) for layer, size in sizes.items()}

    def at(self, *layers: int) -> "Vector":
        """The same vector with other layers active."""
        return replace(self, layers=tuple(dict.fromkeys(layers)))

    def check_model(self, model: ModelIdentity) -> None:
        if not self.model.is_same_model(model):
            other = "a model with other weights" if model.name == self.model.name else model.name
            raise SteeringError(
                f"The vector {self.name!r} was made for {self.model.name}, so it cannot be used with {other}."
            )

    def _repr_html_(self) -> str:
        facts = {"Model": self.model.name, "Made": self.origin, "A good α": f"{self.alpha:g}"}
        facts["Steers layers"] = ", ".join(map(str, sorted(self.layers)))
        facts["Knows"] = f"{len(self.arrays)} of {self.model.depth} layers, each {self.model.width} wide"
        return str(table(["Vector", self.name], list(facts.items())))

    def __add__(self, other: "Vector") -> "Vector":
        return self._combine(other, 1, "+") if isinstance(other, Vector) else NotImplemented

    def __sub__(self, other: "Vector") -> "Vector":
        return self._combine(other, -1, "-") if isinstance(other, Vector) else NotImplemented

    def __mul__(self, weight: float) -> "Vector":
        if not isinstance(weight, Real):
            return NotImplemented
        if not math.isfinite(weight):
            raise SteeringError(f"A vector's weight must be a finite number, not {weight}.")
        arrays = {layer: array * np.float32(weight) for layer, array in self.arrays.items()}
        return self._derived(f"{weight:g} * {self._operand}", arrays, self._sources)

    __rmul__ = __mul__

    def __neg__(self) -> "Vector":
        return self * -1

    def _combine(self, other: "Vector", sign: int, symbol: str) -> "Vector":
        other.check_model(self.model)
        name = f"{self.name} {symbol} {other.name if sign > 0 else other._operand}"
        if self.strengths or other.strengths:
            return self._mix_offsets(other * sign, name, self._sources + other._sources)
        for layer in self.layers:
            other._check_known(layer)
        shared = sorted(self.arrays.keys() & other.arrays.keys())
        arrays = {k: _sum(self.arrays[k], np.float32(sign) * other.arrays[k]) for k in shared}
        return self._derived(name, arrays, self._sources + other._sources)

    def _mix_offsets(self, other: "Vector", name: str, sources: list[str]) -> "Vector":
        """The weighted mean of what each adds at its own α, on the active layers of both."""
        layers, norms = tuple(dict.fromkeys(self.layers + other.layers)), {**other.typical_norms, **self.typical_norms}
        weights = [max(float(np.linalg.norm(v.arrays[k])) for k in v.layers) for v in (self, other)]
        weight, sized = sum(weights) or 1.0, (self.alpha * weights[0], other.alpha * weights[1])
        ours = self.offsets(sized[0], {})
        theirs = other.offsets(sized[1], {k: norm / norms[k] for k, norm in other.typical_norms.items()})
        zero = np.zeros(self.model.width, np.float32)
        totals = {k: _sum(ours.get(k, zero), theirs.get(k, zero)) for k in layers}
        strengths = {k: float(np.linalg.norm(total)) / (sum(sized) or 1) for k, total in totals.items()}
        mixed = replace(
            self, arrays=totals, layers=layers, alpha=sum(sized) / weight or self.alpha, typical_norms=norms
        )
        arrays = {k: np.float32(weight) * unit(total) for k, total in totals.items()}
        return replace(mixed._derived(name, arrays, sources), strengths=strengths)

    def _derived(self, name: str, arrays: dict[int, Array], sources: list[str]) -> "Vector":
        provenance = {"method": "blend", "sources": list(dict.fromkeys(sources))}
        return replace(self, name=name, arrays=arrays, provenance=provenance, exported=None)

    @property
    def _sources(self) -> list[str]:
        return list(self.provenance["sources"]) if self.provenance.get("method") == "blend" else [self.name]

    @property
    def _operand(self) -> str:
        return f"({self.name})" if " + " in self.name or " - " in self.name else self.name

    def _check_known(self, layer: int) -> None:
        self.model.check_layer(layer)
        if layer not in self.arrays:
            known = ", ".join(map(str, sorted(self.arrays)))
            raise SteeringError(f"The vector {self.name!r} has no direction at layer {layer}, only at {known}.")
