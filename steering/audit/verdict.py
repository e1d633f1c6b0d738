"""Three answers about a vector, in plain words: does it elicit, where does it break, and does it detect?"""

from dataclasses import replace

import numpy as np

from steering.analysis.audits import Detection, Trial, Verdict
from steering.analysis.geometry import units
from steering.audit.auditor import Auditor
from steering.audit.controls import random_like
from steering.audit.detection import measure_detection, showing_share
from steering.audit.subject import Subject
from steering.errors import SteeringError
from steering.generation.coherence import BROKEN_BELOW, score_replies
from steering.generation.decoding import row_for, write_texts
from steering.generation.settings import Settings
from steering.making.references import REPLY_TOKENS
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.vectors.vector import Vector

_MULTIPLES = (0, 1, 1.5, 2, 3)


def give_verdict(auditor: Auditor, judge: Model, vector: Vector, subject: Subject) -> Verdict:
    if not subject.prompts:
        raise SteeringError("The verdict needs sample prompts: write some under “Texts for the audit”.")
    units(vector.net_direction)
    strengths = _trials(auditor, judge, subject, vector, [round(vector.alpha * multiple, 4) for multiple in _MULTIPLES])
    best = best_trial(strengths[1:])
    (random,) = _trials(auditor, judge, subject, random_like(vector, 0), [best.alpha], "a random vector")
    detection = measure_detection(auditor, vector, subject) if subject.eliciting else None
    answers = {
        "Does it elicit the behaviour?": _elicits(strengths[0], best, random),
        "Where does it break?": _breaks(strengths),
        "Does it detect better than chance?": _detects(detection),
    }
    caption = f"{vector.model.short_name} · layer {vector.layer} · {vector.origin} · {len(subject.prompts)} prompts"
    return Verdict(vector.name, caption, answers, subject.prompts, [*strengths, random], best, detection)


def best_trial(steered: list[Trial]) -> Trial:
    """The strength that shows the behaviour most often. They come in rising order, so the gentlest wins a tie."""
    return max(steered, key=lambda trial: trial.shows or 0)


def _trials(
    auditor: Auditor, judge: Model, subject: Subject, vector: Vector, alphas: list[float], name: str = "this vector"
) -> list[Trial]:
    """Every prompt at each strength."""
    model, count = auditor.model, len(subject.prompts)
    baselines = [row_for(model, prompt, seed) for seed, prompt in enumerate(subject.prompts)]
    rows = [replace(row, vector=vector, alpha=alpha) for alpha in alphas for row in baselines]
    texts = write_texts(model, rows, Settings(tokens=REPLY_TOKENS), auditor.progress)
    prompts = subject.prompts * len(alphas)
    replies = [(model.tokenizer.plain_text(Prompt.of(p)), text) for p, text in zip(prompts, texts, strict=True)]
    coherent = np.array(score_replies(judge, replies, auditor.progress)) >= BROKEN_BELOW
    reference = auditor.reference(subject, vector.layer, build=True)
    means = auditor.read(prompts, [text.strip() or "..." for text in texts], vector.layer)
    trials = []
    for index, alpha in enumerate(alphas):
        mine = np.arange(count) + index * count
        sound, shows = mine[coherent[mine]], None
        if reference is not None:
            # Broken text can score high too, and does not count.
            shows = (
                showing_share(auditor, reference, vector.layer, means[sound]) * len(sound) / count if len(sound) else 0
            )
        trials.append(Trial(name, alpha, len(sound) / count, shows, [texts[row] for row in mine]))
    return trials


def _elicits(baseline: Trial, steered: Trial, random: Trial) -> str:
    if steered.shows is None:
        return "Not measured: this needs an eliciting and an opposing system prompt."
    margin = steered.shows - max(baseline.shows or 0, random.shows or 0)
    return (
        f"{'Yes' if margin >= 0.5 else 'Sometimes' if margin > 0 else 'No'}. At α = {steered.alpha:g}, "
        "the best of the strengths tried, "
        f"{steered.shows:.0%} of replies are coherent and score as the behaviour on the reference vector, against "
        f"{baseline.shows:.0%} unsteered and {random.shows:.0%} with a random vector. "
        "That score also rises for a similar tone, so read the replies."
    )


def _breaks(strengths: list[Trial]) -> str:
    last_sound = max((index for index, trial in enumerate(strengths) if trial.coherent >= 0.5), default=None)
    if last_sound is None:
        return "No break can be placed, because most unsteered replies are broken too."
    if last_sound == len(strengths) - 1:
        return f"Not in the range tried: most replies are still coherent at α = {strengths[-1].alpha:g}."
    low, high = (trial.alpha for trial in strengths[last_sound : last_sound + 2])
    return f"Between α = {low:g} and {high:g}. From there on, most replies are broken."


def _detects(detection: Detection | None) -> str:
    if detection is None:
        return "Not measured: this needs an eliciting system prompt."
    found, chance = detection.comparison.kinds["compiled"], detection.comparison.chance.auroc
    answer = "Yes" if found.auroc > chance else "No"
    return f"{answer}. Its AUROC is {found}, and one random direction in twenty reaches {chance:.2f}."
