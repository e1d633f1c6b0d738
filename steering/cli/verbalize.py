"""`steering verbalize`."""

from dataclasses import asdict
from typing import Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import announce, print_json, printable, progress_bar
from steering.errors import SteeringError


def verbalize(
    text: Annotated[str | None, typer.Argument(help="A text, one of whose tokens is described.")] = None,
    token: Annotated[int, typer.Option(help="Which token: 0 is the first, and -1 the last.")] = -1,
    vector: Annotated[
        str | None, typer.Option(help="A shipped name or a file, to describe in place of a token.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Which vector, if the file holds several.")] = None,
    model: options.ModelName = defaults.CHAT_MODEL,
    verbalizer: options.Verbalizer = None,
    reconstructor: options.Reconstructor = None,
    tokens: Annotated[int, typer.Option(min=1, help="The longest explanation.")] = 256,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Describe a vector or a token's activation in words, with a released Verbalizer."""
    if (text is None) == (vector is None):
        raise SteeringError("Give either a text or --vector.")
    announce(model)
    import steering
    from steering.making.by_name import open_with_model

    with progress_bar() as progress:
        subject: steering.Vector | str = text or ""
        if vector:
            loaded, subject = open_with_model(vector, name, model, device, precision, progress)
        else:
            loaded = steering.load_model(model, device, precision, progress)
        explanation = steering.verbalize(
            loaded,
            subject,
            token=token,
            tokens=tokens,
            verbalizer=steering.load_verbalizer(loaded, verbalizer, progress),
            reconstructor=steering.load_reconstructor(loaded, reconstructor, progress) if reconstructor else None,
        )
    if as_json:
        return print_json(asdict(explanation))
    print("\n".join(map(printable, explanation.text.splitlines())))
    if explanation.round_trip is not None:
        print(f"Round-trip cosine: {explanation.round_trip:.2f}")
