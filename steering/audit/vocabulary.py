"""Which tokens a vector makes likelier, from the change that it makes to the model's predictions."""

from __future__ import annotations

from dataclasses import replace

from nla.lazy import torch
from steering.catalogue.prompts import plain_answers
from steering.generation.decoding import intervention_for, row_for
from steering.model.intervention import Interventions
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.settings import Settings
from steering.vectors.vector import Vector

_REPLIES = 3
_CANDIDATES = 200
# Without a floor on probability, the winners are fragments of words that the model would never write.
_FLOOR = 3e-5


def promoted_and_suppressed(model: Model, vector: Vector, count: int = 12) -> tuple[list[str], list[str]]:
    """Over a few plain replies, the tokens whose log-probability rises most and falls most at the vector's own α."""
    changes = []
    for question, answer in list(plain_answers().items())[:_REPLIES]:
        row = row_for(model, Prompt.of(question, reply_start=answer))
        rows = [replace(row, vector=vector, alpha=alpha) for alpha in (0, vector.alpha)]
        interventions = Interventions([intervention_for(model, row, Settings()) for row in rows])
        hidden = model.network.read_steered([row.prompt] * 2, interventions)[:, -row.continued - 1 :]
        unsteered, steered = (model.network.unembed(hidden).softmax(-1).cpu() + _FLOOR).log()
        changes.append(steered - unsteered)
    change = torch.cat(changes).mean(0)

    def words(scores: torch.Tensor) -> list[str]:
        texts = (model.tokenizer.piece(token).strip() for token in scores.topk(_CANDIDATES).indices.tolist())
        readable = (text for text in texts if len(text) > 1 and text.isprintable() and "\ufffd" not in text)
        return list(dict.fromkeys(text.lower() for text in readable))[:count]

    return words(change), words(-change)
