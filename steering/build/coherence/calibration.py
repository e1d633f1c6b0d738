"""Check the coherence score on texts whose state is known."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from steering.analysis.marks import BROKEN_BELOW
from steering.generation.coherence import score_replies
from steering.generation.decoding import row_for, write_texts
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress
from steering.settings import Settings


def shuffled(text: str) -> str:
    words = text.split()
    return " ".join(random.Random(text).sample(words, len(words)))


def looping_phrase(text: str) -> str:
    return _loop(text.split()[: random.Random(text).randint(1, 6)], text)


def looping_sentence(text: str) -> str:
    return _loop(re.split(r"(?<=[.!?]) ", text)[0].split(), text)


def _loop(unit: list[str], text: str) -> str:
    """The unit repeated to about the text's length, and at least twice."""
    return " ".join(unit * max(2, round(len(text.split()) / len(unit))))


def calibrate(
    model: Model, passages: Mapping[str, Sequence[str]], prompts: Sequence[str], progress: Progress
) -> dict[str, dict[str, float]]:
    """For each kind of text, how many there are and the share that scores as coherent."""
    rows = [row_for(model, prompt, seed) for seed, prompt in enumerate(prompts)]
    progress("Writing unsteered texts", 0, 0)
    texts = write_texts(model, [replace(row, is_preview=True) for row in rows], Settings())
    groups: dict[str, Sequence[tuple[str | None, str]]] = {
        "unsteered": [
            (model.tokenizer.plain_text(Prompt.of(prompt)), text) for prompt, text in zip(prompts, texts, strict=True)
        ]
    }
    groups |= {author: [(None, text) for text in real] for author, real in passages.items()}
    for damage in (shuffled, looping_phrase, looping_sentence):
        groups[damage.__name__] = [(None, damage(text)) for real in passages.values() for text in real]
    report = {}
    for kind, replies in groups.items():
        scores = score_replies(model, replies, progress)
        report[kind] = {
            "texts": len(scores),
            "coherent": round(sum(s >= BROKEN_BELOW for s in scores) / len(scores), 3),
        }
    return report
