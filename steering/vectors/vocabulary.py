"""Which tokens a direction makes likelier, read straight through the model's output layer."""

import torch

from steering.model.loading import Model
from steering.vectors.vector import Vector

_CANDIDATES = 200


def promoted_and_suppressed(model: Model, vector: Vector, count: int = 12) -> tuple[list[str], list[str]]:
    """The blocks above the vector's layer are skipped, so this is a hint at its effect and no more."""
    direction = torch.from_numpy(vector.direction)
    # The difference cancels the bias of the final norm.
    toward, away = model.network.unembed(torch.stack([direction, -direction]))

    def words(scores: torch.Tensor) -> list[str]:
        texts = (model.tokenizer.decode([token]).strip() for token in scores.topk(_CANDIDATES).indices.tolist())
        readable = (text for text in texts if len(text) > 1 and text.isprintable() and "\ufffd" not in text)
        return list(dict.fromkeys(text.lower() for text in readable))[:count]

    return words(toward - away), words(away - toward)
