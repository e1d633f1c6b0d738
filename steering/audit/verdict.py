"""Three answers about a vector, in plain words: does it elicit, where does it break, and does it detect?"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from steering.analysis.audits import Detection, Trial, Verdict
from steering.analysis.geometry import units
from steering.analysis.marks import first_broken
from steering.arguments import checks_arguments
from steering.audit.auditor import Auditor
from steering.audit.controls import random_like
from steering.audit.geometry import other_behaviours_direction
from steering.audit.subject import Subject, subject_of
from steering.audit.whole_replies import measure_detection
from steering.catalogue.prompts import prompt_list
from steering.errors import SteeringError
from steering.generation.decoding import row_for, write_texts
from steering.generation.faults import BREAKS, NO_TRAIT, faults_of
from steering.generation.ladder import Rung
from steering.generation.ladder_scoring import score_rungs
from steering.generation.written import Written, marked
from steering.making.references import REPLY_TOKENS
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.settings import Settings
from steering.vectors.vector import Vector, unit

ELICITS = "Does it elicit the behaviour?"
DETECTS = "Does it detect this behaviour, and not others?"

_STEERS_AWAY = "Not measured: this vector steers away from its behaviour."
_MULTIPLES = (0, 1, 1.5, 2, 3)
_CHOOSING_PROMPTS = 4
_MOSTLY = 0.6


class _Run(NamedTuple):
    name: str
    vector: Vector
    alpha: float


@dataclass
class Examiner:
    """Gives verdicts on one vector. It keeps the steered replies, so a second subject costs little."""

    auditor: Auditor
    vector: Vector
    _written: dict[object, list[Written]] = field(default_factory=dict)

    def verdict(self, subject: Subject) -> Verdict:
        if not subject.prompts:
            raise SteeringError("The verdict needs sample prompts: write some under “Texts for the audit”.")
        vector = self.vector
        units(vector.net_direction)
        runs = [_Run("this vector", vector, round(vector.alpha * multiple, 4)) for multiple in _MULTIPLES]
        alpha = best_trial(self._trials(subject, runs, self._choosing_prompts(subject))[1:]).alpha
        others = {vector.layer: unit(other_behaviours_direction(self.auditor, subject, vector.layer))}
        runs += [
            _Run("other behaviours, averaged", replace(vector, arrays=others, layers=(*others,), strengths={}), alpha),
            _Run("a random vector", random_like(vector, 0), alpha),
        ]
        *strengths, wrong, random = trials = self._trials(subject, runs, subject.prompts)
        best = next(trial for trial in strengths if trial.alpha == alpha)
        detection = measure_detection(self.auditor, vector, subject) if subject.eliciting else None
        answers = {
            ELICITS: _STEERS_AWAY if vector.trait.opposed else _elicits(strengths[0], best, wrong, random),
            "Where does it break?": _breaks(strengths),
            DETECTS: _detects(detection),
        }
        facts = [vector.model.short_name, f"layer {vector.layer}", vector.origin, f"{len(subject.prompts)} prompts"]
        return Verdict(vector.name, " · ".join(facts), answers, subject.prompts, trials, best, detection)

    def _choosing_prompts(self, subject: Subject) -> tuple[str, ...]:
        """The best of four strengths would flatter the prompts that it was chosen on."""
        listed = prompt_list("chat" if self.auditor.model.tokenizer.is_chat else "narrative")[0::2]
        return tuple(itertools.islice((p for p in listed if p not in subject.prompts), _CHOOSING_PROMPTS))

    def _trials(self, subject: Subject, runs: Sequence[_Run], prompts: tuple[str, ...]) -> list[Trial]:
        """The first run is the unsteered one."""
        keys = [(run.vector.direction.tobytes(), run.alpha, prompts) for run in runs]
        new = {key: run for key, run in zip(keys, runs, strict=True) if key not in self._written}
        if new:
            self._written |= zip(new, self._write(list(new.values()), prompts), strict=True)
        judged = replace(self.vector, trait=subject.trait or self.vector.trait)
        by_prompt = [
            self._scored(prompt, runs, [self._written[key][place] for key in keys], judged)
            for place, prompt in enumerate(prompts)
        ]
        by_run = list(zip(*by_prompt, strict=True))
        return [_trial(run, replies, by_run[0]) for run, replies in zip(runs, by_run, strict=True)]

    def _write(self, runs: Sequence[_Run], prompts: tuple[str, ...]) -> list[list[Written]]:
        """For each run, its reply to each prompt."""
        model, count = self.auditor.model, len(prompts)
        baselines = [row_for(model, prompt, seed) for seed, prompt in enumerate(prompts)]
        rows = [replace(row, vector=run.vector, alpha=run.alpha) for run in runs for row in baselines]
        texts = write_texts(model, rows, Settings(tokens=REPLY_TOKENS), self.auditor.progress)
        return [texts[start : start + count] for start in range(0, len(rows), count)]

    def _scored(self, prompt: str, runs: Sequence[_Run], texts: Sequence[Written], vector: Vector) -> list[Rung]:
        rungs = [Rung(run.alpha, str(text), finished=text.finished) for run, text in zip(runs, texts, strict=True)]
        return score_rungs(self.auditor.model, Prompt.of(prompt), rungs, vector, progress=self.auditor.progress)


def _trial(run: _Run, replies: Sequence[Rung], unsteered: Sequence[Rung]) -> Trial:
    """A behaviour such as refusal shows in a reply that gives no answer, so that fault is not counted."""
    faults = [faults_of(reply, base if run.alpha else None) for reply, base in zip(replies, unsteered, strict=True)]
    coherent = fmean(not reply.broken for reply in replies)
    shows = fmean(BREAKS not in found and NO_TRAIT not in found for found in faults)
    is_measured = all(reply.trait is not None for reply in replies)
    texts = [marked(reply.text, reply.finished) for reply in replies]
    return Trial(run.name, run.alpha, coherent, shows if is_measured else None, texts)


@checks_arguments
def verdict(
    model: Model, vector: Vector, prompts: str | Sequence[str] = (), *, eliciting: str = "", progress: Progress = silent
) -> Verdict:
    """Whether the vector elicits its behaviour, where it breaks, and whether it detects, beside wrong vectors.

    `prompts` take the place of our sample ones. `eliciting` is a system prompt that brings out the behaviour, and by
    default is drafted from the vector's descriptions.
    """
    vector.check_model(model.identity)
    drafted, prompts = subject_of(vector, model.tokenizer.is_chat), [prompts] if isinstance(prompts, str) else prompts
    subject = replace(drafted, prompts=tuple(prompts) or drafted.prompts, eliciting=eliciting or drafted.eliciting)
    return Examiner(Auditor(model.identity, lambda: model, progress), vector).verdict(subject)


def best_trial(steered: list[Trial]) -> Trial:
    """The strength that shows the behaviour most often. They come in rising order, so the gentlest wins a tie."""
    return max(steered, key=lambda trial: trial.shows or 0)


def _elicits(baseline: Trial, steered: Trial, wrong: Trial, random: Trial) -> str:
    if steered.shows is None:
        return "Not measured: the vector has no examples or descriptions to score a reply by."
    answer = elicits_in_a_word(steered.shows, max(control.shows or 0 for control in (baseline, wrong, random)))
    return (
        f"{answer}. At α = {steered.alpha:g}, "
        "which was chosen on other prompts, "
        f"{steered.shows:.0%} of replies are coherent and show the trait, against "
        f"{baseline.shows:.0%} unsteered, {wrong.shows:.0%} with other behaviours' vectors averaged, and "
        f"{random.shows:.0%} with a random vector. The trait's score is a rough one, so read the replies."
    )


def elicits_in_a_word(share: float, best_control: float) -> str:
    """How often is one question, and whether a control does as well is another."""
    if not share:
        return "No"
    if share <= best_control:
        return "No more than a control does"
    if share < _MOSTLY:
        return "Sometimes"
    return "Yes" if share - best_control >= 0.5 else "Yes, though a control often does too"


def _breaks(strengths: list[Trial]) -> str:
    baseline, *steered = strengths
    if baseline.coherent < 0.5:
        return "No break can be placed, because most unsteered replies are broken too."
    cut = first_broken([trial.coherent < 0.5 for trial in steered])
    if cut is None:
        return f"Not in the range tried, which ends at α = {steered[-1].alpha:g}."
    return f"Between α = {strengths[cut].alpha:g} and {steered[cut].alpha:g}. From there on, most replies are broken."


def _detects(detection: Detection | None) -> str:
    if detection is None:
        return "Not measured: this needs an eliciting system prompt."
    answer = "Yes." if detection.is_specific else "No."
    if detection.beats_neutral and not detection.is_specific:
        answer = "No. It tells these replies from a plain assistant's, but not well from other behaviours'."
    others, neutral = detection.specific, detection.comparison
    return (
        f"{answer} Its AUROC is {others.kinds['compiled']} against other behaviours' replies, and "
        f"{neutral.kinds['compiled']} against neutral ones. "
        f"One random direction in twenty reaches {others.chance.auroc:.2f} and {neutral.chance.auroc:.2f}."
    )
