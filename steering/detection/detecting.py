"""Score a log of replies, flag some, and set the result beside its rivals."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from steering import defaults
from steering.analysis import thresholds
from steering.analysis.geometry import Floats
from steering.analysis.roc import Comparison, auroc_with_interval, chance_level, random_directions
from steering.arguments import checks_arguments
from steering.catalogue.behaviours import gallery
from steering.catalogue.entries import entries
from steering.catalogue.vectors import trait_of
from steering.detection import rivals
from steering.detection.background import Background, background_of
from steering.detection.detector import Detector, corrected, direction_of, trait_direction
from steering.detection.report import Detected, Report
from steering.errors import SteeringError
from steering.generation.sentences import read_sentences
from steering.model.disk_cache import resumable_json
from steering.model.encoder import NoEncoder
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.texts.replies import Reply, replies_from
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector

# Activations are held for this many replies at a time, however long the log.
_AT_ONCE = 64
_RANDOM_DIRECTIONS = 100


@dataclass
class _Scored:
    """All that is kept of a log's activations."""

    replies: list[Detected] = field(default_factory=list)
    others: list[Floats] = field(default_factory=list)
    """Each reply's scores under the wrong behaviour's direction and the random ones."""
    similarities: list[float] = field(default_factory=list)


@checks_arguments
def detect(
    model: Model,
    vector: Vector,
    replies: Sequence[Any] | str | os.PathLike[str],
    labels: Sequence[Any] | None = None,
    *,
    false_alarms: float = defaults.FALSE_ALARMS,
    keywords: Sequence[str] = (),
    corrections: Mapping[int, bool] | None = None,
    progress: Progress = silent,
) -> Report:
    """Each reply's `score`, `flag` and best `sentence`. With labels of both kinds, the AUROC beside its rivals'.

    `replies` is a file, or texts, (prompt, reply) pairs, lists of messages, or a file's rows as dicts. The threshold
    flags a share `false_alarms` of ordinary replies, unless there are enough labels to choose it on. `corrections`
    gives the right flag for some replies, by index, and the detector learns from them. `keywords` are a rival.
    """
    log, corrections = replies_from(replies, labels), dict(corrections or {})
    if not 0 < false_alarms < 1:
        raise SteeringError(f"The rate of false alarms is a share between 0 and 1, such as 0.05, not {false_alarms}.")
    if not corrections.keys() <= set(range(len(log))):
        raise SteeringError(f"A correction names a reply by its index, from 0 to {len(log) - 1}.")
    vector.check_model(model.identity)
    background = background_of(model, vector.layer, progress)
    direction = direction_of(model, vector, background)
    if corrections:
        marked = {
            flag: read_sentences(model, [log[i] for i, given in corrections.items() if given == flag], vector.layer)
            for flag in (True, False)
        }
        direction = corrected(direction, background, marked)
    # What the detector has learned from would flatter it.
    judged = [index for index, reply in enumerate(log) if reply.label is not None and index not in corrections]
    truth = np.array([log[index].label for index in judged], bool)
    has_rivals = bool(truth.any() and not truth.all())
    controls = _control_directions(model, vector, background) if has_rivals else []
    detector = Detector(background, np.array([direction, *controls]))
    scored = _score(model, vector, detector, log, has_rivals, progress)

    source = {"vector": vector.name, "model": vector.model.short_name, "layer": vector.layer}
    report = Report(scored.replies, source, round(detector.threshold(false_alarms), 3), false_alarms)
    if has_rivals:
        report = _with_labels(report, scored, judged, truth, keywords or rivals.keywords_of(vector.trait))
    flagged = [reply._replace(flag=reply.score >= report.threshold) for reply in report]
    return replace(report, replies=flagged).with_flags(corrections)


def _control_directions(model: Model, vector: Vector, background: Background) -> list[Floats]:
    """A wrong behaviour's, and then random ones."""
    traits = (trait_of(entries()[name]) for name in sorted(gallery(), key=lambda name: name != "melancholy"))
    wrong = next(trait for trait in traits if trait.examples != vector.trait.examples)
    direction = resumable_json(
        model,
        [wrong.examples, wrong.descriptions, vector.layer, background.plain.tolist()],
        lambda: trait_direction(model, wrong, vector.layer, background).tolist(),
    )
    return [np.array(direction), *random_directions(model.identity.width, _RANDOM_DIRECTIONS)]


def _score(
    model: Model, vector: Vector, detector: Detector, log: Sequence[Reply], has_rivals: bool, progress: Progress
) -> _Scored:
    # Each is read once, so that equal replies tie exactly.
    places = {reply: place for place, reply in enumerate(dict.fromkeys(replace(r, label=None) for r in log))}
    distinct, found = list(places), _Scored()
    for start in range(0, len(distinct), _AT_ONCE):
        progress("Reading replies", start, len(distinct))
        batch = distinct[start : start + _AT_ONCE]
        readings = read_sentences(model, batch, vector.layer)
        for reply, reading in zip(batch, readings, strict=True):
            scores, z, (best, *_) = detector.score(reading)
            sentence = reading.sentences[best].strip()
            begins = reply.text.index(sentence, sum(map(len, reading.sentences[:best])))
            figures = round(float(scores[0]), 3), round(float(z[0]), 2)
            found.replies.append(Detected(*figures, None, reply.prompt, reply.text, False, sentence, begins))
            found.others.append(scores[1:])
        if has_rivals:
            found.similarities += _similarities(vector.trait, [reading.sentences for reading in readings])
    order = [places[replace(reply, label=None)] for reply in log]
    labels = [None if reply.label is None else int(reply.label) for reply in log]
    return _Scored(
        [found.replies[place]._replace(label=label) for place, label in zip(order, labels, strict=True)],
        [found.others[place] for place in order],
        [found.similarities[place] for place in order] if found.similarities else [],
    )


def _similarities(trait: Trait, replies: Sequence[Sequence[str]]) -> list[float]:
    """Empty for a vector that says nothing of its trait, or where MiniLM cannot be had."""
    with contextlib.suppress(NoEncoder):
        if trait.descriptions or trait.examples or trait.gauges:
            return rivals.similarity_scores(trait, replies)
    return []


def _with_labels(
    report: Report, scored: _Scored, judged: Sequence[int], truth: thresholds.Flags, keywords: Sequence[str]
) -> Report:
    """From the scores as they are printed, so that anyone can work the figures out again."""
    others = np.array(scored.others)[judged].T
    by_kind = {
        "compiled": [reply.score for reply in report],
        "keywords": rivals.keyword_scores(keywords, [reply.text for reply in report]) if keywords else [],
        "similarity": scored.similarities,
    }
    columns = {kind: np.array(scores)[judged] for kind, scores in by_kind.items() if scores} | {"wrong": others[0]}
    sides = {kind: (scores[truth], scores[~truth]) for kind, scores in columns.items()}
    aurocs = {kind: auroc_with_interval(*both) for kind, both in sides.items()}
    report = replace(report, comparison=Comparison(sides, aurocs, chance_level(others[1:, truth], others[1:, ~truth])))
    scores = columns["compiled"]
    if not thresholds.can_choose(truth):
        return replace(report, accuracy=thresholds.Accuracy.of(scores >= report.threshold, truth))
    threshold, accuracy = thresholds.best_threshold(scores, truth), thresholds.out_of_fold(scores, truth)
    return replace(report, threshold=round(threshold, 4), false_alarms=None, accuracy=accuracy)
