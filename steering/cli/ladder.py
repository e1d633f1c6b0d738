"""`steering ladder`."""

from typing import Annotated

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import announce, print_json, print_table, progress_bar
from steering.texts.typed import parse_numbers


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
    from steering.generation.decoding import check_alpha
    from steering.generation.ladder import context_of, score_ladder, stream_ladder
    from steering.generation.sampling import Sampling
    from steering.model.activations import check_length
    from steering.workflows.opening import open_with_model

    check_length(prompt, "prompt")
    strengths = parse_numbers(alphas, "α") if alphas else None
    for alpha in strengths or ():
        check_alpha(alpha)
    sampling = Sampling(temperature, top_p, repetition_penalty)
    announce(model)
    with progress_bar() as progress:
        loaded, steering_vector = open_with_model(vector, name, model, device, precision, progress, layer)
        steps = stream_ladder(
            loaded,
            prompt,
            steering_vector,
            strengths,
            tokens=tokens,
            seed=seed,
            sampling=sampling,
            scale=scale,
            system=system,
            reply_only=reply_only,
        )
        for step, written in enumerate(steps, 1):  # noqa: B007
            progress("Writing", step, tokens)
        result = score_ladder(loaded, written, context_of(loaded, prompt), progress)
    if as_json:
        return print_json(result.to_dict())
    rows = [(f"{r.alpha:g}", f"{r.coherence:.2f}{' broken' * r.broken}", r.text.strip()) for r in result.rungs]
    print_table(("α", "coherence", "text"), rows)
    print(result.verdict())
