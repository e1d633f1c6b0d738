"""`steering bench`."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import print_json, print_table, progress_bar
from steering.errors import SteeringError
from steering.texts.passages import MOST_PASSAGES

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def speed(
    context: typer.Context,
    models: options.ModelNames = None,
    tokens: Annotated[int, typer.Option(min=2, help="New tokens per rung.")] = defaults.TOKENS,
    repeats: Annotated[int, typer.Option(min=1, help="Rounds to take the median of.")] = 3,
    random_weights: Annotated[
        bool, typer.Option("--random-weights", help="Use each model's shape, and download no weights.")
    ] = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Time a twelve-rung ladder against transformers' own generate, or run the benchmark named."""
    if context.invoked_subcommand:
        return None
    from steering.bench.random_weights import with_random_weights
    from steering.bench.speed import benchmark
    from steering.model.loading import load_model

    with progress_bar() as progress, ExitStack() as stack:
        loaded = [
            stack.enter_context(with_random_weights(name, device))
            if random_weights
            else load_model(name, device, progress=progress)
            for name in models or defaults.MODELS.values()
        ]
        report = benchmark(loaded, tokens, repeats, progress)
    if as_json:
        return print_json(report)
    print(f"{report['processor']}; torch {report['torch']}; peak memory {report['peak_memory_gb']} GB")
    for name, result in report["models"].items():
        print(
            f"\n{name}: {result['path']}, {result['prompt_tokens']} prompt tokens, "
            f"{result['rungs_equal_alone']} rungs equal to the same α alone, "
            f"generate in {' and '.join(result['generate_dtype'].values())}"
        )
        rows = [(what.replace("_", " "), f"{seconds:.2f} s") for what, seconds in result["seconds"].items()]
        rows += [(what.replace("_", " "), f"{ratio:.2f}×") for what, ratio in result["ratios"].items()]
        print_table(("measure", "median"), rows)


@app.command()
def requests(
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method", help="reconstructor, wrong-request, activation, direct, fitted, prompted or unsteered."
        ),
    ] = None,
    tuning: Annotated[bool, typer.Option("--tuning", help="Use the requests that are kept for tuning.")] = False,
    every: Annotated[int, typer.Option(min=1, help="Take only every so many requests, for a shorter run.")] = 1,
    tokens: Annotated[int | None, typer.Option(min=1, help="Let replies run to this length.")] = None,
    in_chat: Annotated[bool, typer.Option("--chat", help="Ask the questions as turns 3 to 6 of a chat.")] = False,
    model: options.ModelName = defaults.CHAT_MODEL,
    device: options.Device = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every reply.")] = False,
) -> None:
    """The share of whole replies to typed requests, beside plain prompting. Fits are kept, so it can be resumed."""
    from steering.bench.delivery import read_requests
    from steering.bench.requests import METHODS, deliver, usual_methods
    from steering.model.loading import load_model

    unknown = set(methods or ()) - set(METHODS)
    if unknown:
        raise SteeringError(f"There is no method {min(unknown)!r}: use {', '.join(METHODS)}.")
    listed = read_requests("tuning") if tuning else read_requests("test") + read_requests("public")
    with progress_bar() as progress:
        loaded = load_model(model, device, progress=progress)
        chosen = methods or usual_methods(loaded)
        report = {method: deliver(loaded, listed[::every], method, tokens, in_chat, progress) for method in chosen}
    if as_json:
        return print_json({method: asdict(result) for method, result in report.items()})
    figures = {method: result.whole | result.marks for method, result in report.items()}
    rows = [[name, *(f"{found[name]:.0%}" for found in figures.values())] for name in next(iter(figures.values()))]
    print_table(["", *figures], rows)


