"""Turn one description, or two, into a vector."""

import warnings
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
from steering.generation.caveats import caveat_for
from steering.limits import check_length
from steering.making.autoencoders import Source, find_reconstructor, gives_offsets, load_reconstructor
from steering.making.fitting.requests import fit_request
from steering.making.means import vector_between
from steering.model.activations import mean_activations, text_span
from steering.model.identity import ModelIdentity
from steering.model.loading import Model
from steering.progress import Progress, last, silent
from steering.texts.descriptions import Pair, checked_pairs
from steering.vectors.trait import Trait
from steering.vectors.vector import Array, Vector, unit


class CaveatWarning(UserWarning):
    """The request is beyond the model."""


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
    questions: str | Sequence[str] = (),
    seed: int = 0,
    progress: Progress = silent,
) -> Vector:
    """The vector toward what `positive` asks for or describes, and away from `negative`, which may be left out.

    The `reconstructor` compiler reads the texts once, and is the default where it gives offsets for many blocks.
    Given a `layer`, it predicts each described passage's activation there. `direct` takes the model's mean activation
    over the description itself. Lists of descriptions are taken as pairs.

    Other chat models' vectors are `fitted` to example replies. Their `writer` is "self", a model or its name, or the
    address of an OpenAI-compatible endpoint that serves `writer_model`. It answers `questions` before our own.
    """
    check_compiler(compiler)
    pairs = checked_pairs(positive, negative)
    questions = [questions] if isinstance(questions, str) else questions
    for question in questions:
        check_length(question, "question")
    if layer is not None:
        model.identity.check_layer(layer)
    has_writer = bool(writer or writer_model)
    is_chat, asks_for_examples = model.tokenizer.is_chat, has_writer or bool(questions and model.tokenizer.is_chat)
    if compiler is None and fits_by_default(model.identity, is_chat, asks_for_examples, reconstructor, layer):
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
        vector = last(step for step in steps if isinstance(step, Vector))
    else:
        vector = quick_vector(model, pairs, compiler, name, layer, reconstructor, progress, offsets=layer is None)
    if caveat := caveat_for(vector):
        warnings.warn(caveat, CaveatWarning, stacklevel=3)
    return vector


def quick_vector(
    model: Model,
    pairs: Sequence[Pair],
    compiler: str | None = None,
    name: str = "compiled",
    layer: int | None = None,
    reconstructor: Reconstructor | Source | None = None,
    progress: Progress = silent,
    offsets: bool = False,
) -> Vector:
    """By the Reconstructor or the direct compiler. It steers at one layer, unless it takes a head's `offsets`."""
    pairs = with_negatives(pairs)
    compiler = compiler or quick_compiler(model, reconstructor, layer, progress)
    if compiler == "direct":
        vector = _direct(model, pairs, name, layer)
    else:
        vector = _reconstructed(model, pairs, name, layer, reconstructor, progress, offsets)
    provenance = {"method": compiler, "pairs": list(map(list, pairs)), **vector.provenance}
    return replace(vector, provenance=provenance, trait=Trait(descriptions=tuple(pairs)))


def check_compiler(compiler: str | None) -> None:
    if compiler not in (None, *get_args(Compiler)):
        raise SteeringError(f"Unknown compiler {compiler!r}: use fitted, reconstructor or direct.")


def fits_by_default(
    model: ModelIdentity | str,
    is_chat: bool,
    asks_for_examples: bool = False,
    reconstructor: object = None,
    layer: int | None = None,
) -> bool:
    """A chat model fits, unless its Reconstructor gives offsets. Options that only one compiler takes ask for it."""
    if reconstructor is not None or layer is not None:
        return False
    return asks_for_examples or (is_chat and not gives_offsets(model))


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
    offsets: bool,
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
    vector = Vector(
        name=name,
        arrays={reconstructor.layer: unit(difference)},
        layers=(reconstructor.layer,),
        model=model.identity,
        alpha=defaults.HEAD_ALPHA if isinstance(reconstructor, HeadReconstructor) else defaults.ALPHA,
        typical_norms={reconstructor.layer: model.typical_norms[reconstructor.layer]},
        provenance={"reconstructor": reconstructor.name},
    )
    if offsets and isinstance(reconstructor, HeadReconstructor) and reconstructor.head.offsets:
        steering = {k: (rows[0::2] - rows[1::2]).mean(0) for k, rows in reconstructor.offsets(descriptions).items()}
        return _steering_by(model, vector, steering, reconstructor.head.offsets.alpha)
    return vector


def _steering_by(model: Model, activation: Vector, offsets: dict[int, Array], alpha: float) -> Vector:
    """The activation stays at the default layer, where it is read and adds nothing."""
    layers = (activation.layer, *offsets)
    return replace(
        activation,
        arrays={**activation.arrays, **{layer: unit(offset) for layer, offset in offsets.items()}},
        layers=layers,
        alpha=alpha,
        typical_norms={layer: model.typical_norms[layer] for layer in layers},
        strengths={activation.layer: 0, **{layer: float(np.linalg.norm(offset)) for layer, offset in offsets.items()}},
        is_fitted=True,
    )
