"""Write ladders for a reader to label. The held-out split shares no vector and no prompt with the others."""

import functools
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from steering.build.coherence.labelled import Split
from steering.catalogue.entries import entry_named
from steering.catalogue.prompts import prompt_list, read_table
from steering.generation.ladder_writing import stream_ladder
from steering.generation.strengths import default_alphas
from steering.making.by_name import named_vector
from steering.making.compiling import CaveatWarning, compile_vector
from steering.model.disk_cache import resumable_json
from steering.model.loading import Model
from steering.paths import results_folder
from steering.progress import Progress, last
from steering.settings import Settings
from steering.vectors.vector import Vector

# One ladder in so many steers away.
_AWAY = 9
_TEXTS = ("descriptions", "examples", "counterexamples")


def unlabelled_ladders(model: Model, split: Split, progress: Progress) -> Iterator[dict[str, Any]]:
    plan = read_table("labelled/vectors.toml")[results_folder(model.name).name][split]
    vector_for = functools.cache(functools.partial(_vector_for, model))
    usual = itertools.islice(itertools.cycle(_prompts(model, split)), plan["ladders"])
    prompts = [*usual, *plan.get("other_prompts", ())]

    def write(name: str, prompt: str, seed: int) -> dict[str, Any]:
        vector, sign = vector_for(name), -1 if seed % _AWAY == _AWAY - 1 else 1
        alphas = [sign * alpha + 0.0 for alpha in default_alphas(model, vector, Settings())]
        ladder = last(stream_ladder(model, prompt, vector, alphas, seed=seed))
        trait = {} if entry_named(name) else {k: v for k, v in asdict(vector.trait).items() if v and k in _TEXTS}
        rungs = [(rung.alpha, rung.text) for rung in ladder.rungs]
        return {"vector": name, "own_alpha": vector.alpha, **trait, "prompt": prompt, "seed": seed, "rungs": rungs}

    for seed, (prompt, name) in enumerate(zip(prompts, itertools.cycle(plan["vectors"]))):
        progress("Writing ladders", seed, len(prompts))
        if split == "held_out" and prompt in read_table("corpus/questions.toml").values():
            continue
        written = resumable_json(model, [name, prompt, seed], functools.partial(write, name, prompt, seed))
        yield {"split": split, **written}


def _vector_for(model: Model, name: str) -> Vector:
    with warnings.catch_warnings(action="ignore", category=CaveatWarning):
        return named_vector(model, name) if entry_named(name) else compile_vector(model, name)


def _prompts(model: Model, split: Split) -> list[str]:
    """Even lines are for fitting, and odd lines for reporting."""
    listed = prompt_list("chat" if model.tokenizer.is_chat else "narrative")
    if split == "held_out":
        return listed[1::2]
    return [*listed[::2], *(read_table("corpus/questions.toml").values() if model.tokenizer.is_chat else ())]
