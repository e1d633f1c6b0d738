"""Does a text still read as language? Scored from 0 to 1 by an unsteered model.

Perplexity cannot say: a loop has less of it than good prose, and Shakespeare more than word salad.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steering.analysis.marks import LOOPING, coherence_from
from steering.arguments import checks_arguments
from steering.generation.signals import repeated_share, stretches_of
from steering.limits import check_length
from steering.model.activations import Array, Span, token_losses
from steering.model.loading import Model
from steering.paths import PRECOMPUTED
from steering.progress import Progress, silent
from steering.storage import cached_by_file
from steering.texts.prose import loops

WEIGHTS_FILE = "coherence_weights.json"
SHORT_TOKENS = 12

# Faults that the labelled ladders hold too seldom to fit. Each has its knots, and the factor that it earns there.
_PUNCTUATION_RUNS = ([0.02, 0.15, 0.4], [1.0, 0.5, 0.0])
_LOOPS = ([0.2, 0.34, 0.6], [1.0, 0.5, 0.0])
# In nats per byte: gibberish splits into many tokens, none of them very unlikely.
_SHORT_TEXT_LOSS = ([2.5, 4.5], [1.0, 0.0])

# In log-odds, for a text of several stretches. Without it, one real speech by Shakespeare in five is called broken.
_LONG_ALLOWANCE = 2
# In bytes. Without it, a reply such as "4" or "B" would be called broken.
_SHORTEST_WORD = 4
_PROMPT_TOKENS = 256
_EMOJI = "[\u2600-\u27bf\U0001f300-\U0001faff][\ufe0f\u200d]?"
# Markdown's rules and fences are left out, and so are closing quotes and brackets.
_PUNCTUATION_RUN = re.compile(rf"(?:[!?.,;:~] ?){{4,}}|(?:{_EMOJI} ?){{6,}}")


@dataclass(frozen=True)
class Weights:
    """Text breaks by falling apart or by going round, so the chance that it is readable is a product of two."""

    factors: Mapping[str, Mapping[str, float]]
    """For each way, a logistic regression: its `bias`, and a weight for each signal."""
    reads_well: float
    """The log-odds that score `READS_WELL`."""

    def log_odds(self, signals: Mapping[str, float]) -> float:
        inputs = {**signals, "bias": 1.0}
        logits = np.array([sum(inputs[name] * w for name, w in factor.items()) for factor in self.factors.values()])
        chance = np.clip(np.exp(-np.logaddexp(0, -logits).sum()), 1e-9, 1 - 1e-9)
        return float(np.log(chance / (1 - chance)))

    def score(self, signals: Mapping[str, float], allowance: float = 0) -> float:
        return coherence_from(self.log_odds(signals) + allowance, self.reads_well)


@cached_by_file
def read_weights(path: Path) -> Weights:
    return Weights(**json.loads(path.read_bytes()))


@checks_arguments
def score_coherence(
    model: Model, texts: Sequence[str], prompt: str | None = None, progress: Progress = silent
) -> list[float]:
    """One score per text. Under 0.5 is broken. The prompt helps to score a reply of a few words."""
    return score_replies(model, [(prompt, text) for text in texts], progress)


def score_replies(model: Model, replies: Sequence[tuple[str | None, str]], progress: Progress = silent) -> list[float]:
    """`score_coherence` for (prompt, text) pairs, each with a prompt of its own."""
    # Text with no letter or digit says nothing, and scores 0.
    readings = {reply: _Reading(model, *reply) for reply in dict.fromkeys(replies) if any(map(str.isalnum, reply[1]))}
    spans = list(dict.fromkeys(span for reading in readings.values() for span in reading.spans))
    losses = dict(zip(spans, token_losses(model, spans, progress), strict=True))
    weights = read_weights(PRECOMPUTED / WEIGHTS_FILE)
    return [readings[reply].score(losses, weights) if reply in readings else 0.0 for reply in replies]


def after_prompt(model: Model, prompt: str, text: str, tokens: int) -> Span:
    """The text's first tokens, in their place after the prompt."""
    # A reply to a finished sentence starts a new paragraph; a continuation runs straight on.
    joint = "\n\n" if text[0].isalnum() and prompt[-1] in ".?!" else ""
    lead = model.tokenizer.encode(prompt + joint)[-min(_PROMPT_TOKENS, model.context_length // 2) :]
    return Span((*lead, *model.tokenizer.encode(text, opening=False)[:tokens]), len(lead))


class _Reading:
    def __init__(self, model: Model, prompt: str | None, text: str) -> None:
        check_length(text, "text to score")
        # A model reads an emoji as a few unlikely bytes, and a reader passes over it.
        self.text, self.stretches = text, stretches_of(model, re.sub(f" ?{_EMOJI}", "", text) or text)
        self.pieces = [piece for stretch in self.stretches for piece in stretch.pieces]
        self.spans = [stretch.written for stretch in self.stretches]
        if len(self.pieces) >= SHORT_TOKENS:
            self.spans += [stretch.shuffled for stretch in self.stretches]
        elif prompt and prompt.strip():
            self.spans.append(after_prompt(model, prompt, text, SHORT_TOKENS))

    def score(self, losses: Mapping[Span, Array], weights: Weights) -> float:
        if len(self.pieces) < SHORT_TOKENS:  # Too few words to shuffle.
            loss = min(losses[span].sum() for span in self.spans) / max(len(self.text.encode()), _SHORTEST_WORD)
            score = np.interp(loss, *_SHORT_TEXT_LOSS) * np.interp(repeated_share(self.pieces, 3), *_LOOPS)
        else:
            is_long = len(self.stretches) > 1
            allowance = _LONG_ALLOWANCE if is_long else 0
            score = np.mean([weights.score(stretch.signals(losses), allowance) for stretch in self.stretches])
            score *= np.interp(repeated_share(self.pieces, 5), *_LOOPS)
            # Each stretch is read alone, and sees no loop that spans them.
            if is_long and loops(self.text):
                score = min(score, LOOPING)
        runs = sum(map(len, _PUNCTUATION_RUN.findall(self.text))) / len(self.text)
        return round(float(np.nan_to_num(score * np.interp(runs, *_PUNCTUATION_RUNS))), 4)
