"""`steering serve`."""

import os
from typing import Annotated

import typer

from steering.cli import options
from steering.cli.output import announce, progress_bar
from steering.cli.process import in_passing_thread


def serve(
    vectors: Annotated[
        list[str] | None,
        typer.Option("--vector", help="A file to serve beside the shipped vectors, or a name to make."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A Hub name or a folder. By default the first file's, or the default chat model.")
    ] = None,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a key in STEERING_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="A web page that may call the server, as in http://localhost:3000.")
    ] = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> None:
    """Serve steered replies to any OpenAI client. A request's `model` names the vector, as in pirate@0.4."""
    from steering.server.listening import KEY_VARIABLE, checked_origin, listen, run

    key = os.environ.get(KEY_VARIABLE, "").strip()
    origins = list(map(checked_origin, allow_origin or []))
    with listen(host, port, key) as socket:
        announce(model)

        from steering.server.routes import create_app
        from steering.server.vectors import open_served

        with progress_bar() as progress:
            served = in_passing_thread(lambda: open_served(vectors or [], model, device, precision, progress))
        run(create_app(served, key, origins), socket)
