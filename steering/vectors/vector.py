"""A steering vector and its arithmetic."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from steering import defaults
from steering.arguments import Opaque
from steering.defaults import Scale
from steering.errors import SteeringError
from steering.figures.markup import table
from steering.limits import check_alpha
from steering.model.identity import ModelIdentity
from steering.vectors.provenance import origin_of
from steering.vectors.trait import Trait

Array = NDArray[np.float32]
Weighted = NDArray[np.floating[Any]]
"""A direction times its weight in a sum. In float64, the direction comes back from it exactly."""

# What is left of a difference between equal vectors is rounding, and must not be scaled up.
_ROUNDING = 1e-6
_WEIGHT = re.compile(r"^(\S+ \* )+")


def unit(array: NDArray[np.floating[Any]]) -> Array:
    """The same direction at length one. Zero stays zero."""
    length = np.linalg.norm(array.astype(np.float64))
    return np.asarray(array / length if length else array, dtype=np.float32)


def _sum(first: Weighted, second: Weighted) -> Weighted:
    total = first.astype(np.float64) + second
    return np.zeros_like(total) if np.linalg.norm(total) <= _ROUNDING * np.linalg.norm(first) else total


@dataclass(frozen=True)
class Exported:
    """The rung that a file was exported from."""

    alpha: float
    scale: Scale = "typical"
    reply_only: bool | None = False
    """None leaves it to the model's default."""

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        if self.scale not in get_args(Scale):
            raise SteeringError(f"Unknown scale {self.scale!r}: use typical, token or absolute.")

    def __str__(self) -> str:
        said = f"α = {self.alpha:g}".replace("= -", "= −")
        if self.scale != "typical":
            said += f" on the {self.scale} scale"
        return f"{said}, reply only" if self.reply_only else said


