"""`steering deploy`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import announce, note
from steering.errors import SteeringError


def deploy(
    space: Annotated[str, typer.Argument(help="USER/NAME.")],
    hardware: Annotated[
        str | None, typer.Option(help="Such as cpu-basic. A new Space gets zero-a10g (ZeroGPU), which is free.")
    ] = None,
    model: options.ModelName = defaults.CHAT_MODEL,
    author_model: options.AuthorModelName = defaults.AUTHOR_MODEL,
    hide: options.Hide = None,
    private: Annotated[bool, typer.Option("--private", help="Make the Space private.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write the files to a folder, and print its name.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="That folder. By default, a new temporary one.")] = None,
) -> None:
    """Create or update a Hugging Face Space, and print its address."""
    from steering.catalogue.behaviours import entries_named
    from steering.deploy import ZERO_GPU, Space, stage
    from steering.deploy import deploy as upload

    if out and not dry_run:
        raise SteeringError("--out is for --dry-run: add that, or leave this out.")
    hardware = ZERO_GPU if hardware and hardware.lower() in ("zerogpu", "zero-gpu") else hardware
    wanted = Space(space, hardware, private, model, author_model, entries_named(hide or []))
    announce(model)
    if not dry_run:
        return print(upload(wanted))
    folder = out or Path(tempfile.mkdtemp(prefix="steering-space-"))
    note(f"Staged {len(stage(wanted, folder))} files, and uploaded nothing.")
    print(folder)
