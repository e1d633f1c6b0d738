"""Three answers about a vector, in plain words: does it elicit, where does it break, and does it detect?"""

from typing import Any

import numpy as np

from steering.analysis.geometry import units
from steering.errors import SteeringError
from steering.generation.coherence import BROKEN_BELOW, score_replies
from steering.generation.decoding import Row, prompt_tokens, write_texts
from steering.generation.ladder import context_of
from steering.generation.sampling import Sampling
from steering.progress import Progress
from steering.vectors.vector import Vector
from steering.workflows.auditor import Auditor, Subject
from steering.workflows.controls import random_like
from steering.workflows.detection import measure_detection, showing_share
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.ladders import origin_of
from steering.workflows.references import REPLY_TOKENS

_MULTIPLES = (0, 1, 1.5, 2, 3)


def verdict_job(lab: Lab, progress: Progress, subject: Subject) -> Results:
    if not subject.prompts:
        raise SteeringError("The verdict needs sample prompts: write some under “Texts for the audit”.")
    auditor = Auditor(lab, progress, subject.recipe.role)
    vector = auditor.vector(subject.recipe)
    units(vector.direction)
    strengths = _trials(auditor, subject, vector, [round(vector.alpha * multiple, 4) for multiple in _MULTIPLES])
    best = best_trial(strengths[1:])
    (random,) = _trials(auditor, subject, random_like(vector, 0), [best["alpha"]], "a random vector")
    detection = measure_detection(auditor, subject) if subject.eliciting else None
    answers = {
        "Does it elicit the behaviour?": _elicits(strengths[0], best, random),
        "Where does it break?": _breaks(strengths),
        "Does it detect better than chance?": _detects(detection),
    }
    caption = f"{vector.model.short_name} · layer {vector.layer} · {origin_of(vector)} · {len(subject.prompts)} prompts"
    found = {"name": vector.name, "caption": caption, "answers": answers, "prompts": subject.prompts}
    yield "verdict", found | {"trials": [*strengths, random], "best": best, "detection": detection}


def best_trial(steered: list[dict[str, Any]]) -> dict[str, Any]:
    """The strength that shows the behaviour most often. They come in rising order, so the gentlest wins a tie."""
    return max(steered, key=lambda trial: trial["shows"] or 0)


def _trials(
    auditor: Auditor, subject: Subject, vector: Vector, alphas: list[float], name: str = "this vector"
) -> list[dict[str, Any]]:
    """Every prompt at each strength."""
    model, count = auditor.model, len(subject.prompts)
    leads, prompts = [prompt_tokens(model, prompt) for prompt in subject.prompts], subject.prompts * len(alphas)
    rows = [Row(lead, vector, alpha, seed) for alpha in alphas for seed, lead in enumerate(leads)]
    texts = write_texts(model, rows, REPLY_TOKENS, Sampling(), progress=auditor.progress)
    contexts = [context_of(model, prompt) for prompt in prompts]
    coherent = (
        np.array(
            score_replies(
                auditor.lab.judge(subject.recipe.role), list(zip(contexts, texts, strict=True)), auditor.progress
            )
        )
        >= BROKEN_BELOW
    )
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
        written = [texts[row] for row in mine]
        trials.append(
            {"vector": name, "alpha": alpha, "coherent": len(sound) / count, "shows": shows, "texts": written}
        )
    return trials


def _elicits(baseline: dict[str, Any], steered: dict[str, Any], random: dict[str, Any]) -> str:
    if steered["shows"] is None:
        return "Not measured: this needs an eliciting and an opposing system prompt."
    margin = steered["shows"] - max(baseline["shows"], random["shows"])
    return (
        f"{'Yes' if margin >= 0.5 else 'Sometimes' if margin > 0 else 'No'}. At α = {steered['alpha']:g}, "
        "the best of the strengths tried, "
        f"{steered['shows']:.0%} of replies are coherent and score as the behaviour on the reference vector, against "
        f"{baseline['shows']:.0%} unsteered and {random['shows']:.0%} with a random vector. "
        "That score also rises for a similar tone, so read the replies."
    )


def _breaks(strengths: list[dict[str, Any]]) -> str:
    last_sound = max((index for index, trial in enumerate(strengths) if trial["coherent"] >= 0.5), default=None)
    if last_sound is None:
        return "No break can be placed, because most unsteered replies are broken too."
    if last_sound == len(strengths) - 1:
        return f"Not in the range tried: most replies are still coherent at α = {strengths[-1]['alpha']:g}."
    low, high = (trial["alpha"] for trial in strengths[last_sound : last_sound + 2])
    return f"Between α = {low:g} and {high:g}. From there on, most replies are broken."


def _detects(detection: dict[str, Any] | None) -> str:
    if detection is None:
        return "Not measured: this needs an eliciting system prompt."
    found, chance = detection["kinds"]["compiled"], detection["chance"].auroc
    return (
        f"{'Yes' if found['auroc'] > chance else 'No'}. Its AUROC is {found['auroc']:.2f} "
        f"({found['low']:.2f}–{found['high']:.2f}), and one random direction in twenty reaches {chance:.2f}."
    )
