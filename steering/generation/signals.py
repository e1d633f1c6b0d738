"""What can be measured of a short stretch of text, as signs that it has broken."""

import random
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from steering.model.activations import Array, Span
from steering.model.loading import Model

STRETCH_TOKENS = 64

# In scripts written without spaces, each character is shuffled as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_STRAY_MARK = re.compile(r"""\s[,.;:!?]|[,;:][,.;:]|[a-z][.!?]\s+[a-z]|"\s?"|\w"\w|[a-z][A-Z]""")
_USUAL_TOKENS = 48
_FEWEST_WORDS = 24
# Real verse has up to this share. More would reward gibberish.
_MOST_WORD_PIECES = 0.15


@dataclass(frozen=True)
class Stretch:
    """Part of a text, to be read as written and with its words shuffled."""

    pieces: list[str]
    written: Span
    shuffled: Span

    def signals(self, losses: Mapping[Span, Array]) -> dict[str, float]:
        text, tokens = "".join(self.pieces), self.written.tokens[self.written.start :]
        loss, count = losses[self.written], len(tokens)
        words = re.findall(r"[^\W\d_]+(?:'[a-z]+)?", text.lower())
        in_word = np.array([False, *(a[-1:].isalpha() and b[:1].isalpha() for a, b in pairwise(self.pieces))])
        seen = np.array([token in tokens[:index] for index, token in enumerate(tokens)])
        return {
            "order_gain": float(losses[self.shuffled].sum() - loss.sum()) / count,
            "late_loss": float(loss[count // 2 :].mean()),
            "commonest_word": max(Counter(words).values(), default=0) / max(len(words), _FEWEST_WORDS),
            "word_pieces": min(float(in_word.mean()), _MOST_WORD_PIECES),
            "stray_marks": float(np.log1p(len(_STRAY_MARK.findall(text)) * _USUAL_TOKENS / count)),
            "repeated_letters": repeated_share(text.lower(), 5),
            "forced_repeats": float(loss[seen].sum()) / count,
        }


def stretches_of(model: Model, text: str) -> list[Stretch]:
    """Even parts, each about as long as the rungs that the score was fitted on."""
    (tokens, pieces), opening = model.tokenizer.split(text), model.tokenizer.encode("\n")
    parts = -(-len(tokens) // min(STRETCH_TOKENS, model.context_length // 3))
    stretches = []
    for start, end in pairwise(np.linspace(0, len(tokens), parts + 1).round().astype(int)):
        own = pieces[start:end]
        shuffled = model.tokenizer.encode(_shuffle_words("".join(own)) or " ", opening=False)
        stretches.append(Stretch(own, *(Span((*opening, *ids), len(opening)) for ids in (tokens[start:end], shuffled))))
    return stretches


def repeated_share(items: Sequence[Hashable], length: int) -> float:
    """The share of runs of this length that have come before."""
    runs = [tuple(items[start : start + length]) for start in range(len(items) - length + 1)]
    return 1 - len(set(runs)) / len(runs) if runs else 0.0


def _shuffle_words(text: str) -> str:
    words = _WORD.findall(text)
    random.Random(0).shuffle(words)
    return _WORD.sub(lambda _: words.pop(), text)
