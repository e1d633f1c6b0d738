"""`steering ladder`."""

from collections import deque
from typing import Annotated, Any

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import announce, print_json, print_table, progress_bar
from steering.limits import check_alpha, check_length
from steering.texts.lists import parse_numbers


def ladder(
    prompt: Annotated[str, typer.Argument(help="The text to continue, or the message for a chat model.")],
    vector: options.VectorSource = "shakespeare",
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    alphas: Annotated[
        list[str] | None, typer.Option("--alphas", "--alpha", help="Strengths, as in 0,0.2,-0.4. By default, twelve.")
    ] = None,
    layer: options.Layer = None,
    scale: options.Scale = "typical",
    tokens: Annotated[int, typer.Option(help="New tokens per rung.")] = defaults.TOKENS,
    seed: int = 0,
    temperature: options.Temperature = defaults.TEMPERATURE,
    top_p: float = defaults.TOP_P,
    repetition_penalty: Annotated[float | None, typer.Option(help="1 is none. By default, mild unless greedy.")] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt, for a chat model.")] = None,
    reply_only: options.ReplyOnly = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
) -> None:
    """Continue a prompt at many strengths, and find where the text breaks."""
    from steering.generation.ladder_writing import write_ladder
    from steering.generation.settings import Settings
    from steering.making.by_name import open_with_model
    from steering.model.prompt import Prompt

    check_length(prompt, "prompt")
    strengths = parse_numbers(alphas, "α") if alphas else None
    for alpha in strengths or ():
        check_alpha(alpha)
    sampling: dict[str, Any] = {"temperature": temperature, "top_p": top_p, "repetition_penalty": repetition_penalty}
    settings = Settings(tokens=tokens, seed=seed, scale=scale, reply_only=reply_only, **sampling)
    announce(model)
    with progress_bar() as progress:
        loaded, steering_vector = open_with_model(vector, name, model, device, precision, progress, layer)
        asked = Prompt.of(prompt, system)
        result = deque(
            write_ladder(loaded, asked, steering_vector, strengths, settings, lambda: loaded, progress), 1
        ).pop()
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
