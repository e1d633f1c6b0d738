"""`steering generate --prompts`."""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

from steering import defaults
from steering.cli.options import default_model
from steering.cli.output import announce, note, progress_bar
from steering.limits import check_alpha
from steering.settings import Settings
from steering.texts.prompts import read_prompts


class Source(NamedTuple):
    """The options that say which vector and model to open."""

    vector: str
    name: str | None
    model: str | None
    device: str | None
    precision: defaults.Precision


def answer_file(
    path: Path,
    out: Path | None,
    source: Source,
    alpha: float | None,
    settings: Settings,
    ray: str | None,
    workers: int | None,
) -> None:
    """With no file to write, the rows go to standard output."""
    prompts = read_prompts(path)
    check_alpha(alpha or 0)
    announce(source.model)

    from steering.generation.many import steered_rows
    from steering.making.by_name import open_with_model
    from steering.storage import write_atomically
    from steering.sweeps.cluster import runner_for
    from steering.sweeps.log import locked, log_bytes, run_sweep
    from steering.sweeps.replies import Answering

    name = source.model or default_model(source.vector, prompts, settings)
    with locked(out) if out else contextlib.nullcontext(), progress_bar() as progress:
        # With a cluster, the device is its workers'.
        device = "cpu" if ray else source.device
        model, vector = open_with_model(
            source.vector, source.name, name, device, source.precision, progress, settings.layer
        )
        # Every prompt is checked before the first is answered.
        work = Answering(vector, steered_rows(model, prompts, vector, alpha, settings)[0].alpha, settings)
        runner = runner_for(model, work, ray, workers, source.device)
        if not out:
            for batch in runner(list(work.batches(model, prompts))):
                print(*map(json.dumps, batch), sep="\n", flush=True)
                progress("Writing rows", batch[-1]["prompt_index"] + 1, len(prompts))
            return
        is_guarded = work.settings.guards_loops(model.tokenizer.is_chat)
        rows = run_sweep(work.batches(model, prompts), out, runner, progress, is_guarded=is_guarded)
        # A cluster finishes its batches in any order.
        write_atomically(out, log_bytes(rows), overwrite=True)
    note(f"{len(rows):,} replies are in {out}")
    cut = sum(row.get("finished") is False for row in rows)
    if cut:
        note(f'{cut:,} of them were cut at the limit of tokens, and have "finished": false.')
