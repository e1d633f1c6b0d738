"""`steering app`."""

import os
from typing import Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import announce
from steering.cli.process import lasting_objects
from steering.paths import in_a_space, work_folder


def start(
    model: options.PageModel = None,
    author_model: options.AuthorModelName = defaults.AUTHOR_MODEL,
    host: Annotated[str | None, typer.Option(help="The address to listen on. By default, this machine only.")] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default, the first free one from 7860.")
    ] = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    reconstructor: options.Reconstructor = None,
    verbalizer: options.Verbalizer = None,
    hide: options.Hide = None,
    writer: options.Writer = None,
    writer_model: options.WriterModel = None,
) -> None:
    """Start the web app."""
    announce(model)
    if in_a_space():
        os.environ.setdefault("HF_XET_CACHE", str(work_folder() / "xet"))
    on_zero_gpu = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
    if on_zero_gpu:
        if model in (None, defaults.CHAT_MODEL) and author_model == defaults.AUTHOR_MODEL:
            # `spaces` deletes the weight files that match this once it has packed them, and the CPU will need them.
            os.environ["ZEROGPU_MMAP_AUTOPRUNE_PATTERN"] = "/nothing"
        import spaces  # noqa: F401  It must come before torch.
    with lasting_objects():
        from steering.catalogue.behaviours import hide_entries
        from steering.service.model_pool import ModelPool
        from steering.ui.page import launch

    hide_entries(hide or [])
    pool = ModelPool(model, author_model, device, precision, reconstructor, verbalizer, writer, writer_model)
    launch(pool, host, port, on_zero_gpu)
