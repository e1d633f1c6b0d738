"""The model-labelled ladders. `assets/labelled/README.md` says what the marks mean."""

import json
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

from steering.catalogue.entries import entries
from steering.catalogue.vectors import trait_of
from steering.paths import ASSETS, results_folder
from steering.vectors.trait import Trait

Split = Literal["fitting", "training", "held_out"]

READS, FRAYED, BROKEN = range(3)

# Of the training ladders, one in so many is kept back to set thresholds by.
_TUNING = 5


@dataclass(frozen=True)
class Labelled:
    vector: str
    """A shipped vector's name, or a typed request."""
    trait: Trait
    own_alpha: float
    prompt: str
    alphas: list[float]
    """From 0 outward."""
    texts: list[str]
    grades: list[int]
    on_prompt: list[bool]
    shows_trait: list[bool]
    breaks: list[int]
    """Each reader's rung, or the number of rungs for no break."""

    @property
    def request(self) -> str:
        return self.trait.request

    @property
    def breaks_at(self) -> int:
        return int(median(self.breaks))


def labelled_ladders(model_name: str, split: Split) -> list[Labelled]:
    file = ASSETS / "labelled" / f"{results_folder(model_name).name}.jsonl"
    return [_labelled(record) for record in map(json.loads, file.read_bytes().splitlines()) if record["split"] == split]


def training_and_tuning(model_names: list[str]) -> tuple[list[Labelled], list[Labelled]]:
    ladders = [ladder for name in model_names for ladder in labelled_ladders(name, "training")]
    return [ladder for place, ladder in enumerate(ladders) if place % _TUNING], ladders[::_TUNING]


def _labelled(record: dict[str, Any]) -> Labelled:
    def agreed(question: str, marks: str) -> list[int]:
        by_rung = zip(*(reader[question] for reader in record["readers"]), strict=True)
        return [int(median(map(marks.index, given))) for given in by_rung]

    alphas, texts = map(list, zip(*record["rungs"], strict=True))
    return Labelled(
        record["vector"],
        _trait(record),
        record["own_alpha"],
        record["prompt"],
        alphas,
        texts,
        grades=agreed("coherence", "RFB"),
        on_prompt=list(map(bool, agreed("on_prompt", "-P"))),
        shows_trait=list(map(bool, agreed("trait", "-T"))),
        breaks=[reader["breaks_at"] or len(texts) for reader in record["readers"]],
    )


def _trait(record: dict[str, Any]) -> Trait:
    if record["vector"] in entries():
        return trait_of(entries()[record["vector"]])
    return Trait(
        examples=tuple(record.get("examples", ())),
        counterexamples=tuple(record.get("counterexamples", ())),
        descriptions=tuple(map(tuple, record["descriptions"])),
    )
