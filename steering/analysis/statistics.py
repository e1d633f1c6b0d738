"""Paired comparisons. A figure that the data cannot give is None, never NaN."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nla.lazy import stats


@dataclass(frozen=True)
class Paired:
    count: int
    missing: int
    baseline: float | None = None
    steered: float | None = None
    baseline_margin: float | None = None
    """Half the width of the mean's 95% interval."""
    steered_margin: float | None = None
    gain: float | None = None
    t: float | None = None
    p: float | None = None
    d: float | None = None
    """Cohen's d for pairs: the mean difference over its standard deviation."""


def compare_pairs(baseline: ArrayLike, steered: ArrayLike) -> Paired:
    """A pair that lacks either score is counted as missing."""
    before, after = _whole_pairs(baseline, steered)
    count, missing = len(before), np.size(baseline) - len(before)
    if count < 2:
        return Paired(count, missing)
    gains = after - before
    margins = (float(stats.sem(side) * stats.t.ppf(0.975, count - 1)) for side in (before, after))
    figures = [float(before.mean()), float(after.mean()), *margins, float(gains.mean())]
    if np.ptp(gains) > 1e-12:
        test = stats.ttest_rel(after, before)
        figures += [float(test.statistic), float(test.pvalue), float(gains.mean() / gains.std(ddof=1))]
    return Paired(count, missing, *figures)


def correlation(first: ArrayLike, second: ArrayLike) -> float | None:
    x, y = _whole_pairs(first, second)
    return float(stats.pearsonr(x, y).statistic) if len(x) > 2 and np.ptp(x) and np.ptp(y) else None


def _whole_pairs(first: ArrayLike, second: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    x, y = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    whole = np.isfinite(x) & np.isfinite(y)
    return x[whole], y[whole]
