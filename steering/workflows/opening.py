"""Open a vector that a user named, together with the model to use it on."""

from collections.abc import Sequence
from pathlib import Path

from steering.defaults import Precision
from steering.model.loading import Model, load_model
from steering.progress import Progress
from steering.vectors.library import find_shipped, load_vector, load_vectors
from steering.vectors.vector import Vector
from steering.workflows.recipes import named_vector


def open_with_model(
    source: str,
    name: str | None,
    model_name: str | None,
    device: str | None,
    precision: Precision,
    progress: Progress,
    layer: int | None = None,
) -> tuple[Model, Vector]:
    """With no model named, the vector's own. A shipped name on another model is built on demand."""
    model = load_model(model_name or load_vector(source, name=name).model.name, device, precision, progress)
    if shipped := find_shipped(source):
        vector = named_vector(model, shipped.name, progress)
        return model, vector if layer is None else vector.at(layer)
    return model, load_vector(source, model, name, layer)


def open_several(
    sources: Sequence[str], model_name: str | None, device: str | None, precision: Precision, progress: Progress
) -> tuple[Model, list[Vector]]:
    """Every vector that these shipped names and files stand for."""

    def opened(source: str, model: Model | None) -> list[Vector]:
        if shipped := find_shipped(source):
            return [named_vector(model, shipped.name, progress) if model else shipped]
        return list(load_vectors(source, model).values()) if Path(source).is_file() else [load_vector(source)]

    model = load_model(model_name or opened(sources[0], None)[0].model.name, device, precision, progress)
    return model, [vector for source in sources for vector in opened(source, model)]
