"""What of a vector may leave the machine. Every file, export and link goes through here."""

from dataclasses import replace
from typing import Any

from steering.model.identity import without_path
from steering.vectors.gauges import without_texts
from steering.vectors.vector import Vector

# Version 2 kept the trait's excerpts in the provenance.
_NEVER_KEPT = ("trait",)
_TYPED = ("pairs", "replies")


def shareable(vector: Vector, *, keeps_typed: bool) -> Vector:
    """With no uploaded passage, other author or path. Only our own file `keeps_typed` requests and their examples."""
    trait, dropped = vector.trait, _NEVER_KEPT if keeps_typed else _NEVER_KEPT + _TYPED
    if trait.privacy == "uploaded" or (trait.privacy == "typed" and not keeps_typed):
        trait = without_texts(trait)
    provenance: dict[str, Any] = {key: value for key, value in vector.provenance.items() if key not in dropped}
    # A shipped vector says what kind of `texts` it is from, and its sources are published books.
    if isinstance(provenance.get("sources"), list) and "texts" not in provenance:
        own_name = f" {vector.name.replace('(', '').replace(')', '')} "
        provenance["sources"] = [source for source in provenance["sources"] if f" {source} " in own_name]
    if "reconstructor" in provenance:
        provenance["reconstructor"] = without_path(str(provenance["reconstructor"]))
    return replace(vector, trait=trait, provenance=provenance)
