"""Turn one description, or two, into a vector."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import get_args

import numpy as np

from nla.head import HeadReconstructor
from nla.reconstructor import Reconstructor
from steering import defaults
from steering.arguments import checks_arguments
from steering.catalogue.prompts import drafting_material
from steering.defaults import Compiler
from steering.errors import SteeringError
from steering.limits import check_length
from steering.making.autoencoders import Source, find_reconstructor, load_reconstructor
from steering.making.fitting.requests import fit_request
from steering.making.means import vector_between
from steering.model.activations import mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress, last, silent
from steering.texts.descriptions import Pair, checked_pairs
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector, unit

# Its vectors lie where activations vary most, so they act, and break the text, at a lower α than others.
_HEAD_ALPHA = 0.24


@checks_arguments
def compile_vector(
    model: Model,
    positive: str | Sequence[str],
    negative: str | Sequence[str] = "",
    compiler: str | None = None,
    *,
    name: str = "compiled",
    layer: int | None = None,
    reconstructor: Reconstructor | Source | None = None,
    writer: str | Model | None = None,
    writer_model: str | None = None,
    questions: Sequence[str] = (),
    seed: int = 0,
    progress: Progress = silent,
) -> Vector:
    """The vector toward what `positive` asks for or describes, and away from `negative`, which may be left out.

    By default a chat model's vector is `fitted` to example replies. Their `writer` is "self", a model or its name, or
    the address of an OpenAI-compatible endpoint that serves `writer_model`. It answers `questions` before our own.

    The `reconstructor` compiler predicts each described passage's activation at one layer, and `direct` takes the
    model's mean activation over the description itself. Lists of descriptions are taken as pairs.
    """
    check_compiler(compiler)
    pairs = checked_pairs(positive, negative)
    questions = [questions] if isinstance(questions, str) else questions
    for question in questions:
        check_length(question, "question")
    if layer is not None:
        model.identity.check_layer(layer)
    has_writer = bool(writer or writer_model)
    if compiler is None and fits_by_default(model.tokenizer.is_chat or has_writer, reconstructor, layer):
        compiler = "fitted"
    compiler = compiler or quick_compiler(model, reconstructor, layer, progress)
    if has_writer and compiler != "fitted":
        raise SteeringError("Only the fitted compiler has a writer: choose that compiler, or leave the writer out.")
    if reconstructor is not None and compiler != "reconstructor":
        raise SteeringError(f"The {compiler} compiler uses no Reconstructor: leave out one or the other.")

    if compiler == "fitted":
        if layer is not None:
            raise SteeringError("The fitted compiler steers many layers at once, so it takes no layer.")
        steps = fit_request(model, pairs, name, writer, writer_model, seed, progress=progress, questions=questions)
        return last(step for step in steps if isinstance(step, Vector))
    return quick_vector(model, pairs, compiler, name, layer, reconstructor, progress)


def quick_vector(
    model: Model,
    pairs: Sequence[Pair],
    compiler: str | None = None,
    name: str = "compiled",
    layer: int | None = None,
    reconstructor: Reconstructor | Source | None = None,
    progress: Progress = silent,
) -> Vector:
    """By the Reconstructor or the direct compiler."""
    pairs = with_negatives(pairs)
    compiler = compiler or quick_compiler(model, reconstructor, layer, progress)
    if compiler == "direct":
        vector = _direct(model, pairs, name, layer)
    else:
        vector = _reconstructed(model, pairs, name, layer, reconstructor, progress)
    provenance = {"method": compiler, "pairs": list(map(list, pairs)), **vector.provenance}
    return replace(vector, provenance=provenance, trait=Trait(descriptions=tuple(pairs)))


def check_compiler(compiler: str | None) -> None:
    if compiler not in (None, *get_args(Compiler)):
        raise SteeringError(f"Unknown compiler {compiler!r}: use fitted, reconstructor or direct.")


def fits_by_default(can_write: bool, reconstructor: object = None, layer: int | None = None) -> bool:
    """A fit needs a chat model to write its examples. Naming a Reconstructor or a layer asks for another compiler."""
    return can_write and reconstructor is None and layer is None


def quick_compiler(
    model: Model, reconstructor: object = None, layer: int | None = None, progress: Progress = silent
) -> Compiler:
    """The Reconstructor, if one is named or the model has one for that layer."""
    if reconstructor is not None:
        return "reconstructor"
    own = find_reconstructor(model, progress)
    return "reconstructor" if own and layer in (None, own.layer) else "direct"


def with_negatives(pairs: Sequence[Pair]) -> list[Pair]:
    """A difference needs two sides, so a lone description is set against a plain reply."""
    plain = drafting_material()["plain_instruction"]
    return [(positive, negative or plain) for positive, negative in pairs]


def _direct(model: Model, pairs: Sequence[Pair], name: str, layer: int | None) -> Vector:
    spans = [text_span(model, text, "description") for pair in pairs for text in pair]
    means = mean_activations(model, spans, range(model.identity.depth))
    return vector_between(model, name, means[0::2].mean(0), means[1::2].mean(0), layer, {})


def _reconstructed(
    model: Model,
    pairs: Sequence[Pair],
    name: str,
    layer: int | None,
    reconstructor: Reconstructor | Source | None,
    progress: Progress,
) -> Vector:
    descriptions = [text for pair in pairs for text in pair]
    for description in descriptions:
        text_span(model, description, "description")  # Too long a one is refused before gigabytes are fetched.
    if reconstructor is None or isinstance(reconstructor, str | PathLike):
        reconstructor = load_reconstructor(model, reconstructor, progress)
    if layer not in (None, reconstructor.layer):
        raise SteeringError(
            f"The Reconstructor predicts layer {reconstructor.layer}, not {layer}: "
            "the direct compiler works at any layer."
        )
    activations = reconstructor.reconstruct(descriptions)
    difference = (activations[0::2] - activations[1::2]).mean(0)
    if np.linalg.norm(difference) <= 1e-5 * np.linalg.norm(activations[0]):
        raise SteeringError("The descriptions cancel each other, so they give no direction.")
    return Vector(
        name=name,
        arrays={reconstructor.layer: unit(difference)},
        layers=(reconstructor.layer,),
        model=model.identity,
        alpha=_HEAD_ALPHA if isinstance(reconstructor, HeadReconstructor) else defaults.ALPHA,
        typical_norms={reconstructor.layer: model.typical_norms[reconstructor.layer]},
        provenance={"reconstructor": reconstructor.name},
    )
