"""Keep a sampled reply from going round. A push does not stop once it has been obeyed."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from steering.texts.prose import FUNCTION_WORDS

# DRY, with llama.cpp's usual figures: a token that would extend a repeat of n tokens loses 0.8 × 1.75^(n − 2) nats.
DRY_NATS = 0.8
DRY_BASE = 1.75
DRY_ALLOWED = 2
LONGEST_REPEAT = 12
# DRY leaves "owls … owls … owls" in new sentences. So each use of a word costs its next use this many nats,
# which fall by a factor of e over this many tokens.
WORD_NATS = 1.5
WORD_MEMORY = 40


def repeat_penalties(
    reply: Sequence[int], asked: Sequence[int], earlier_replies: Sequence[int], piece_of: Callable[[int], str]
) -> dict[int, float]:
    """The nats that each token loses. What the user wrote is no repeat, so that a reply can quote it."""
    penalties = _dry([*earlier_replies, *reply] if reply else [])
    for age, token in enumerate(reversed(reply)):
        if _begins_content_word(piece_of(token)) and token not in asked:
            penalties[token] += WORD_NATS * math.exp(-age / WORD_MEMORY)
    return penalties


def _begins_content_word(piece: str) -> bool:
    """A penalty on the middle of a word would misspell it."""
    word = piece.strip().lower()
    begins_word = piece[:1] == " " or piece[:1].isupper()
    return begins_word and len(word) > 2 and word.isalpha() and word not in FUNCTION_WORDS


def _dry(tokens: Sequence[int]) -> dict[int, float]:
    penalties: dict[int, float] = defaultdict(float)
    for end in range(len(tokens) - 1):
        length = 0
        while length <= min(end, LONGEST_REPEAT - 1) and tokens[end - length] == tokens[-1 - length]:
            length += 1
        if length >= DRY_ALLOWED:
            following = tokens[end + 1]
            penalties[following] = max(penalties[following], DRY_NATS * DRY_BASE ** (length - DRY_ALLOWED))
    return penalties
