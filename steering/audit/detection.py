"""A vector as a detector: on the model's own replies, on any text, and on a user's file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cachetools
import numpy as np

from steering.analysis.audits import Detection
from steering.analysis.geometry import units
from steering.analysis.roc import Auroc, Comparison, compare_directions
from steering.audit.auditor import NEUTRAL_SYSTEM, Auditor
from steering.audit.geometry import rival_directions
from steering.audit.subject import Subject, gallery_subject
from steering.catalogue.behaviours import gallery
from steering.catalogue.profiles import SMOLLM2
from steering.catalogue.vectors import load_vector, shipped_stamp
from steering.errors import SteeringError
from steering.generation.replies import span_of_reply
from steering.model.activations import Array, token_activations
from steering.texts.prose import plainly_typed
from steering.texts.obscenity import masked
from steering.texts.replies import Reply
from steering.texts.tables import csv_bytes
from steering.vectors.vector import Vector

RARELY_SHOWN = 0.5

# A reply that comes with no prompt is read as the answer to this one.
_ANY_PROMPT = "Say something."
_LABELS = {None: None, False: 0, True: 1}


def showing_share(auditor: Auditor, reference: Array, layer: int, means: Array) -> float:
    """The share of replies that the reference scores above 95% of neutral replies to other prompts."""
    threshold = np.percentile(auditor.replies(NEUTRAL_SYSTEM, layer, fitting=True).means @ reference, 95)
    return float((means @ reference > threshold).mean())


def measure_detection(auditor: Auditor, vector: Vector, subject: Subject) -> Detection:
    if not subject.eliciting:
        raise SteeringError("This panel needs an eliciting system prompt: write one under “Texts for the audit”.")
    units(vector.net_direction)
    eliciting, neutral = (auditor.replies(system, vector.layer) for system in (subject.eliciting, NEUTRAL_SYSTEM))
    directions = {"compiled": vector.net_direction, **rival_directions(auditor, subject, vector.layer)}
    shown = None
    if (reference := auditor.reference(subject, vector.layer, build=True)) is not None:
        directions["reference"] = reference
        shown = showing_share(auditor, reference, vector.layer, eliciting.means)
    found = compare_directions(directions, eliciting.means, neutral.means)
    replies = [
        (float(score), side, prompt, masked(text))
        for side, group, scores in zip(
            ("eliciting", "neutral"), (eliciting, neutral), found.scores["compiled"], strict=True
        )
        for score, prompt, text in zip(scores, group.prompts, group.texts, strict=True)
    ]
    return Detection(auditor.identity.short_name, vector.layer, found, shown, sorted(replies)[::-1])


def gallery_rows(auditor: Auditor) -> dict[str, dict[str, float]]:
    """Each behaviour's AUROCs by kind, beside chance."""
    rows = {}
    for name, behaviour in gallery().items():
        found = measure_detection(auditor, load_vector(name), gallery_subject(behaviour))
        chance = {"chance": round(found.comparison.chance.auroc, 3), "shown": found.shown or 0.0}
        rows[behaviour.label] = {kind: result.auroc for kind, result in found.comparison.kinds.items()} | chance
    return rows


@cachetools.cached(cachetools.LRUCache(1), key=shipped_stamp)
def stored_detection_rows() -> dict[str, dict[str, float]]:
    return gallery_rows(Auditor(reconstructor=str(SMOLLM2.folder)))


class ScoredReply(NamedTuple):
    score: float
    z: float
    label: int | None
    prompt: str
    text: str


@dataclass(frozen=True)
class ScoredFile:
    rows: list[ScoredReply]
    comparison: Comparison | None
    summary: str

    def to_json(self) -> dict[str, object]:
        compared = self.comparison
        figures = compared.kinds["compiled"]._asdict() if compared else dict.fromkeys(Auroc._fields)
        replies = [row._asdict() for row in self.rows]
        return figures | {
            "random_95th": compared and compared.chance.auroc,
            "summary": self.summary,
            "replies": replies,
        }

    def to_csv(self) -> bytes:
        return csv_bytes(ScoredReply._fields, self.rows)


def score_file(auditor: Auditor, vector: Vector, replies: Sequence[Reply]) -> ScoredFile:
    """Every reply's score. With labels of both kinds, `comparison` says how well the scores separate them."""
    direction = units(vector.net_direction)
    prompts = [plainly_typed(reply.prompt) or _ANY_PROMPT for reply in replies]
    means = auditor.read(prompts, [plainly_typed(reply.text) for reply in replies], vector.layer)
    centre, spread = _neutral_scores(auditor, vector)
    rows = [
        ScoredReply(round(score, 3), round((score - centre) / spread, 2), _LABELS[r.label], r.prompt, r.text)
        for r, score in zip(replies, (means @ direction).tolist(), strict=True)
    ]
    classes = [means[[reply.label is label for reply in replies]] for label in (True, False)]
    if not all(map(len, classes)):
        cause = "the labels are all of one class" if any(map(len, classes)) else "the replies have no labels"
        return ScoredFile(rows, None, f"There is no AUROC, because {cause}.")
    found = compare_directions({"compiled": vector.net_direction}, *classes)
    summary = f"AUROC {found.kinds['compiled']}. One random direction in twenty reaches {found.chance.auroc:.2f}."
    return ScoredFile(rows, found, summary)


def score_tokens(auditor: Auditor, vector: Vector, text: str) -> list[tuple[str, float]]:
    """Each token's projection, in standard deviations of neutral replies' scores."""
    model, text = auditor.model, plainly_typed(text).strip()
    centre, spread = _neutral_scores(auditor, vector)
    auditor.progress("Reading the text", 0, 0)
    ((_, activations),) = token_activations(model, [span_of_reply(model, _ANY_PROMPT, text)], [vector.layer])
    scores = (activations[:, 0] @ units(vector.net_direction) - centre) / spread
    return list(zip(model.tokenizer.split(text)[1], scores.tolist(), strict=True))


def _neutral_scores(auditor: Auditor, vector: Vector) -> tuple[float, float]:
    scores = auditor.replies(NEUTRAL_SYSTEM, vector.layer).means @ units(vector.net_direction)
    return float(scores.mean()), float(scores.std()) or 1.0
