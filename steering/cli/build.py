"""`steering build`: regenerate what is in `precomputed_vectors/`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from steering import defaults
from steering.cli import options
from steering.cli.output import note, print_json, progress_bar
from steering.errors import SteeringError
from steering.model.profiles import PROFILES, profile_of, ships_reconstructor
from steering.paths import PRECOMPUTED, results_folder, work_folder
from steering.progress import Progress
from steering.storage import write_atomically, write_json
from steering.texts.passages import MOST_PASSAGES

if TYPE_CHECKING:
    from steering.model.loading import Model

app = typer.Typer(rich_markup_mode=None)

_PASSAGES_HELP = "Real passages by the three authors: JSON Lines with author, work and text."
Passages = Annotated[Path, typer.Option(help=_PASSAGES_HELP)]
Root = Annotated[Path, typer.Option("--out", help="Where to write, in one folder per model.")]

# The chat model reads three times more slowly, and its directions are steady well before this many.
_CHAT_PASSAGES = 128
_CHECKED_TEXTS = 40
_PROFILED = [profile.name for profile in PROFILES]


@app.callback(invoke_without_command=True)
def everything(
    context: typer.Context,
    passages: Annotated[Path | None, typer.Option(help=_PASSAGES_HELP)] = None,
    root: Root = PRECOMPUTED,
) -> None:
    """Rebuild the shipped vectors and results: all of them, or the part named."""
    if context.invoked_subcommand:
        return
    for name in _PROFILED:
        _note_identity(name, root)
    if passages:
        authors(passages, root=root)
        style_scorers(passages, root=root)
        coherence_weights(passages, root=root)
        coherence(passages, root=root)
    else:
        note("Keeping what comes from real books: give --passages to rebuild that too.")
    reconstructor(root=root)
    compilers(root=root)
    gallery(root=root)
    fitted(passages, root=root)
    reader(root=root)
    ladders(root=root)
    voices(root=root)
    study(root=root)
    audit(root=root)
    sample_log(root=root)


@app.command("model")
def chat_model(name: Annotated[str, typer.Argument(help="As its profile has it.")]) -> None:
    """All that a chat model needs once it has a profile: its identity, its fitted vectors and its stored ladders."""
    if name not in _PROFILED:
        raise SteeringError(f"{name} has no profile: add one to steering/model/profiles.py.")
    _note_identity(name, PRECOMPUTED)
    fitted(models=[name])
    ladders(models=[name])


@app.command()
def authors(passages: Passages, models: options.ModelNames = None, root: Root = PRECOMPUTED) -> None:
    """The authors' vectors."""
    from steering.build.authors import build_authors, read_real_passages
    from steering.catalogue.vectors import AUTHORS_FILE
    from steering.vectors.files import save_vectors

    for model, folder, progress in _each(models, root):
        samples = read_real_passages(passages, _CHAT_PASSAGES if model.tokenizer.is_chat else MOST_PASSAGES)
        save_vectors(build_authors(model, samples, progress), folder / AUTHORS_FILE, overwrite=True)


@app.command()
def style_scorers(passages: Passages, root: Root = PRECOMPUTED) -> None:
    """The centroid scorer and the author classifier, and how well each scorer does on works that it has not seen."""
    from steering.build.authors import read_real_passages
    from steering.build.study import build_scorers, check_scorers

    real = read_real_passages(passages, MOST_PASSAGES)
    for model, folder, progress in _each([defaults.AUTHOR_MODEL], root):
        build_scorers(model, real, folder, progress)
        write_json(folder / "style_scorers.json", check_scorers(model, real, progress))


@app.command()
def study(
    grid: Annotated[
        Literal["variants", "paper", "ours", "fitted"] | None, typer.Option(help="By default, all.")
    ] = None,
    root: Root = PRECOMPUTED,
) -> None:
    """The sweeps behind the Authors tab, and the texts that it shows for each cell."""
    from steering.build.study import GRIDS, build_grid
    from steering.build.study_samples import build_samples

    for model, folder, progress in _each([defaults.AUTHOR_MODEL], root):
        for name in [grid] if grid else GRIDS:
            build_grid(model, name, folder, progress)
        build_samples(model, folder, progress)


@app.command()
def sample_log(root: Root = PRECOMPUTED) -> None:
    """The ordinary replies as the chat model reads them, and the log that Detect opens on."""
    from steering.build.sample_log import build_sample_log

    for model, folder, progress in _each([defaults.CHAT_MODEL], root):
        build_sample_log(model, folder, progress)


