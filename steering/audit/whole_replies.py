"""The text-to-vector write-up's test of a detector: whole replies that the model was prompted to write."""

from collections.abc import Mapping
from typing import Any

from steering.analysis.audits import Detection
from steering.analysis.geometry import Whitener, units
from steering.analysis.roc import Comparison, compare_directions
from steering.audit.auditor import NEUTRAL_SYSTEM, Auditor
from steering.audit.geometry import rival_directions
from steering.audit.subject import Subject, gallery_subject
from steering.catalogue.behaviours import gallery
from steering.catalogue.vectors import open_vector
from steering.detection.background import background_of
from steering.detection.detector import direction_of, reads_by_examples
from steering.errors import SteeringError
from steering.model.activations import Array
from steering.texts.obscenity import masked
from steering.vectors.vector import Vector


def measure_detection(auditor: Auditor, vector: Vector, subject: Subject) -> Detection:
    if not subject.eliciting:
        raise SteeringError("This panel needs an eliciting system prompt: write one under “Texts for the audit”.")
    layer = vector.layer
    eliciting, neutral = (auditor.replies(system, layer) for system in (subject.eliciting, NEUTRAL_SYSTEM))
    own = units(vector.net_direction)
    if reads_by_examples(vector):
        own = direction_of(auditor.model, vector, background_of(auditor.model, layer, auditor.progress))
    directions = {"compiled": own, **rival_directions(auditor, subject, layer)}
    reference = auditor.reference(subject, layer, build=True)
    if reference is not None:
        directions["reference"] = reference
    sides = {"eliciting": eliciting, "neutral": neutral, "another behaviour": auditor.other_replies(subject, layer)}
    whitener = auditor.whitener(layer)
    found, specific = (_compared(whitener, directions, eliciting.means, r.means) for r in list(sides.values())[1:])
    replies = [
        (float(score), side, prompt, masked(text))
        for side, group in sides.items()
        for score, prompt, text in zip(whitener.scores(group.means, own), group.prompts, group.texts, strict=True)
    ]
    return Detection(auditor.identity.short_name, layer, found, specific, sorted(replies)[::-1])


def _compared(whitener: Whitener, directions: Mapping[str, Any], positive: Array, negative: Array) -> Comparison:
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
