"""The sentence encoder, by which texts are compared in meaning."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nla.quiet import quiet_transformers
from steering.errors import SteeringError
from steering.model.download import fetch
from steering.storage import Cache

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_WIDTH = 384

_RECENT: Cache[NDArray[np.float32]] = Cache(512)
LOCK = threading.Lock()


class NoEncoder(SteeringError):
    """The sentence encoder is neither in the cache nor within reach."""


def fetch_encoder(name: str) -> str:
    """Its folder. A ladder goes on without the scores of an encoder that cannot be had."""
    try:
        return str(fetch(name))
    except SteeringError as error:
        raise NoEncoder(str(error)) from error


@functools.cache
@quiet_transformers()
def _encoder() -> Any:
    folder = fetch_encoder(ENCODER)
    from sentence_transformers import SentenceTransformer  # It takes seconds to import.

    return SentenceTransformer(folder, device="cpu", model_kwargs={"use_safetensors": True, "use_kernels": False})


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """Unit sentence embeddings. Recent ones are kept, since a trait's examples and a study's baselines come again."""
    with LOCK:
        known = {text: _RECENT[text] for text in texts if text in _RECENT}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if new:
            readable = [text.encode(errors="replace").decode() for text in new]
            known |= zip(
                new, _encoder().encode(readable, normalize_embeddings=True, show_progress_bar=False), strict=True
            )
            _RECENT.update(known)
    return np.array([known[text] for text in texts])


def forget_embeddings() -> None:
    """For a benchmark, which reads the same texts again and again."""
    _RECENT.clear()
