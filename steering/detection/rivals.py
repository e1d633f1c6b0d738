"""What a vector has to beat, and needs no language model: a list of keywords, and MiniLM."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from steering.detection.background import ordinary_replies
from steering.model.encoder import embed
from steering.texts.prose import FUNCTION_WORDS, plainly_typed
from steering.vectors.trait import Trait

_KEYWORDS = 20


def keywords_of(trait: Trait) -> list[str]:
    """The commonest words of its examples and descriptions that ordinary replies lack."""
    texts = [*trait.examples, *(wanted for wanted, _ in trait.descriptions)]
    usual = {word for text in (*(r.text for r in ordinary_replies()), *trait.counterexamples) for word in _words(text)}
    counts = Counter(word for text in texts for word in _words(text) if word not in usual | FUNCTION_WORDS)
    return [word for word, _ in counts.most_common(_KEYWORDS)]


def keyword_scores(keywords: Sequence[str], texts: Sequence[str]) -> list[float]:
    """How many of the keywords begin a word of each text."""
    patterns = [re.compile(rf"(?<!\w){re.escape(plainly_typed(word).strip())}", re.IGNORECASE) for word in keywords]
    return [float(sum(bool(pattern.search(text)) for pattern in patterns)) for text in map(plainly_typed, texts)]


def similarity_scores(trait: Trait, replies: Sequence[Sequence[str]]) -> list[float]:
    """Each reply's closest sentence to the description, or with none to the examples or their gauge."""
    texts = [wanted for wanted, _ in trait.descriptions] or trait.examples
    wanted = embed(texts).mean(0) if texts else np.mean([gauge.toward for gauge in trait.gauges], axis=0)
    closeness = iter(embed([sentence.strip() for sentences in replies for sentence in sentences]) @ wanted)
    return [float(max(next(closeness) for _ in sentences)) for sentences in replies]


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\W\d_]{3,}", text.lower())))
