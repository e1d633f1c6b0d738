"""The jobs of the Compile tab."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from steering.audit.vocabulary import promoted_and_suppressed
from steering.catalogue.behaviours import gallery
from steering.making.autoencoders import find_reconstructor, load_reconstructor, load_verbalizer
from steering.making.drafting import draft_pair
from steering.making.verbalizing import Explanation, verbalize
from steering.progress import Progress
from steering.service.ladder_jobs import LadderRequest, LadderView, ladder_views
from steering.service.model_pool import ModelPool
from steering.service.recipes import CompiledRecipe, ShippedRecipe
from steering.texts.descriptions import Pair
from steering.vectors.vector import Vector

_NEAREST = 4


@dataclass(frozen=True)
class Insight:
    title: str
    promoted: list[str]
    suppressed: list[str]
    nearest: Sequence[tuple[str, float]] = ()


@dataclass(frozen=True)
class Compiled:
    vector: Vector
    insight: Insight
    ladder: LadderView | None = None


def compile_job(pool: ModelPool, progress: Progress, request: LadderRequest) -> Iterator[Compiled]:
    yield from show_vector(pool, progress, request, pool.vector(request.recipe, progress))


def show_vector(pool: ModelPool, progress: Progress, request: LadderRequest, vector: Vector) -> Iterator[Compiled]:
    """The vector's tokens, its ladder, and last its neighbours, which another model must compile first."""
    insight = Insight(f"{vector.name} ({vector.origin})", *promoted_and_suppressed(pool.model("chat"), vector))
    yield Compiled(vector, insight)
    for view in ladder_views(pool, vector, request, progress):
        yield Compiled(vector, insight, view)
    nearest = []
    for name, behaviour in gallery().items():
        other = pool.vector(ShippedRecipe(f"{name}-reconstructor"), progress)
        if vector.layer in other.arrays:
            nearest.append((behaviour.label, round(float(vector.net_direction @ other.direction_at(vector.layer)), 2)))
    yield Compiled(vector, replace(insight, nearest=sorted(nearest, key=lambda near: -near[1])[:_NEAREST]), view)


def draft_job(pool: ModelPool, progress: Progress, request: tuple[str, int]) -> Iterator[Pair]:
    yield draft_pair(pool.model("chat", progress), request[0], progress, seed=request[1])


@dataclass(frozen=True)
class VerbalizeRequest:
    """A vector's recipe, or a text and the place of one of its tokens."""

    subject: CompiledRecipe | str
    token: int = -1


def verbalize_job(pool: ModelPool, progress: Progress, request: VerbalizeRequest) -> Iterator[Explanation]:
    model = pool.model("chat", progress)
    subject = request.subject
    described = subject if isinstance(subject, str) else pool.vector(subject, progress)
    verbalizer = load_verbalizer(model, pool.verbalizer, progress)
    source = pool.reconstructor
    reconstructor = load_reconstructor(model, source, progress) if source else find_reconstructor(model, progress)
    progress("Describing", 0, 0)
    yield verbalize(model, described, token=request.token, verbalizer=verbalizer, reconstructor=reconstructor)
