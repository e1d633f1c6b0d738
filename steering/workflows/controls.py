"""One rung beside its controls: other vectors of the same length, and simply asking."""

from dataclasses import dataclass, replace

import numpy as np

from nla.register import ablate
from steering.generation.coherence import score_coherence
from steering.generation.decoding import Row, prompt_tokens, write_texts
from steering.generation.ladder import context_of
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.library import find_shipped
from steering.vectors.vector import Vector, unit
from steering.workflows.gallery import REFERENCE_SUFFIX
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.ladders import LadderRequest, origin_of
from steering.workflows.recipes import Recipe, described


@dataclass(frozen=True)
class RungRequest:
    ladder: LadderRequest
    alpha: float


def random_like(vector: Vector, seed: int) -> Vector:
    draws = np.random.default_rng(abs(seed))
    return replace(vector, arrays={layer: unit(draws.standard_normal(vector.model.width)) for layer in vector.layers})


def instruction_for(recipe: Recipe) -> str:
    """With no instruction of its own, a vector is asked for in the words of its first description."""
    if recipe.instruction.strip() or not recipe.pairs:
        return recipe.instruction.strip()
    description = recipe.pairs[0][0]
    return f"Write every reply to fit this description. {ablate(description, 'guess') or description}"


def controls_job(lab: Lab, progress: Progress, request: RungRequest) -> Results:
    ladder, recipe = request.ladder, described(request.ladder.recipe)
    model = lab.model(recipe.role, progress)
    vector = lab.vector(ladder.recipe, progress)
    vector = vector if ladder.layer is None else vector.at(ladder.layer)
    lead = prompt_tokens(model, ladder.prompt, ladder.system, ladder.reply_start)

    def steered(by: Vector) -> Row:
        # The same norms too, so that every push is of exactly one length.
        return Row(
            lead, replace(by, layers=vector.layers, typical_norms=vector.typical_norms), request.alpha, ladder.seed
        )

    rows = {("This vector", origin_of(vector)): steered(vector)}
    if recipe.pairs and vector.provenance.get("method") != "direct":
        direct = lab.vector(replace(recipe, compiler="direct"), progress)
        rows["Direct vector", "the model's mean activation over the descriptions"] = steered(direct)
    reference = find_shipped(recipe.name + REFERENCE_SUFFIX, model.identity) if ladder.recipe.shipped else None
    if reference and set(vector.layers) <= reference.arrays.keys():
        rows["Reference vector", origin_of(reference)] = steered(reference)
    rows["Random vector", "of equal norm"] = steered(random_like(vector, ladder.seed))
    if instruction := instruction_for(recipe):
        rows["Plain prompting", f"no steering: “{instruction}”"] = Row(
            _asking(model, ladder, instruction), seed=ladder.seed
        )

    texts = write_texts(
        model, list(rows.values()), ladder.tokens, ladder.sampling, ladder.scale, progress, ladder.reply_only
    )
    scores = score_coherence(
        lab.judge(recipe.role), texts, context_of(model, ladder.prompt, ladder.reply_start), progress
    )
    cards = [
        {"title": title, "note": note, "text": text, "coherence": score}
        for (title, note), text, score in zip(rows, texts, scores, strict=True)
    ]
    yield "controls", {"alpha": request.alpha, "cards": cards}


def _asking(model: Model, ladder: LadderRequest, instruction: str) -> list[int]:
    if model.tokenizer.is_chat:
        return prompt_tokens(model, ladder.prompt, f"{ladder.system}\n{instruction}".strip(), ladder.reply_start)
    return prompt_tokens(model, f"{instruction}\n\n{ladder.prompt}", None, ladder.reply_start)
