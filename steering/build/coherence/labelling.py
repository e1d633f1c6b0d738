"""Write ladders for a reader to label. The held-out split shares no vector and no prompt with the others."""

import itertools
from collections.abc import Iterator
from typing import Any

from steering.build.coherence.labelled import Split
from steering.catalogue.prompts import prompt_list, read_table
from steering.defaults import Role
from steering.generation.ladder_writing import stream_ladder
from steering.generation.strengths import default_alphas
from steering.making.by_name import named_vector
from steering.model.disk_cache import resumable_json
from steering.model.loading import Model
from steering.progress import Progress, last
from steering.service.model_pool import ModelPool
from steering.settings import Settings
from steering.vectors.vector import Vector

_LADDERS_A_SPLIT = 32


def unlabelled_ladders(pool: ModelPool, role: Role, split: Split, progress: Progress) -> Iterator[dict[str, Any]]:
    model, chat = pool.model(role, progress), role == "chat"
    names = read_table("labelled/vectors.toml")[role]["held_out" if split == "held_out" else "fitting"]
    vectors = itertools.cycle([named_vector(model, name, progress) for name in names])
    prompts = prompt_list("chat" if chat else "narrative")[int(split == "held_out") :: 2][-_LADDERS_A_SPLIT:]
    for seed, (text, vector) in enumerate(zip(prompts, vectors, strict=False)):
        progress("Writing ladders", seed, len(prompts))
        # One ladder in five steers away.
        sign = -1 if seed % 5 == 4 else 1
        alphas = [sign * alpha + 0.0 for alpha in default_alphas(model, vector, Settings())]
        texts = resumable_rungs(model, text, vector, alphas, seed)
        rungs = sorted(zip(alphas, texts, strict=True), key=lambda rung: abs(rung[0]))
        yield {"role": role, "split": split, "vector": vector.name, "prompt": text, "seed": seed, "rungs": rungs}


def resumable_rungs(model: Model, prompt: str, vector: Vector, alphas: list[float], seed: int) -> list[str]:
    """A ladder's texts, kept on disk."""

    def write() -> list[str]:
        ladder = last(stream_ladder(model, prompt, vector, alphas, seed=seed))
        return [rung.text for rung in ladder.rungs]

    offsets = [(layer, offset.round(4).tolist()) for layer, offset in vector.offsets(1, vector.typical_norms).items()]
    return resumable_json(model, [offsets, prompt, alphas, seed], write)
