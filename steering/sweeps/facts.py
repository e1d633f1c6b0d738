"""The names and numbers that a model is sure of in its unsteered answer. A steered reply must not lose them."""

import re

import numpy as np

from steering.generation.sentences import sentences_of
from steering.model.activations import Span, token_losses
from steering.model.loading import Model
from steering.model.network import Tokens
from steering.texts.prose import FUNCTION_WORDS

# A number that opens no list, a name within a sentence, or one that opens it as in "Canberra is".
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,] )(?:\d+(?:[.,]\d+)*|[A-Z][a-z]{2,})|\A[A-Z][a-z]{2,}(?= (?:is|was) )")
_SURE_FROM = 0.5
_STEM_LETTERS = 4


def sure_facts(model: Model, prompt: str, opening: Tokens, unsteered: str) -> list[str]:
    """From the reply's first sentence. A name that is one choice of many, as for "Name a city", is no fact."""
    sentence = sentences_of(unsteered.strip())[0]
    found = [
        fact
        for fact in _NAME_OR_NUMBER.finditer(sentence)
        if fact[0].lower()[:_STEM_LETTERS] not in prompt.lower() and fact[0].lower() not in {*FUNCTION_WORDS, "here"}
    ]
    if not found:
        return []
    tokens, pieces = model.tokenizer.split(sentence)
    (losses,) = token_losses(model, [Span((*opening, *tokens)[: model.context_length], len(opening))])
    ends = np.cumsum([len(piece) for piece in pieces])

    def chance(fact: re.Match[str]) -> float:
        first, last = np.searchsorted(ends, [fact.start(), fact.end() - 1], side="right")
        return float(np.exp(-losses[first : last + 1].sum()))

    return [fact[0] for fact in found if chance(fact) >= _SURE_FROM]
