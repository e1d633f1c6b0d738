"""`steering detect`."""

from pathlib import Path
from typing import Annotated

import typer

from steering.cli import options
from steering.cli.output import announce, note, print_json, print_table, progress_bar
from steering.storage import check_writable, write_atomically
from steering.texts.replies import read_reply_file


def detect(
    file: Annotated[Path, typer.Argument(help=".csv or .jsonl with text, and perhaps prompt and label; or .txt.")],
    vector: options.VectorSource,
    name: options.VectorName = None,
    out: Annotated[Path | None, typer.Option(help="A CSV file to write the scores to.")] = None,
    model: options.VectorsModel = None,
    layer: options.Layer = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Score replies by how far they lie along a vector. With labels, give the AUROC too."""
    replies = read_reply_file(file)
    if out:
        check_writable(out, overwrite=force)

    from steering.audit.auditor import Auditor
    from steering.audit.detection import score_file
    from steering.making.by_name import open_with_model

    announce(model)
    with progress_bar() as progress:
        loaded, opened = open_with_model(vector, name, model, device, precision, progress, layer)
        found = score_file(Auditor(loaded.identity, lambda: loaded, progress), opened, replies)
    if out:
        write_atomically(out, found.to_csv(), overwrite=force)
    if as_json:
        print_json(found.to_json())
    elif not out:
        print_table(("score", "z", "text"), [(f"{r.score:g}", f"{r.z:+g}", r.text) for r in found.rows])
    note(found.summary)
