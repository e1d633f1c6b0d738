"""`steering choose-alpha`."""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from steering.cli import options
from steering.cli.output import announce, note, print_json, print_table, progress_bar
from steering.errors import SteeringError
from steering.settings import Settings
from steering.storage import check_writable
from steering.texts.lists import parse_numbers
from steering.texts.prompts import read_plain_prompts

if TYPE_CHECKING:
    from steering.sweeps.choosing import Choice


# Only the settings that a log's rows hold.
@options.setting_flags(only=("seed", "temperature", "tokens"))
def choose_alpha(
    vector: options.VectorArgument,
    prompts: Annotated[Path, typer.Option(help="One prompt a line, or a table with a prompt column.")],
    alphas: options.Alphas = None,
    instruction: Annotated[
        str | None, typer.Option(help="The system prompt to compare with. By default, the vector's request.")
    ] = None,
    damage: Annotated[bool, typer.Option(help="Measure accuracy on easy public questions at each α.")] = True,
    save: Annotated[Path | None, typer.Option(help="A .npz to write the vector to, with that α as its own.")] = None,
    out: Annotated[Path | None, typer.Option(help="A JSON Lines log of every reply, from which a run resumes.")] = None,
    name: options.VectorName = None,
    model: options.VectorsModel = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    force: options.Force = False,
    as_json: options.AsJson = False,
    **chosen: Any,
) -> None:
    """Find the one α that gives the most whole replies to your prompts, and costs few right answers."""
    from steering.vectors.files import check_npz, save_vectors

    asked, strengths = read_plain_prompts(prompts), parse_numbers(alphas, "α") if alphas else None
    settings = Settings(**chosen)
    if save:
        check_writable(save, overwrite=force)
        check_npz(save)
    announce(model)

    from steering.making.by_name import open_with_model
    from steering.sweeps import choosing
    from steering.sweeps.log import local_runner, locked, run_sweep
    from steering.sweeps.marking import Marking

    with locked(out) if out else contextlib.nullcontext(), progress_bar() as progress:
        loaded, opened = open_with_model(vector, name, model, device, precision, progress)
        sweep = choosing.choice_sweep(opened, asked, strengths, settings)
        mark = Marking(sweep)
        if out:
            is_guarded = settings.guards_loops(loaded.tokenizer.is_chat)
            rows = run_sweep(sweep.batches(loaded), out, local_runner(loaded, mark), progress, is_guarded=is_guarded)
        else:
            rows = [row for batch in sweep.batches(loaded) for row in mark(loaded, batch, progress)]
        choice = choosing.choose_alpha(loaded, sweep, rows, instruction, damage, progress)
    if as_json:
        print_json(asdict(choice))
    else:
        _print(choice)
    if save:
        if choice.alpha is None:
            raise SteeringError("No strength was chosen, so there is no α to save.")
        save_vectors(choosing.with_alpha(opened, choice.alpha), save, overwrite=force)
        note(f"Wrote {save}")


def _print(choice: "Choice") -> None:
    columns = choice.columns
    rows = [
        [prompt, *(", ".join(column.replies[place].faults) or "whole" for column in columns)]
        for place, prompt in enumerate(choice.prompts)
    ]
    rows.append(["Whole replies", *(str(column.whole) for column in columns)])
    damages = [column.damage for column in columns if column.damage]
    if damages:
        rows.append(["Right answers, %", *(damage.accuracy.text(100, 0).replace("+", "") for damage in damages)])
        rows.append(["Change, in points", *(damage.change.text(100, 0) for damage in damages)])
    print_table(["Prompt", *(column.title for column in columns)], rows, width=160)
    print(choice.verdict)
    note("--json or --out gives every reply.")
