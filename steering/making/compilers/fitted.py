"""A writer answers under the request, and the vector is fitted to the replies that show it."""

from collections import deque
from dataclasses import replace

from steering.errors import SteeringError
from steering.generation.settings import Settings
from steering.making.compilers import Compiler, Descriptions
from steering.making.fitting.examples import checked_requests, write_examples
from steering.making.fitting.training import fit_vector
from steering.making.fitting.writers import load_writer
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.vector import Vector


def _compile(model: Model, asked: Descriptions, progress: Progress) -> Vector:
    if asked.layer is not None:
        raise SteeringError("The fitted compiler steers many layers at once, so it takes no layer.")
    checked_requests(asked.pairs)
    Settings(seed=asked.seed)
    writer = load_writer(model, asked.writer, asked.writer_model, progress)
    examples = deque(write_examples(model, asked.pairs, writer, asked.seed, progress), maxlen=1).pop()
    vector = fit_vector(model, examples, name=asked.name, seed=asked.seed, progress=progress)
    return replace(
        vector, provenance={**vector.provenance, "writer": writer.name, "replies": list(map(list, examples))}
    )


FITTED_COMPILER = Compiler(_compile, uses_writer=True)
