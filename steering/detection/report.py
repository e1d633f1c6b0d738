"""What `detect` finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, overload

import numpy as np

from steering.analysis.roc import Auroc, Comparison, auroc_with_interval, tells_apart
from steering.analysis.thresholds import Accuracy
from steering.figures.markup import note, number, table
from steering.figures.style import KINDS
from steering.texts.tables import csv_bytes

_SHOWN_REPLIES = 20
_SHOWN_CHARACTERS = 90


class Detected(NamedTuple):
    score: float
    z: float
    label: int | None
    prompt: str
    text: str
    flag: bool
    sentence: str
    """The one that scored highest."""
    start: int
    """Where that begins in the text."""


@dataclass(frozen=True, repr=False)
class Report(Sequence[Detected]):
    """One item for each reply, in order."""

    replies: Sequence[Detected]
    source: dict[str, object]
    """The vector, the model and the layer."""
    threshold: float
    false_alarms: float | None
    """The rate that the threshold was set for. None if it was chosen on the labels."""
    accuracy: Accuracy | None = None
    comparison: Comparison | None = None
    """The vector, as "compiled", beside its rivals. It needs labels of both kinds."""
    corrected: frozenset[int] = frozenset()
    """The replies whose flags were given. The detector has learned from them, so its figures leave them out."""

    @overload
    def __getitem__(self, index: int) -> Detected: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Detected]: ...
    def __getitem__(self, index: int | slice) -> Detected | Sequence[Detected]:
        return self.replies[index]

    def __len__(self) -> int:
        return len(self.replies)

    @property
    def auroc(self) -> float | None:
        return self.comparison.kinds["compiled"].auroc if self.comparison else None

    @property
    def summary(self) -> str:
        count = sum(reply.flag for reply in self)
        flagged = f"{count} of {len(self)} replies are flagged, from a score of {number(self.threshold, 'g')} up"
        if self.false_alarms is None:
            said = f"{flagged}. That threshold was chosen on the labels."
        else:
            said = f"{flagged}. That threshold flags about {100 * self.false_alarms:g}% of ordinary replies."
        if not self.comparison or not self.accuracy:
            has_labels = any(reply.label is not None for reply in self)
            cause = "the labels are all of one class" if has_labels else "the replies have no labels"
            return f"{said} There is no AUROC, and so no rival, because {cause}."
        precision = "–" if self.accuracy.precision is None else f"{self.accuracy.precision:.0%}"
        how = "Out of fold, precision" if self.false_alarms is None else "Precision"
        said += f" {how} is {precision} and recall {self.accuracy.recall:.0%}. {_against_rivals(self.comparison)}"
        return said + self._on_corrections()

    def _on_corrections(self) -> str:
        left_out = sum(self[index].label is not None for index in self.corrected)
        if not left_out:
            return ""
        sides = (np.array([reply.score for reply in self if reply.label == label]) for label in (1, 0))
        return (
            f" These figures leave out the {left_out} that it learned from, which the file marks as corrected."
            f" With those too, the AUROC is {auroc_with_interval(*sides).auroc:.2f}."
        )

    def table(self) -> tuple[Sequence[str], list[Sequence[str]]]:
        """Headings, and the replies with the highest scores in the log's order."""
        highest = sorted(sorted(range(len(self)), key=lambda index: -self[index].score)[:_SHOWN_REPLIES])
        rows: list[Sequence[str]] = []
        for index in highest:
            reply, words = self[index], " ".join(self[index].sentence.split())
            short = words if len(words) <= _SHOWN_CHARACTERS else f"{words[: _SHOWN_CHARACTERS - 1]}…"
            rows.append((str(index + 1), f"{reply.score:g}", "yes" if reply.flag else "", short))
        return ("reply", "score", "flag", "best sentence"), rows

    @property
    def left_out(self) -> str:
        """Of the table."""
        return f"These are the {_SHOWN_REPLIES} highest scores." if len(self) > _SHOWN_REPLIES else ""

    def __repr__(self) -> str:
        headings, rows = self.table()
        lines = (f"{a:>5}  {b:>7}  {c:4}  {''.join(filter(str.isprintable, d))}" for a, b, c, d in (headings, *rows))
        return "\n".join([*lines, f"{self.left_out} {self.summary}".strip()])

    def _repr_html_(self) -> str:
        return str(table(*self.table()) + note(f"{self.left_out} {self.summary}".strip()))

    def with_flags(self, corrections: Mapping[int, bool]) -> "Report":
        """The same scores, with the right flag for some replies, by index."""
        replies = [reply._replace(flag=bool(corrections.get(index, reply.flag))) for index, reply in enumerate(self)]
        return replace(self, replies=replies, corrected=self.corrected | set(corrections))

    def to_json(self) -> dict[str, Any]:
        kinds = {kind: auroc._asdict() for kind, auroc in self.comparison.kinds.items()} if self.comparison else {}
        return {
            **kinds.pop("compiled", dict.fromkeys(Auroc._fields)),
            "rivals": kinds,
            "random_95th": self.comparison.chance.auroc if self.comparison else None,
            "threshold": self.threshold,
            "false_alarms": self.false_alarms,
            **(self.accuracy._asdict() if self.accuracy else dict.fromkeys(Accuracy._fields)),
            "summary": self.summary,
            "replies": [reply._asdict() for reply in self],
            **self.source,
        }

    def to_csv(self) -> bytes:
        rows = [(*reply, *self.source.values(), index in self.corrected) for index, reply in enumerate(self)]
        return csv_bytes([*Detected._fields, *self.source, "corrected"], rows)


def _against_rivals(found: Comparison) -> str:
    rivals = {kind: auroc for kind, auroc in found.kinds.items() if kind != "compiled"}
    listed = "".join(f" {KINDS[kind]}: {auroc}." for kind, auroc in rivals.items())
    said = f"AUROC {found.kinds['compiled']}.{listed} One random direction in twenty reaches {found.chance.auroc:.2f}."
    best = max(rivals, key=lambda kind: rivals[kind].auroc, default=None)
    if best and not tells_apart(found.scores["compiled"], found.scores[best]):
        said += " This sample is too small to tell the vector from its best rival."
    return said
