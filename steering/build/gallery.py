"""The gallery's vectors: compiled from its descriptions, each beside a reference from labelled replies."""

from steering.catalogue.behaviours import gallery
from steering.making.autoencoders import Source
from steering.making.by_name import compile_behaviour
from steering.making.means import candidate_layers
from steering.making.references import build_references, reference_vector
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.vector import Vector


def build_gallery(model: Model, progress: Progress, reconstructor: Source | None = None) -> list[Vector]:
    """Every behaviour's compiled vector, then every reference."""
    behaviours = list(gallery().values())
    compiled = [compile_behaviour(model, behaviour, progress, reconstructor) for behaviour in behaviours]
    layers = sorted({*candidate_layers(model), compiled[0].layer})
    references = build_references(model, behaviours, layers, progress, resumable=True)
    return compiled + [reference_vector(model, *both) for both in zip(compiled, references, strict=True)]
