"""Which model scores a ladder's coherence, where the caller names none."""

from collections.abc import Sequence

from steering import defaults
from steering.errors import SteeringError
from steering.model.loading import Model, load_model
from steering.progress import Progress, silent
from steering.texts.prose import is_english
from steering.vectors.vector import Vector

# Blocks × width², of GPT-2.
_JUDGE_SIZE = 12 * 768**2


def default_judge(model: Model, vector: Vector, texts: Sequence[str], progress: Progress = silent) -> Model:
    """GPT-2, for a larger model that writes English. Otherwise, or where GPT-2 cannot be had, the model itself."""
    larger = model.identity.depth * model.identity.width**2 > 2 * _JUDGE_SIZE
    if not (larger and vector.writes_english and any(map(is_english, texts))):
        return model
    if (key := (defaults.AUTHOR_MODEL, "judge")) not in model.companions:
        try:
            model.companions[key] = load_model(defaults.AUTHOR_MODEL, model.device, model.precision, progress)
        except SteeringError:
            model.companions[key] = None
    judge: Model = model.companions[key] or model
    return judge
