"""All that a vector knows but its directions, as the JSON that our files and exports carry."""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from steering.errors import SteeringError
from steering.model.identity import ModelIdentity, Sketch
from steering.vectors.trait import Trait
from steering.vectors.vector import Exported, Vector, Weighted

FORMAT_VERSION = 3

_MOST_TEXTS = 16


def describe(vector: Vector) -> dict[str, Any]:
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
        trait=_trait(description["trait"]),
        is_fitted=bool(description["is_fitted"]),
        writes_english=bool(description["writes_english"]),
        every_token_ratio=every_token_ratio,
    )


def check_version(meta: Mapping[str, Any], path: Path) -> None:
    if meta["format_version"] > FORMAT_VERSION:
        raise SteeringError(f"{path.name} was written by a newer Steering Lab: upgrade to open it.")


def identity_from(stored: Mapping[str, Any]) -> ModelIdentity:
    sketch = Sketch.read(stored["sketch"]) if stored.get("sketch") else None
    return ModelIdentity(
        str(stored["name"]), str(stored["fingerprint"]), int(stored["depth"]), int(stored["width"]), sketch
    )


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


def _trait(stored: Mapping[str, Any]) -> Trait:
    """Whatever has another shape is left out, since the vector steers without it."""
    pairs = map(_texts, _listed(stored.get("descriptions")))
    return Trait(
        authors=_texts(stored.get("authors")),
        examples=_texts(stored.get("examples")),
        counterexamples=_texts(stored.get("counterexamples")),
        descriptions=tuple((pair[0], pair[1]) for pair in pairs if len(pair) == 2 and pair[0].strip()),
        opposed=bool(stored.get("opposed")),
    )


def _by_layer(stored: Mapping[Any, Any]) -> dict[int, float]:
    return {int(layer): float(number) for layer, number in stored.items()}


def _listed(stored: Any) -> list[Any]:
    return list(stored[:_MOST_TEXTS]) if isinstance(stored, list | tuple) else []


def _texts(stored: Any) -> tuple[str, ...]:
    return tuple(text for text in _listed(stored) if isinstance(text, str))
