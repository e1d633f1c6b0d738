"""The author paper's embedding judge: a text's cosine to the centroid of an author's passages."""

import functools
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from steering.judges import Scores
from steering.model.download import fetch
from steering.progress import Progress, silent
from steering.vectors.vector import Array, unit

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_BATCH = 32
_TOKENS = 256
_REMEMBERED_TEXTS = 2048


class Encoder:
    """Unit sentence embeddings, mean-pooled as sentence-transformers does it."""

    def __init__(self) -> None:
        from transformers import AutoModel, AutoTokenizer

        folder = fetch(ENCODER)
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._module = AutoModel.from_pretrained(folder, trust_remote_code=False, use_safetensors=True)
        self._known: dict[str, Array] = {}
        self._lock = threading.Lock()

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> Array:
        with self._lock:
            if len(self._known) > _REMEMBERED_TEXTS:
                self._known = {}
            new = sorted(set(texts) - self._known.keys(), key=lambda text: (len(text), text))
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                inputs = self._tokenizer(batch, padding=True, truncation=True, max_length=_TOKENS, return_tensors="pt")
                sums = (self._module(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
                self._known |= zip(batch, map(unit, sums.numpy()), strict=True)
            return np.stack([self._known[text] for text in texts])


encoder = functools.cache(Encoder)


@dataclass(frozen=True)
class EmbeddingJudge:
    names: NDArray[np.str_]
    centroids: Array
    anchors: Array
    """Per author, the cosines that score 1 and 5: the 5th percentile of other text, and the 95th of their own."""

    @classmethod
    def fit(cls, passages: Mapping[str, Sequence[str]], neutral: Sequence[str]) -> "EmbeddingJudge":
        groups = [encoder()(texts) for texts in (*passages.values(), neutral)]
        centroids = np.stack([unit(group.mean(0)) for group in groups[:-1]])
        anchors = [
            (
                np.percentile(np.concatenate(groups[:index] + groups[index + 1 :]) @ centroid, 5),
                np.percentile(groups[index] @ centroid, 95),
            )
            for index, centroid in enumerate(centroids)
        ]
        return cls(np.array(list(passages)), centroids, np.array(anchors, dtype=np.float32))

    @property
    def authors(self) -> list[str]:
        return list(self.names.tolist())

    def score(self, texts: Sequence[str], author: str, progress: Progress = silent) -> Scores:
        index = self.authors.index(author)
        return np.asarray(np.interp(encoder()(texts) @ self.centroids[index], self.anchors[index], [1, 5]))
