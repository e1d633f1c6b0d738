"""Vectors into the page and out of it."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from steering import limits
from steering.defaults import ExportFormat, Role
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
    model = pool.model(ladder.recipe.role, progress)
    if not set(vector.layers) <= vector.typical_norms.keys():
        vector = replace(vector, typical_norms=model.typical_norms)
    rung = Exported(request.alpha, ladder.scale, ladder.steers_reply_only(model.tokenizer.is_chat))
    if request.format == "gguf" and rung.reply_only:
        # llama.cpp steers the prompt too, which takes another α for the same effect.
        rung = Exported(tidy(rung.alpha * vector.every_token_ratio, 3), ladder.scale, reply_only=False)
    settings = replace(Settings(**ladder.keywords), reply_only=rung.reply_only)
    export = Export(vector, rung.alpha, prompt=ladder.messages, **settings.keywords)
    content = base64.b64encode(export.file_bytes(request.format)).decode()
    yield ExportedFile(file_name(vector.name, SUFFIXES[request.format]), content, f"{ladder.recipe.title} at {rung}")


@dataclass(frozen=True)
class Upload:
    path: Path
    role: Role | None
    layer: int | None
    row: str | None = None


def upload_job(pool: ModelPool, progress: Progress, upload: Upload) -> Iterator[list[FileRecipe]]:
    model = pool.model(upload.role, progress).identity if upload.role else None
    vectors = read_any(upload.path, model, upload.layer, upload.row)
    if len(vectors) > limits.OWN_VECTORS:
        raise SteeringError(f"{upload.path.name} holds more than the {limits.OWN_VECTORS} vectors that your list can.")
    first = next(iter(vectors.values()))
    for role in get_args(Role):
        if pool.loaded_identity(role, progress).is_same_model(first.model):
            named = (replace(vector, name=vector.name[: limits.NAME_CHARACTERS]) for vector in vectors.values())
            yield [FileRecipe.of(vector, role) for vector in named]
            return
    raise SteeringError(f"{upload.path.name} was made for {first.model.public_name}, which this app does not run.")
