"""Options that several subcommands take."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import Field
from typing import Annotated, Any

import typer

from steering import defaults
from steering.catalogue.entries import entry_named
from steering.model.prompt import Asked
from steering.settings import Function, Settings, takes_settings

ModelName = Annotated[str, typer.Option("--model", help="A Hub name or a folder.")]
PageModel = Annotated[
    str | None, typer.Option("--model", help="The only chat model to offer. By default, visitors choose between two.")
]
VectorsModel = Annotated[str | None, typer.Option(help="A Hub name or a folder. By default, the vector's own.")]
VectorSource = Annotated[str, typer.Option(help="A shipped name or a vector file.")]
VectorName = Annotated[str | None, typer.Option(help="Which vector, if the file holds several.")]
Hide = Annotated[
    list[str] | None, typer.Option(envvar="STEERING_HIDE", help="Gallery entries to leave out, as in malice,anger.")
]
AuthorModelName = Annotated[str, typer.Option("--author-model", help="The model for authors: a Hub name or a folder.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or mps. By default, the best one present.")]
Precision = Annotated[defaults.Precision, typer.Option(help="How the weights are kept. auto is 16-bit.")]
Layer = Annotated[int | None, typer.Option(help=f"The block whose output is steered. {defaults.LAYER_NUMBERING}")]
Reconstructor = Annotated[
    str | None,
    typer.Option(help="A released checkpoint (Hub name or folder) or a trained head. By default, the model's own."),
]
Verbalizer = Annotated[str | None, typer.Option(help="A released checkpoint: a Hub name or a folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]
ModelNames = Annotated[
    list[str] | None, typer.Option("--model", help="A Hub name or a folder. By default, each that this part ships for.")
]
Writer = Annotated[
    str | None,
    typer.Option(
        help="Who writes a fit's example replies: self, a model, or the address of an OpenAI-compatible endpoint.",
    ),
]
WriterModel = Annotated[
    str | None,
    typer.Option(help="That endpoint's model. Its key is in STEERING_WRITER_KEY."),
]
FitSeed = Annotated[int, typer.Option(min=0, help="The same seed gives the same fit.")]
VectorArgument = Annotated[
    str, typer.Argument(help="A shipped name, or a .npz, .gguf, .safetensors, .pt or .npy file.")
]
OwnAlpha = Annotated[float | None, typer.Option(help="The strength. By default, the one that the vector carries.")]
Alphas = Annotated[list[str] | None, typer.Option("--alphas", "--alpha", help="Strengths, as in 0,0.2,-0.4.")]
Layers = Annotated[list[str] | None, typer.Option("--layers", "--layer", help="Blocks from 0, as in 5,7,9 or 5-11.")]
Ray = Annotated[str | None, typer.Option(help="A Ray cluster's address, or 'local'.")]
Workers = Annotated[int | None, typer.Option(min=1, help="For Ray. By default, one per GPU or two cores.")]
Column = Annotated[
    str | None, typer.Option(help="The column that holds the text, where a table could be read two ways.")
]


def setting_flags(only: Collection[str] | None = None) -> Callable[[Function], Function]:
    """Give a command a flag for each field of `Settings`, which it receives as keywords."""

    def flag(option: Field[Any]) -> Any:
        return Annotated[option.type, typer.Option(help="{label}. {explanation}".format(**option.metadata))]

    return takes_settings(flag, only)


def default_model(vector: str, prompts: Sequence[Asked], settings: Settings) -> str | None:
    """A conversation with a shipped vector needs the chat model. None leaves the choice to the vector."""
    in_conversation = bool(settings.system) or not all(isinstance(prompt, str) for prompt in prompts)
    return defaults.CHAT_MODEL if in_conversation and entry_named(vector) else None
