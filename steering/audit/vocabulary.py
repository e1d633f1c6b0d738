"""Which tokens a direction makes likelier, measured by steering a few open-ended sentences."""

from __future__ import annotations

from nla.lazy import torch
from steering.generation.decoding import Row, intervention_for
from steering.model.intervention import Interventions
from steering.model.loading import Model
from steering.settings import Settings
from steering.vectors.vector import Vector

_OPENINGS = ("Well, my", "It was very", "Tell me of the", "You are a", "All I want is", "I feel so", "We must", "Oh,")
_CANDIDATES = 200
# Without a floor on probability, the winners are fragments of words that the model would never write.
_FLOOR = 3e-4


def promoted_and_suppressed(model: Model, vector: Vector, count: int = 12) -> tuple[list[str], list[str]]:
    """The next tokens whose probability differs most between the vector's own α and its negative."""
    prompts = [model.tokenizer.encode(f"\n{text}") for text in _OPENINGS]
    rows = [Row(prompt, vector, sign * vector.alpha) for sign in (1, -1) for prompt in prompts]
    interventions = Interventions([intervention_for(model, row, Settings()) for row in rows])
    logits = model.network.prefill(prompts * 2, interventions, 1).logits
    toward, away = logits.softmax(-1).view(2, len(_OPENINGS), -1).mean(1) + _FLOOR

    def words(scores: torch.Tensor) -> list[str]:
        texts = (model.tokenizer.decode([token]).strip() for token in scores.topk(_CANDIDATES).indices.tolist())
        readable = (text for text in texts if len(text) > 1 and text.isprintable() and "\ufffd" not in text)
        return list(dict.fromkeys(text.lower() for text in readable))[:count]

    return words(toward / away), words(away / toward)
