"""When a text is broken, where a run of texts breaks, and when a text shows a trait."""

from collections.abc import Sequence

import numpy as np

BROKEN_BELOW = 0.5
READS_WELL = 0.75
# The most that a long text scores if it loops.
LOOPING = 0.4
SHOWN_FROM = 0.5

_PAST_BASELINE = 0.15
# The log-odds that score 1.
_SURE = 7


def coherence_from(log_odds: float, reads_well: float) -> float:
    """From the log-odds that a text is readable, given those at which it reads well."""
    return float(np.interp(log_odds, [-_SURE, 0, reads_well, _SURE], [0, BROKEN_BELOW, READS_WELL, 1]))


def first_broken(broken: Sequence[bool]) -> int | None:
    """Of texts in order of strength, the place of the break: the cut with the fewest texts on its wrong side.

    So one odd text does not move it. Of equal cuts, it is the later.
    """
    cut, lead, best_lead = None, 0, 0
    for place in reversed(range(len(broken))):
        lead += 1 if broken[place] else -1
        if lead > best_lead:
            cut, best_lead = place, lead
    return cut


def shows_trait(trait: float | None, unsteered: float | None = None) -> bool:
    """What the unsteered text shows nearly as much comes from the prompt, as rain brings poetry's words."""
    return (trait or 0) >= max(SHOWN_FROM, (unsteered or 0) + _PAST_BASELINE)
