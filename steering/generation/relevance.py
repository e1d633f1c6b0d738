"""Does a text still answer its prompt, or go on from it?"""

import re
from collections.abc import Sequence

from steering.generation.coherence import after_prompt
from steering.model.activations import Span, token_losses
from steering.model.encoder import embed
from steering.model.loading import Model
from steering.scoring.answers import answer_scores

# In log-odds. This best parts the tuning split's answers in a voice from the replies that give none.
ANSWERS_FROM = -5.0
# A cosine. This keeps 95% of the fitting split's replies in a voice that readers found on such a prompt.
_SAME_SUBJECT = 0.2
_QUESTION = re.compile(
    r"\?|^\W*(?:who|what|when|where|which|why|how|is|are|does|did|can|could|should|will|would)\b", re.IGNORECASE
)
_SHORT_WORDS = 5
# This keeps 95% of the fitting split's rungs that readers found on the prompt.
_CONTINUATION_NATS = 5.0
_OPENING_TOKENS = 16


def answers(prompt: str, texts: Sequence[str]) -> list[bool]:
    """A few words, such as "Yes, it is", are taken to answer.

    The cross-encoder knows only questions. After "Describe the sea" or "I got the job!", a reply keeps to the subject.
    """
    if _QUESTION.search(prompt):
        passed = [score >= ANSWERS_FROM for score in answer_scores([(prompt, text) for text in texts])]
    else:
        subject, *meanings = embed([prompt, *texts])
        passed = [bool(meaning @ subject >= _SAME_SUBJECT) for meaning in meanings]
    return [passes or 0 < len(text.split()) <= _SHORT_WORDS for text, passes in zip(texts, passed, strict=True)]


def continues(coherence_model: Model, prompt: str, texts: Sequence[str]) -> list[bool]:
    """A story may go anywhere, but its first words are far likelier after its prompt than alone."""
    opening = coherence_model.tokenizer.encode("\n")
    prompted = {text: after_prompt(coherence_model, prompt, text, _OPENING_TOKENS) for text in texts if text.strip()}
    alone = {text: Span((*opening, *span.tokens[span.start :]), len(opening)) for text, span in prompted.items()}
    spans = list(dict.fromkeys([*prompted.values(), *alone.values()]))
    loss = {span: losses.sum() for span, losses in zip(spans, token_losses(coherence_model, spans), strict=True)}
    return [text in alone and bool(loss[alone[text]] - loss[prompted[text]] >= _CONTINUATION_NATS) for text in texts]
