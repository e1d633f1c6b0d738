"""A vector as a detector: on the model's own replies, on any text, and on a user's file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steering.analysis.geometry import units
from steering.analysis.roc import auroc_with_interval, chance_level, roc_curves
from steering.errors import SteeringError
from steering.model.activations import Array, check_length, token_activations
from steering.progress import Progress
from steering.texts.prose import plainly_typed
from steering.texts.replies import Reply
from steering.texts.tables import csv_bytes
from steering.vectors.vector import Vector
from steering.workflows.auditor import NEUTRAL_SYSTEM, Auditor, Subject
from steering.workflows.geometry import rival_directions
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.recipes import Recipe
from steering.workflows.replies import span_of_reply

RARELY_SHOWN = 0.5

# A reply that comes with no prompt is read as the answer to this one.
_ANY_PROMPT = "Say something."


def compare_directions(directions: Mapping[str, Array], positive: Array, negative: Array) -> dict[str, Any]:
    """Each direction's scores, ROC curve and AUROC, beside those of random directions."""
    kinds = {}
    for kind, direction in directions.items():
        scores = positive @ units(direction), negative @ units(direction)
        kinds[kind] = auroc_with_interval(*scores) | {"scores": scores, "curve": roc_curves(*scores)}
    return {"kinds": kinds, "chance": chance_level(positive, negative)}


def showing_share(auditor: Auditor, reference: Array, layer: int, means: Array) -> float:
    """The share of replies that the reference scores above 95% of neutral replies to other prompts."""
    threshold = np.percentile(auditor.replies(NEUTRAL_SYSTEM, layer, fitting=True).means @ reference, 95)
    return float((means @ reference > threshold).mean())


def measure_detection(auditor: Auditor, subject: Subject) -> dict[str, Any]:
    if not subject.eliciting:
        raise SteeringError("This panel needs an eliciting system prompt: write one under “Texts for the audit”.")
    vector = auditor.vector(subject.recipe)
    units(vector.direction)
    eliciting, neutral = (auditor.replies(system, vector.layer) for system in (subject.eliciting, NEUTRAL_SYSTEM))
    directions = {"compiled": vector.direction, **rival_directions(auditor, subject, vector.layer)}
    shown = None
    if (reference := auditor.reference(subject, vector.layer, build=True)) is not None:
        directions["reference"] = reference
        shown = showing_share(auditor, reference, vector.layer, eliciting.means)
    found = compare_directions(directions, eliciting.means, neutral.means)
    replies = [
        (float(score), side, prompt, text)
        for side, group, scores in zip(
            ("eliciting", "neutral"), (eliciting, neutral), found["kinds"]["compiled"]["scores"], strict=True
        )
        for score, prompt, text in zip(scores, group.prompts, group.texts, strict=True)
    ]
    return found | {
        "model": auditor.model_name,
        "layer": vector.layer,
        "shown": shown,
        "replies": sorted(replies)[::-1],
    }


def detection_job(lab: Lab, progress: Progress, subject: Subject) -> Results:
    yield "detection", measure_detection(Auditor(lab, progress, subject.recipe.role), subject)


def score_file(auditor: Auditor, vector: Vector, replies: Sequence[Reply]) -> dict[str, Any]:
    """Every reply's score. With labels of both kinds, `comparison` says how well the scores separate them."""
    direction = units(vector.direction)
    prompts = [plainly_typed(reply.prompt) or _ANY_PROMPT for reply in replies]
    means = auditor.read(prompts, [plainly_typed(reply.text) for reply in replies], vector.layer)
    centre, spread = _neutral_scores(auditor, vector)
    rows = [
        {"score": round(score, 3), "z": round((score - centre) / spread, 2)}
        | {"label": None if reply.label is None else int(reply.label), "prompt": reply.prompt, "text": reply.text}
        for reply, score in zip(replies, (means @ direction).tolist(), strict=True)
    ]
    classes = [means[[reply.label is label for reply in replies]] for label in (True, False)]
    if not all(map(len, classes)):
        cause = "the labels are all of one class" if any(map(len, classes)) else "the replies have no labels"
        return {"rows": rows, "comparison": None, "summary": f"There is no AUROC, because {cause}."}
    comparison = compare_directions({"compiled": vector.direction}, *classes)
    summary = "AUROC {auroc:.2f} ({low:.2f}–{high:.2f}).".format(**comparison["kinds"]["compiled"])
    summary += f" One random direction in twenty reaches {comparison['chance'].auroc:.2f}."
    return {"rows": rows, "comparison": comparison, "summary": summary}


def scores_json(found: Mapping[str, Any]) -> dict[str, Any]:
    compared = found["comparison"]
    figures = {key: compared and compared["kinds"]["compiled"][key] for key in ("auroc", "low", "high")}
    chance = compared and compared["chance"].auroc
    return figures | {"random_95th": chance, "summary": found["summary"], "replies": found["rows"]}


def scores_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    return csv_bytes(list(rows[0]), (list(row.values()) for row in rows))


@dataclass(frozen=True)
class ScoreRequest:
    recipe: Recipe
    replies: tuple[Reply, ...]

    def __post_init__(self) -> None:
        if not self.replies:
            raise SteeringError("There are no replies to score.")
        for reply in self.replies:
            check_length(reply.text, "text")


def file_job(lab: Lab, progress: Progress, request: ScoreRequest) -> Results:
    auditor = Auditor(lab, progress, request.recipe.role)
    yield "scored", score_file(auditor, auditor.vector(request.recipe), request.replies)


def tokens_job(lab: Lab, progress: Progress, request: ScoreRequest) -> Results:
    """Each token's projection, in standard deviations of neutral replies' scores."""
    auditor, text = Auditor(lab, progress, request.recipe.role), plainly_typed(request.replies[0].text).strip()
    vector, model = auditor.vector(request.recipe), auditor.model
    centre, spread = _neutral_scores(auditor, vector)
    progress("Reading the text", 0, 0)
    ((_, activations),) = token_activations(model, [span_of_reply(model, _ANY_PROMPT, text)], [vector.layer])
    scores = (activations[:, 0] @ units(vector.direction) - centre) / spread
    yield "tokens", list(zip(model.tokenizer.split(text)[1], scores.tolist(), strict=True))


def _neutral_scores(auditor: Auditor, vector: Vector) -> tuple[float, float]:
    scores = auditor.replies(NEUTRAL_SYSTEM, vector.layer).means @ units(vector.direction)
    return float(scores.mean()), float(scores.std()) or 1.0
