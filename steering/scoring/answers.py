"""Does a reply answer its question? Judged by a cross-encoder that was trained on MS MARCO to say just that."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

from nla.quiet import quiet_transformers
from steering.model.encoder import fetch_encoder

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"

LOCK = threading.Lock()


@functools.cache
@quiet_transformers()
def _cross_encoder() -> Any:
    folder = fetch_encoder(CROSS_ENCODER)
    from sentence_transformers import CrossEncoder  # It takes seconds to import.

    return CrossEncoder(folder, device="cpu", model_kwargs={"use_safetensors": True, "use_kernels": False})


def answer_scores(exchanges: Sequence[tuple[str, str]]) -> list[float]:
    """For each question and reply, the log-odds that the reply answers it: about −11 to 11."""
    readable = [[text.encode(errors="replace").decode() for text in exchange] for exchange in exchanges]
    with LOCK:
        scores = _cross_encoder().predict(readable, activation_fn=lambda logits: logits, show_progress_bar=False)
    return [float(score) for score in scores]
