"""The `steering` command. Each subcommand imports its work when it runs, so `--help` needs no torch."""

import io
import re
import sys

import typer

from steering.cli import audit, bench, build, choosing, deploy, export, ladder, making, page, serve, sweep, verbalize
from steering.cli.process import tune_allocator
from steering.errors import OUT_OF_MEMORY, SteeringError, first_line, is_out_of_memory

app = typer.Typer(
    help="Steer a language model by adding a vector to its activations.",
    epilog="For maintainers: `steering build` regenerates what ships, and `steering bench` measures it.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("app")(page.start)
app.command("serve")(serve.serve)
app.command("ladder")(ladder.ladder)
app.command("generate")(ladder.generate)
app.command("choose-alpha")(choosing.choose_alpha)
app.command("compile")(making.compile_pair)
app.command("extract")(making.extract)
app.command("detect")(audit.detect)
app.command("verdict")(audit.verdict)
app.command("evaluate")(audit.evaluate)
app.command("sweep")(sweep.sweep)
app.command("export")(export.export)
app.command("bake")(export.bake)
app.command("deploy")(deploy.deploy)
app.command("verbalize")(verbalize.verbalize)
app.add_typer(build.app, name="build", hidden=True)
app.add_typer(bench.app, name="bench", hidden=True)


def _sentence(cause: str) -> str:
    words = re.sub(r"^\[Errno \d+\] ", "", cause)
    return f"{words[:1].upper()}{words[1:]}."


def main(arguments: list[str] | None = None) -> None:
    tune_allocator()
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(arguments or ["--help"], prog_name="steering", standalone_mode=False)
    except (SteeringError, typer.TyperException) as error:
        message = error.format_message() if isinstance(error, typer.TyperException) else str(error)
        print("Error:", *message.split(), file=sys.stderr)
        status = 2
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    except (OSError, MemoryError, RuntimeError) as error:
        if not isinstance(error, OSError) and not is_out_of_memory(error):
            raise
        print("Error:", OUT_OF_MEMORY if is_out_of_memory(error) else _sentence(first_line(error)), file=sys.stderr)
        status = 2
    sys.exit(status or 0)
