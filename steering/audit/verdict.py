"""Three answers about a vector, in plain words: does it elicit, where does it break, and does it detect?"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steering.analysis.audits import Detection, Trial, Verdict
from steering.analysis.geometry import units
from steering.analysis.marks import BROKEN_BELOW, first_broken, shows_trait
from steering.arguments import checks_arguments
from steering.audit.auditor import Auditor
from steering.audit.controls import random_like
from steering.audit.geometry import other_behaviours_direction
from steering.audit.subject import Subject, subject_of
from steering.audit.whole_replies import measure_detection
from steering.catalogue.prompts import prompt_list
from steering.errors import SteeringError
from steering.generation.coherence import score_coherence
from steering.generation.coherence_model import coherence_model_for
from steering.generation.decoding import row_for, write_texts
from steering.generation.written import Written, marked
from steering.making.references import REPLY_TOKENS
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.scoring.trait import score_trait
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


class _Replies(NamedTuple):
    texts: list[Written]
    coherent: NDArray[np.bool_]


@dataclass
class Examiner:
    """Gives verdicts on one vector. It keeps the steered replies, so a second subject costs little."""

    auditor: Auditor
    vector: Vector
    _written: dict[object, _Replies] = field(default_factory=dict)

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
        trait = subject.trait or self.vector.trait
        unsteered, trials = score_trait(trait, self._written[keys[0]].texts), []
        for run, key in zip(runs, keys, strict=True):
            texts, coherent = self._written[key]
            scores, share = score_trait(trait, texts), None
            if scores and unsteered:
                shown = [
                    shows_trait(score, base if run.alpha else 0) for score, base in zip(scores, unsteered, strict=True)
                ]
                # Broken text can score high too, and does not count.
                share = float((coherent & shown).mean())
            shown_texts = [marked(text, text.finished) for text in texts]
            trials.append(Trial(run.name, run.alpha, float(coherent.mean()), share, shown_texts))
        return trials

    def _write(self, runs: Sequence[_Run], prompts: tuple[str, ...]) -> list[_Replies]:
        model, progress, count = self.auditor.model, self.auditor.progress, len(prompts)
        baselines = [row_for(model, prompt, seed) for seed, prompt in enumerate(prompts)]
        rows = [replace(row, vector=run.vector, alpha=run.alpha) for run in runs for row in baselines]
        texts = write_texts(model, rows, Settings(tokens=REPLY_TOKENS), progress)
        coherence_model = coherence_model_for(model, self.vector, texts, progress)
        coherent = np.array(score_coherence(coherence_model, texts, progress=progress)) >= BROKEN_BELOW
        parts = (slice(start, start + count) for start in range(0, len(rows), count))
        return [_Replies(texts[part], coherent[part]) for part in parts]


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
