"""A first look at a new vector: a few texts at its own α, beside the unsteered ones."""

from dataclasses import dataclass, replace

from steering.catalogue.prompts import example_prompts
from steering.generation.caveats import caveat_for
from steering.generation.decoding import write_texts
from steering.generation.faults import NO_TRAIT, faults_of
from steering.generation.ladder import Rung
from steering.generation.ladder_scoring import score_rungs
from steering.generation.many import steered_row
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.settings import Settings
from steering.vectors.vector import Vector

_PROMPTS = 3


@dataclass(frozen=True)
class Tried:
    prompt: str
    unsteered: Rung
    steered: Rung

    @property
    def shows_request(self) -> bool:
        return NO_TRAIT not in faults_of(self.steered, self.unsteered)


def try_vector(model: Model, vector: Vector, progress: Progress) -> list[Tried]:
    prompts = example_prompts(model.tokenizer.is_chat)[:_PROMPTS]
    rows = [steered_row(model, prompt, vector, alpha, Settings()) for prompt in prompts for alpha in (0, None)]
    texts = write_texts(model, [replace(row, is_preview=True) for row in rows], Settings(), progress)
    rungs = [Rung(row.alpha, str(text), finished=text.finished) for row, text in zip(rows, texts, strict=True)]
    return [
        Tried(prompt, *score_rungs(model, Prompt.of(prompt), both, vector, progress=progress))
        for prompt, *both in zip(prompts, rungs[0::2], rungs[1::2], strict=True)
    ]


def trial_verdict(vector: Vector, trial: list[Tried]) -> str:
    return f"{_findings(trial)} {caveat_for(vector)}".strip()


def _findings(trial: list[Tried]) -> str:
    if any(tried.steered.trait is None for tried in trial):
        return "Whether the request shows could not be measured, so read the texts."
    shown = sum(tried.shows_request for tried in trial)
    if shown:
        return f"The request shows in {shown} of these {len(trial)} texts."
    return (
        f"The request does not show in any of these {len(trial)} texts. "
        "Say it in more concrete words, or look for a stronger α with `steering ladder`."
    )
