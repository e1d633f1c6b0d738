"""`steering ladder` and `steering generate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import steering
from steering import defaults, limits
from steering.cli import options
from steering.cli.many import Source, answer_file
from steering.cli.output import announce, note, print_json, print_table, printable, progress_bar
from steering.errors import SteeringError
from steering.generation.written import marked
from steering.limits import check_alpha, check_length
from steering.model.prompt import Asked, Prompt
from steering.progress import last
from steering.settings import Settings
from steering.texts.conversations import read_messages
from steering.texts.lists import parse_numbers

if TYPE_CHECKING:
    from steering.generation.ladder import Rung

PromptText = Annotated[str | None, typer.Argument(help="The text to continue, or the message for a chat model.")]
Messages = Annotated[Path | None, typer.Option(help="A JSON file of messages, which the prompt, if any, follows.")]


@options.setting_flags()
def generate(
    prompt: PromptText = None,
    vector: options.VectorSource = defaults.VECTOR,
    alpha: options.OwnAlpha = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    messages: Messages = None,
    prompts: Annotated[Path | None, typer.Option(help="A file of prompts: one a line, or a table of them.")] = None,
    out: Annotated[Path | None, typer.Option(help="JSON Lines for their replies. Run it again to resume.")] = None,
    ray: options.Ray = None,
    workers: options.Workers = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
    **chosen: Any,
) -> None:
    """Write one steered text, or one for each prompt of a file."""
    settings = Settings(**chosen)
    if prompts and (prompt or messages):
        raise SteeringError("There is both a file of --prompts and a single prompt: give one of them.")
    if (not prompts and (out or ray)) or (workers and not ray):
        raise SteeringError("--out and --ray are for a file of --prompts, and --workers is for --ray.")
    if prompts:
        source = Source(vector, name, model, device, precision)
        return answer_file(prompts, out, source, alpha, settings, ray, workers)
    asked = _asked(prompt, messages, settings)
    check_alpha(alpha or 0)
    announce(model)

    from steering.generation.decoding import write_texts
    from steering.generation.many import steered_row
    from steering.making.by_name import open_with_model

    model = model or options.default_model(vector, [asked], settings)
    with progress_bar() as progress:
        loaded, opened = open_with_model(
            vector, name, model, device, precision, progress, settings.layer, [_whole(asked)]
        )
        row = steered_row(loaded, asked, opened, alpha, settings)
        (text,) = write_texts(loaded, [row], settings, progress)
    if as_json:
        made_by = {"alpha": row.alpha, "vector": opened.name, "model": loaded.name}
        return print_json({"text": text, "finished": text.finished, **made_by})
    print("\n".join(map(printable, text.split("\n"))))
    if not text.finished:
        note("The text was cut at the limit of tokens, before the model ended it.")


@options.setting_flags()
def ladder(
    prompt: PromptText = None,
    vector: options.VectorSource = defaults.VECTOR,
    alphas: options.Alphas = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    messages: Messages = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    as_json: options.AsJson = False,
    **chosen: Any,
) -> None:
    """Continue a prompt at many strengths, by default twelve, and find where the text breaks."""
    settings = Settings(**chosen)
    asked = _asked(prompt, messages, settings)
    strengths = parse_numbers(alphas, "α") if alphas else None
    if strengths and len(set(strengths)) > limits.RUNGS:
        raise SteeringError(f"A ladder has 1 to {limits.RUNGS} rungs, not {len(set(strengths)):,}.")
    for alpha in strengths or ():
        check_alpha(alpha)
    announce(model)

    from steering.generation.ladder_scoring import score_ladder
    from steering.making.by_name import open_with_model

    model = model or options.default_model(vector, [asked], settings)
    with progress_bar() as progress:
        loaded, opened = open_with_model(
            vector, name, model, device, precision, progress, settings.layer, [_whole(asked)]
        )
        written = last(steering.stream_ladder(loaded, asked, opened, strengths, progress=progress, **chosen))
    if not as_json:
        print_table(("α", "text"), [(f"{r.alpha:g}", marked(r.text.strip(), r.finished)) for r in written.rungs])
    with progress_bar() as progress:
        result = score_ladder(loaded, written, opened, settings.reply_start, progress=progress)
    if as_json:
        return print_json(result.to_dict())
    print_table(("α", "coherence", "trait"), map(_marks, result.rungs))
    print(result.verdict())


def _asked(text: str | None, messages: Path | None, settings: Settings) -> Asked:
    if text is not None:
        check_length(text, "prompt")
    if messages is None:
        if text is None:
            raise SteeringError("Missing argument PROMPT: give one, or a file of --messages.")
        return text
    conversation = read_messages(messages)
    if text:
        conversation.append({"role": "user", "content": text})
    Prompt.of(conversation, settings.system)  # A mistake is refused before a model loads.
    return conversation


def _whole(asked: Asked) -> str:
    return "\n".join(text for _, text in Prompt.of(asked).messages)


def _marks(rung: "Rung") -> tuple[str, ...]:
    coherence = f"{rung.coherence:.2f}"
    if rung.broken:
        coherence += " broken"
    elif rung.on_prompt is False:
        coherence += " off prompt"
    trait = "" if rung.trait is None else f"{rung.trait:.2f}"
    return f"{rung.alpha:g}", coherence, trait
