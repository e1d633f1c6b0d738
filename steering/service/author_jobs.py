"""The jobs of the Authors tab: a visitor's own author, and a live sweep."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import pandas as pd

from steering import defaults, limits
from steering.analysis.sweeps import best_cells, paired_rows
from steering.catalogue.authors import neutral_passages
from steering.catalogue.prompts import prompt_list
from steering.errors import SteeringError
from steering.making.authors import advice_on, extract_authors, fit_authors
from steering.making.pairs import vector_from_pairs
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.service.recipes import FileRecipe, Recipe, has_exemplars
from steering.settings import Settings
from steering.sweeps.study import Cell, heatmap_of
from steering.texts.pairs import ContrastPairs
from steering.texts.passages import Sample
from steering.vectors.operations import layers_around

_EXEMPLARS = 32
_NEUTRAL_PASSAGES = 100


@dataclass(frozen=True)
class ExtractRequest:
    texts: Mapping[str, Sample] | ContrastPairs
    target: str = "author"
    fit: bool = False


@dataclass(frozen=True)
class Extracted:
    recipe: FileRecipe
    advice: str


def extract_job(pool: ModelPool, progress: Progress, request: ExtractRequest) -> Iterator[list[Extracted]]:
    model, texts = pool.model(request.target, progress), request.texts
    if isinstance(texts, ContrastPairs):
        vector = vector_from_pairs(model, texts, progress, fit=request.fit)
        yield [Extracted(FileRecipe.of(vector, request.target), advice_on(vector))]
        return
    vectors = fit_authors(model, texts, progress) if request.fit else extract_authors(model, texts, None, progress)
    yield [Extracted(FileRecipe.of(v, request.target, texts[v.name].texts[:_EXEMPLARS]), advice_on(v)) for v in vectors]


@dataclass(frozen=True)
class LiveSweep:
    recipe: Recipe
    layers: tuple[int, ...] | None
    """By default the vector's own, with one on each side."""
    alphas: tuple[float, ...]
    prompts: int

    def __post_init__(self) -> None:
        texts = len(self.layers or range(3)) * len(self.alphas) * self.prompts
        if not 1 <= texts <= limits.LIVE_SWEEP_TEXTS or self.prompts > 100:
            raise SteeringError(
                f"A live sweep writes 1 to {limits.LIVE_SWEEP_TEXTS} texts (layers × strengths × prompts), "
                "on up to 100 prompts: use `steering sweep` for more."
            )


def live_sweep_job(pool: ModelPool, progress: Progress, request: LiveSweep) -> Iterator[list[Cell]]:
    # scikit-learn takes a second to import, and the page should not wait for it.
    from steering.scoring.files import fit_scorers, shipped_scorers
    from steering.sweeps.grid import Sweep, author_of, run_batch

    recipe = request.recipe
    model, vector = pool.model(recipe.target, progress), pool.vector(recipe, progress)
    prompts = prompt_list("narrative")[: request.prompts]
    sweep = Sweep(
        [vector],
        request.layers or layers_around(vector),
        request.alphas,
        prompts,
        Settings(tokens=defaults.SWEEP_TOKENS),
    )
    progress("Preparing the scorers", 0, 0)
    if isinstance(recipe, FileRecipe) and recipe.exemplars:
        scorers = fit_scorers({author_of(vector.name): recipe.exemplars}, neutral_passages(_NEUTRAL_PASSAGES))
    elif has_exemplars(recipe):
        scorers = shipped_scorers()
    else:
        raise SteeringError("This vector has no exemplar texts to score by: choose an author, or make your own.")
    rows, batches = [], list(sweep.batches(model))
    for done, batch in enumerate(batches, 1):

        def report(label: str, step: float, steps: float, done: int = done) -> None:
            progress(f"Batch {done} of {len(batches)}: {label.lower()}", step, steps)

        rows += run_batch(model, scorers, sweep, batch, report)
        pairs = paired_rows(pd.DataFrame(rows))
        yield heatmap_of(pairs, asdict(recipe), "stylometric", best_cells(pairs))
