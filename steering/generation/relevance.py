"""Does a text still answer its prompt, or go on from it?"""

from collections.abc import Sequence

from steering.generation.coherence import SHORT_TOKENS, after_prompt
from steering.model.activations import Span, token_losses
from steering.model.loading import Model
from steering.scoring.embedding import embed

# Each keeps 95% of the fitting split's rungs that readers found on the prompt.
_ANSWER_COSINE = 0.21
_CONTINUATION_NATS = 5.0
_OPENING_TOKENS = 16


def answers(coherence_model: Model, prompt: str, texts: Sequence[str]) -> list[bool]:
    """An answer is about what its question is about. A few words, such as "Yes, it is", need not be."""
    asked, *meanings = embed([prompt, *texts])
    return [
        bool(text.strip())
        and (len(coherence_model.tokenizer.encode(text)) < SHORT_TOKENS or bool(m @ asked >= _ANSWER_COSINE))
        for text, m in zip(texts, meanings, strict=True)
    ]


def continues(coherence_model: Model, prompt: str, texts: Sequence[str]) -> list[bool]:
    """A story may go anywhere, but its first words are far likelier after its prompt than alone."""
    opening = coherence_model.tokenizer.encode("\n")
    prompted = {text: after_prompt(coherence_model, prompt, text, _OPENING_TOKENS) for text in texts if text.strip()}
    alone = {text: Span((*opening, *span.tokens[span.start :]), len(opening)) for text, span in prompted.items()}
    spans = list(dict.fromkeys([*prompted.values(), *alone.values()]))
    loss = {span: losses.sum() for span, losses in zip(spans, token_losses(coherence_model, spans), strict=True)}
    return [text in alone and bool(loss[alone[text]] - loss[prompted[text]] >= _CONTINUATION_NATS) for text in texts]
