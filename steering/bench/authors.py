"""Check the fitted authors with a classifier that has seen none of the books that they were fitted on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from steering.analysis.marks import BROKEN_BELOW
from steering.build.authors import held_out_passages
from steering.build.unsteered import unsteered_texts
from steering.catalogue.prompts import prompt_list
from steering.catalogue.vectors import open_vector
from steering.generation.coherence import score_coherence
from steering.generation.decoding import row_for, write_texts
from steering.model.loading import Model
from steering.progress import Progress
from steering.scoring.classifier import AuthorClassifier
from steering.settings import Settings
from steering.texts.obscenity import is_obscene
from steering.texts.passages import Sample
from steering.vectors.vector import Vector

_MODERN = re.compile(
    r"\b(dudes?|bro|gonna|wanna|gotta|kinda|guys?|awesome|okay|ok|yeah|lol|wtf|omg|sucks|freaking|hell)\b",
    re.IGNORECASE,
)


def check_authors(model: Model, real: Mapping[str, Sample], progress: Progress) -> dict[str, dict[str, object]]:
    """On the odd prompts: each vector at its own α, beside no vector."""
    classifier = AuthorClassifier.fit(held_out_passages(real), unsteered_texts(model, progress))
    prompts = prompt_list("narrative")[1::2]
    baselines = [row_for(model, prompt, seed) for seed, prompt in enumerate(prompts)]

    def measure(texts: Sequence[str]) -> dict[str, object]:
        coherent = np.array(score_coherence(model, texts, progress=progress)) >= BROKEN_BELOW
        assigned = np.array(classifier.assign(texts))
        return {
            "coherent": coherent.mean(),
            "coherent_and_given_to": {name: (coherent & (assigned == name)).mean() for name in real},
            "slang_or_swearing": np.mean([is_obscene(text) or bool(_MODERN.search(text)) for text in texts]),
            "edition": np.mean(["Edition" in text for text in texts]),
        }

    def at(vector: Vector | None, alpha: float) -> dict[str, object]:
        rows = [replace(row, vector=vector, alpha=alpha) for row in baselines]
        return {"alpha": round(alpha, 3), **measure(write_texts(model, rows, Settings(), progress))}

    report = {"unsteered": at(None, 0)}
    for author in real:
        fitted, mean = open_vector(author, model), open_vector(f"{author}-mean", model)
        for vector in (fitted, mean):
            report[vector.name] = at(vector, vector.alpha)
        report[f"{fitted.name} at 1.5 times"] = at(fitted, 1.5 * fitted.alpha)
    return report
