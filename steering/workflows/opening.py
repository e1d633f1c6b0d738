"""Open a vector that a user named, together with the model to use it on."""

from steering.defaults import Precision
from steering.model.loading import Model, load_model
from steering.progress import Progress
from steering.vectors.library import find_shipped, load_vector
from steering.vectors.vector import Vector
from steering.workflows.recipes import named_vector


def open_with_model(
    source: str, name: str | None, model_name: str | None, device: str | None, precision: Precision, progress: Progress
) -> tuple[Model, Vector]:
    """With no model named, the vector's own. A shipped name on another model is built on demand."""
    model = load_model(model_name or load_vector(source, name=name).model.name, device, precision, progress)
    if shipped := find_shipped(source):
        return model, named_vector(model, shipped.name, progress)
    return model, load_vector(source, model, name)
