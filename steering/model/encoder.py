"""The sentence encoder, by which texts are compared in meaning."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from nla.lazy import torch
from nla.pretrained import quiet_transformers
from steering.errors import SteeringError
from steering.model.download import fetch
from steering.model.network import pad
from steering.storage import Cache

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_WIDTH = 384

Inputs = dict[str, "torch.Tensor"]

# In tokens, as it was trained.
_LONGEST = 256
_BATCH = 16

_RECENT: Cache[NDArray[np.float32]] = Cache(512)
LOCK = threading.Lock()


class NoEncoder(SteeringError):
    """The sentence encoder is neither in the cache nor within reach. A ladder goes on without its scores."""


@functools.cache
def load_encoder(device: str) -> tuple[Any, Any]:
    """Its module and its tokenizer."""
    try:
        folder = fetch(ENCODER)
    except SteeringError as error:
        raise NoEncoder(str(error)) from error
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(_LONGEST)
    tokenizer.no_padding()
    with quiet_transformers():
        from transformers import BertModel  # It takes seconds to import.

        module: Any = BertModel.from_pretrained(folder, use_safetensors=True, use_kernels=False)
    return module.to(device), tokenizer


def embed(texts: Sequence[str], device: str = "cpu") -> NDArray[np.float32]:
    """Unit sentence embeddings. Recent ones are kept, since a trait's examples and a study's baselines come again."""
    with LOCK:
        known = {text: _RECENT[text] for text in texts if text in _RECENT}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if new:
            module, tokenizer = load_encoder(device)
            encodings = tokenizer.encode_batch(list(map(encodable, new)))

            def mean_token(inputs: Inputs) -> torch.Tensor:
                total = (module(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
                return torch.nn.functional.normalize(total)

            known |= zip(new, in_batches(mean_token, encodings, module.device), strict=True)
            _RECENT.update(known)
    return np.array([known[text] for text in texts])


def forget_embeddings() -> None:
    """For a benchmark, which reads the same texts again and again."""
    _RECENT.clear()


def encodable(text: str) -> str:
    """A tokenizer refuses half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def inputs_of(encodings: Sequence[Encoding], device: torch.device | str) -> Inputs:
    ids, real = pad([encoding.ids for encoding in encodings], left=False)
    segments, _ = pad([encoding.type_ids for encoding in encodings], left=False)
    return {"input_ids": ids.to(device), "token_type_ids": segments.to(device), "attention_mask": real.to(device)}


def in_batches(
    compute: Callable[[Inputs], torch.Tensor], encodings: Sequence[Encoding], device: torch.device | str
) -> list[NDArray[np.float32]]:
    """One row for each, in their order. Those of like length are read together."""
    order = sorted(range(len(encodings)), key=lambda index: len(encodings[index]))
    rows: dict[int, NDArray[np.float32]] = {}
    with torch.inference_mode():
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            rows |= zip(batch, compute(inputs_of([encodings[i] for i in batch], device)).cpu().numpy(), strict=True)
    return [rows[index] for index in range(len(encodings))]
