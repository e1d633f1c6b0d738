"""Read replies in their context, and keep one mean activation for each sentence."""

import bisect
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steering.generation.replies import ANY_PROMPT, as_question
from steering.model.activations import Array, Span, token_activations, within_context
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.texts.prose import plainly_typed
from steering.texts.replies import Reply
from steering.vectors.gauges import rounded
from steering.vectors.trait import ExampleMean, Trait

# The mean of a token or two is too noisy to score, so "Sure!" and "1." join the sentence after them.
_FEWEST_WORDS = 3
# Neither pattern can backtrack far. Sentence splitters such as pysbd take minutes over some lists.
_SENTENCE_END = re.compile(r"""(?<![.!?…])[.!?…]++["'”’)\]*_]*+(?=\s)|[。！？\n]""")
# A title, an initial, or a list's number.
_ABBREVIATION = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e|[A-HJ-Z])|[\n:] *\d{1,2})\.\Z")
_LOOK_BACK = 8


@dataclass(frozen=True)
class Reading:
    sentences: list[str]
    """As they were written, and together the whole reply."""
    means: Array
    """[sentence, width]."""


def sentences_of(text: str) -> list[str]:
    """Together they are the text, character for character. The time goes with its length, whatever is in it."""
    word_starts = [word.start() for word in re.finditer(r"\S+", text)]
    cuts, words_before = [0], 0
    for end in _SENTENCE_END.finditer(text):
        words = bisect.bisect_left(word_starts, end.end())
        has_words = min(words - words_before, len(word_starts) - words) >= _FEWEST_WORDS
        if has_words and not _ABBREVIATION.search(text[max(0, end.end() - _LOOK_BACK) : end.end()]):
            # A space belongs to the token after it.
            cuts.append(cuts[-1] + len(text[cuts[-1] : end.end()].rstrip()))
            words_before = words
    return [text[start:end] for start, end in itertools.pairwise([*cuts, len(text)])]


def example_mean(model: Model, trait: Trait, layer: int) -> ExampleMean:
    def mean_of(texts: Sequence[str]) -> Array:
        readings = read_sentences(model, [Reply(text) for text in texts if text.strip()], layer)
        return np.asarray(np.mean([reading.means.mean(0) for reading in readings], axis=0))

    mean = mean_of(trait.examples) - (mean_of(trait.counterexamples) if trait.counterexamples else 0)
    return ExampleMean(layer, rounded(mean), bool(trait.counterexamples))


def read_sentences(model: Model, replies: Sequence[Reply], layer: int) -> list[Reading]:
    """One pass over each reply."""
    split = [sentences_of(reply.text) for reply in replies]
    tokens = [[model.tokenizer.encode(plainly_typed(s) or " ", opening=False) for s in reply] for reply in split]
    spans = [_span(model, reply, sentences) for reply, sentences in zip(replies, tokens, strict=True)]
    readings = {}
    for index, activations in token_activations(model, spans, [layer]):
        edges = np.cumsum([len(sentence) for sentence in tokens[index]])[:-1]
        readings[index] = Reading(split[index], np.stack([part.mean(0) for part in np.split(activations[:, 0], edges)]))
    return [readings[index] for index in range(len(replies))]


def _span(model: Model, reply: Reply, sentences: Sequence[Sequence[int]]) -> Span:
    turns = [*reply.history, ("user", reply.prompt or ANY_PROMPT)]
    messages = tuple((role, plainly_typed(text)) for role, text in turns)
    if model.tokenizer.is_chat:
        opening = model.tokenizer.encode_prompt(Prompt(messages).with_default_system())
    else:
        opening = model.tokenizer.encode_prompt(as_question(model, "\n".join(text for _, text in messages)))
    span = Span((*opening, *itertools.chain(*sentences)), len(opening))
    return within_context(model, span, f"reply that opens “{reply.text[:40]}”, with its conversation,")
