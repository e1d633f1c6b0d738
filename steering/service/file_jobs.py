"""Vectors into the page and out of it."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from steering import limits
from steering.defaults import ExportFormat
from steering.errors import SteeringError
from steering.generation.ladder import tidy
from steering.progress import Progress
from steering.service.ladder_jobs import RungRequest
from steering.service.model_pool import ModelPool
from steering.service.recipes import FileRecipe, Recipe
from steering.settings import Settings
from steering.storage import file_name
from steering.vectors.exporting import SUFFIXES, Export
from steering.vectors.files import packed_vector
from steering.vectors.importing import read_any
from steering.vectors.operations import aimed
from steering.vectors.vector import Exported


@dataclass(frozen=True)
class ExportRequest(RungRequest):
    format: ExportFormat


@dataclass(frozen=True)
class ExportedFile:
    name: str
    content: str
    """In base64."""
    holds: str


def download_job(pool: ModelPool, progress: Progress, recipe: Recipe) -> Iterator[ExportedFile]:
    vector = pool.vector(recipe, progress)
    yield ExportedFile(file_name(vector.name, ".npz"), packed_vector(vector), f"{recipe.title} ({vector.origin})")


def export_job(pool: ModelPool, progress: Progress, request: ExportRequest) -> Iterator[ExportedFile]:
    ladder = request.ladder
    vector = aimed(pool.vector(ladder.recipe, progress), ladder.layer)
    if not set(vector.layers) <= vector.typical_norms.keys():
        vector = replace(vector, typical_norms=pool.model(ladder.recipe.target, progress).typical_norms)
    rung = Exported(request.alpha, ladder.scale, ladder.steers_reply_only(pool.is_chat(ladder.recipe.target)))
    caveat = ""
    if request.format == "gguf" and rung.reply_only:
        # llama.cpp steers the prompt too, which takes another α for the same effect.
        rung = Exported(tidy(rung.alpha * vector.every_token_ratio, 3), ladder.scale, reply_only=False)
        caveat = ". A GGUF steers the prompt as well as the reply, so it will not write this rung's very text"
    settings = replace(Settings(**ladder.keywords), reply_only=rung.reply_only)
    export = Export(vector, rung.alpha, prompt=ladder.messages, **settings.keywords)
    content = base64.b64encode(export.file_bytes(request.format)).decode()
    holds = f"{ladder.recipe.title} at {rung}{caveat}"
    yield ExportedFile(file_name(vector.name, SUFFIXES[request.format]), content, holds)


@dataclass(frozen=True)
class Upload:
    path: Path
    target: str | None
    layer: int | None
    row: str | None = None


def upload_job(pool: ModelPool, progress: Progress, upload: Upload) -> Iterator[list[FileRecipe]]:
    model = pool.loaded_identity(upload.target, progress) if upload.target else None
    vectors = read_any(upload.path, model, upload.layer, upload.row)
    if len(vectors) > limits.OWN_VECTORS:
        raise SteeringError(f"{upload.path.name} holds more than the {limits.OWN_VECTORS} vectors that your list can.")
    first = next(iter(vectors.values()))
    # A model that must be loaded to be known comes last.
    for target in sorted(["author", *pool.chat_models], key=lambda target: pool.identity(target) is None):
        if pool.loaded_identity(target, progress).is_same_model(first.model):
            named = (replace(vector, name=vector.name[: limits.NAME_CHARACTERS]) for vector in vectors.values())
            yield [FileRecipe.of(vector, target) for vector in named]
            return
    raise SteeringError(f"{upload.path.name} was made for {first.model.public_name}, which this app does not run.")


FILE_JOBS: tuple[object, ...] = (download_job, export_job, upload_job)
"""They seldom need a model, so each is first tried without one."""