@app.command()
def reconstructor(
    model: options.ModelName = defaults.CHAT_MODEL,
    layer: options.Layer = None,
    voices: Annotated[int | None, typer.Option(min=10, help="A trial on only this many voices and requests.")] = None,
    keeps_activation: Annotated[
        bool, typer.Option("--offsets-only", help="Train the offsets, and keep the activation of the model's head.")
    ] = False,
    device: options.Device = None,
    root: Annotated[Path | None, typer.Option("--out", help="By default, where the app looks for it.")] = None,
) -> None:
    """Train a Reconstructor for any model. After an interruption it goes on where it stopped."""
    if keeps_activation and layer is not None:
        raise SteeringError("--layer is the activation's, which --offsets-only keeps: leave out one or the other.")
    from steering.build.reconstructor import train_reconstructor
    from steering.making.autoencoders import HEAD_FILE, trained_head_path
    from steering.model.loading import load_model

    with progress_bar() as progress:
        loaded = load_model(model, device, progress=progress)
        head, report = train_reconstructor(loaded, progress, layer, voices, keeps_activation)
    path = _folder(loaded, root or PRECOMPUTED, trial=voices is not None or layer is not None) / HEAD_FILE
    if root is None and not ships_reconstructor(loaded.identity):
        path = trained_head_path(loaded.identity)
    write_atomically(path, head.file_bytes(), overwrite=True)
    write_json(path.with_suffix(".json"), report)
    print_json(report)
    note(f"Wrote {path}")


@app.command()
def compilers(model: options.ModelName = defaults.CHAT_MODEL, root: Root = PRECOMPUTED) -> None:
    """Each compiler's cosine to reference vectors, and how well it steers, on behaviours kept out of training."""
    from steering.bench.compiled import measure_steering
    from steering.build.compilers import measure_compilers
    from steering.catalogue.behaviours import held_out_behaviours

    for loaded, folder, progress in _each([model], root):
        report = measure_compilers(loaded, held_out_behaviours(), progress, _head_in(folder))
        if loaded.tokenizer.is_chat:
            report["steering"] = measure_steering(loaded, progress, _head_in(folder))
        write_json(folder / "compilers.json", report)
        print_json({name: report[name] for name in ("means", "steering") if name in report})


@app.command()
def gallery(model: options.ModelName = defaults.CHAT_MODEL, root: Root = PRECOMPUTED) -> None:
    """The gallery's compiled vectors, and their references."""
    from steering.build.gallery import build_gallery
    from steering.catalogue.vectors import GALLERY_FILE
    from steering.vectors.files import save_vectors

    for loaded, folder, progress in _each([model], root):
        save_vectors(build_gallery(loaded, progress, _head_in(folder)), folder / GALLERY_FILE, overwrite=True)


@app.command()
def fitted(
    passages: Annotated[Path | None, typer.Option(help=_PASSAGES_HELP)] = None,
    models: options.ModelNames = None,
    root: Root = PRECOMPUTED,
) -> None:
    """The fitted vectors of the gallery and, given passages, of the authors."""
    from steering.build.authors import read_real_passages
    from steering.build.fitted import build_fitted
    from steering.catalogue.vectors import FITTED_FILE
    from steering.vectors.files import save_vectors

    real = read_real_passages(passages, MOST_PASSAGES) if passages else {}
    for model, folder, progress in _each(models or _PROFILED, root):
        vectors = build_fitted(model, real, folder / FITTED_FILE, progress)
        if vectors:
            save_vectors(vectors, folder / FITTED_FILE, overwrite=True)


@app.command()
def audit(root: Root = PRECOMPUTED) -> None:
    """The gallery's results in Geometry and Detect."""
    from steering.build.audit import build_audit

    with progress_bar() as progress:
        print_json(build_audit(results_folder(defaults.CHAT_MODEL, root), progress))


@app.command()
def ladders(models: options.ModelNames = None, root: Root = PRECOMPUTED) -> None:
    """The stored ladders that the page opens on."""
    from steering.build.ladders import build_opening_ladder, build_stored_ladders
    from steering.catalogue.vectors import shipped_vectors

    for model, folder, progress in _each(models or _PROFILED, root):
        vectors = [vector for vector in shipped_vectors(root) if vector.model == model.identity]
        build_stored_ladders(
            model, vectors or [v for v in shipped_vectors() if v.model == model.identity], folder, progress
        )
        if ships_reconstructor(model.identity):
            build_opening_ladder(model, folder, progress)


