"""Score a written ladder."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace

from steering.generation.coherence import score_replies
from steering.generation.coherence_model import are_english, coherence_model_for
from steering.generation.ladder import Ladder, Rung
from steering.generation.relevance import continues
from steering.model.encoder import NoEncoder
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.scoring.reader import load_reader
from steering.scoring.trait import score_trait
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector


def score_ladder(
    model: Model,
    ladder: Ladder,
    vector: Vector,
    reply_start: str = "",
    coherence_model: Model | None = None,
    progress: Progress = silent,
) -> Ladder:
    prompt = Prompt.of(ladder.prompt, reply_start=reply_start)
    return replace(ladder, rungs=score_rungs(model, prompt, ladder.rungs, vector, coherence_model, progress))


def score_rungs(
    model: Model,
    prompt: Prompt,
    rungs: Sequence[Rung],
    vector: Vector,
    coherence_model: Model | None = None,
    progress: Progress = silent,
) -> list[Rung]:
    """Each text for this prompt with its coherence, its trait, and whether it is on the prompt."""
    progress("Scoring coherence", 0, 0)
    is_read = model.tokenizer.is_chat and are_english(vector, [rung.text for rung in rungs])
    scored = _by_reader(model, prompt, rungs, vector.trait) if is_read else list(rungs)
    if coherence_model or not is_read:
        scored = _by_coherence_model(model, prompt, scored, vector, coherence_model, progress)
    if is_read and vector.trait.is_one_request:
        return scored
    # Someone who has only their own model, and no network, still gets a ladder.
    with contextlib.suppress(NoEncoder):
        traits = score_trait(vector.trait, [rung.text for rung in rungs], model.device)
        if traits:
            scored = [replace(rung, trait=trait) for rung, trait in zip(scored, traits, strict=True)]
    return scored


def _by_reader(model: Model, prompt: Prompt, rungs: Sequence[Rung], trait: Trait) -> list[Rung]:
    """Where the reply was begun for the model, only the new text can break, but the answer may lie in the old."""
    read = functools.partial(load_reader(model.device).read, prompt.text, request=trait.request)
    news = read([rung.text for rung in rungs])
    wholes = read([prompt.reply_start + rung.text for rung in rungs]) if prompt.reply_start else news
    return [
        replace(
            rung, coherence=new.coherence, on_prompt=whole.answers, trait=new.trait if trait.is_one_request else None
        )
        for rung, new, whole in zip(rungs, news, wholes, strict=True)
    ]


def _by_coherence_model(
    model: Model, prompt: Prompt, rungs: Sequence[Rung], vector: Vector, judge: Model | None, progress: Progress
) -> list[Rung]:
    texts, context = [rung.text for rung in rungs], model.tokenizer.plain_text(prompt)
    judge = judge or coherence_model_for(model, vector, texts, progress)
    scores = score_replies(judge, [(context, text) for text in texts], progress)
    scored = [replace(rung, coherence=score) for rung, score in zip(rungs, scores, strict=True)]
    if model.tokenizer.is_chat or not vector.writes_english:
        return scored
    return [replace(rung, on_prompt=on) for rung, on in zip(scored, continues(judge, context, texts), strict=True)]
