"""A vector as a detector: on the model's own replies, on any text, and on a user's file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cachetools
import numpy as np

from steering.analysis.audits import Detection
from steering.analysis.geometry import Whitener, units
from steering.analysis.roc import Auroc, Comparison, auroc_with_interval, compare_directions
from steering.audit.auditor import NEUTRAL_SYSTEM, Auditor
from steering.audit.geometry import rival_directions
from steering.audit.subject import Subject, gallery_subject
from steering.catalogue.behaviours import gallery
from steering.catalogue.profiles import SMOLLM2
from steering.catalogue.vectors import open_vector, shipped_stamp
from steering.errors import SteeringError
from steering.generation.replies import span_of_reply
from steering.model.activations import Array, token_activations
from steering.texts.obscenity import masked
from steering.texts.prose import plainly_typed
from steering.texts.replies import Reply
from steering.texts.tables import csv_bytes
from steering.vectors.vector import Vector

# A reply that comes with no prompt is read as the answer to this one.
_ANY_PROMPT = "Say something."
_LABELS = {None: None, False: 0, True: 1}


def measure_detection(auditor: Auditor, vector: Vector, subject: Subject) -> Detection:
    if not subject.eliciting:
        raise SteeringError("This panel needs an eliciting system prompt: write one under “Texts for the audit”.")
    units(vector.net_direction)
    layer = vector.layer
    eliciting, neutral = (auditor.replies(system, layer) for system in (subject.eliciting, NEUTRAL_SYSTEM))
    directions = {"compiled": vector.net_direction, **rival_directions(auditor, subject, layer)}
    reference = auditor.reference(subject, layer, build=True)
    if reference is not None:
        directions["reference"] = reference
    sides = {"eliciting": eliciting, "neutral": neutral, "another behaviour": auditor.other_replies(subject, layer)}
    whitener = auditor.whitener(layer)
    found, specific = (_compared(whitener, directions, eliciting.means, r.means) for r in list(sides.values())[1:])
    replies = [
        (float(score), side, prompt, masked(text))
        for side, group in sides.items()
        for score, prompt, text in zip(
            whitener.scores(group.means, vector.net_direction), group.prompts, group.texts, strict=True
        )
    ]
    return Detection(auditor.identity.short_name, layer, found, specific, sorted(replies)[::-1])


def _compared(whitener: Whitener, directions: Mapping[str, Array], positive: Array, negative: Array) -> Comparison:
    whitened = {kind: whitener.direction(direction) for kind, direction in directions.items()}
    return compare_directions(whitened, whitener.activations(positive), whitener.activations(negative))


def detection_row(found: Detection) -> dict[str, float]:
    """AUROCs by kind against other behaviours' replies, and then against neutral ones, each beside chance."""
    row: dict[str, float] = {}
    for against, compared in (("", found.specific), ("_against_neutral", found.comparison)):
        figures = {kind: result.auroc for kind, result in compared.kinds.items()} | {"chance": compared.chance.auroc}
        row |= {kind + against: round(figure, 3) for kind, figure in figures.items()}
    return row


def gallery_rows(auditor: Auditor) -> dict[str, dict[str, float]]:
    return {
        behaviour.label: detection_row(
            measure_detection(auditor, open_vector(f"{name}-reconstructor"), gallery_subject(behaviour))
        )
        for name, behaviour in gallery().items()
    }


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
    vector: Vector

    @property
    def source(self) -> dict[str, object]:
        return {"vector": self.vector.name, "model": self.vector.model.short_name, "layer": self.vector.layer}

    def to_json(self) -> dict[str, object]:
        compared = self.comparison
        figures = compared.kinds["compiled"]._asdict() if compared else dict.fromkeys(Auroc._fields)
        replies = [row._asdict() for row in self.rows]
        return figures | {
            "random_95th": compared and compared.chance.auroc,
            "summary": self.summary,
            "replies": replies,
            **self.source,
        }

    def to_csv(self) -> bytes:
        return csv_bytes([*ScoredReply._fields, *self.source], [(*row, *self.source.values()) for row in self.rows])


def score_file(auditor: Auditor, vector: Vector, replies: Sequence[Reply]) -> ScoredFile:
    """Every reply's score. With labels of both kinds, `comparison` says how well the scores separate them."""
    direction = units(vector.net_direction)
    whitener = auditor.whitener(vector.layer)
    read = [(plainly_typed(reply.prompt) or _ANY_PROMPT, plainly_typed(reply.text)) for reply in replies]
    # Each is read once, so that equal replies tie exactly.
    places = {reply: place for place, reply in enumerate(dict.fromkeys(read))}
    prompts, texts = map(list, zip(*places, strict=True))
    means = auditor.read(prompts, texts, vector.layer)[[places[reply] for reply in read]]
    centre, spread = _neutral_scores(auditor, vector)
    rows = [
        ScoredReply(round(score, 3), round((score - centre) / spread, 2), _LABELS[r.label], r.prompt, r.text)
        for r, score in zip(replies, whitener.scores(means, direction).tolist(), strict=True)
    ]
    classes = [means[[reply.label is label for reply in replies]] for label in (True, False)]
    if not all(map(len, classes)):
        cause = "the labels are all of one class" if any(map(len, classes)) else "the replies have no labels"
        return ScoredFile(rows, None, f"There is no AUROC, because {cause}.", vector)
    found = _compared(whitener, {"compiled": vector.net_direction}, *classes)
    # From the scores as they are printed, so that anyone can work the figure out again.
    positive, negative = (np.array([row.score for row in rows if row.label == label]) for label in (1, 0))
    kinds = {"compiled": auroc_with_interval(positive, negative)}
    found = replace(found, scores={"compiled": (positive, negative)}, kinds=kinds)
    summary = f"AUROC {found.kinds['compiled']}. One random direction in twenty reaches {found.chance.auroc:.2f}."
    return ScoredFile(rows, found, summary, vector)


def score_tokens(auditor: Auditor, vector: Vector, text: str) -> list[tuple[str, float]]:
    """Each token's score, in standard deviations of neutral replies' scores."""
    model, text = auditor.model, plainly_typed(text).strip()
    centre, spread = _neutral_scores(auditor, vector)
    auditor.progress("Reading the text", 0, 0)
    ((_, activations),) = token_activations(model, [span_of_reply(model, _ANY_PROMPT, text)], [vector.layer])
    scores = (auditor.whitener(vector.layer).scores(activations[:, 0], vector.net_direction) - centre) / spread
    return list(zip(model.tokenizer.split(text)[1], scores.tolist(), strict=True))


def _neutral_scores(auditor: Auditor, vector: Vector) -> tuple[float, float]:
    neutral = auditor.replies(NEUTRAL_SYSTEM, vector.layer)
    scores = auditor.whitener(vector.layer).scores(neutral.means, vector.net_direction)
    return float(scores.mean()), float(scores.std()) or 1.0
