"""Turn two descriptions into a vector."""

from collections.abc import Sequence
from dataclasses import replace

from nla.reconstructor import Reconstructor
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.making.autoencoders import Source, find_reconstructor
from steering.making.compilers import Compiler, Descriptions
from steering.making.compilers.direct import DIRECT
from steering.making.compilers.fitted import FITTED_COMPILER
from steering.making.compilers.reconstructor import RECONSTRUCTOR
from steering.model.activations import text_span
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.texts.descriptions import checked_pairs
from steering.vectors.vector import Vector

COMPILERS = {"reconstructor": RECONSTRUCTOR, "direct": DIRECT, "fitted": FITTED_COMPILER}


def compiler_named(name: str) -> Compiler:
    if name not in COMPILERS:
        raise SteeringError(f"Unknown compiler {name!r}: use {' or '.join(map(repr, COMPILERS))}.")
    return COMPILERS[name]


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
    seed: int = 0,
    progress: Progress = silent,
) -> Vector:
    """The direction from the passage that `negative` describes to the one that `positive` describes.

    Lists of descriptions are taken as pairs, and averaged. The `reconstructor` compiler predicts each passage's
    activation at one layer, and `direct` takes the model's mean activation over the description itself, at every
    layer. By default the model's Reconstructor is used if it has one for the layer, and `direct` otherwise.

    `fitted` takes a plain request, whose `negative` may be empty, and fits the vector to example replies. Their
    `writer` is "self", a model or its name, or the address of an OpenAI-compatible endpoint that serves `writer_model`.
    """
    writes = compiler is not None and compiler_named(compiler).uses_writer
    if not writes and (writer or writer_model):
        raise SteeringError("Only the fitted compiler has a writer: choose that compiler, or leave the writer out.")
    pairs = checked_pairs(positive, negative, needs_negative=not writes)
    asked = Descriptions(pairs, name, layer, reconstructor, writer, writer_model, seed)
    if layer is not None:
        model.identity.check_layer(layer)
    for text in filter(None, asked.texts):
        text_span(model, text, "description")
    if compiler is None:
        own = None if reconstructor else find_reconstructor(model, progress)
        compiler = "reconstructor" if reconstructor or (own and layer in (None, own.layer)) else "direct"
    if not compiler_named(compiler).uses_reconstructor and reconstructor is not None:
        raise SteeringError(f"The {compiler} compiler uses no Reconstructor: leave out one or the other.")
    vector = COMPILERS[compiler].compile(model, asked, progress)
    return replace(vector, provenance={"method": compiler, "pairs": list(map(list, asked.pairs)), **vector.provenance})
