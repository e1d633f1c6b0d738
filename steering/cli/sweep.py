"""`steering sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import note, print_json, print_table, progress_bar
from steering.errors import SteeringError
from steering.settings import Settings
from steering.storage import check_writable
from steering.texts.lists import parse_layers, parse_numbers, read_lines
from steering.texts.passages import read_passages

if TYPE_CHECKING:
    from steering.sweeps.grid import Logged

Words = list[str] | None


# Only the settings that a log's rows hold.
@options.setting_flags(only=("scale", "seed", "temperature"))
def sweep(
    out: Annotated[Path, typer.Option(help="The JSON Lines log. Run the same command again to resume.")],
    vectors: Annotated[
        Words, typer.Option("--vector", "--author", help="A shipped name or a file. By default, the three authors.")
    ] = None,
    layers: options.Layers = None,
    alphas: options.Alphas = None,
    prompts: Annotated[Path | None, typer.Option(help="One prompt per line. By default, our 100.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Use only the first prompts.")] = None,
    tokens: Annotated[int, typer.Option(min=1, help="New tokens per text.")] = defaults.SWEEP_TOKENS,
    exemplars: Annotated[
        list[Path] | None, typer.Option(help="Passages to fit the style scorers on, for your authors.")
    ] = None,
    llm_judge: Annotated[
        str | None, typer.Option(help="Rate the headline cells with this model; 'local' is SmolLM3-3B.")
    ] = None,
    judge_url: Annotated[
        str | None, typer.Option(help="An OpenAI-compatible endpoint for it. The key is in STEERING_JUDGE_KEY.")
    ] = None,
    rate_all: Annotated[bool, typer.Option("--rate-all", help="Have the LLM rater rate every row.")] = False,
    ray: options.Ray = None,
    workers: options.Workers = None,
    model: options.VectorsModel = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
    **chosen: Any,
) -> None:
    """Write and score vectors × layers × strengths × prompts."""
    if (judge_url or rate_all) and not llm_judge:
        raise SteeringError("--judge-url and --rate-all need a model: name it with --llm-judge.")
    if workers and not ray:
        raise SteeringError("--workers is for a cluster: give --ray too.")
    check_writable(out, overwrite=True)
    blocks = parse_layers(layers) if layers else None
    strengths = parse_numbers(alphas, "α") if alphas else defaults.SWEEP_ALPHAS
    texts = {author: sample.texts for author, sample in read_passages(exemplars or []).items()}
    asked = read_lines(prompts) if prompts else None

    from steering.catalogue.authors import authors, full_names, neutral_passages
    from steering.catalogue.entries import meant_by_earlier_release
    from steering.catalogue.prompts import prompt_list
    from steering.making.by_name import open_several
    from steering.model.download import fetch
    from steering.model.loading import load_model
    from steering.scoring.files import fit_scorers, shipped_scorers
    from steering.scoring.rater import LocalRater, RemoteRater
    from steering.sweeps.cluster import runner_for
    from steering.sweeps.grid import StyleScoring, Sweep
    from steering.sweeps.log import exemplars_digest, locked, rate_rows, run_sweep, score_again
    from steering.sweeps.migration import is_version_1, version_1_sweep

    settings = Settings(tokens=tokens, **chosen)
    rater_name = defaults.RATER_MODEL if llm_judge == "local" else llm_judge
    with locked(out), progress_bar() as progress:
        if llm_judge and judge_url:
            RemoteRater(judge_url, llm_judge, {}).check()
        elif rater_name:
            fetch(rater_name, weights=False)
        # Only the mean vectors have layers to choose from.
        usual = [f"{author}-mean" if blocks else author for author in authors()]
        names = [name for listed in vectors or usual for name in _split(listed)]
        is_earlier = is_version_1(out)
        if is_earlier:
            names = list(map(meant_by_earlier_release, names))
        # With a cluster, the device is its workers'.
        loaded, opened = open_several(names, model, "cpu" if ray else device, precision, progress)
        asked = (asked or prompt_list("narrative"))[:limit]
        planned = version_1_sweep if is_earlier else Sweep
        plan = planned(opened, blocks, strengths, asked, settings, exemplars_digest(texts))
        scorers = fit_scorers(texts, neutral_passages(200)) if texts else shipped_scorers()
        runner = runner_for(loaded, StyleScoring(scorers, plan), ray, workers, device)
        is_guarded = plan.settings.guards_loops(loaded.tokenizer.is_chat)
        rows = run_sweep(plan.batches(loaded), out, runner, progress, is_guarded=is_guarded)
        score_again(rows, out, scorers, plan.exemplars)
        if llm_judge and rater_name:
            named = {row["author"]: row["author"].title() for row in rows} | full_names()
            rater = (
                RemoteRater(judge_url, llm_judge, named)
                if judge_url
                else LocalRater(load_model(rater_name, loaded.device), named)
            )
            rate_rows(rows, out, rater, progress, everything=rate_all)
            for cause, count in (+rater.failures if isinstance(rater, RemoteRater) else {}).items():
                note(f"{count} × {cause}")
    _report(rows, out, as_json)


def _split(listed: str) -> list[str]:
    return [listed] if Path(listed).is_file() else [name.strip() for name in listed.split(",")]


def _report(rows: "list[Logged]", out: Path, as_json: bool) -> None:
    import json

    import pandas as pd

    from steering.analysis.sweeps import SCORERS, cell_means, paired_rows
    from steering.figures.markup import number

    missing = sum("llm" in row and row["llm"] is None for row in rows)
    if missing:
        note(f"The LLM rater gave no readable answer for {missing} rows: run again to ask for them once more.")
    cells = cell_means(paired_rows(pd.DataFrame(rows)))
    if as_json:
        return print_json({"file": str(out), "rows": len(rows), "cells": json.loads(cells.to_json(orient="records"))})
    listed = [
        [c["vector"], str(c["layer"]), f"{c['alpha']:g}", f"{c['coherent']:.0%}"]
        + [number(c[f"{scorer}_gain"], "+.2f") for scorer in SCORERS]
        for c in cells.to_dict("records")
    ]
    print_table(["vector", "layer", "α", "coherent", *(f"{scorer} gain" for scorer in SCORERS)], listed)
    note(f"{len(rows):,} rows are in {out}")
