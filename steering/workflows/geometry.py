"""What a pair's reconstructions look like beside the gallery's, and which of its parts carry the signal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from nla.register import Part, ablate
from steering import limits
from steering.analysis.geometry import composition, cosines, mean_pairwise_cosine
from steering.errors import SteeringError
from steering.model.activations import Array
from steering.progress import Progress
from steering.vectors.compiling import Pair
from steering.workflows.auditor import NEUTRAL_SYSTEM, Auditor, Subject
from steering.workflows.behaviours import gallery, pairs_with_no_trait
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.recipes import described


@dataclass(frozen=True)
class GeometryRequest:
    subject: Subject
    others: tuple[str, ...] = ()
    """Gallery names, to compose the vector of."""
    build_reference: bool = False


def flat(pairs: Sequence[Pair]) -> list[str]:
    return [text for pair in pairs for text in pair]


def difference(readings: Array) -> Array:
    return np.asarray((readings[0::2] - readings[1::2]).mean(0))


def rival_directions(auditor: Auditor, subject: Subject, layer: int) -> dict[str, Array]:
    """The other ways to get the same vector, as far as the subject has the texts for them."""
    rivals = {}
    if subject.instruction and subject.opposite_instruction not in ("", subject.instruction):
        plain = [subject.instruction, subject.opposite_instruction]
        compiled_here = layer == auditor.compiler_layer()
        rivals["plain"] = difference(auditor.reconstruct(plain) if compiled_here else auditor.direct(plain, layer))
    if pairs := described(subject.recipe).pairs:
        rivals["direct"] = difference(auditor.direct(flat(pairs), layer))
    return rivals


def measure_geometry(auditor: Auditor, request: GeometryRequest) -> dict[str, Any]:
    subject, layer = request.subject, auditor.compiler_layer()
    pairs = _pairs_of(subject)
    groups = {behaviour.label: behaviour.pairs for behaviour in gallery().values()}
    name = gallery()[subject.recipe.name].label if subject.recipe.shipped else f"{subject.recipe.name} (yours)"
    readings = {label: auditor.reconstruct(flat(group)) for label, group in (groups | {name: pairs}).items()}
    ends = np.stack([read.reshape(-1, 2, read.shape[-1]).mean(0) for read in readings.values()])
    traitless_ends = auditor.reconstruct(flat(pairs_with_no_trait())).reshape(-1, 2, ends.shape[-1])
    traitless, own = traitless_ends[:, 0] - traitless_ends[:, 1], difference(readings[name])
    reference = auditor.reference(subject, layer, build=request.build_reference)

    def to_reference(direction: Array) -> float | None:
        return None if reference is None or not direction.any() else float(cosines(direction, reference))

    ablations = {"nothing": (1.0, to_reference(own))}
    for part in get_args(Part):
        # Both sides lose the part, or the change would only show that they no longer match.
        left = difference(auditor.reconstruct([ablate(text, part) or "." for text in flat(pairs)]))
        ablations[part] = float(cosines(left, own)) if left.any() else 0.0, to_reference(left)
    kinds = {"compiled": own, "single": readings[name][0], **rival_directions(auditor, subject, layer)}
    others = [gallery()[other].label for other in request.others if other in gallery()]
    basis = {other: difference(readings[other]) for other in others if other != name}
    return {
        "model": auditor.model_name,
        "layer": layer,
        "name": name,
        "names": list(readings),
        "ends": ends,
        "traitless_ends": traitless_ends,
        "shared_anyway": mean_pairwise_cosine(auditor.replies(NEUTRAL_SYSTEM, layer).means),
        "alignment": None if reference is None else {kind: to_reference(d) for kind, d in kinds.items()},
        "traitless": None if reference is None else float(np.percentile(np.abs(cosines(traitless, reference)), 95)),
        "ablations": ablations,
        "composition": _composed(own, basis, traitless) if basis else None,
    }


def geometry_job(lab: Lab, progress: Progress, request: GeometryRequest) -> Results:
    yield "geometry", measure_geometry(Auditor(lab, progress), request)


def words_job(lab: Lab, progress: Progress, subject: Subject) -> Results:
    """For each word of the first pair, one minus the cosine between the pair's vector with it and without it."""
    auditor, pair = Auditor(lab, progress), _pairs_of(subject)[0]
    sides = [re.findall(r"\S+\s*", text) for text in pair]
    if sum(map(len, sides)) > limits.SHADED_WORDS:
        raise SteeringError(f"The first pair is too long to shade: the limit is {limits.SHADED_WORDS} words.")
    whole, shaded = auditor.reconstruct(pair), []
    for side, words in enumerate(sides):
        without = auditor.reconstruct(["".join(words[:i] + words[i + 1 :]).strip() or "." for i in range(len(words))])
        left = without - whole[1 - side]
        moved = [1 - float(cosines(row, whole[side] - whole[1 - side])) if row.any() else 1.0 for row in left]
        shaded.append(list(zip(words, moved, strict=True)))
    yield "words", shaded


def _pairs_of(subject: Subject) -> Sequence[Pair]:
    if not subject.recipe.has_pair:
        raise SteeringError("This panel needs a pair of descriptions: choose a gallery vector, or compile one.")
    return described(subject.recipe).pairs


def _composed(own: Array, basis: dict[str, Array], traitless: Array) -> dict[str, Any]:
    weights, outside = composition(own, list(basis.values()))
    by_chance = np.median([1 - composition(row, list(basis.values()))[1] for row in traitless])
    return {"weights": dict(zip(basis, weights.tolist(), strict=True)), "inside": 1 - outside, "by_chance": by_chance}
