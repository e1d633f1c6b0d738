"""All that a vector knows but its directions, as the JSON that our files and exports carry."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from steering.errors import SteeringError
from steering.model.encoder import ENCODER_WIDTH
from steering.model.identity import ModelIdentity
from steering.vectors.sharing import shareable
from steering.vectors.trait import MOST_EXCERPTS, ExampleMean, Gauge, Privacy, Trait
from steering.vectors.vector import Exported, Vector, Weighted

FORMAT_VERSION = 4


def describe(vector: Vector, *, keeps_typed: bool) -> dict[str, Any]:
    vector = shareable(vector, keeps_typed=keeps_typed)
    return {
        "layer": vector.layer,
        "layers": vector.layers,
        "alpha": vector.alpha,
        "every_token_ratio": vector.every_token_ratio,
        "typical_norms": dict(vector.typical_norms),
        "strengths": dict(vector.strengths),
        "exported": vector.exported and dataclasses.asdict(vector.exported),
        "trait": dataclasses.asdict(vector.trait),
        "is_fitted": vector.is_fitted,
        "writes_english": vector.writes_english,
        "provenance": dict(vector.provenance),
    }


def described_vector(
    name: str, arrays: Mapping[int, Weighted], model: ModelIdentity, description: Mapping[str, Any]
) -> Vector:
    """A damaged description raises one of Python's own errors, for the caller to name its file in."""
    if "trait" not in description:
        description = {**description, **_typed_fields_before_version_3(description)}
    alpha = float(description["alpha"])
    every_token_ratio = float(description.get("every_token_ratio", 1.0))
    norms = _by_layer(description["typical_norms"])
    if not all(0 < number < math.inf for number in (alpha, every_token_ratio, *norms.values())):
        raise ValueError("its α or a norm is not a positive number")
    return Vector(
        name=name,
        arrays=arrays,
        layers=tuple(map(int, description["layers"])),
        model=model,
        alpha=alpha,
        typical_norms=norms,
        provenance=dict(description["provenance"]),
        strengths=_by_layer(description.get("strengths", {})),
        exported=Exported(**description["exported"]) if description.get("exported") else None,
        trait=_trait(description["trait"], description["provenance"], model),
        is_fitted=bool(description["is_fitted"]),
        writes_english=bool(description["writes_english"]),
        every_token_ratio=every_token_ratio,
    )


def check_version(meta: Mapping[str, Any], path: Path) -> None:
    if meta["format_version"] > FORMAT_VERSION:
        raise SteeringError(f"{path.name} was written by a newer Steering Lab: upgrade to open it.")


def _typed_fields_before_version_3(description: Mapping[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 kept them in the provenance."""
    provenance = description["provenance"]
    kept = provenance["trait"] if isinstance(provenance.get("trait"), dict) else {}
    exported = description.get("exported") or {}
    trait = {
        **kept,
        "authors": [kept["author"]] if "author" in kept else [],
        "descriptions": provenance.get("pairs"),
        "opposed": exported.get("alpha", 0) < 0,
    }
    is_fitted_blend = provenance.get("method") == "blend" and bool(description.get("strengths"))
    return {
        "trait": trait,
        "is_fitted": provenance.get("method") == "fitted" or is_fitted_blend,
        "writes_english": provenance.get("english", True),
        "every_token_ratio": 1,
    }


def _trait(stored: Mapping[str, Any], provenance: Mapping[str, Any], model: ModelIdentity) -> Trait:
    """A text that has another shape is left out, since the vector steers without it."""
    pairs = map(_texts, _listed(stored.get("descriptions")))
    return Trait(
        authors=_texts(stored.get("authors")),
        examples=_texts(stored.get("examples")),
        counterexamples=_texts(stored.get("counterexamples")),
        descriptions=tuple((pair[0], pair[1]) for pair in pairs if len(pair) == 2 and pair[0].strip()),
        opposed=bool(stored.get("opposed")),
        privacy=_privacy(stored, provenance),
        gauges=tuple(_gauge(*gauge) for gauge in _listed(stored.get("gauges"))),
        means=tuple(
            ExampleMean(int(layer), _numbers(mean, model.width), bool(is_contrast))
            for layer, mean, is_contrast in _listed(stored.get("means"))
        ),
        checksums=tuple(map(int, _listed(stored.get("checksums")))),
    )


def _privacy(stored: Mapping[str, Any], provenance: Mapping[str, Any]) -> Privacy:
    """Before version 4, a file did not say. Its examples were the user's own, unless they came with a request."""
    if stored.get("privacy") in get_args(Privacy):
        privacy: Privacy = stored["privacy"]
        return privacy
    came_with_request = stored.get("descriptions") and provenance.get("method") != "blend"
    return "uploaded" if stored.get("examples") and not came_with_request else "typed"


def _gauge(toward: Any, offset: Any, weights: Any) -> Gauge:
    if weights is not None:
        weights = tuple((int(bucket), abs(_numbers([weight], 1)[0])) for bucket, weight in weights)
    return Gauge(_numbers(toward, ENCODER_WIDTH), _numbers([offset], 1)[0], weights)


def _numbers(stored: Any, count: int) -> tuple[float, ...]:
    numbers = tuple(map(float, stored))
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise ValueError("its trait's numbers are damaged")
    return numbers


def _by_layer(stored: Mapping[Any, Any]) -> dict[int, float]:
    return {int(layer): float(number) for layer, number in stored.items()}


def _listed(stored: Any) -> list[Any]:
    return list(stored[:MOST_EXCERPTS]) if isinstance(stored, list | tuple) else []


def _texts(stored: Any) -> tuple[str, ...]:
    return tuple(text for text in _listed(stored) if isinstance(text, str))
