"""Does a base model's text still go on from its prompt?"""

from collections.abc import Sequence

from steering.generation.coherence import after_prompt
from steering.model.activations import Span, token_losses
from steering.model.loading import Model

# This keeps 95% of the fitting split's rungs that readers found on the prompt.
_CONTINUATION_NATS = 5.0
_OPENING_TOKENS = 16


def continues(coherence_model: Model, prompt: str, texts: Sequence[str]) -> list[bool]:
    """A story may go anywhere, but its first words are far likelier after its prompt than alone."""
    opening = coherence_model.tokenizer.encode("\n")
    prompted = {text: after_prompt(coherence_model, prompt, text, _OPENING_TOKENS) for text in texts if text.strip()}
    alone = {text: Span((*opening, *span.tokens[span.start :]), len(opening)) for text, span in prompted.items()}
    spans = list(dict.fromkeys([*prompted.values(), *alone.values()]))
    loss = {span: losses.sum() for span, losses in zip(spans, token_losses(coherence_model, spans), strict=True)}
    return [text in alone and bool(loss[alone[text]] - loss[prompted[text]] >= _CONTINUATION_NATS) for text in texts]
