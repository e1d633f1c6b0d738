"""`steering compile` and `steering extract`."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from steering import defaults, limits
from steering.cli import options
from steering.cli.output import announce, note, print_json, print_table, printable, progress_bar
from steering.errors import SteeringError
from steering.generation.written import marked
from steering.storage import check_writable
from steering.texts.choices import pair_weights
from steering.texts.descriptions import checked_pairs, read_trait
from steering.texts.hub import files_of
from steering.texts.pairs import read_pairs
from steering.texts.passages import MOST_PASSAGES, read_passages

if TYPE_CHECKING:
    from steering.vectors.vector import Vector

Out = Annotated[Path, typer.Option(help="The .npz file to write.")]


def compile_pair(
    out: Out,
    positive: Annotated[str, typer.Argument(help="What you want more of: a request, or a described passage.")] = "",
    negative: Annotated[str, typer.Argument(help="What you want less of. It may be left out.")] = "",
    trait_file: Annotated[
        Path | None, typer.Option("--from", help="A trait file of persona_vectors, in place of the descriptions.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The vector's name. By default, the file's.")] = None,
    model: options.ModelName = defaults.CHAT_MODEL,
    compiler: Annotated[
        str | None,
        typer.Option(help="reconstructor (the default model's default), fitted (other chat models') or direct."),
    ] = None,
    reconstructor: options.Reconstructor = None,
    writer: options.Writer = None,
    writer_model: options.WriterModel = None,
    seed: options.FitSeed = 0,
    layer: options.Layer = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Turn a request, or two descriptions, into a steering vector, and try it on three prompts."""
    _check_out(out, name, force)
    if trait_file and positive:
        raise SteeringError("Give descriptions or --from, not both.")
    pairs, questions = read_trait(trait_file) if trait_file else (checked_pairs(positive, negative), [])

    from steering.making.compiling import CaveatWarning, check_compiler, compile_vector, fits_by_default
    from steering.making.fitting.examples import checked_requests
    from steering.making.trial import trial_verdict, try_vector
    from steering.model.loading import is_chat_model, load_model

    check_compiler(compiler)
    is_long = max(len(text) for pair in pairs for text in pair) > limits.REQUEST_CHARACTERS
    if is_long and compiler is None:
        fits = fits_by_default(model, is_chat_model(model), bool(writer or questions), reconstructor, layer)
        compiler = "fitted" if fits else None
    if is_long and compiler == "fitted":
        checked_requests(pairs)
    announce(model)
    # The verdict gives the caveat.
    with progress_bar() as progress, warnings.catch_warnings(action="ignore", category=CaveatWarning):
        loaded = load_model(model, device, precision, progress)
        vector = compile_vector(
            loaded,
            [more for more, _ in pairs],
            [less for _, less in pairs],
            compiler,
            name=name or out.stem,
            layer=layer,
            reconstructor=reconstructor,
            writer=writer,
            writer_model=writer_model,
            questions=questions,
            seed=seed,
            progress=progress,
        )
    described = _save([vector], out, force, as_json)
    with progress_bar() as progress:
        trial = try_vector(loaded, vector, progress)
    if as_json:
        return print_json(described | {"trial": list(map(asdict, trial)), "verdict": trial_verdict(vector, trial)})
    rows = [[t.prompt, *(marked(text.text.strip(), text.finished) for text in (t.unsteered, t.steered))] for t in trial]
    print_table(["Prompt", "Unsteered", f"α = {trial[0].steered.alpha:g}"], rows)
    print(trial_verdict(vector, trial))


def extract(
    files: Annotated[
        list[Path], typer.Argument(help="Passages (.txt, .md, .csv, .jsonl or a Hub data set), or contrast pairs.")
    ],
    out: Out,
    contrast: Annotated[
        list[Path] | None, typer.Option(help="Texts to subtract, in place of the mean of all authors.")
    ] = None,
    against: Annotated[
        defaults.Against | None,
        typer.Option(help="all authors (the default for several), neutral prose (for one), or the paired originals."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The author of text that names none. By default, its file's name.")
    ] = None,
    column: options.Column = None,
    fit: Annotated[bool, typer.Option("--fit", help="Fit the vector, in place of a mean difference.")] = False,
    seed: options.FitSeed = 0,
    most: Annotated[int, typer.Option(min=1, help="The most pairs, or passages per author, to read.")] = MOST_PASSAGES,
    model: options.ModelName = defaults.AUTHOR_MODEL,
    layer: options.Layer = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Make one vector per author from their passages, or one from contrast pairs."""
    _check_out(out, name, force)
    if contrast and against:
        raise SteeringError("Give --contrast or --against, not both.")
    files, contrast = files_of(files), files_of(contrast or [])
    pairs = read_pairs(files, contrast, name, most, column)
    if pairs:
        pair_weights(pairs)  # A file with one matching letter is refused before a model loads.
    if against and (fit or pairs):
        raise SteeringError("--against is for the mean difference of authors' passages: leave it out.")
    if fit and layer is not None:
        raise SteeringError("A fit steers many layers at once, so it takes no --layer.")
    samples = {} if pairs else read_passages(files, name, most, column)
    texts = (
        []
        if pairs
        else [text for sample in read_passages(contrast, None, most, column).values() for text in sample.texts]
    )

    from steering.making.authors import advice_on, check_samples, extract_authors, fit_authors
    from steering.making.pairs import vector_from_pairs
    from steering.model.loading import load_model, refuse_past_context

    if not pairs:
        check_samples(samples, texts or against)
    elif not fit:
        refuse_past_context(model, pairs.texts)
    with progress_bar() as progress:
        loaded = load_model(model, device, precision, progress)
        if pairs:
            vectors = [vector_from_pairs(loaded, pairs, progress, fit=fit, layer=layer, seed=seed)]
        elif fit:
            vectors = fit_authors(loaded, samples, progress, texts, seed)
        else:
            vectors = extract_authors(loaded, samples, texts or against, progress, layer)
    for vector in vectors:
        note(f"{vector.name}: {advice_on(vector)}")
    described = _save(vectors, out, force, as_json)
    if as_json:
        print_json(described)


def _check_out(out: Path, name: str | None, force: bool) -> None:
    from steering.vectors.files import check_name, check_npz

    check_writable(out, overwrite=force)
    check_npz(out)
    check_name(name or out.stem)


def _save(vectors: "Sequence[Vector]", out: Path, force: bool, as_json: bool) -> dict[str, Any]:
    """Says what it wrote, or for JSON only returns that."""
    from steering.vectors.files import save_vectors

    save_vectors(vectors, out, overwrite=force)
    for vector in () if as_json else vectors:
        where = f"{len(vector.steered_layers)} layers" if vector.strengths else f"layer {vector.layer}"
        made = f"{vector.origin}; {where} of {vector.model.short_name}"
        print(printable(f"Wrote {vector.name} ({made}) to {out}"))
    described = [{"name": v.name, "layer": v.layer, "alpha": v.alpha, **v.provenance} for v in vectors]
    return {"file": str(out), "model": vectors[0].model.name, "vectors": described}
