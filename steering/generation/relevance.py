"""Does a text still answer its prompt, or go on from it?"""

from collections.abc import Sequence

from steering.generation.coherence import after_prompt
from steering.model.activations import Span, token_losses
from steering.model.loading import Model
from steering.scoring.answers import answer_scores

# In log-odds. A reply that only keeps to the subject starts near -8, and an answer is held to more.
ANSWERS_FROM = -4.0
_SHORT_WORDS = 5
# This keeps 95% of the fitting split's rungs that readers found on the prompt.
_CONTINUATION_NATS = 5.0
_OPENING_TOKENS = 16


def answers(prompt: str, texts: Sequence[str]) -> list[bool]:
    """A few words, such as "Yes, it is", are taken to answer."""
    scores = answer_scores([(prompt, text) for text in texts])
    return [
        score >= ANSWERS_FROM or 0 < len(text.split()) <= _SHORT_WORDS
        for text, score in zip(texts, scores, strict=True)
    ]


def continues(coherence_model: Model, prompt: str, texts: Sequence[str]) -> list[bool]:
    """A story may go anywhere, but its first words are far likelier after its prompt than alone."""
    opening = coherence_model.tokenizer.encode("\n")
    prompted = {text: after_prompt(coherence_model, prompt, text, _OPENING_TOKENS) for text in texts if text.strip()}
    alone = {text: Span((*opening, *span.tokens[span.start :]), len(opening)) for text, span in prompted.items()}
    spans = list(dict.fromkeys([*prompted.values(), *alone.values()]))
    loss = {span: losses.sum() for span, losses in zip(spans, token_losses(coherence_model, spans), strict=True)}
    return [text in alone and bool(loss[alone[text]] - loss[prompted[text]] >= _CONTINUATION_NATS) for text in texts]
