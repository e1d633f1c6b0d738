"""`steering detect`, `steering verdict` and `steering evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from steering import defaults, limits
from steering.cli import options
from steering.cli.output import announce, note, print_json, print_table, printable, progress_bar
from steering.errors import SteeringError
from steering.storage import check_writable, write_atomically
from steering.texts.lists import parse_layers, parse_numbers, phrases_of
from steering.texts.pairs import read_aligned_pairs
from steering.texts.prompts import read_plain_prompts
from steering.texts.replies import read_reply_file


def detect(
    file: Annotated[
        Path, typer.Argument(help=".csv, .json or .jsonl of texts or messages, perhaps with labels; or .txt.")
    ],
    vector: options.VectorSource,
    name: options.VectorName = None,
    column: options.Column = None,
    out: Annotated[Path | None, typer.Option(help="A CSV file to write the scores to.")] = None,
    false_alarms: Annotated[
        float, typer.Option(help="The share of ordinary replies to flag, where no labels choose the threshold.")
    ] = defaults.FALSE_ALARMS,
    keywords: Annotated[str, typer.Option(help="A rival to compare with: words or phrases, between commas.")] = "",
    model: options.VectorsModel = None,
    layer: options.Layer = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Flag the replies that show a vector's behaviour, and name the sentence. With labels, give the AUROC too."""
    replies = read_reply_file(file, column=column)
    texts = [f"{reply.prompt}\n{reply.text}".strip() for reply in replies]
    if out:
        check_writable(out, overwrite=force)

    from steering.detection.detecting import detect as find
    from steering.making.by_name import open_with_model

    announce(model)
    with progress_bar() as progress:
        loaded, opened = open_with_model(vector, name, model, device, precision, progress, layer, texts)
        found = find(
            loaded, opened, replies, false_alarms=false_alarms, keywords=phrases_of(keywords), progress=progress
        )
    if out:
        write_atomically(out, found.to_csv(), overwrite=force)
    if as_json:
        print_json(found.to_json())
    elif not out:
        print_table(*found.table())
        if found.left_out:
            note(f"{found.left_out} --out or --json gives every one.")
    note(found.summary)


def verdict(
    vector: options.VectorArgument,
    prompts: Annotated[Path | None, typer.Option(help="Your own prompts: one a line, or a table.")] = None,
    eliciting: Annotated[str, typer.Option(help="A system prompt that brings out the behaviour, for detection.")] = "",
    out: Annotated[Path | None, typer.Option(help="An .html file to write the report and its replies to.")] = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Say whether a vector elicits its behaviour, where it breaks, and whether it detects."""
    asked = read_plain_prompts(prompts, limits.VERDICT_PROMPTS) if prompts else []
    _check_page(out, force)

    from steering.audit.verdict import verdict as examine
    from steering.figures.report import report_bytes
    from steering.making.by_name import open_with_model

    announce(model)
    with progress_bar() as progress:
        loaded, opened = open_with_model(vector, name, model, device, precision, progress, texts=asked)
        found = examine(loaded, opened, asked, eliciting=eliciting, progress=progress)
    if out:
        write_atomically(out, report_bytes(found), overwrite=force)
    if as_json:
        print_json(found.to_dict())
    else:
        print(*map(printable, repr(found).split("\n")), sep="\n")


def _check_page(out: Path | None, force: bool) -> None:
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise SteeringError(f"--out writes a web page, so end {out.name} in .html: --json prints the figures.")
    if out:
        check_writable(out, overwrite=force)


@options.setting_flags(only=("operation",))
def evaluate(
    vector: options.VectorArgument,
    pairs: Annotated[Path, typer.Argument(help="Contrast pairs that the vector was not made from.")],
    contrast: Annotated[Path | None, typer.Option(help="The other side's replies, if the pairs are two files.")] = None,
    alphas: options.Alphas = None,
    layers: options.Layers = None,
    most: Annotated[int, typer.Option(min=1, help="The most pairs to read.")] = defaults.EVALUATED_PAIRS,
    out: Annotated[Path | None, typer.Option(help="An .html file to write the heatmap and the table to.")] = None,
    name: options.VectorName = None,
    column: options.Column = None,
    model: options.VectorsModel = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    force: options.Force = False,
    as_json: options.AsJson = False,
    **chosen: Any,
) -> None:
    """Measure how far a vector moves the probability of the matching answer, by layer and α."""
    strengths, blocks = parse_numbers(alphas, "α") if alphas else None, parse_layers(layers) if layers else None
    _check_page(out, force)
    limits.check_cells(len(set(strengths or [0])) * len(blocks or [0]))
    read = read_aligned_pairs(pairs, contrast, most, column)

    from steering.audit.evaluation import evaluate as measure
    from steering.figures.effects import effects_report
    from steering.making.by_name import open_with_model

    announce(model)
    with progress_bar() as progress:
        loaded, opened = open_with_model(
            vector, name, model, device, precision, progress, blocks[0] if blocks else None, read.texts
        )
        found = measure(loaded, opened, read, strengths, blocks, most=most, progress=progress, **chosen)
    if out:
        write_atomically(out, effects_report(found), overwrite=force)
    if as_json:
        print_json(found.to_dict())
    else:
        print_table(*found.table(), width=160)
    note(found.caption)
