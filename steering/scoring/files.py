"""The fitted scorers as plain arrays in one `.npz`."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from steering import defaults
from steering.paths import results_folder
from steering.scoring import StyleScorer
from steering.scoring.classifier import AuthorClassifier
from steering.scoring.embedding import CentroidScorer
from steering.storage import cached_by_file

SCORERS_FILE = "style_scorers.npz"

_KINDS: dict[str, Any] = {"embedding": CentroidScorer, "stylometric": AuthorClassifier}


def fit_scorers(passages: Mapping[str, Sequence[str]], neutral: Sequence[str]) -> dict[str, StyleScorer]:
    return {name: kind.fit(passages, neutral) for name, kind in _KINDS.items()}


def scorers_file_bytes(scorers: Mapping[str, Any]) -> bytes:
    arrays = {f"{name}.{f.name}": getattr(scorer, f.name) for name, scorer in scorers.items() for f in fields(scorer)}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def shipped_scorers() -> dict[str, StyleScorer]:
    return read_scorers(results_folder(defaults.AUTHOR_MODEL) / SCORERS_FILE)


@cached_by_file
def read_scorers(path: Path) -> dict[str, StyleScorer]:
    with np.load(path, allow_pickle=False) as arrays:
        return {name: kind(*(arrays[f"{name}.{f.name}"] for f in fields(kind))) for name, kind in _KINDS.items()}