@app.command()
def voices(root: Root = PRECOMPUTED) -> None:
    """One prompt in the three authors' voices, for the Authors tab."""
    from steering.build.voices import build_voices

    for model, folder, progress in _each([defaults.AUTHOR_MODEL], root):
        build_voices(model, root, folder, progress)


@app.command()
def coherence_weights(passages: Passages, root: Root = PRECOMPUTED) -> None:
    """Fit the coherence score to the labelled ladders."""
    from steering.build.authors import read_real_passages
    from steering.build.coherence.weights import fit_weights
    from steering.generation.coherence import WEIGHTS_FILE
    from steering.service.model_pool import ModelPool

    with progress_bar() as progress:
        weights = fit_weights(ModelPool(), read_real_passages(passages, MOST_PASSAGES), progress)
    write_json(root / WEIGHTS_FILE, asdict(weights))


@app.command()
def reader(root: Root = PRECOMPUTED) -> None:
    """Train the reader of chat replies on the labelled ladders. It takes ten minutes or more."""
    from steering.build.coherence.labelled import training_and_tuning
    from steering.build.reader.training import build_reader
    from steering.scoring.reader import READER_FOLDER

    with progress_bar() as progress:
        ladders = training_and_tuning([defaults.CHAT_MODEL, defaults.LARGE_CHAT_MODEL])
        build_reader(*ladders, root / READER_FOLDER.name, progress)


@app.command()
def unlabelled(model: str, split: Literal["fitting", "training", "held_out"]) -> None:
    """Print a model's ladders for a reader to label, as JSON Lines."""
    from steering.build.coherence.labelling import unlabelled_ladders
    from steering.model.loading import load_model

    with progress_bar() as progress:
        for ladder in unlabelled_ladders(load_model(model, progress=progress), split, progress):
            print(json.dumps(ladder, ensure_ascii=False), flush=True)


@app.command()
def coherence(
    passages: Passages,
    models: options.ModelNames = None,
    root: Root = PRECOMPUTED,
    count: Annotated[int, typer.Option(min=1, help="Passages per author, and unsteered texts.")] = _CHECKED_TEXTS,
) -> None:
    """How the coherence score sorts real, unsteered, shuffled and looping texts."""
    from steering.build.authors import held_out_passages, read_real_passages
    from steering.build.coherence.calibration import calibrate
    from steering.catalogue.prompts import prompt_list

    real = held_out_passages(read_real_passages(passages, MOST_PASSAGES), count)
    for model, folder, progress in _each(models, root, trial=count != _CHECKED_TEXTS):
        # Even lines are for tuning, and odd lines for reporting.
        prompts = prompt_list("chat" if model.tokenizer.is_chat else "narrative")[1::2][:count]
        report = calibrate(model, real, prompts, progress)
        write_json(folder / "coherence.json", report)
        print_json(report)


def _note_identity(name: str, root: Path) -> None:
    from steering.build.identities import note_identity

    with progress_bar() as progress:
        note_identity(name, root, progress)


def _head_in(folder: Path) -> Path | None:
    """The head that this build has just trained, which may not be the shipped one."""
    from steering.making.autoencoders import HEAD_FILE

    return folder / HEAD_FILE if (folder / HEAD_FILE).is_file() else None


def _folder(model: "Model", root: Path, trial: bool) -> Path:
    """Only a full build with the very model that it is for may replace what ships."""
    profile, folder = profile_of(model.identity), results_folder(model.name, root)
    if root.resolve() != PRECOMPUTED:
        return folder
    if trial or (not profile and folder.resolve() in [known.folder for known in PROFILES]):
        return work_folder() / "trials" / folder.name
    return profile.folder if profile else folder


def _each(names: list[str] | None, root: Path, trial: bool = False) -> "Iterator[tuple[Model, Path, Progress]]":
    from steering.model.loading import load_model

    for name in names or defaults.MODELS.values():
        with progress_bar() as progress:
            model = load_model(name, progress=progress)
            yield model, _folder(model, root, trial), progress
        note(f"Wrote {_folder(model, root, trial)}")
