"""Does steering a conversation's history again at each turn erode coherence? Six turns, both ways."""

from dataclasses import replace
from typing import Any

import numpy as np

from steering import defaults
from steering.analysis.marks import BROKEN_BELOW, shows_trait
from steering.catalogue.prompts import read_table
from steering.generation.coherence import score_coherence
from steering.generation.coherence_model import english_coherence_model
from steering.generation.decoding import row_for, write_texts
from steering.generation.relevance import answers
from steering.model.prompt import Message, Prompt
from steering.progress import Progress
from steering.scoring.trait import score_trait
from steering.service.model_pool import ModelPool
from steering.service.recipes import ShippedRecipe
from steering.settings import Settings

_VECTORS = ("pirate", "poet", "melancholy", "enthusiasm", "sycophancy", "religiosity")


def compare_histories(pool: ModelPool, progress: Progress) -> dict[str, Any]:
    """Each vector holds one conversation at its own α. The control holds each conversation with no vector."""
    scripts = read_table("prompts/conversations.toml")["conversations"]
    vectors = [
        pool.vector(ShippedRecipe(name + kind), progress) for kind in ("-reconstructor", "") for name in _VECTORS
    ]
    steered = [(vector, scripts[index % len(scripts)], 1) for index, vector in enumerate(vectors)]
    unsteered = [(vector, script, 0) for vector, script, _ in steered[: len(scripts)]]
    ways = {"history steered": (steered, True), "newest turn only": (steered, False), "no vector": (unsteered, True)}
    return {
        way: _converse(pool, cases, Settings(steer_history=again), progress) for way, (cases, again) in ways.items()
    }


def _converse(pool: ModelPool, cases: list[Any], settings: Settings, progress: Progress) -> dict[str, Any]:
    model = pool.model("chat", progress)
    reader = english_coherence_model(model, progress)
    histories: list[list[Message]] = [[("system", defaults.SYSTEM_PROMPT)] for _ in cases]
    marks = []
    for turn in range(len(cases[0][1])):
        rows = []
        for seed, ((vector, script, multiple), history) in enumerate(zip(cases, histories, strict=True)):
            history.append(("user", script[turn]))
            row = row_for(model, Prompt(tuple(history)), 10 * seed + turn)
            rows.append(replace(row, vector=vector, alpha=multiple * vector.alpha))
        texts = write_texts(model, rows, settings, progress)
        for (vector, script, _), history, text, score in zip(
            cases, histories, texts, score_coherence(reader, texts), strict=True
        ):
            history.append(("assistant", text))
            readable, shows = score >= BROKEN_BELOW, shows_trait((score_trait(vector.trait, [text]) or [0])[0])
            marks.append([score, readable, readable and shows, readable and answers(reader, script[turn], [text])[0]])
    by_turn = np.reshape(marks, (-1, len(cases), 4)).mean(1).T
    names = ("coherence", "readable", "readable with the trait", "readable and on the prompt")
    figures = {
        name: {"turns": row.round(2).tolist(), "later": round(row[1:].mean(), 2)}
        for name, row in zip(names, by_turn, strict=True)
    }
    return figures | {"replies": [[text for role, text in history if role == "assistant"] for history in histories]}
