"""What each write-up claims, tested on our own results."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from steering.analysis.statistics import Paired
from steering.analysis.sweeps import headlines

_CLOSE_IN_MEANING = 0.7
_NEARLY_PERFECT = 0.95


class Claim(NamedTuple):
    claimed: str
    measured: str
    held: bool | None
    """None if the sample cannot tell."""


def author_claims(ours: pd.DataFrame, papers: pd.DataFrame) -> list[Claim]:
    """From the paired rows of our grid and of the paper's own, by the author classifier."""
    best = {headline["author"].title(): headline for headline in headlines(ours)}
    gains = {author: headline["scorers"]["stylometric"].gain for author, headline in best.items()}
    layers = {author: headline["layer"] for author, headline in best.items()}
    tests = [best[author]["scorers"]["stylometric"] for author in ("Shakespeare", "Austen", "Hemingway")]
    sample, in_order = f"{tests[0].count} prompts each", _falls_in_order(tests)
    peaks = {author: headline["from_output"] for author, headline in best.items()}
    agreement = {author: headline["correlations"]["embedding", "llm"] or 0.0 for author, headline in best.items()}
    closeness = [headline["closeness"] for headline in best.values()]
    gaining, gaining_on_theirs = _authors_that_gain(ours), _authors_that_gain(papers)
    return [
        Claim(
            "Every author's style rises",
            f"For {gaining} of 3, at the heatmap's ★ ({sample})",
            gaining == 3,
        ),
        Claim(
            "Shakespeare rises most, and Hemingway least",
            f"By {_listed(gains, '+.2f')}, on a scale of 1 to 5 ({sample})"
            + (". Two are a tie." if in_order is None else ""),
            in_order,
        ),
        Claim(
            "Its own, far smaller strengths are enough",
            f"With its rewrites too, it rises for {gaining_on_theirs} of 3 ({sample})",
            gaining_on_theirs == 3,
        ),
        Claim(
            "The best layer is 5 from the output",
            f"The ★ is at layers {_listed(layers, 'd')}, which are {_listed(peaks, 'd')} from the output",
            set(peaks.values()) == {5},
        ),
        Claim(
            "Two scorers agree, at r ≥ 0.6",
            f"r is {_listed(agreement, '.2f')} ({2 * tests[0].count} texts each)",
            min(agreement.values()) >= 0.6,
        ),
        Claim(
            "The meaning is kept",
            f"Closeness to the unsteered text is {min(closeness):.1f} to {max(closeness):.1f}, of 1 ({sample})",
            min(closeness) >= _CLOSE_IN_MEANING,
        ),
    ]


def text_to_vector_claims(gallery: Mapping[str, Any], compilers: Mapping[str, Any]) -> list[Claim]:
    """From the summary of the gallery's audit, and the compilers' results on unseen behaviours."""
    detection, unseen, steering = gallery["detection"], compilers["means"], compilers["steering"]
    whole, new, shipped = steering["whole"], len(compilers["behaviours"]), len(gallery["behaviours"])
    return [
        Claim(
            "Two descriptions give a vector like the one from labelled replies",
            f"Cosine {unseen['reconstructor']:.2f}, over {new} unseen behaviours. "
            f"Guessing the average behaviour gets {unseen['constant']:.2f}.",
            unseen["reconstructor"] > unseen["constant"],
        ),
        Claim(
            "They do better than two plain instructions",
            f"{unseen['reconstructor']:.2f} against {unseen['plain']:.2f}, on the same {new}",
            unseen["reconstructor"] > unseen["plain"],
        ),
        Claim(
            "The compiled vector steers",
            f"{whole['register']:.0%} of {steering['replies']} replies show the behaviour and still answer. "
            f"Rivals: plain instructions {whole['plain']:.0%}, one layer alone {whole['activation']:.0%}, "
            f"the direct compiler {whole['direct']:.0%}, the wrong pair {whole['wrong']:.0%}.",
            whole["register"] > max(whole["direct"], whole["wrong"]),
        ),
        Claim(
            "All descriptions share a background, which subtraction removes",
            f"{shipped} pairs' midpoints have a cosine of {gallery['midpoints']:.3f}. Real replies, to compare, have "
            f"{gallery['real_activations']:.2f}.",
            gallery["midpoints"] > gallery["real_activations"],
        ),
        Claim(
            "The same vector detects the behaviour almost perfectly",
            f"AUROC {detection['compiled_against_neutral']:.2f} on whole replies, over {shipped} behaviours. "
            f"One random direction in twenty gets {detection['chance_against_neutral']:.2f}.",
            detection["compiled_against_neutral"] >= _NEARLY_PERFECT,
        ),
    ]


def _falls_in_order(tests: Sequence[Paired]) -> bool | None:
    """Whether each gain is above the next, by more than the 95% margin of their difference."""
    gains = [(test.gain, test.gain / test.t) for test in tests if test.gain is not None and test.t]
    if len(gains) < len(tests):
        return None
    steps = [(a - b) / (1.96 * math.hypot(error, other)) for (a, error), (b, other) in itertools.pairwise(gains)]
    return None if abs(min(steps)) < 1 else min(steps) > 0


def _authors_that_gain(pairs: pd.DataFrame) -> int:
    tests = (headline["scorers"]["stylometric"] for headline in headlines(pairs))
    return sum(test.p is not None and test.p < 0.05 and test.gain > 0 for test in tests)


def _listed(figures: Mapping[str, float], form: str) -> str:
    *first, final = (format(figure, form).replace("-", "−") for figure in figures.values())
    return f"{', '.join(first)} and {final}"
