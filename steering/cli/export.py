"""`steering export` and `steering bake`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import note, print_json, printable, progress_bar
from steering.errors import SteeringError
from steering.storage import check_folder, check_readable, check_writable, write_atomically

if TYPE_CHECKING:
    from steering.vectors.vector import Vector


@options.setting_flags()
def export(
    vector: options.VectorArgument,
    out: Annotated[Path, typer.Option(help="Its ending picks the format: .npz, .gguf, .safetensors or .py.")],
    alpha: options.OwnAlpha = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    prompt: Annotated[str, typer.Option(help="For the .py snippet, as the decoding options are.")] = defaults.PROMPT,
    force: options.Force = False,
    as_json: options.AsJson = False,
    **chosen: Any,
) -> None:
    """Write a vector for llama.cpp, repeng or transformers."""
    from steering.vectors.exporting import SUFFIXES, Export

    kind = next((kind for kind, suffix in SUFFIXES.items() if suffix == out.suffix.lower()), None)
    if kind is None:
        raise SteeringError(f"Cannot tell the format of {out.name}: end it in .npz, .gguf, .safetensors or .py.")
    check_writable(out, overwrite=force)
    opened = _with_norms(vector, name, model, chosen["layer"])
    exported = Export(opened, alpha, prompt=prompt, **chosen)
    write_atomically(out, exported.file_bytes(kind), overwrite=force)
    alpha = exported.alpha_in(kind)
    if as_json:
        return print_json({"file": str(out), "format": kind, "layers": opened.layers, "alpha": alpha})
    where = f"{len(opened.layers)} layers" if len(opened.layers) > 1 else f"layer {opened.layer}"
    print(printable(f"Wrote {opened.name} at α = {alpha:g}, {where} of {opened.model.short_name}, to {out}"))


@options.setting_flags(only=("layer", "scale", "operation"))
def bake(
    vector: options.VectorArgument,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    alpha: options.OwnAlpha = None,
    base: Annotated[
        Path | None, typer.Option(help="The model as a GGUF file, to bake for Ollama or llama.cpp.")
    ] = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    **chosen: Any,
) -> None:
    """Fold a vector into a copy of its model, which then needs none of our code."""
    check_folder(out, overwrite=force)
    if base:
        check_readable(base)

    from steering.vectors.baking import bake as write_baked

    opened = _with_norms(vector, name, model, chosen["layer"])
    with progress_bar() as progress:
        write_baked(opened, out, alpha, base=base or model, overwrite=force, progress=progress, **chosen)
    alpha = opened.every_token_alpha if alpha is None else alpha
    if as_json:
        return print_json({"folder": str(out), "format": "gguf" if base else "transformers", "alpha": alpha})
    print(printable(f"Wrote {opened.model.short_name} with {opened.name} at α = {alpha:g} to {out}"))
    if base:
        note(f"For Ollama: ollama create NAME -f {shlex.quote(str(out / 'Modelfile'))}")


def _with_norms(source: str, name: str | None, model: str | None, layer: int | None) -> "Vector":
    """The model is loaded only if it is named, or if the vector does not know its norms."""
    from steering.catalogue.vectors import open_vector

    if not model:
        opened = open_vector(source, name=name, layer=layer)
        if opened.typical_norms:
            return opened
    from steering.making.by_name import open_with_model

    with progress_bar() as progress:
        return open_with_model(source, name, model, None, "auto", progress, layer)[1]
