"""The author paper's embedding scorer: a text's cosine to the centroid of an author's passages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steering.model.encoder import embed
from steering.progress import Progress, silent
from steering.scoring import Scores
from steering.vectors.vector import Array, unit


@dataclass(frozen=True)
class CentroidScorer:
    names: NDArray[np.str_]
    centroids: Array
    anchors: Array
    """Per author, the cosines that score 1 and 5: the 5th percentile of other text, and the 95th of their own."""

    @classmethod
    def fit(cls, passages: Mapping[str, Sequence[str]], neutral: Sequence[str]) -> "CentroidScorer":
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
