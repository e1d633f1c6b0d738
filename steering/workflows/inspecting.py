"""What the page says of a vector that has just been compiled."""

from dataclasses import asdict, dataclass, replace

from steering.progress import Progress
from steering.vectors.autoencoders import find_reconstructor, load_reconstructor, load_verbalizer
from steering.vectors.verbalizing import verbalize
from steering.vectors.vocabulary import promoted_and_suppressed
from steering.workflows.behaviours import gallery
from steering.workflows.jobs import Results
from steering.workflows.lab import Lab
from steering.workflows.ladders import LadderRequest, ladder_job
from steering.workflows.recipes import Recipe

_NEAREST = 4


def compile_job(lab: Lab, progress: Progress, request: LadderRequest) -> Results:
    """The vector's tokens, its ladder, and last its neighbours, which another model must compile first."""
    vector = lab.vector(request.recipe, progress)
    promoted, suppressed = promoted_and_suppressed(lab.model("chat"), vector)
    insight = {"promoted": promoted, "suppressed": suppressed, "nearest": []}
    yield "insight", insight
    yield from ladder_job(lab, progress, request)
    nearest = []
    for name, behaviour in gallery().items():
        other = lab.vector(Recipe(name), progress)
        if vector.layer in other.arrays:
            nearest.append((behaviour.label, round(float(vector.direction @ other.direction_at(vector.layer)), 2)))
    yield "insight", insight | {"nearest": sorted(nearest, key=lambda near: -near[1])[:_NEAREST]}


@dataclass(frozen=True)
class VerbalizeRequest:
    """A vector's recipe, or a text and the place of one of its tokens."""

    subject: Recipe | str
    token: int = -1


def verbalize_job(lab: Lab, progress: Progress, request: VerbalizeRequest) -> Results:
    model = lab.model("chat", progress)
    subject = request.subject
    described = lab.vector(replace(subject, role="chat"), progress) if isinstance(subject, Recipe) else subject
    verbalizer = load_verbalizer(model, lab.verbalizer, progress)
    source = lab.reconstructor
    reconstructor = load_reconstructor(model, source, progress) if source else find_reconstructor(model, progress)
    progress("Describing", 0, 0)
    explanation = verbalize(model, described, token=request.token, verbalizer=verbalizer, reconstructor=reconstructor)
    yield "explanation", asdict(explanation)
