"""Score a written ladder."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from steering.generation.coherence import score_replies
from steering.generation.coherence_model import coherence_model_for
from steering.generation.ladder import Ladder, Rung
from steering.generation.relevance import answers, continues
from steering.model.encoder import NoEncoder
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.scoring.trait import score_trait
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
    texts, context = [rung.text for rung in rungs], model.tokenizer.plain_text(prompt)
    coherence_model = coherence_model or coherence_model_for(model, vector, texts, progress)
    scores = score_replies(coherence_model, [(context, text) for text in texts], progress)
    scored = [replace(rung, coherence=score) for rung, score in zip(rungs, scores, strict=True)]
    # Someone who has only their own model, and no network, still gets a ladder.
    with contextlib.suppress(NoEncoder):
        # A reply in another language is far from its prompt to these English models, however well it answers it.
        if vector.writes_english:
            if model.tokenizer.is_chat:
                found = answers(prompt.text, [prompt.reply_start + text for text in texts])
            else:
                found = continues(coherence_model, context, texts)
            scored = [replace(rung, on_prompt=on_prompt) for rung, on_prompt in zip(scored, found, strict=True)]
        traits = score_trait(vector.trait, texts)
        if traits:
            scored = [replace(rung, trait=trait) for rung, trait in zip(scored, traits, strict=True)]
    return scored
