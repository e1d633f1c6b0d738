"""Steer a language model by adding a vector to its activations."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from steering.audit.evaluation import evaluate as evaluate
    from steering.audit.verdict import verdict as verdict
    from steering.catalogue.vectors import load_vectors as load_vectors
    from steering.detection.detecting import detect as detect
    from steering.errors import SteeringError as SteeringError
    from steering.generation.coherence import score_coherence as score_coherence
    from steering.generation.ladder import Ladder as Ladder
    from steering.generation.ladder import Rung as Rung
    from steering.generation.ladder_writing import generate_ladder as generate_ladder
    from steering.generation.ladder_writing import stream_ladder as stream_ladder
    from steering.generation.many import generate as generate
    from steering.generation.many import generate_many as generate_many
    from steering.making.autoencoders import load_reconstructor as load_reconstructor
    from steering.making.autoencoders import load_verbalizer as load_verbalizer
    from steering.making.by_name import load_vector as load_vector
    from steering.making.compiling import compile_vector as compile_vector
    from steering.making.fitting.training import fit_vector as fit_vector
    from steering.making.means import extract_vector as extract_vector
    from steering.making.means import extract_vectors as extract_vectors
    from steering.making.verbalizing import verbalize as verbalize
    from steering.model.loading import Model as Model
    from steering.model.loading import load_model as load_model
    from steering.vectors.applying import apply as apply
    from steering.vectors.baking import bake as bake
    from steering.vectors.exporting import Export as Export
    from steering.vectors.files import save_vectors as save_vectors
    from steering.vectors.vector import Vector as Vector

# Names are imported on first use, so that `steering --help` does not wait for torch.
_NAMES = {
    "errors": ["SteeringError"],
    "generation.coherence": ["score_coherence"],
    "generation.ladder": ["Ladder", "Rung"],
    "generation.ladder_writing": ["generate_ladder", "stream_ladder"],
    "generation.many": ["generate", "generate_many"],
    "model.loading": ["Model", "load_model"],
    "making.autoencoders": ["load_reconstructor", "load_verbalizer"],
    "making.compiling": ["compile_vector"],
    "vectors.exporting": ["Export"],
    "making.fitting.training": ["fit_vector"],
    "making.means": ["extract_vector", "extract_vectors"],
    "vectors.files": ["save_vectors"],
    "catalogue.vectors": ["load_vectors"],
    "making.by_name": ["load_vector"],
    "vectors.applying": ["apply"],
    "vectors.baking": ["bake"],
    "audit.evaluation": ["evaluate"],
    "audit.verdict": ["verdict"],
    "detection.detecting": ["detect"],
    "vectors.vector": ["Vector"],
    "making.verbalizing": ["verbalize"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'steering' has no attribute {name!r}")
    return getattr(importlib.import_module(f"steering.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
