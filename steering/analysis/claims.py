"""The author paper's claims, each tested on a sweep's rows."""

import pandas as pd

from steering.analysis.sweeps import headlines

_CLOSE_IN_MEANING = 0.7
_INFLATION = 1.1

Claim = tuple[str, bool, str]
"""What the paper says, whether it held, and the figures."""


def check_claims(pairs: pd.DataFrame, scorer: str) -> list[Claim]:
    best = {headline["author"].title(): headline for headline in headlines(pairs)}
    found = {author: headline["scorers"][scorer] for author, headline in best.items()}
    gains = {author: paired.gain or 0.0 for author, paired in found.items()}
    significant = [a for a, paired in found.items() if gains[a] > 0 and paired.p is not None and paired.p < 0.05]
    peaks = {author: headline["from_output"] for author, headline in best.items()}
    agreement = {a: headline["correlations"]["embedding", "llm"] or 0.0 for a, headline in best.items()}
    lengths = {a: headline["words"].steered / headline["words"].baseline for a, headline in best.items()}
    closeness = {a: headline["closeness"] for a, headline in best.items()}

    def listed(figures: dict[str, float], form: str = ".2f") -> str:
        return ", ".join(f"{author} {figure:{form}}" for author, figure in figures.items())

    return [
        ("Every author gains, at p < 0.05", len(significant) == len(best), ", ".join(significant) or "None does"),
        (
            "Shakespeare gains most, and Hemingway least",
            gains["Shakespeare"] > gains["Austen"] > gains["Hemingway"],
            listed(gains, "+.2f"),
        ),
        ("5 from the output is the best layer", set(peaks.values()) == {5}, listed(peaks, "d")),
        ("The embedding and LLM scorers correlate at 0.60 or more", min(agreement.values()) >= 0.6, listed(agreement)),
        ("Steering does not inflate length (under 1.1×)", max(lengths.values()) < _INFLATION, listed(lengths)),
        ("Meaning is kept (cosine of 0.7 or more)", min(closeness.values()) >= _CLOSE_IN_MEANING, listed(closeness)),
    ]
