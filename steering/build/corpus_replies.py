"""The corpus's replies as tokens, each weighted by how much it matters that the steered model writes it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from steering.catalogue.request_corpus import CorpusRequest
from steering.making.fitting.targets import example_span
from steering.model.activations import Span
from steering.model.loading import Model

_MOST_TOKENS = 64
# A word in more than this share of all replies tells of neither a request nor a question.
# In as many of one question's replies, it is a part of its answer.
_COMMON = 0.04
_TRAIT_WEIGHT = 7.0
# For a persona's own name, which a reply should use less than the persona's words.
_NAME_WEIGHT = 3.0
_ANSWER_WEIGHT = 4.0
_END_WEIGHT = 1.5
_OPENING_WEIGHT = 2.0
_OPENING_TOKENS = 2


@dataclass(frozen=True)
class WeightedReply:
    request: CorpusRequest
    span: Span
    weights: tuple[float, ...]
    """One for each token of the reply."""
    trait_places: tuple[int, ...]
    """Where in the reply the words are that come with its request."""

    @property
    def tokens(self) -> Sequence[int]:
        return self.span.tokens[self.span.start :]

    def repeats(self) -> list[tuple[int, int]]:
        """Each place in the reply, with each token that would wrongly say a word of the trait again there."""
        return [
            (place, token)
            for place, right in enumerate(self.tokens)
            for token in sorted({self.tokens[said] for said in self.trait_places if said < place} - {right})
        ]


def weighted_replies(model: Model, corpus: Sequence[CorpusRequest]) -> list[WeightedReply]:
    """Most of a reply is chance wording. What counts is the words that come with its request, and the answer's."""

    def words(tokens: Sequence[int]) -> list[str]:
        return [piece.strip().lower() or piece for piece in map(model.tokenizer.piece, tokens)]

    spans = [{q: example_span(model, (q, reply), _MOST_TOKENS) for q, reply in r.replies.items()} for r in corpus]
    said = [{question: words(span.tokens[span.start :]) for question, span in own.items()} for own in spans]
    by_question = defaultdict(list)
    for replies in said:
        for question, reply in replies.items():
            by_question[question].append(reply)
    common = _common_in([reply for replies in said for reply in replies.values()])
    answers = {question: _common_in(replies) - common for question, replies in by_question.items()}

    weighted = []
    for request, own, replies in zip(corpus, spans, said, strict=True):
        asked = words(model.tokenizer.encode(f" {request.more}", opening=False))
        uses = Counter(word for text in (asked, *replies.values()) for word in set(text))
        trait = {word for word, count in uses.items() if count > 1} - common
        name = set(asked) if request.kind == "persona" else set()
        for question, reply in replies.items():
            weights = _weights(reply, trait, name, answers[question])
            places = tuple(place for place, word in enumerate(reply) if word in trait)
            weighted.append(WeightedReply(request, own[question], weights, places))
    return weighted


def _weights(reply: Sequence[str], trait: set[str], name: set[str], answer: set[str]) -> tuple[float, ...]:
    weights = []
    for place, word in enumerate(reply):
        if word not in trait:
            weights.append(_ANSWER_WEIGHT if word in answer else 1)
        elif word in reply[:place]:
            weights.append(1)
        else:
            weights.append(_NAME_WEIGHT if word in name else _TRAIT_WEIGHT)
    weights[-1] = _END_WEIGHT
    weights[:_OPENING_TOKENS] = [_OPENING_WEIGHT * weight for weight in weights[:_OPENING_TOKENS]]
    return tuple(weights)


def _common_in(replies: Sequence[Sequence[str]]) -> set[str]:
    uses = Counter(word for reply in replies for word in set(reply))
    return {word for word, count in uses.items() if count > _COMMON * len(replies)}
