"""The fitted judges as plain arrays in one `.npz`."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from steering import defaults
from steering.judges import Judge
from steering.judges.embedding import EmbeddingJudge
from steering.judges.stylometric import StylometricJudge
from steering.paths import results_folder
from steering.storage import cached_by_file

JUDGES_FILE = "judges.npz"

_KINDS: dict[str, Any] = {"embedding": EmbeddingJudge, "stylometric": StylometricJudge}


def fit_judges(passages: Mapping[str, Sequence[str]], neutral: Sequence[str]) -> dict[str, Judge]:
    return {name: kind.fit(passages, neutral) for name, kind in _KINDS.items()}


def judges_file_bytes(judges: Mapping[str, Any]) -> bytes:
    arrays = {f"{name}.{f.name}": getattr(judge, f.name) for name, judge in judges.items() for f in fields(judge)}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def shipped_judges() -> dict[str, Judge]:
    return read_judges(results_folder(defaults.AUTHOR_MODEL) / JUDGES_FILE)


@cached_by_file
def read_judges(path: Path) -> dict[str, Judge]:
    with np.load(path, allow_pickle=False) as arrays:
        return {name: kind(*(arrays[f"{name}.{f.name}"] for f in fields(kind))) for name, kind in _KINDS.items()}