@dataclass(frozen=True, eq=False)
class Vector(Opaque):
    """One array per known layer, of which the active `layers` are steered.

    Steering normalises the arrays, so weights in a sum set the mix and α sets the strength.
    `alpha` is its own strength on the `typical` scale: the one that gives the most whole replies under the default
    settings. `strengths` multiplies α layer by layer, and defaults to 1.
    """

    name: str
    arrays: Mapping[int, Weighted] = field(repr=False)
    layers: tuple[int, ...]
    model: ModelIdentity
    alpha: float = defaults.ALPHA
    typical_norms: Mapping[int, float] = field(default_factory=dict, repr=False)
    provenance: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """How it was made, for people to read. Nothing behaves differently for it."""
    strengths: Mapping[int, float] = field(default_factory=dict, repr=False)
    exported: Exported | None = field(default=None, repr=False)
    trait: Trait = field(default=Trait(), repr=False)
    is_fitted: bool = field(default=False, repr=False)
    """Whether its layers were trained together, and so steer only together."""
    writes_english: bool = field(default=True, repr=False)
    every_token_ratio: float = field(default=1.0, repr=False)
    """`every_token_alpha` as a share of `alpha`. It is 1 unless a file says otherwise."""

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
    def every_token_alpha(self) -> float:
        """The strength to use where the prompt is steered too: in GGUF, `bake`, `apply` and base models."""
        return self.alpha if self.every_token_ratio == 1 else float(f"{self.alpha * self.every_token_ratio:.6g}")

    @property
    def direction(self) -> Array:
        """The unit direction at the default layer."""
        return self.direction_at(self.layer)

    @property
    def has_activation(self) -> bool:
        """Whether the default layer holds a Reconstructor's activation, which is read while other layers steer."""
        return self.strengths.get(self.layer) == 0 and bool(self.arrays[self.layer].any())

    @property
    def steered_layers(self) -> list[int]:
        """The active layers, in order, less one that only holds an activation."""
        return sorted(self.layers[1:] if self.has_activation else self.layers)

    @property
    def net_direction(self) -> Array:
        """For reading activations at the default layer: with per-layer strengths, all that is added up to there."""
        if self.has_activation:
            return self.direction
        offsets = self.offsets(1, self.typical_norms) if self.strengths else {self.layer: self.direction}
        return unit(np.sum([offset for layer, offset in offsets.items() if layer <= self.layer], axis=0))

    @property
    def origin(self) -> str:
        """How it was made, in a few words."""
        return origin_of(self.provenance)

    def direction_at(self, layer: int) -> Array:
        self._check_known(layer)
        return unit(self.arrays[layer])

    def offsets(self, alpha: float, norms: Mapping[int, float]) -> dict[int, Array]:
        """What is added at each active layer: α × its norm × its strength, along its direction."""
        sizes = {k: np.float32(alpha * norms.get(k, 1) * self.strengths.get(k, 1)) for k in self.layers}
        return {layer: size * self.direction_at(layer) for layer, size in sizes.items()}

    def at(self, *layers: int) -> "Vector":
        """The same vector with other layers active. At its own layer, a Reconstructor's is the activation alone."""
        for layer in layers:
            self.model.check_layer(layer)
        if self.has_activation and set(layers) != set(self.layers):
            alone = {self.layer: self.arrays[self.layer]}
            return replace(self, arrays=alone, layers=(self.layer,), strengths={}, is_fitted=False).at(*layers)
        if self.is_fitted and set(layers) != set(self.layers):
            raise SteeringError(
                f"The vector {self.name!r} was fitted to steer layers {min(self.layers)} to {max(self.layers)} "
                "together, and a part of it does little: leave out the layer, or take a vector that is not fitted, "
                "such as NAME-mean or NAME-reconstructor."
            )
        return replace(self, layers=tuple(dict.fromkeys(map(int, layers))))

    def check_model(self, model: ModelIdentity) -> None:
        if not self.model.is_same_model(model):
            own = self.model.public_name
            other = "a model with other weights" if model.public_name == own else model.public_name
            raise SteeringError(f"The vector {self.name!r} was made for {own}, so it cannot be used with {other}.")

    def _repr_html_(self) -> str:
        facts = {"Model": self.model.public_name, "Made": self.origin, "Own α": f"{self.alpha:g}"}
        if self.every_token_ratio != 1:
            facts["α for every token"] = f"{self.every_token_alpha:g}"
        facts["Steers layers"] = ", ".join(map(str, self.steered_layers))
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
        arrays = {layer: array.astype(np.float64) * float(weight) for layer, array in self.arrays.items()}
        trait = -self.trait if weight < 0 else self.trait
        return replace(self, name=f"{weight:g} * {self._operand}", arrays=arrays, trait=trait, exported=None)

    __rmul__ = __mul__

    def __neg__(self) -> "Vector":
        return self * -1

    def _combine(self, other: "Vector", sign: int, symbol: str) -> "Vector":
        other.check_model(self.model)
        term = other * sign
        total = self._mix_offsets(term) if self.strengths or other.strengths else self._add_arrays(term)
        return replace(
            total,
            name=f"{self.name} {symbol} {other.name if sign > 0 else other._operand}",
            provenance={"method": "blend", "sources": list(dict.fromkeys(self._sources + other._sources))},
            exported=None,
            trait=self.trait + term.trait,
            is_fitted=self.is_fitted or other.is_fitted,
            writes_english=self.writes_english and other.writes_english,
            every_token_ratio=min(self.every_token_ratio, other.every_token_ratio),
        )

    def _add_arrays(self, other: "Vector") -> "Vector":
        for layer in self.layers:
            other._check_known(layer)
        shared = sorted(self.arrays.keys() & other.arrays.keys())
        return replace(self, arrays={layer: _sum(self.arrays[layer], other.arrays[layer]) for layer in shared})

    def _mix_offsets(self, other: "Vector") -> "Vector":
        """The weighted mean of what each adds at its own α, on the active layers of both."""
        layers = tuple(dict.fromkeys(self.layers + other.layers))
        norms = {**other.typical_norms, **self.typical_norms}
        weight = (self._weight + other._weight) or 1.0
        size = self.alpha * self._weight + other.alpha * other._weight
        their_norms = {layer: norm / norms[layer] for layer, norm in other.typical_norms.items()}
        ours = self.offsets(self.alpha * self._weight, {})
        theirs = other.offsets(other.alpha * other._weight, their_norms)
        zero = np.zeros(self.model.width, np.float32)
        totals = {layer: _sum(ours.get(layer, zero), theirs.get(layer, zero)) for layer in layers}
        directions = dict(totals)
        if self.has_activation and other.has_activation and self.layer == other.layer:
            directions[self.layer] = _sum(self.arrays[self.layer], other.arrays[self.layer])
        return replace(
            self,
            arrays={layer: weight * unit(direction).astype(np.float64) for layer, direction in directions.items()},
            layers=layers,
            alpha=size / weight or self.alpha,
            typical_norms=norms,
            strengths={layer: float(np.linalg.norm(total)) / (size or 1) for layer, total in totals.items()},
        )

    @property
    def _weight(self) -> float:
        return max(float(np.linalg.norm(self.arrays[layer])) for layer in self.layers)

    @property
    def _sources(self) -> list[str]:
        if self.provenance.get("method") == "blend":
            return list(self.provenance.get("sources", ()))
        return [_WEIGHT.sub("", self.name)]

    @property
    def _operand(self) -> str:
        return f"({self.name})" if " + " in self.name or " - " in self.name else self.name

    def _check_known(self, layer: int) -> None:
        self.model.check_layer(layer)
        if layer not in self.arrays:
            known = ", ".join(map(str, sorted(self.arrays)))
            raise SteeringError(f"The vector {self.name!r} has no direction at layer {layer}, only at {known}.")
