"""A classifier over character n-grams, with a class for text in nobody's style."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from steering.progress import Progress, silent
from steering.scoring import Scores
from steering.texts.prose import words_of

NOBODY = "(nobody)"

# Passages are cut to the length of a continuation, or length would tell the classes apart.
_PIECE_WORDS = 30


def _plain(text: str) -> str:
    """Line breaks and typography come from the edition, not the author."""
    return " ".join(words_of(text)).lower()


def _vectorizer(**options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer="char", ngram_range=(1, 4), preprocessor=_plain, sublinear_tf=True, **options)


@dataclass(frozen=True)
class AuthorClassifier:
    classes: NDArray[np.str_]
    grams: NDArray[np.str_]
    idf: NDArray[np.float32]
    weights: NDArray[np.float32]
    biases: NDArray[np.float32]

    @classmethod
    def fit(cls, passages: Mapping[str, Sequence[str]], neutral: Sequence[str]) -> "AuthorClassifier":
        pieces = [
            (" ".join(piece), author)
            for author, texts in {**passages, NOBODY: neutral}.items()
            for words in map(str.split, texts)
            for piece in np.array_split(words, max(1, round(len(words) / _PIECE_WORDS)))
        ]
        texts, labels = zip(*pieces, strict=True)
        vectorizer = _vectorizer(min_df=2, max_features=12_000)
        fitted = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
        fitted.fit(vectorizer.fit_transform(texts), labels)
        weights, biases = fitted.coef_, fitted.intercept_
        if len(fitted.classes_) == 2:  # scikit-learn keeps one row for two classes.
            weights, biases = np.concatenate([0 * weights, weights]), np.concatenate([0 * biases, biases])
        arrays = (array.astype(np.float32) for array in (vectorizer.idf_, weights, biases))
        return cls(fitted.classes_.astype(str), vectorizer.get_feature_names_out().astype(str), *arrays)

    @property
    def authors(self) -> list[str]:
        return [name for name in self.classes.tolist() if name != NOBODY]

    def score(self, texts: Sequence[str], author: str, progress: Progress = silent) -> Scores:
        return 1 + 4 * self._probabilities(texts)[:, self.classes.tolist().index(author)]

    def assign(self, texts: Sequence[str]) -> list[str]:
        """The likeliest author of each text, or `NOBODY`."""
        return list(self.classes[self._probabilities(texts).argmax(1)].tolist())

    @cached_property
    def _features(self) -> TfidfVectorizer:
        vectorizer = _vectorizer(vocabulary=self.grams.tolist())
        vectorizer.idf_ = self.idf
        return vectorizer

    def _probabilities(self, texts: Sequence[str]) -> Scores:
        odds = np.exp(self._features.transform(texts) @ self.weights.T + self.biases)
        return np.asarray(odds / odds.sum(1, keepdims=True))
