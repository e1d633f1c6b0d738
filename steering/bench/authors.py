"""Check the fitted authors with a classifier that has seen none of the books that they were fitted on."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from steering.build.authors import held_out_works
from steering.build.unsteered import unsteered_texts
from steering.catalogue.prompts import prompt_list
from steering.catalogue.vectors import load_vector
from steering.generation.coherence import BROKEN_BELOW, score_replies
from steering.generation.decoding import row_for, write_texts
from steering.generation.settings import Settings
from steering.judges.stylometric import StylometricJudge
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.obscenity import is_obscene
from steering.texts.passages import Sample
from steering.vectors.vector import Vector

_MODERN = re.compile(
    r"\b(dudes?|bro|gonna|wanna|gotta|kinda|guys?|awesome|okay|ok|yeah|lol|wtf|omg|sucks|freaking|hell)\b",
    re.IGNORECASE,
)


def check_authors(model: Model, real: Mapping[str, Sample], progress: Progress) -> dict[str, dict[str, object]]:
    """On the odd prompts: each fitted vector at its α and 1.5 times it, beside the mean vector and no vector."""
    works = held_out_works(real)
    books = {author: [p.text for p in sample.passages if p.work == works[author]] for author, sample in real.items()}
    classifier = StylometricJudge.fit(books, unsteered_texts(model, progress))
    prompts = prompt_list("narrative")[1::2]
    baselines = [row_for(model, prompt, seed) for seed, prompt in enumerate(prompts)]

    def measure(vector: Vector | None, alpha: float) -> dict[str, object]:
        texts = write_texts(
            model, [replace(row, vector=vector, alpha=alpha) for row in baselines], Settings(), progress
        )
        coherent = np.array(score_replies(model, list(zip(prompts, texts, strict=True)), progress)) >= BROKEN_BELOW
        assigned = np.array(classifier.assign(texts))
        return {
            "alpha": round(alpha, 3),
            "coherent": coherent.mean(),
            "given_to": {name: (assigned == name).mean() for name in classifier.classes.tolist()},
            "coherent_and_given_to": {author: (coherent & (assigned == author)).mean() for author in real},
            "slang_or_swearing": np.mean([is_obscene(text) or bool(_MODERN.search(text)) for text in texts]),
            "edition": np.mean(["Edition" in text for text in texts]),
        }

    report = {"unsteered": measure(None, 0)}
    for author in real:
        fitted, mean = load_vector(f"{author}-fitted", model), load_vector(author, model)
        report[fitted.name], report[mean.name] = measure(fitted, fitted.alpha), measure(mean, mean.alpha)
        report[f"{fitted.name} at 1.5 times"] = measure(fitted, 1.5 * fitted.alpha)
    return report
