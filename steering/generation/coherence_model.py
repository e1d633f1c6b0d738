"""Which model scores coherence, where the caller names none."""

from collections.abc import Sequence

from steering import defaults
from steering.errors import SteeringError
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.texts.prose import is_english
from steering.vectors.vector import Vector

# Blocks × width².
_GPT2_SIZE = 12 * 768**2


def are_english(vector: Vector, texts: Sequence[str]) -> bool:
    return vector.writes_english and any(map(is_english, texts))


def coherence_model_for(model: Model, vector: Vector, texts: Sequence[str], progress: Progress = silent) -> Model:
    """GPT-2 reads only English, and would call French broken, so the model itself scores any other language."""
    if are_english(vector, texts):
        return english_coherence_model(model, progress)
    return model


def english_coherence_model(model: Model, progress: Progress = silent) -> Model:
    """GPT-2 if that is quicker and can be had, and otherwise the model itself."""
    if model.identity.depth * model.identity.width**2 <= 2 * _GPT2_SIZE:
        return model
    try:
        return model.companion(defaults.AUTHOR_MODEL, progress)
    except SteeringError:
        return model
