"""A rung's controls: other vectors of the same length, and simply asking."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from steering.generation.decoding import row_for, write_texts
from steering.generation.ladder import Rung
from steering.generation.ladder_scoring import score_rungs
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.settings import Settings
from steering.vectors.vector import Vector, unit


@dataclass(frozen=True)
class Control:
    title: str
    note: str
    text: str
    coherence: float | None
    finished: bool


def random_like(vector: Vector, seed: int) -> Vector:
    draws = np.random.default_rng(abs(seed))
    return replace(vector, arrays={layer: unit(draws.standard_normal(vector.model.width)) for layer in vector.layers})


def asking(model: Model, prompt: Prompt, instruction: str) -> Prompt:
    if not model.tokenizer.is_chat:
        return Prompt.of(f"{instruction}\n\n{prompt.text}", reply_start=prompt.reply_start)
    system = f"{dict(prompt.messages).get('system', '')}\n{instruction}"
    turns = (message for message in prompt.messages if message[0] != "system")
    return Prompt((("system", system.strip()), *turns), prompt.reply_start)


def write_controls(
    model: Model,
    prompt: Prompt,
    vector: Vector,
    rivals: Mapping[str, Vector],
    alpha: float,
    instruction: str,
    settings: Settings,
    progress: Progress,
) -> list[Control]:
    """One for each of the `rivals`, by title, one for a random vector, and one for the instruction."""
    baseline = row_for(model, prompt, settings.seed)
    # Only the directions differ, so that every offset is of exactly one length.
    others = {(title, v.origin): v for title, v in rivals.items() if set(vector.layers) <= v.arrays.keys()}
    others["Random vector", "of equal norm"] = random_like(vector, settings.seed)
    rows = {key: replace(baseline, vector=replace(vector, arrays=v.arrays), alpha=alpha) for key, v in others.items()}
    if instruction:
        asked = row_for(model, asking(model, prompt, instruction), settings.seed)
        rows["Plain prompting", f"no steering: “{instruction}”"] = asked
    texts = write_texts(model, [replace(row, is_preview=True) for row in rows.values()], settings, progress)
    rungs = score_rungs(model, prompt, [Rung(alpha, str(text)) for text in texts], vector, progress=progress)
    scored = zip(rows, texts, rungs, strict=True)
    return [Control(*key, rung.text, rung.coherence, text.finished) for key, text, rung in scored]
