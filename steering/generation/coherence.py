"""Does a text still make sense? Judged from 0 to 1 by an unsteered model.

Perplexity cannot say: a loop has less of it than good prose, and Shakespeare more than word salad.
The score is the product of fluency, freedom from loops and, given a prompt, touch with it.
"""

import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steering.errors import SteeringError
from steering.limits import check_length
from steering.model.activations import Array, Span, token_losses
from steering.model.loading import Model
from steering.model.network import Tokens
from steering.progress import Progress, silent

BROKEN_BELOW = 0.5
READS_WELL = 0.75

# Each measure's knots, and the factor that it earns there. Losses are in nats per token.
_ORDER_GAIN = ([0.6, 1.35, 2.55, 3.6], [0.0, 0.5, 0.75, 1.0])
# Loss beyond what the model expected: a sign of slips in grammar, but also of real Shakespeare.
# So it can pull a text down toward the line, and never across it.
_SURPRISE = ([-0.6, 0.4], [1.0, 0.6])
# Too strong a push first shows as one long word that keeps coming back. This too stops at the line.
_FIXATION = ([2, 4], [1.0, 0.2])
# In nats per byte: gibberish splits into many tokens, none of them very unlikely.
_SHORT_TEXT_LOSS = ([2.5, 4.5], [1.0, 0.0])
_REPEATED = ([0.12, 0.34, 0.6], [1.0, 0.5, 0.0])
# A fluent reply that has left the prompt is not broken, but is never recommended.
_ANCHORING = ([0.0, 1.0], [0.6, 1.0])

_SHORT_TOKENS = 12
_SHORTEST_WORD = 4
_FIXATION_TOKENS = 56
_WINDOW_TOKENS = 512
_PROMPT_TOKENS = 256
_ANCHOR_TOKENS = 96
_CHANCE_GAIN = 1.5
_FULL_ANCHOR_NATS = 3.0

# In scripts written without spaces, each character is shuffled as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


class Judgement(NamedTuple):
    coherence: float
    on_prompt: bool


def score_coherence(
    model: Model, texts: Sequence[str], prompt: str | None = None, progress: Progress = silent
) -> list[float]:
    """One score per text. Under 0.5 is broken. Given a prompt, text that has left it scores lower too."""
    if isinstance(texts, str):
        raise SteeringError("Coherence is scored for a list of texts, so put the text in a list.")
    return score_replies(model, [(prompt, text) for text in texts], progress)


def score_replies(model: Model, replies: Sequence[tuple[str | None, str]], progress: Progress = silent) -> list[float]:
    """`score_coherence` for (prompt, text) pairs, each with a prompt of its own."""
    return [judgement.coherence for judgement in judge_replies(model, replies, progress)]


def judge_replies(model: Model, replies: Sequence[tuple[str | None, str]], progress: Progress) -> list[Judgement]:
    # Text with no letter or digit says nothing, and scores 0.
    worded = [reply for reply in dict.fromkeys(replies) if any(map(str.isalnum, reply[1]))]
    readings = [_Reading(model, prompt, text) for prompt, text in worded]
    spans = list(dict.fromkeys(span for reading in readings for span in reading.spans))
    losses = dict(zip(spans, token_losses(model, spans, progress), strict=True))
    scores = {reply: reading.score(losses) for reply, reading in zip(worded, readings, strict=True)}
    return [scores.get(reply, Judgement(0.0, False)) for reply in replies]


class _Reading:
    """The three ways in which the model reads a text: alone, with its words shuffled, and after its prompt."""

    def __init__(self, model: Model, prompt: str | None, text: str) -> None:
        check_length(text, "text to score")
        tokenizer, half = model.tokenizer, model.context_length // 2
        opening, window = tokenizer.encode("\n"), min(_WINDOW_TOKENS, half)

        def windows(tokens: Tokens) -> list[Span]:
            starts = range(0, len(tokens), window)
            return [Span((*opening, *tokens[start : start + window]), len(opening)) for start in starts]

        self.tokens = tokenizer.encode(text, opening=False)
        self.bytes = len(text.encode())
        self.fixation = _commonest_word(text, prompt or "") * min(1, _FIXATION_TOKENS / len(self.tokens))
        self.alone = windows(self.tokens)
        self.shuffled = windows(tokenizer.encode(_shuffle_words(text), opening=False))
        self.prompted: list[Span] = []
        if prompt and prompt.strip():
            # A reply to a finished sentence starts a new paragraph; a continuation runs straight on.
            joint = "\n\n" if text[0].isalnum() and prompt[-1] in ".?!" else ""
            lead = tokenizer.encode(prompt + joint)[-min(_PROMPT_TOKENS, half) :]
            self.prompted = [Span((*lead, *self.tokens[: min(_ANCHOR_TOKENS, window)]), len(lead))]
        self.spans = self.alone + self.shuffled + self.prompted

    def score(self, losses: dict[Span, Array]) -> Judgement:
        alone, expected = np.concatenate([losses[span] for span in self.alone]).T
        prompted = losses[self.prompted[0]][:, 0] if self.prompted else alone
        if len(self.tokens) < _SHORT_TOKENS:
            # Too few words to shuffle, and too few to hide a loop in.
            fluency = np.interp(min(alone.sum(), prompted.sum()) / max(self.bytes, _SHORTEST_WORD), *_SHORT_TEXT_LOSS)
        else:
            shuffled = sum(losses[span][:, 0].sum() for span in self.shuffled)
            fluency = np.interp((shuffled - alone.sum()) / len(alone), *_ORDER_GAIN)
            # The first tokens are surprising only because they have no context.
            trust = np.interp((alone - expected)[2:].mean(), *_SURPRISE) * np.interp(self.fixation, *_FIXATION)
            fluency = min(fluency, BROKEN_BELOW + (fluency - BROKEN_BELOW) * trust)
        score = fluency * np.interp(_repeated_share(self.tokens), *_REPEATED)
        anchored = _FULL_ANCHOR_NATS
        if self.prompted and len(self.tokens) >= _SHORT_TOKENS:
            # Count only words that the prompt made far likelier. Small changes either way are noise.
            anchored = np.maximum(alone[: len(prompted)] - prompted - _CHANCE_GAIN, 0).sum()
            score *= np.interp(anchored / _FULL_ANCHOR_NATS, *_ANCHORING)
        return Judgement(round(float(np.nan_to_num(score)), 4), bool(anchored >= _FULL_ANCHOR_NATS / 2))


def _shuffle_words(text: str) -> str:
    words = _WORD.findall(text)
    random.Random(0).shuffle(words)
    return _WORD.sub(lambda _: words.pop(), text)


def _commonest_word(text: str, prompt: str) -> int:
    """How often the commonest long word occurs, the prompt's own words aside."""
    words = Counter(word for word in re.findall(r"[a-z]{6,}", text.lower()) if word not in prompt.lower())
    return max(words.values(), default=0)


def _repeated_share(tokens: Tokens) -> float:
    """The share of token runs seen earlier in the text. Longer texts repeat short runs by chance."""
    length = 3 if len(tokens) < 128 else 5
    runs = [tuple(tokens[start : start + length]) for start in range(len(tokens) - length + 1)]
    return 1 - len(set(runs)) / len(runs) if runs else 0.0
