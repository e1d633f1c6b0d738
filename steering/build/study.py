"""Compute the author study: fit the scorers, check them on real prose, and run the shipped grids."""

import gzip
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from steering import defaults
from steering.analysis.roc import auroc_with_interval
from steering.build.authors import held_out_works
from steering.build.unsteered import unsteered_texts
from steering.catalogue.authors import VARIANTS, authors, full_names
from steering.catalogue.prompts import prompt_list
from steering.catalogue.vectors import AUTHORS_FILE, FITTED_FILE
from steering.model.disk_cache import piece_path
from steering.model.loading import Model, load_model
from steering.progress import Progress
from steering.scoring import StyleScorer
from steering.scoring.files import SCORERS_FILE, fit_scorers, read_scorers, scorers_file_bytes
from steering.scoring.rater import LocalRater
from steering.settings import Settings
from steering.storage import write_atomically
from steering.sweeps.grid import StyleScoring, Sweep
from steering.sweeps.log import local_runner, log_bytes, rate_rows, run_sweep
from steering.texts.passages import Sample
from steering.vectors.files import read_vectors

GRIDS = ("variants", "paper", "ours", "fitted")

_ALPHAS = (0.2, 0.35, 0.5, 0.75)
# Scorers are checked on texts as short as the ones that they will score.
_CHECKED_WORDS = 24
_CHECKED_PASSAGES = 100
_RATED_PASSAGES = 16


def local_rater(name: str = defaults.RATER_MODEL) -> LocalRater:
    return LocalRater(load_model(name), full_names())


def build_scorers(model: Model, real: Mapping[str, Sample], folder: Path, progress: Progress) -> None:
    neutral = unsteered_texts(model, progress)
    progress("Fitting the scorers", 0, 0)
    scorers = fit_scorers({author: sample.texts for author, sample in real.items()}, neutral)
    write_atomically(folder / SCORERS_FILE, scorers_file_bytes(scorers), overwrite=True)


def check_scorers(model: Model, real: Mapping[str, Sample], progress: Progress) -> dict[str, Any]:
    """Each scorer's AUROC for an author against the other two, on one work of each that it was not fitted on."""
    works = held_out_works(real)
    seen = {a: [p.text for p in sample.passages if p.work != works[a]] for a, sample in real.items()}
    unseen = {
        author: [" ".join(p.text.split()[:_CHECKED_WORDS]) for p in sample.passages if p.work == works[author]]
        for author, sample in real.items()
    }
    scorers: dict[str, StyleScorer] = fit_scorers(seen, unsteered_texts(model, progress)) | {"llm": local_rater()}
    report: dict[str, Any] = {}
    for name, scorer in scorers.items():
        count = _RATED_PASSAGES if name == "llm" else _CHECKED_PASSAGES
        texts = [text for group in unseen.values() for text in group[:count]]
        writers = np.array([author for author, group in unseen.items() for _ in group[:count]])
        report[name] = {}
        for author in real:
            scores = scorer.score(texts, author, progress)
            answered = np.isfinite(scores)
            found = auroc_with_interval(scores[answered & (writers == author)], scores[answered & (writers != author)])
            report[name][author] = found._asdict() | {"texts": int(answered.sum()), "at_chance": found.low <= 0.5}
    return {"held_out_works": works, "scorers": report}


def grid(name: str, folder: Path) -> Sweep:
    vectors, usual = read_vectors(folder / AUTHORS_FILE), Settings(tokens=defaults.SWEEP_TOKENS)
    prompts, model = prompt_list("narrative"), next(iter(vectors.values())).model
    if name == "paper":
        layers = [model.from_output(count) for count in range(1, 8)]
        return Sweep(
            [vectors[f"{a}-rewrites"] for a in authors()],
            layers,
            (0.5, 1, 2, 4),
            prompts,
            replace(usual, scale="absolute"),
        )
    if name == "fitted":
        fitted = read_vectors(folder / FITTED_FILE).values()
        return Sweep(list(fitted), None, _ALPHAS, prompts[:48], usual)
    if name == "ours":
        return Sweep([vectors[f"{author}-mean"] for author in authors()], (5, 7, 9), _ALPHAS, prompts, usual)
    variants = [vectors[f"{author}-{variant}"] for author in authors() for variant in VARIANTS]
    return Sweep(variants, (7,), (0.4,), prompts[0::2], usual)


def build_grid(model: Model, name: str, folder: Path, progress: Progress) -> None:
    sweep, scorers = grid(name, folder), read_scorers(folder / SCORERS_FILE)
    settings = log_bytes(row for batch in sweep.batches(model) for row in batch) + (folder / SCORERS_FILE).read_bytes()
    log = piece_path(model, [name, hashlib.sha256(settings).hexdigest()], ".jsonl")
    rows = run_sweep(sweep.batches(model), log, local_runner(model, StyleScoring(scorers, sweep)), progress)
    if name in ("paper", "ours"):
        rate_rows(rows, log, local_rater(), progress)
    write_atomically(folder / "sweeps" / f"{name}.jsonl.gz", gzip.compress(log_bytes(rows), mtime=0), overwrite=True)
