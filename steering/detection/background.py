"""Ordinary replies, against which a sentence is measured."""

import functools
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steering.analysis.geometry import Floats, Whitener, units
from steering.catalogue.behaviours import example_replies, whole_gallery
from steering.catalogue.prompts import plain_answers
from steering.generation.sentences import read_sentences
from steering.model.disk_cache import piece_path
from steering.model.loading import Model
from steering.model.profiles import profile_of
from steering.paths import ASSETS
from steering.progress import Progress
from steering.storage import cached_by_file, write_atomically
from steering.texts.replies import Reply, read_reply_file

FOLDER = ASSETS / "detection"

_FOLDS = 5
# Without other voices in the whitener, any lively sentence passes for every behaviour. At full weight they hide some.
_VOICE_WEIGHT = 0.6
_EACH_VOICE = 6


@dataclass(frozen=True)
class Background:
    means: Floats
    """[sentence, width]."""
    replies: Sequence[int]
    """Each sentence's reply."""
    voices: Floats
    """Sentences in the gallery's voices."""
    plain: Floats
    """The mean of plain answers to the questions that a writer's examples answer."""

    @functools.cached_property
    def whitener(self) -> Whitener:
        return self._whitener_of(self.means)

    def held_out_cosines(self, directions: Floats) -> Floats:
        """[sentence, direction]. A whitener shrinks what it was fitted to, so each sentence gets one that was not."""
        found = np.empty((len(self.means), len(directions)))
        for held_out, whitener in self._folds:
            found[held_out] = cosines_under(whitener, self.means[held_out], directions)
        return found

    @functools.cached_property
    def _folds(self) -> list[tuple[np.ndarray, Whitener]]:
        masks = (np.asarray(self.replies) % _FOLDS == fold for fold in range(_FOLDS))
        return [(held_out, self._whitener_of(self.means[~held_out])) for held_out in masks]

    def _whitener_of(self, ordinary: Floats) -> Whitener:
        centre = ordinary.mean(0)
        return Whitener.fit(np.concatenate([ordinary, centre + _VOICE_WEIGHT * (self.voices - centre)]), centre)


def cosines_under(whitener: Whitener, means: np.ndarray, directions: Floats) -> Floats:
    """A cosine, since a short sentence's mean lies further from the centre in every direction."""
    return units(whitener.activations(means)) @ whitener.direction(directions).T


@functools.cache
def ordinary_replies() -> list[Reply]:
    return read_reply_file(FOLDER / "ordinary.jsonl")


def shipped_name(layer: int) -> str:
    return f"ordinary-layer-{layer}.npz"


def _groups() -> tuple[list[Reply], list[Reply], list[Reply]]:
    voices = [Reply(text) for name in whole_gallery() for _, text in example_replies(name)[:_EACH_VOICE]]
    return ordinary_replies(), voices, [Reply(answer) for answer in plain_answers().values()]


def background_bytes(model: Model, layer: int) -> bytes:
    ordinary, voices, plain = (read_sentences(model, group, layer) for group in _groups())
    buffer = io.BytesIO()
    np.savez(
        buffer,
        means=np.concatenate([reading.means for reading in ordinary]),
        replies=[index for index, reading in enumerate(ordinary) for _ in reading.sentences],
        voices=np.concatenate([reading.means for reading in voices]),
        plain=np.mean([reading.means.mean(0) for reading in plain], axis=0),
    )
    return buffer.getvalue()


def background_of(model: Model, layer: int, progress: Progress) -> Background:
    """Shipped, or read once for this model and layer and then kept on disk."""
    profile = profile_of(model.identity)
    if profile and (profile.folder / shipped_name(layer)).is_file():
        return _read(profile.folder / shipped_name(layer))
    path = piece_path(model, [layer, [[(r.prompt, r.text) for r in group] for group in _groups()]], ".npz")
    if not path.is_file():
        progress("Reading ordinary replies, once for this layer", 0, 0)
        write_atomically(path, background_bytes(model, layer), overwrite=True)
    return _read(path)


@cached_by_file
def _read(path: Path) -> Background:
    with np.load(path, allow_pickle=False) as stored:
        means, voices, plain = (stored[name].astype(np.float64) for name in ("means", "voices", "plain"))
        return Background(means, stored["replies"].tolist(), voices, plain)
