"""The model-written requests and replies on which our Reconstructor learns to steer."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from steering.catalogue.prompts import read_table
from steering.errors import SteeringError
from steering.paths import ASSETS

_FOLDER = ASSETS / "corpus"


@dataclass(frozen=True)
class CorpusRequest:
    kind: str
    more: str
    less: str
    replies: Mapping[str, str]
    """By their questions. A plain request has none."""


def request_corpus() -> list[CorpusRequest]:
    lines = [line for file in sorted(_FOLDER.glob("*.jsonl")) for line in file.read_bytes().splitlines()]
    if not lines:
        raise SteeringError(f"There are no requests in {_FOLDER}: a staged Space leaves them out, so use a checkout.")
    questions = read_table("corpus/questions.toml")
    return [
        CorpusRequest(
            row["kind"], row["more"], row.get("less", ""), {questions[k]: v for k, v in row["replies"].items()}
        )
        for row in map(json.loads, lines)
    ]


def kept_out() -> re.Pattern[str]:
    """Finds the subject of a benchmark's request, or of a held-out behaviour."""
    return re.compile("|".join((_FOLDER / "kept-out.txt").read_text(encoding="utf-8").splitlines()), re.IGNORECASE)
