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
    model: options.PageModel = None,
    author_model: options.AuthorModelName = defaults.AUTHOR_MODEL,
    hide: options.Hide = None,
    private: Annotated[bool, typer.Option("--private", help="Make the Space private.")] = False,
    set_token: Annotated[
        bool, typer.Option("--set-token", help="Give the Space your token as a secret, for a gated or private model.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a Space that holds another app.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write the files to a folder, and print its name.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="That folder. By default, a new temporary one.")] = None,
) -> None:
    """Create or update a Hugging Face Space, wait until it runs, and print its address."""
    from steering.catalogue.behaviours import entries_named
    from steering.deploy.models import HubUnreachable, Models, checked_models
    from steering.deploy.staging import ZERO_GPU, Space, stage
    from steering.deploy.upload import checked_token, upload
    from steering.deploy.waiting import wait_until_running

    if out and not dry_run:
        raise SteeringError("--out is for --dry-run: add that, or leave this out.")
    hardware = ZERO_GPU if hardware and hardware.lower() in ("zerogpu", "zero-gpu") else hardware
    wanted = Space(space, hardware, private, model, author_model, entries_named(hide or []))
    announce(model)
    if not dry_run:
        checked_token()
    try:
        models = checked_models(wanted)
    except HubUnreachable as error:
        if not dry_run:
            raise
        note(f"{error} So no model is checked, or listed to be preloaded.")
        models = Models([], [])
    if models.needing_a_token and not set_token:
        note(
            f"{' and '.join(models.needing_a_token)} is gated or private, so the Space needs a token: "
            "give it a read token as the secret HF_TOKEN in its settings, or your own with --set-token."
        )
    if not dry_run:
        commit = upload(wanted, models.preloaded, force=force, set_token=set_token)
        note("Uploaded. The Hub goes on building if you stop this command.")
        wait_until_running(space, commit, note)
        return print(f"https://huggingface.co/spaces/{space}")
    folder = out or Path(tempfile.mkdtemp(prefix="steering-space-"))
    note(f"Staged {len(stage(wanted, folder, models.preloaded))} files, and uploaded nothing.")
    print(folder)
