"""`steering bench`."""

from typing import Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import print_json, print_table, progress_bar

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def speed(
    models: options.ModelNames = None,
    tokens: Annotated[int, typer.Option(min=2, help="New tokens per rung.")] = defaults.TOKENS,
    repeats: Annotated[int, typer.Option(min=1, help="Rounds to take the median of.")] = 3,
    tenfold: Annotated[bool, typer.Option("--tenfold", help="Also time ten times the tokens and prompts.")] = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Time a twelve-rung ladder against transformers' own generate."""
    from steering.bench.speed import benchmark
    from steering.model.loading import load_model

    with progress_bar() as progress:
        loaded = [load_model(name, device, progress=progress) for name in models or defaults.MODELS.values()]
        report = benchmark(loaded, tokens, repeats, progress, tenfold)
    if as_json:
        return print_json(report)
    print(f"{report['processor']}; torch {report['torch']}; peak memory {report['peak_memory_gb']} GB")
    for name, result in report["models"].items():
        print(
            f"\n{name}: {result['path']}, {result['prompt_tokens']} prompt tokens, "
            f"judged by {result['judge']}, generate in {' and '.join(result['generate_dtype'].values())}"
        )
        rows = [(what.replace("_", " "), f"{seconds:.2f} s") for what, seconds in result["seconds"].items()]
        rows += [(what.replace("_", " "), f"{ratio:.2f}×") for what, ratio in result["ratios"].items()]
        print_table(("measure", "median"), rows)
