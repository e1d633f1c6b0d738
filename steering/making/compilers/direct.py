"""The model's mean activation over each description itself."""

from steering.making.compilers import Compiler, Descriptions
from steering.making.means import vector_between
from steering.model.activations import mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.vector import Vector


def _compile(model: Model, asked: Descriptions, progress: Progress) -> Vector:
    spans = [text_span(model, text, "description") for text in asked.texts]
    means = mean_activations(model, spans, range(model.identity.depth))
    return vector_between(model, asked.name, means[0::2].mean(0), means[1::2].mean(0), asked.layer, {})


DIRECT = Compiler(_compile, knows_every_layer=True)
