"""Do the ladder's marks agree with a reader? Measured on labelled ladders that nothing was fitted on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from steering.analysis.marks import READS_WELL, SHOWN_FROM
from steering.analysis.roc import aurocs
from steering.build.coherence.labelled import BROKEN, READS, Labelled
from steering.catalogue.vectors import open_vector
from steering.generation.ladder import Ladder, Rung
from steering.generation.ladder_scoring import score_ladder
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.trait import Trait


def check_meters(model: Model, labelled: Sequence[Labelled], progress: Progress) -> dict[str, float]:
    ladders, mismatched = [], []
    for done, read in enumerate(labelled):
        progress("Scoring ladders", done, len(labelled))
        ladders.append(_scored(model, read, read.trait))
        # The control: each ladder is scored for the trait of another vector.
        other = next(other.trait for other in (*labelled[done:], *labelled) if other.trait != read.trait)
        mismatched.append(_scored(model, read, other))
    figures = {"ladders": len(labelled)} | _rung_figures(labelled, ladders, mismatched)
    figures |= _break_figures(labelled, ladders) | _recommended_figures(labelled, ladders)
    return {name: round(float(figure), 3) for name, figure in figures.items()}


def _scored(model: Model, read: Labelled, trait: Trait) -> Ladder:
    """The scores never read a vector's direction, so any vector can carry the trait."""
    rungs = [Rung(alpha, text) for alpha, text in zip(read.alphas, read.texts, strict=True)]
    unscored = Ladder(read.prompt, rungs, read.vector, model.name, (), "typical", own_alpha=read.own_alpha)
    return score_ladder(model, unscored, replace(open_vector("austen"), trait=trait))


def _rung_figures(
    labelled: Sequence[Labelled], ladders: Sequence[Ladder], mismatched: Sequence[Ladder]
) -> dict[str, float]:
    rungs = [rung for ladder in ladders for rung in ladder.rungs]
    grades, on_prompt, shows = (
        np.concatenate([getattr(read, mark) for read in labelled]) for mark in ("grades", "on_prompt", "shows_trait")
    )
    coherence, found_on, trait = np.array([(r.coherence, r.on_prompt, r.trait) for r in rungs], float).T
    broken, readable = np.array([rung.broken for rung in rungs]), grades != BROKEN
    wrong = np.array([rung.trait for ladder in mismatched for rung in ladder.rungs], float)
    return {
        "readable_rungs": readable.sum(),
        "readable_kept": (~broken[readable]).mean(),
        "broken_rungs": (~readable).sum(),
        "broken_caught": broken[~readable].mean(),
        "good_rungs_that_read_well": (coherence[grades == READS] >= READS_WELL).mean(),
        "on_prompt_kept": (found_on[readable & on_prompt] != 0).mean(),
        "off_prompt_caught": (found_on[readable & ~on_prompt] == 0).mean(),
        "trait_found": (trait[readable & shows] >= SHOWN_FROM).mean(),
        "trait_false_alarms": (trait[readable & ~shows] >= SHOWN_FROM).mean(),
        "trait_auroc": float(aurocs(trait[readable & shows], trait[readable & ~shows])),
        "wrong_trait_found": (wrong[readable & shows] >= SHOWN_FROM).mean(),
        "wrong_trait_auroc": float(aurocs(wrong[readable & shows], wrong[readable & ~shows])),
    }


def _break_figures(labelled: Sequence[Labelled], ladders: Sequence[Ladder]) -> dict[str, float]:
    """Beside two controls: one reader against another, and the same rung for every ladder."""
    readers = np.array([read.breaks_at for read in labelled])
    marked = [
        [*read.alphas, None].index(ladder.breaks_at or ladder.breaks_below)
        for read, ladder in zip(labelled, ladders, strict=True)
    ]
    gaps = {
        "break": np.abs(marked - readers),
        "between_readers": np.abs([a - b for read in labelled for a, b in combinations(read.breaks, 2)]),
        "constant": np.abs(readers - int(np.median(readers))),
    }
    return {
        f"{name}_{how}": (gap <= slack).mean()
        for name, gap in gaps.items()
        for how, slack in (("exact", 0), ("within_a_rung", 1))
    }


def _recommended_figures(labelled: Sequence[Labelled], ladders: Sequence[Ladder]) -> dict[str, float]:
    """Over the ladders with a good rung: readable, on the prompt and showing the trait. The control is a fixed rung."""
    goods, hits = [], []
    for read, ladder in zip(labelled, ladders, strict=True):
        good = (np.array(read.grades) != BROKEN) & read.on_prompt & read.shows_trait & (np.array(read.alphas) > 0)
        if good.any():
            goods.append(good)
            hits.append(ladder.recommended is not None and good[read.alphas.index(ladder.recommended)])
    return {
        "ladders_with_a_good_rung": len(goods),
        "recommended_is_good": float(np.mean(hits)),
        "best_fixed_rung_is_good": np.mean(goods, axis=0).max(),
    }
