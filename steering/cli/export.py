"""`steering export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import print_json, printable, progress_bar
from steering.errors import SteeringError
from steering.storage import check_writable, write_atomically


def export(
    vector: Annotated[str, typer.Argument(help="A shipped name, or a .npz, .gguf, .safetensors or .pt file.")],
    out: Annotated[Path, typer.Option(help="Its ending picks the format: .npz, .gguf, .safetensors or .py.")],
    alpha: Annotated[float | None, typer.Option(help="The strength to build in. By default, the vector's own.")] = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    layer: options.Layer = None,
    scale: options.Scale = "typical",
    reply_only: options.ReplyOnly = False,
    prompt: Annotated[str, typer.Option(help="For the .py snippet.")] = "The nurse opened the door and",
    tokens: Annotated[int, typer.Option(min=1, help="For the .py snippet.")] = defaults.TOKENS,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a vector for llama.cpp, repeng or transformers."""
    from steering.catalogue.vectors import load_vector
    from steering.vectors.exporting import SUFFIXES, Export

    kind = next((kind for kind, suffix in SUFFIXES.items() if suffix == out.suffix.lower()), None)
    if kind is None:
        raise SteeringError(f"Cannot tell the format of {out.name}: end it in .npz, .gguf, .safetensors or .py.")
    if alpha is None and scale == "absolute":
        raise SteeringError("A vector's own α is not on the absolute scale: give --alpha.")
    check_writable(out, overwrite=force)
    opened = None if model else load_vector(vector, name=name, layer=layer)
    if opened is None or not opened.typical_norms:
        from steering.making.by_name import open_with_model

        with progress_bar() as progress:
            loaded, opened = open_with_model(vector, name, model, None, "auto", progress, layer)
            opened = replace(opened, typical_norms=opened.typical_norms or loaded.typical_norms)
    alpha = opened.alpha if alpha is None else alpha
    write_atomically(
        out, Export(opened, alpha, scale, reply_only, prompt, "", tokens).file_bytes(kind), overwrite=force
    )
    if as_json:
        return print_json({"file": str(out), "format": kind, "layers": opened.layers, "alpha": alpha})
    where = f"{len(opened.layers)} layers" if len(opened.layers) > 1 else f"layer {opened.layer}"
    print(printable(f"Wrote {opened.name} at α = {alpha:g}, {where} of {opened.model.short_name}, to {out}"))
