import numpy as np
import pandas as pd
import pytest
from scipy import stats

from steering.analysis.statistics import compare_pairs, correlation
from steering.analysis.sweeps import best_cells

# Student's sleep data, whose paired t is in every textbook.
BEFORE = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
AFTER = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_the_paired_test_agrees_with_the_textbook_and_scipy():
    found = compare_pairs([*BEFORE, np.nan, 1], [*AFTER, 2, None])
    assert (found.count, found.missing) == (10, 2)
    assert [found.gain, found.t, found.p, found.d] == pytest.approx([1.58, 4.0621, 0.002833, 1.2846], rel=1e-3)
    low, high = stats.ttest_1samp(AFTER, 0).confidence_interval()
    assert found.steered_margin == pytest.approx((high - low) / 2)
    assert correlation(BEFORE, AFTER) == pytest.approx(0.7952, abs=1e-4)


def test_what_cannot_be_computed_is_none():
    same = compare_pairs(BEFORE, BEFORE)
    assert (same.gain, same.t, same.p, same.d) == (0, None, None, None)
    assert compare_pairs([1], [2]).gain is None
    assert correlation([1, 1, 1], [1, 2, 3]) is None


@pytest.mark.parametrize(("stronger_gain", "chosen"), [(2.05, 0.5), (2.5, 0.75)])
def test_the_gentler_cell_wins_a_near_tie_and_a_broken_one_never_wins(stronger_gain, chosen):
    rows = pd.DataFrame(
        {"alpha": [0.5, 0.75, 1], "stylometric_gain": [2, stronger_gain, 4], "coherent": [1, 1, 0]}
        | dict.fromkeys(["coherence", "attributed", "closeness", "embedding_gain", "llm_gain", "layer"], 1)
        | {"vector": "austen", "prompt_index": 0}
    )
    assert best_cells(rows)["alpha"].tolist() == [chosen]
