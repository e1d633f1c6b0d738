"""Read requests between worked examples and cues, for the part of our Reconstructor that steers."""

import itertools
from collections.abc import Sequence

import numpy as np

from nla.lazy import torch
from nla.offsets import CuedReading, Frame
from nla.register import straighten
from steering.model.activations import Array, Span, token_activations, within_context
from steering.model.loading import Model

_EXPECTED_WORDS = 32
# The mean embedding is taken over this many tokens, spread through the vocabulary.
_SAMPLED_WORDS = 1000


def read_cued(model: Model, frame: Frame, requests: Sequence[str]) -> list[CuedReading]:
    """The last of the frame's layers must be the model's last block."""
    before = model.tokenizer.encode(frame.before)
    cues = [model.tokenizer.encode(cue, opening=False) for cue in frame.cues]
    cue_ends = np.cumsum(list(map(len, cues))) - 1
    typed = [model.tokenizer.encode(f" {straighten(request).strip()}", opening=False) for request in requests]
    spans = [Span((*before, *tokens, *itertools.chain(*cues)), len(before)) for tokens in typed]
    read = dict(token_activations(model, [within_context(model, span, "description") for span in spans], frame.layers))
    states = [read[index][np.r_[: len(tokens), len(tokens) + cue_ends]] for index, tokens in enumerate(typed)]
    expected = _expected_words(model, np.stack([state[-len(cues) :, -1] for state in states]))
    norms = np.array([[model.typical_norms[layer]] for layer in frame.layers], dtype=np.float32)
    readings = []
    for tokens, after_cues, state in zip(typed, expected, states, strict=True):
        words = np.concatenate([model.network.embed(torch.tensor(tokens)).numpy(), after_cues])
        readings.append(np.concatenate([words[:, None], state / norms], 1))
    return readings


def _expected_words(model: Model, last_outputs: Array) -> Array:
    """The likeliest next tokens' embeddings, summed by the root of their odds, so that the runners-up count too."""
    logits = model.network.unembed(torch.from_numpy(last_outputs)).cpu()
    likeliest = logits.topk(_EXPECTED_WORDS)
    mean = model.network.embed(torch.linspace(0, logits.shape[-1] - 1, _SAMPLED_WORDS).long()).mean(0)
    centred = model.network.embed(likeliest.indices) - mean
    return np.asarray((likeliest.values.softmax(-1).sqrt()[..., None] * centred).sum(-2))
