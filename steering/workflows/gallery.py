"""The gallery's vectors: compiled from its descriptions, each beside a reference from labelled replies."""

from dataclasses import replace

from steering import defaults
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.autoencoders import Source
from steering.vectors.compiling import compile_vector
from steering.vectors.vector import Vector
from steering.workflows.behaviours import Behaviour, gallery
from steering.workflows.references import Reference, build_references
from steering.workflows.voice_samples import candidate_layers

REFERENCE_SUFFIX = "-reference"


def compile_behaviour(
    model: Model, behaviour: Behaviour, progress: Progress, reconstructor: Source | None = None
) -> Vector:
    progress(f"Compiling {behaviour.name}", 0, 0)
    positives, negatives = zip(*behaviour.pairs, strict=True)
    vector = compile_vector(
        model, positives, negatives, name=behaviour.name, reconstructor=reconstructor, progress=progress
    )
    return replace(vector, alpha=behaviour.alpha) if behaviour.alpha and model.name == defaults.CHAT_MODEL else vector


def build_gallery(model: Model, progress: Progress, reconstructor: Source | None = None) -> list[Vector]:
    """Every behaviour's compiled vector, then every reference."""
    behaviours = list(gallery().values())
    compiled = [compile_behaviour(model, behaviour, progress, reconstructor) for behaviour in behaviours]
    layers = sorted({*candidate_layers(model), compiled[0].layer})
    references = build_references(model, behaviours, layers, progress, resumable=True)
    return compiled + [reference_vector(model, *both) for both in zip(compiled, references, strict=True)]


def reference_vector(model: Model, compiled: Vector, reference: Reference) -> Vector:
    provenance = {
        "method": "eliciting minus opposing",
        "texts": "labelled replies",
        "replies_a_side": reference.means.shape[1],
        "split_half": round(reference.agreement(compiled.layer), 3),
    }
    return replace(
        compiled,
        name=compiled.name + REFERENCE_SUFFIX,
        arrays={layer: reference.direction(layer) for layer in reference.layers},
        typical_norms=model.typical_norms,
        provenance=provenance,
    )
