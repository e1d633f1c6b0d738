"""The author paper's embedding judge: a text's cosine to the centroid of an author's passages."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nla.quiet import quiet_transformers
from steering.judges import Scores
from steering.model.download import fetch
from steering.progress import Progress, silent
from steering.vectors.vector import Array, unit

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@functools.cache
@quiet_transformers()
def _encoder() -> Any:
    from sentence_transformers import SentenceTransformer  # It takes seconds to import.

    return SentenceTransformer(str(fetch(ENCODER)), device="cpu", model_kwargs={"use_safetensors": True})


def embed(texts: Sequence[str]) -> Array:
    """Unit sentence embeddings."""
    return np.asarray(_encoder().encode(list(texts), normalize_embeddings=True, show_progress_bar=False))


@dataclass(frozen=True)
class EmbeddingJudge:
    names: NDArray[np.str_]
    centroids: Array
    anchors: Array
    """Per author, the cosines that score 1 and 5: the 5th percentile of other text, and the 95th of their own."""

    @classmethod
    def fit(cls, passages: Mapping[str, Sequence[str]], neutral: Sequence[str]) -> "EmbeddingJudge":
        groups = [embed(texts) for texts in (*passages.values(), neutral)]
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
        return np.asarray(np.interp(embed(texts) @ self.centroids[index], self.anchors[index], [1, 5]))
