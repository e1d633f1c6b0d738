"""`steering ladder` and `steering generate`."""

import functools
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import announce, print_json, print_table, printable, progress_bar
from steering.errors import SteeringError
from steering.limits import check_alpha, check_length
from steering.model.prompt import Prompt
from steering.texts.conversations import read_messages
from steering.texts.lists import parse_numbers

if TYPE_CHECKING:
    from steering.generation.ladder import Ladder

PromptText = Annotated[str | None, typer.Argument(help="The text to continue, or the message for a chat model.")]
Messages = Annotated[Path | None, typer.Option(help="A JSON file of messages, which the prompt, if any, follows.")]
Tokens = Annotated[int, typer.Option(help="New tokens per text.")]
Penalty = Annotated[float | None, typer.Option(help="1 is none. By default, mild unless greedy.")]
System = Annotated[str | None, typer.Option(help="A system prompt, for a chat model.")]
ReplyStart = Annotated[str, typer.Option(help="The opening of the reply, which the model goes on from.")]
SteerHistory = Annotated[bool, typer.Option(help="Whether the earlier turns of --messages are steered too.")]

_SETTINGS = ("tokens", "seed", "temperature", "top_p", "repetition_penalty", "scale", "reply_only", "operation")


def generate(
    context: typer.Context,
    prompt: PromptText = None,
    vector: options.VectorSource = "shakespeare",
    alpha: options.OwnAlpha = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    layer: options.Layer = None,
    scale: options.Scale = "typical",
    operation: options.Operation = "add",
    tokens: Tokens = defaults.TOKENS,
    seed: int = 0,
    temperature: options.Temperature = defaults.TEMPERATURE,
    top_p: float = defaults.TOP_P,
    repetition_penalty: Penalty = None,
    system: System = None,
    messages: Messages = None,
    steer_history: SteerHistory = True,
    reply_start: ReplyStart = "",
    reply_only: options.ReplyOnly = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Write one steered text."""
    result = _write(context.params, None if alpha is None else [alpha], one=True)
    (rung,) = result.rungs
    if as_json:
        return print_json({"text": rung.text, "alpha": rung.alpha, "vector": result.vector, "model": result.model})
    print("\n".join(map(printable, rung.text.split("\n"))))


def _write(given: dict[str, Any], alphas: list[float] | None, one: bool = False) -> "Ladder":
    """From the options that both commands share. `one` text is not scored."""
    asked = _prompt(given)
    for alpha in alphas or ():
        check_alpha(alpha)

    from steering.catalogue.vectors import find_shipped
    from steering.generation.judge import default_judge
    from steering.generation.ladder_writing import write_ladder
    from steering.generation.settings import Settings
    from steering.making.by_name import open_with_model
    from steering.vectors.operations import alpha_or_own

    settings = Settings(steer_history=given["steer_history"], **{name: given[name] for name in _SETTINGS})
    announce(given["model"])
    with progress_bar() as progress:
        # A shipped author's own model is no chat model.
        name = given["model"] or (defaults.CHAT_MODEL if asked.has_history and find_shipped(given["vector"]) else None)
        model, vector = open_with_model(
            given["vector"], given["name"], name, given["device"], given["precision"], progress, given["layer"]
        )
        judge = functools.partial(default_judge, model, vector, progress=progress)
        if one and not alphas:
            alphas = [alpha_or_own(vector, None, settings.operation, settings.scale)]
        return deque(write_ladder(model, asked, vector, alphas, settings, None if one else judge, progress), 1).pop()


def _prompt(given: dict[str, Any]) -> Prompt:
    if (text := given["prompt"]) is not None:
        check_length(text, "prompt")
    elif not given["messages"]:
        raise SteeringError("Missing argument PROMPT: give one, or a file of --messages.")
    earlier = read_messages(Path(given["messages"])) if given["messages"] else []
    return Prompt.of(earlier + [{"role": "user", "content": text}] * bool(text), given["system"], given["reply_start"])


def ladder(
    context: typer.Context,
    prompt: PromptText = None,
    vector: options.VectorSource = "shakespeare",
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    alphas: options.Alphas = None,
    layer: options.Layer = None,
    scale: options.Scale = "typical",
    operation: options.Operation = "add",
    tokens: Tokens = defaults.TOKENS,
    seed: int = 0,
    temperature: options.Temperature = defaults.TEMPERATURE,
    top_p: float = defaults.TOP_P,
    repetition_penalty: Penalty = None,
    system: System = None,
    messages: Messages = None,
    steer_history: SteerHistory = True,
    reply_start: ReplyStart = "",
    reply_only: options.ReplyOnly = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Continue a prompt at many strengths, by default twelve, and find where the text breaks."""
    result = _write(context.params, parse_numbers(alphas, "α") if alphas else None)
    if as_json:
        return print_json(result.to_dict())
    rows = [
        (
            f"{rung.alpha:g}",
            f"{rung.coherence:.2f}" + (" broken" if rung.broken else " off prompt" * (rung.on_prompt is False)),
            "" if rung.trait is None else f"{rung.trait:.2f}",
            rung.text.strip(),
        )
        for rung in result.rungs
    ]
    print_table(("α", "coherence", "trait", "text"), rows)
    print(result.verdict())
