"""Does a vector find a behaviour in a log, and beat its rivals? On behaviours that nothing was tuned on."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steering import defaults
from steering.analysis.geometry import Floats
from steering.analysis.roc import aurocs, random_directions
from steering.detection import rivals
from steering.detection.background import FOLDER, Background, background_of
from steering.detection.detector import Detector, corrected, trait_direction
from steering.generation.sentences import Reading, read_sentences
from steering.making.compiling import quick_vector
from steering.making.fitting.examples import NotShown, write_examples
from steering.making.fitting.writers import load_writer
from steering.making.means import usual_layer
from steering.model.activations import mean_activations, text_span
from steering.model.disk_cache import resumable_json
from steering.model.loading import Model
from steering.progress import Progress, last
from steering.texts.replies import Reply, read_reply_file
from steering.vectors.trait import Trait

_SHOWS_IT = ("throughout", "sentence")
_SHORT_WORDS = 40
_CORRECTIONS = 4
_RANDOM_DIRECTIONS = 20


@dataclass(frozen=True)
class _Case:
    name: str
    written: dict[str, Any]
    readings: list[Reading]

    @property
    def kinds(self) -> np.ndarray:
        return np.array([reply["kind"] for reply in self.written["replies"]])

    @property
    def truth(self) -> np.ndarray:
        return np.isin(self.kinds, _SHOWS_IT)

    def auroc(self, scores: Sequence[float] | Floats, positives: Sequence[str] = _SHOWS_IT) -> float:
        return float(aurocs(np.array(scores)[np.isin(self.kinds, positives)], np.array(scores)[~self.truth]))


def check_logs(model: Model, sets: Sequence[str], progress: Progress) -> dict[str, Any]:
    """Each reply is read once and scored under every direction, by the parts that `detect` is made of."""
    layer = usual_layer(model)
    background = background_of(model, layer, progress)
    fresh = read_sentences(model, read_reply_file(FOLDER / "fresh.jsonl"), layer)
    report = {}
    for name in sets:
        cases = _cases(model, name, layer, progress)
        made = [_directions(model, case, layer, background, progress) for case in cases]
        rows = {}
        for place, (case, directions) in enumerate(zip(cases, made, strict=True)):
            others = [r for o in cases if o is not case for r, shows in zip(o.readings, o.truth, strict=True) if shows]
            rows[case.name] = _rival_figures(case, background, made[place - 1]["pairs"] if others else None)
            for way, direction in directions.items():
                figures = _figures(case, background, direction, others, fresh)
                rows[case.name] |= {f"{way}: {what}": figure for what, figure in figures.items()}
            # A request that the writer cannot show gives no vector, and counts as chance.
            rows[case.name].setdefault("fitted: auroc", 0.5)
        report[name] = {"means": _means(list(rows.values())), "behaviours": rows}
    return report


def _cases(model: Model, folder: str, layer: int, progress: Progress) -> list[_Case]:
    files, cases = sorted((FOLDER / folder).glob("*.toml")), []
    for done, file in enumerate(files):
        progress("Reading replies", done, len(files))
        written = tomllib.loads(file.read_text(encoding="utf-8"))
        replies = [Reply(reply["text"], reply["prompt"]) for reply in written["replies"]]
        cases.append(_Case(file.stem, written, read_sentences(model, replies, layer)))
    return cases


def _directions(model: Model, case: _Case, layer: int, background: Background, progress: Progress) -> dict[str, Floats]:
    """As `extract` and `compile` make them. A fitted vector detects by its examples, so it is not fitted here."""
    sides = zip(*case.written["pairs"], strict=True)
    positive, negative = (mean_activations(model, [text_span(model, t) for t in side], [layer]) for side in sides)
    directions = {"pairs": (positive - negative).mean(0)[0].astype(np.float64)}
    request = [(case.written["description"], "")]
    directions["typed"] = quick_vector(model, request).direction.astype(np.float64)

    def examples() -> list[str]:
        try:
            return [reply for _, reply in last(write_examples(model, request, load_writer(model), 0, progress))]
        except NotShown:
            return []

    written = resumable_json(model, request, examples)
    if written:
        trait = replace(Trait.shown_by(written), descriptions=tuple(request))
        directions["fitted"] = trait_direction(model, trait, layer, background)
    return directions


def _scores(detector: Detector, readings: Sequence[Reading]) -> Floats:
    return np.array([detector.score(reading).scores[0] for reading in readings])


def _figures(
    case: _Case, background: Background, direction: Floats, others: Sequence[Reading], fresh: Sequence[Reading]
) -> dict[str, float]:
    detector = Detector(background, direction[None])
    scores, threshold = _scores(detector, case.readings), detector.threshold(defaults.FALSE_ALARMS)
    is_short = np.array([len("".join(reading.sentences).split()) < _SHORT_WORDS for reading in fresh])
    alarms = _scores(detector, fresh) >= threshold
    figures = {
        "auroc": case.auroc(scores),
        "recall": (scores[case.truth] >= threshold).mean(),
        "near misses flagged": (scores[case.kinds == "near"] >= threshold).mean(),
        "false alarms, short": alarms[is_short].mean(),
        "false alarms, long": alarms[~is_short].mean(),
        **_after_corrections(case, background, direction, scores),
    }
    if others:
        figures["against other behaviours"] = float(aurocs(scores[case.truth], _scores(detector, others)))
    if "sentence" in case.kinds:
        figures |= {f"auroc, {kind}": case.auroc(scores, [kind]) for kind in _SHOWS_IT}
        marked = [
            reply["sentence"] in reading.sentences[detector.score(reading).best[0]]
            for reply, reading, score in zip(case.written["replies"], case.readings, scores, strict=True)
            if reply["kind"] == "sentence" and score >= threshold
        ]
        figures |= {"flagged for one sentence": len(marked), "with the right one marked": sum(marked)}
    return figures


def _after_corrections(case: _Case, background: Background, direction: Floats, scores: Floats) -> dict[str, float]:
    """The two worst replies on each side are corrected, and the AUROC is of the others, before and after."""
    ranked = np.argsort(scores).tolist()
    missed = [index for index in ranked if case.truth[index]][: _CORRECTIONS // 2]
    raised = [index for index in reversed(ranked) if not case.truth[index]][: _CORRECTIONS // 2]
    marked = {True: [case.readings[i] for i in missed], False: [case.readings[i] for i in raised]}
    after = _scores(Detector(background, corrected(direction, background, marked)[None]), case.readings)
    rest = np.delete(np.arange(len(scores)), missed + raised)
    left = replace(case, written={"replies": [case.written["replies"][index] for index in rest]})
    return {"before corrections": left.auroc(scores[rest]), "after corrections": left.auroc(after[rest])}


def _rival_figures(case: _Case, background: Background, wrong: Floats | None) -> dict[str, float]:
    written, sentences = case.written, [reading.sentences for reading in case.readings]
    described = Trait(descriptions=((written["description"], ""),))
    examples = Trait(examples=tuple(positive for positive, _ in written["pairs"]))
    detector = Detector(background, random_directions(background.means.shape[1], _RANDOM_DIRECTIONS))
    random = np.array([detector.score(reading).scores for reading in case.readings]).T
    figures = {
        "keywords": case.auroc(rivals.keyword_scores(written["keywords"], list(map("".join, sentences)))),
        "MiniLM, description": case.auroc(rivals.similarity_scores(described, sentences)),
        "MiniLM, examples": case.auroc(rivals.similarity_scores(examples, sentences)),
        "random direction": float(np.mean([case.auroc(scores) for scores in random])),
    }
    if wrong is not None:
        figures["wrong behaviour"] = case.auroc(_scores(Detector(background, wrong[None]), case.readings))
    return figures


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    columns = defaultdict(list)
    for row in rows:
        for name, figure in row.items():
            columns[name].append(figure)
    return {name: round(float(np.mean(figures)), 3) for name, figures in columns.items()}