@app.command()
def authors(
    passages: Annotated[Path, typer.Option(help="Real passages, as for `steering build`.")],
    precision: options.Precision = "auto",
) -> None:
    """Who a classifier fitted on other books gives the fitted authors' texts to, and what stray words they hold."""
    from steering.bench.authors import check_authors
    from steering.build.authors import read_real_passages
    from steering.model.loading import load_model

    real = read_real_passages(passages, MOST_PASSAGES)
    with progress_bar() as progress:
        model = load_model(defaults.AUTHOR_MODEL, precision=precision, progress=progress)
        print_json(check_authors(model, real, progress))


@app.command()
def verdicts(
    model: options.ModelName = defaults.CHAT_MODEL, device: options.Device = None, precision: options.Precision = "auto"
) -> None:
    """The write-up's test of detection, and the verdict, with right and wrong vectors. It can be resumed."""
    from steering.bench.verdicts import check_detection
    from steering.service.model_pool import ModelPool

    with progress_bar() as progress:
        print_json(check_detection(ModelPool(model, device=device, precision=precision), progress))


@app.command()
def logs(
    tuning: Annotated[bool, typer.Option("--tuning", help="Use the behaviours that are kept for tuning.")] = False,
    model: options.ModelName = defaults.CHAT_MODEL,
    device: options.Device = None,
) -> None:
    """How well `detect` finds unseen behaviours in logs, beside its rivals. The writer's examples are kept."""
    from steering.bench.logs import check_logs
    from steering.model.loading import load_model

    with progress_bar() as progress:
        loaded = load_model(model, device, progress=progress)
        print_json(check_logs(loaded, ["tuning"] if tuning else ["test", "public"], progress))


@app.command()
def meters(
    precision: options.Precision = "auto",
) -> None:
    """How often coherence, the break, the trait and "on the prompt" agree with the held-out labelled ladders."""
    from steering.bench.meters import check_meters
    from steering.build.coherence.labelled import labelled_ladders
    from steering.model.loading import load_model
    from steering.model.profiles import PROFILES

    report = {}
    with progress_bar() as progress:
        for name in (profile.name for profile in PROFILES):
            model = load_model(name, precision=precision, progress=progress)
            report[name] = check_meters(model, labelled_ladders(name, "held_out"), progress)
    print_json(report)


@app.command()
def chat(model: options.ModelName = defaults.CHAT_MODEL, device: options.Device = None) -> None:
    """Whether the shipped voices last through six turns with no loop, and what they cost in right answers."""
    from steering.bench.chat import check_voices
    from steering.model.loading import load_model

    with progress_bar() as progress:
        print_json(check_voices(load_model(model, device, progress=progress), progress))


@app.command()
def divergence(
    models: options.ModelNames = None, ladders: Annotated[int, typer.Option(min=1, help="For each model.")] = 10
) -> None:
    """The share of rungs in which the default precision writes float32's text."""
    from steering.bench.divergence import compare_precisions

    with progress_bar() as progress:
        print_json({name: compare_precisions(name, ladders, progress) for name in models or defaults.MODELS.values()})


@app.command()
def compiling(
    compiler: Annotated[str, typer.Option(help="fitted, reconstructor or direct.")] = "fitted",
    model: options.ModelName = defaults.CHAT_MODEL,
    device: options.Device = None,
) -> None:
    """Time a vector from a typed request, beside a ladder."""
    from steering.bench.compiling import time_compiler
    from steering.model.loading import load_model

    with progress_bar() as progress:
        print_json(time_compiler(load_model(model, device, progress=progress), compiler, progress))


@app.command()
def serving() -> None:
    """`steering serve` with sixteen clients beside one, while it reads a long prompt, and over a thousand requests."""
    from steering.bench.serving import time_serving

    print_json(time_serving())


@app.command()
def page() -> None:
    """Time the page's start and its first text. It needs Chromium and the playwright package."""
    try:
        from steering.bench.page import time_page
    except ModuleNotFoundError as error:
        raise SteeringError("This benchmark needs Playwright: install it with `pip install playwright`.") from error
    print_json(time_page())
