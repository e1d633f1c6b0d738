"""How far the fast paths' next-token probabilities lie from float32's, on steered text and unsteered."""

from collections import deque
from dataclasses import replace

import torch
from torch import Tensor

from steering.catalogue.prompts import prompt_list
from steering.defaults import Precision
from steering.generation.decoding import Row, intervention_for, row_for, stream_tokens
from steering.generation.settings import Settings
from steering.making.by_name import named_vector
from steering.model.intervention import Interventions
from steering.model.loading import Model, load_model
from steering.progress import Progress

_MULTIPLES = (0, 1, 2)
_VECTORS = ("shakespeare", "austen-fitted")
_TOKENS = 32
_FAST: tuple[Precision, ...] = ("auto", "16-bit")


def measure_divergence(name: str, progress: Progress) -> dict[str, dict[str, float]]:
    """The mean KL by path, at each multiple of a vector's own α, on text that float32 has sampled."""
    exact = replace(load_model(name, "cpu", "float32", progress), end_tokens=frozenset())
    vectors = [named_vector(exact, vector, progress) for vector in _VECTORS]
    prompts = prompt_list("chat" if exact.tokenizer.is_chat else "narrative")[-8:]
    rows = [
        replace(row_for(exact, prompt, seed), vector=vector, alpha=multiple * vector.alpha)
        for multiple in _MULTIPLES
        for seed, (prompt, vector) in enumerate(zip(prompts, vectors * 4, strict=True))
    ]
    written = torch.tensor(deque(stream_tokens(exact, rows, Settings(tokens=_TOKENS)), 1).pop())
    expected, found = _log_probabilities(exact, rows, written), {}
    for precision in _FAST:
        model = load_model(name, "cpu", precision, progress)
        divergence = (expected.exp() * (expected - _log_probabilities(model, rows, written))).sum(-1)
        means = divergence.reshape(len(_MULTIPLES), -1).mean(1).tolist()
        found[model.network.path] = {f"{m} × α": round(mean, 6) for m, mean in zip(_MULTIPLES, means, strict=True)}
    return found


def _log_probabilities(model: Model, rows: list[Row], written: Tensor) -> Tensor:
    steered = Interventions([intervention_for(model, row, Settings()) for row in rows])
    decoding, steps = model.network.prefill([row.prompt for row in rows], steered, _TOKENS), []
    for tokens in written.T:
        steps.append(decoding.logits.log_softmax(-1))
        decoding.advance(tokens)
    return torch.stack(steps, 1)
