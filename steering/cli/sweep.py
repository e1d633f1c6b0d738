"""`steering sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import note, print_json, print_table, progress_bar
from steering.errors import SteeringError
from steering.storage import check_writable
from steering.texts.lists import parse_layers, parse_numbers, read_lines
from steering.texts.passages import read_passages

if TYPE_CHECKING:
    from steering.sweeps.grid import Logged

Words = list[str] | None


def sweep(
    out: Annotated[Path, typer.Option(help="The JSON Lines log. Run the same command again to resume.")],
    vectors: Annotated[
        Words, typer.Option("--vector", "--author", help="A shipped name or a file. By default, the three authors.")
    ] = None,
    layers: options.Layers = None,
    alphas: options.Alphas = None,
    scale: options.Scale = "typical",
    prompts: Annotated[Path | None, typer.Option(help="One prompt per line. By default, our 100.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Use only the first prompts.")] = None,
    tokens: Annotated[int, typer.Option(min=1, help="New tokens per text.")] = defaults.SWEEP_TOKENS,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    temperature: options.Temperature = defaults.TEMPERATURE,
    exemplars: Annotated[
        list[Path] | None, typer.Option(help="Passages to fit the judges on, for your authors.")
    ] = None,
    llm_judge: Annotated[
        str | None, typer.Option(help="Rate the headline cells with this model; 'local' is SmolLM2-1.7B-Instruct.")
    ] = None,
    judge_url: Annotated[
        str | None, typer.Option(help="An OpenAI-compatible endpoint for it. The key is in STEERING_JUDGE_KEY.")
    ] = None,
    rate_all: Annotated[bool, typer.Option("--rate-all", help="Have the LLM judge rate every row.")] = False,
    ray: Annotated[str | None, typer.Option(help="A Ray cluster's address, or 'local'.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="For Ray. By default, one per GPU or two cores.")] = None,
    model: options.VectorsModel = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Write and score vectors × layers × strengths × prompts."""
    if (judge_url or rate_all) and not llm_judge:
        raise SteeringError("--judge-url and --rate-all need a model: name it with --llm-judge.")
    if workers and not ray:
        raise SteeringError("--workers is for a cluster: give --ray too.")
    check_writable(out, overwrite=True)
    grid = parse_layers(layers) if layers else None, parse_numbers(alphas or ["0.2,0.35,0.5"], "α")
    texts = {author: sample.texts for author, sample in read_passages(exemplars or []).items()}
    asked = read_lines(prompts) if prompts else None

    from steering.catalogue.authors import authors, full_names, neutral_passages
    from steering.catalogue.prompts import prompt_list
    from steering.generation.settings import Settings
    from steering.judges.files import fit_judges, shipped_judges
    from steering.judges.llm import LocalJudge, RemoteJudge
    from steering.making.by_name import open_several
    from steering.model.download import fetch
    from steering.model.loading import load_model
    from steering.sweeps.cluster import ray_runner
    from steering.sweeps.grid import Sweep
    from steering.sweeps.log import exemplars_digest, judge_again, local_runner, locked, rate_rows, run_sweep

    settings = Settings(tokens=tokens, seed=seed, temperature=temperature, scale=scale)
    local_judge = defaults.JUDGE_MODEL if llm_judge == "local" else llm_judge
    with locked(out), progress_bar() as progress:
        if llm_judge and judge_url:
            RemoteJudge(judge_url, llm_judge, {}).check()
        elif local_judge:
            fetch(local_judge, weights=False)
        names = [name for listed in vectors or authors() for name in _split(listed)]
        # With a cluster, the device is its workers'.
        loaded, opened = open_several(names, model, "cpu" if ray else device, precision, progress)
        asked = (asked or prompt_list("narrative"))[:limit]
        plan = Sweep(opened, grid[0] or [opened[0].layer], grid[1], asked, settings, exemplars_digest(texts))
        judges = fit_judges(texts, neutral_passages(200)) if texts else shipped_judges()
        runner = (
            ray_runner(ray, workers, loaded.name, precision, judges, plan, device)
            if ray
            else local_runner(loaded, judges, plan)
        )
        rows = run_sweep(plan, out, runner, progress)
        judge_again(rows, out, judges, plan.exemplars)
        if llm_judge and local_judge:
            named = {row["author"]: row["author"].title() for row in rows} | full_names()
            judge = (
                RemoteJudge(judge_url, llm_judge, named)
                if judge_url
                else LocalJudge(load_model(local_judge, loaded.device), named)
            )
            rate_rows(rows, out, judge, progress, everything=rate_all)
            for cause, count in (+judge.failures if isinstance(judge, RemoteJudge) else {}).items():
                note(f"{count} × {cause}")
    _report(rows, out, as_json)


def _split(listed: str) -> list[str]:
    return [listed] if Path(listed).is_file() else [name.strip() for name in listed.split(",")]


def _report(rows: "list[Logged]", out: Path, as_json: bool) -> None:
    import json

    import pandas as pd

    from steering.analysis.sweeps import JUDGES, cell_means, paired_rows
    from steering.figures.markup import number

    if missing := sum("llm" in row and row["llm"] is None for row in rows):
        note(f"The LLM judge gave no readable answer for {missing} rows: run again to ask for them once more.")
    cells = cell_means(paired_rows(pd.DataFrame(rows)))
    if as_json:
        return print_json({"file": str(out), "rows": len(rows), "cells": json.loads(cells.to_json(orient="records"))})
    listed = [
        [c["vector"], str(c["layer"]), f"{c['alpha']:g}", f"{c['coherent']:.0%}"]
        + [number(c[f"{judge}_gain"], "+.2f") for judge in JUDGES]
        for c in cells.to_dict("records")
    ]
    print_table(["vector", "layer", "α", "coherent", *(f"{judge} gain" for judge in JUDGES)], listed)
    note(f"{len(rows):,} rows are in {out}")
