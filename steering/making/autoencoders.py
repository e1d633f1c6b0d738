"""Find and load the Reconstructor or Verbalizer that belongs to a model."""

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from nla.checkpoint import ROLE_NAMES, Checkpoint, Role, open_checkpoint
from nla.errors import CheckpointError
from nla.head import Head, HeadReconstructor, Reader, Reading, read_head
from nla.lazy import torch
from nla.reconstructor import Reconstructor, ReleasedReconstructor
from nla.releases import release_for, release_of
from nla.verbalizer import Verbalizer
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.making.cued_reading import read_cued
from steering.model.activations import Span, token_activations, within_context
from steering.model.download import fetch, stored_bytes
from steering.model.identity import ModelIdentity, without_path
from steering.model.loading import Model
from steering.model.memory import check_memory, held_bytes
from steering.model.profiles import profile_of
from steering.model.prompt import Prompt
from steering.paths import PRECOMPUTED, work_folder
from steering.progress import Progress, silent
from steering.storage import cached_by_file

Source = str | os.PathLike[str]

HEAD_FILE = "reconstructor.safetensors"
# A description is read as the model's own plan for a reply, so the tokens after it show how it is about to speak.
_QUESTION = "Any advice?"
_CUE = '\n\nHere is the reply:\n\n"'


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except CheckpointError as error:
        raise SteeringError(str(error)) from error


def reader_of(model: Model) -> Reader:
    before = model.tokenizer.encode_prompt(Prompt.of(_QUESTION, reply_start="" if model.tokenizer.is_chat else "\n\n"))
    after = model.tokenizer.encode(_CUE, opening=False)

    def read(descriptions: Sequence[str], layers: Sequence[int]) -> Iterator[tuple[int, Reading]]:
        split = [model.tokenizer.split(description) for description in descriptions]
        spans = [
            within_context(model, Span((*before, *tokens, *after), len(before)), "description") for tokens, _ in split
        ]
        for index, activations in token_activations(model, spans, layers):
            yield index, Reading(split[index][1], activations[: -len(after)], activations[-len(after) :])

    return read


def trained_head_path(model: ModelIdentity) -> Path:
    """Where `steering build reconstructor` leaves the head of a model that ships none."""
    return work_folder() / model.fingerprint / HEAD_FILE


def own_head_path(model: ModelIdentity) -> Path | None:
    paths = (trained_head_path(model), *sorted(PRECOMPUTED.glob(f"*/{HEAD_FILE}")))
    return next((path for path in paths if path.is_file() and _head(path).fingerprint == model.fingerprint), None)


def gives_offsets(model: ModelIdentity | str) -> bool:
    """Whether the model's own Reconstructor does. A model that is not loaded yet has only its name."""
    profile = profile_of(model)
    model = profile.identity if profile else model
    if isinstance(model, str):
        heads = (_head(path) for path in work_folder().glob(f"*/{HEAD_FILE}"))
        return any(head.offsets and head.model == without_path(model) for head in heads)
    path = own_head_path(model)
    return bool(path and _head(path).offsets)


def _head_at(source: Source) -> Path | None:
    path = Path(source).expanduser()
    return next((file for file in (path / HEAD_FILE, path) if file.is_file()), None)


def reconstructor_digest(model: ModelIdentity, source: Source | None) -> str:
    """Stands for the Reconstructor in a cache key, without loading a model."""
    head = _head_at(source) if source else own_head_path(model)
    return _digest(head) if head else os.fspath(source or "")


def activation_digest(model: ModelIdentity, source: Source | None) -> str:
    """The same, for results that a head's offsets play no part in."""
    head = _head_at(source) if source else own_head_path(model)
    return _activation_digest(head) if head else os.fspath(source or "")


def find_reconstructor(model: Model, progress: Progress = silent) -> Reconstructor | None:
    """The model's own: trained here, shipped, or released."""
    path = own_head_path(model.identity)
    if path:
        return load_reconstructor(model, path)
    release = release_for(model.name)
    return load_reconstructor(model, release.reconstructor, progress) if release else None


@checks_arguments
def load_reconstructor(model: Model, source: Source | None = None, progress: Progress = silent) -> Reconstructor:
    """A released checkpoint by Hub name or folder, a head file of ours, or by default the model's own."""
    if source is None:
        found = find_reconstructor(model, progress)
        if found:
            return found
        raise SteeringError(
            f"{model.identity.short_name} has no Reconstructor: use the direct compiler, "
            f"or train one with `steering build reconstructor --model {model.name}`."
        )
    path = _head_at(source)
    if path:
        head = _head(path)
        if head.fingerprint != model.identity.fingerprint:
            raise SteeringError(f"The Reconstructor {path} was made for {head.model}, not for {model.name}.")
        return HeadReconstructor(head, reader_of(model), functools.partial(read_cued, model))
    loaded: Reconstructor = _load(model, os.fspath(source), "ar", progress)
    return loaded


@checks_arguments
def load_verbalizer(model: Model, source: Source | None = None, progress: Progress = silent) -> Verbalizer:
    """A released checkpoint by Hub name or folder, or by default the model's own."""
    if source is None:
        release = release_for(model.name)
        if release is None:
            raise SteeringError(f"{model.identity.short_name} has no released Verbalizer: name one with --verbalizer.")
        source = release.verbalizer
    loaded: Verbalizer = _load(model, os.fspath(source), "av", progress)
    return loaded


@cached_by_file
@plain_errors()
def _head(path: Path) -> Head:
    return read_head(path)


@cached_by_file
def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cached_by_file
def _activation_digest(path: Path) -> str:
    return hashlib.sha256(replace(_head(path), offsets=None).file_bytes()).hexdigest()


def _load(model: Model, name: str, role: Role, progress: Progress) -> Any:
    """Loaded once, and kept for as long as the model is."""
    if (name, role) not in model.companions:
        with plain_errors():
            checkpoint = _checked(model, name, role, progress)
            size = stored_bytes(fetch(name, progress))
            if model.device == "cpu":
                check_memory(size * (2 if model.precision == "float32" else 1) + held_bytes(), name)
            progress(f"Loading the {ROLE_NAMES[role]}", 0, 0)
            dtype = torch.float32 if model.precision == "float32" else "auto"
            kind = ReleasedReconstructor if role == "ar" else Verbalizer
            model.companions[name, role] = kind(checkpoint, model.device, dtype)
    return model.companions[name, role]


def _checked(model: Model, name: str, role: Role, progress: Progress) -> Checkpoint:
    """Refuse from the small files, before gigabytes are fetched."""
    checkpoint = open_checkpoint(fetch(name, progress, weights=False), role, name)
    checkpoint.check_target(model.name, model.config)
    release = release_of(name)
    if release:
        if release_for(model.name) != release and not Path(model.name).is_dir():
            raise SteeringError(f"{name} was made for the model {release.target}, not for {model.name}.")
        progress(release.notice(), 0, 0)
    return checkpoint
