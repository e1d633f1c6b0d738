"""A sweep's JSON Lines log, from which a killed sweep goes on with no row lost or doubled."""

import hashlib
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from steering.analysis.sweeps import CELL, headline_rows, paired_rows
from steering.errors import SteeringError, cause_of
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.scoring import Rater, StyleScorer
from steering.storage import check_writable, write_atomically
from steering.sweeps.grid import Logged, add_scores

Work = Callable[[Model, list[Logged]], list[Logged]]
"""Finishes the rows of one batch. It can be pickled, for a cluster."""
Runner = Callable[[list[list[Logged]]], Iterable[list[Logged]]]
"""Runs batches, here or on a cluster, and yields their finished rows in any order."""

_RATED_AT_ONCE = 96
# In characters. Later on, an earlier release's endings gave other text, and rounding may part a few anywhere.
_COMPARED = 32
_MOSTLY = 0.75
_OPENING = b'{"vector": '


def local_runner(model: Model, work: Work) -> Runner:
    return lambda batches: (work(model, batch) for batch in batches)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Two sweeps on one log would double its rows. The system frees the lock when a process dies."""
    check_writable(path, overwrite=True)
    real = path.resolve()
    try:
        lock = filelock.FileLock(real.with_name(f".{real.name}.lock")).acquire(timeout=0)
    except filelock.Timeout:
        raise SteeringError(f"Another run is writing {path}: wait for it, or choose another file.") from None
    with lock:
        yield


def exemplars_digest(texts: Mapping[str, Sequence[str]]) -> str | None:
    return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()[:8] if texts else None


def score_again(rows: list[Logged], path: Path, scorers: Mapping[str, StyleScorer], exemplars: str | None) -> None:
    """Rows that were scored with other exemplars, or with none, get these scorers' scores. Their texts stay."""
    outdated = [row for row in rows if row.get("exemplars") != exemplars]
    if outdated:
        for row in outdated:
            for name in (*scorers, "assigned"):
                row.pop(name, None)
            row["exemplars"] = exemplars
        for name, scorer in scorers.items():
            add_scores(outdated, name, scorer)
        write_atomically(path, log_bytes(rows), overwrite=True)


def log_bytes(rows: Iterable[Logged]) -> bytes:
    return "".join(json.dumps(row, allow_nan=False) + "\n" for row in rows).encode()


def run_sweep(
    planned: Iterable[list[Logged]], path: Path, runner: Runner, progress: Progress, *, is_guarded: bool = False
) -> list[Logged]:
    """Append the rows that the log lacks, and return all of the sweep's rows in their own order.

    An earlier release wrote a guarded reply in another way, so only their digest can vouch for such rows.
    """
    batches = list(planned)
    wanted = {_key(row): row for batch in batches for row in batch}
    rows, whole_bytes = _read_log(path, wanted)
    done = {_key(row): row for row in rows}
    if rows and not is_guarded and not any("key" in row for row in rows):
        progress("Checking the logged rows", 0, 0)
        _check_by_writing_again(path, batches, done, runner)
    progress("Writing rows", len(done), len(wanted))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        log = path.open("ab")
    except OSError as error:
        raise SteeringError(f"Could not write {path}: {cause_of(error)}.") from error
    with log:
        log.truncate(whole_bytes)
        # A half-logged batch is run again whole, so that its rows come out as they would have.
        for batch in runner([batch for batch in batches if any(_key(row) not in done for row in batch)]):
            new = {_key(row): row for row in batch if _key(row) not in done}
            log.write(log_bytes(new.values()))
            log.flush()
            os.fsync(log.fileno())
            done |= new
            progress("Writing rows", len(done), len(wanted))
    return [done[key] for key in wanted]


def _check_by_writing_again(
    path: Path, batches: list[list[Logged]], done: Mapping[tuple[Any, ...], Logged], runner: Runner
) -> None:
    """An earlier release's rows have no key, so their texts must show that they come from this vector."""
    logged = next(batch for batch in batches if any(_key(row) in done for row in batch))
    alike = defaultdict(list)
    for row in itertools.chain(*runner([logged])):
        if row["alpha"] and _key(row) in done:
            alike[row["vector"]].append(row["text"][:_COMPARED] == done[_key(row)]["text"][:_COMPARED])
    for name, found in alike.items():
        if sum(found) < _MOSTLY * len(found):
            raise SteeringError(
                f"{path.name} was written with another vector named {name!r} (its texts differ), "
                "so choose another file."
            )


def rate_rows(rows: list[Logged], path: Path, rater: Rater, progress: Progress, *, everything: bool = False) -> None:
    """Add the LLM rater's scores to the headline cells and their baselines. Missing ones are asked for again.

    Two raters' scores cannot be compared, so another's are replaced. An older log does not name its rater.
    """
    chosen = rows
    if not everything:
        best = headline_rows(paired_rows(pd.DataFrame(rows)))[[*CELL, "prompt_index"]].itertuples(index=False)
        keys = {key for name, layer, alpha, i in best for key in ((name, layer, alpha, i), (name, None, 0, i))}
        chosen = [row for row in rows if _key(row) in keys]
    if all(row.get("llm") is not None and row.get("rater", rater.name) == rater.name for row in chosen):
        return
    waiting = [row for row in chosen if row.get("llm") is None or row.get("rater") != rater.name]
    waiting.sort(key=lambda row: (row["author"], row["text"]))
    for start in range(0, len(waiting), _RATED_AT_ONCE):
        progress("Rating", start, len(waiting))
        batch = waiting[start : start + _RATED_AT_ONCE]
        add_scores(batch, "llm", rater, silent)
        for row in batch:
            row["rater"] = rater.name
        write_atomically(path, log_bytes(rows), overwrite=True)


def _key(row: Logged) -> tuple[Any, ...]:
    return row["vector"], row["layer"], row["alpha"], row["prompt_index"]


def _read_log(path: Path, wanted: dict[tuple[Any, ...], Logged]) -> tuple[Sequence[Logged], int]:
    """The whole rows, and how many bytes they take. A kill can leave half a line after them."""
    content = path.read_bytes() if path.is_file() else b""
    *lines, rest = content.split(b"\n")
    if not _OPENING.startswith(rest[: len(_OPENING)]):
        lines.append(rest)
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
            unchecked = ("exemplars",) if "key" in row else ("exemplars", "key")
            changed = [
                name for name, value in wanted[_key(row)].items() if name not in unchecked and row[name] != value
            ]
            lacks_exemplars = row.get("exemplars") and "exemplars" not in wanted[_key(row)]
        except (ValueError, KeyError, TypeError):
            changed = ["grid"]
        if changed:
            what = "vector, model or precision" if changed[0] == "key" else changed[0]
            raise SteeringError(
                f"{path.name}, line {number}: this is not a row of this sweep (its {what} differs), "
                "so choose another file."
            )
        if lacks_exemplars:
            raise SteeringError(f"{path.name} was scored with --exemplars: give them again, or choose another file.")
        rows.append(row)
    return rows, len(content) - len(rest)
