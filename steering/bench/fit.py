"""Time a fit from a typed request, side by side with a scored ladder."""

import statistics

import steering
from steering.bench.speed import peak_memory_gb, processor
from steering.bench.transformers_baseline import timed
from steering.catalogue.prompts import example_prompts
from steering.model.loading import Model
from steering.progress import Progress

_REQUESTS = ("Talk like a pirate", "Mention owls in every answer", "Be very suspicious", "Talk like a chef")


def time_fit(model: Model, progress: Progress) -> dict[str, object]:
    """The first fit loads the writer, and the first ladder its scorers, so neither counts toward the medians."""
    vector, prompt = steering.load_vector("pirate", model), example_prompts(chat=True)[0]
    fits, ladders = [], []
    for request in _REQUESTS:
        fits.append(timed(steering.compile_vector, model, request, progress=progress))
        ladders.append(timed(steering.generate_ladder, model, prompt, vector, progress=progress))
    fit, ladder = statistics.median(fits[1:]), statistics.median(ladders[1:])
    figures = {"first_fit": fits[0], "fit": fit, "scored_ladder": ladder, "ratio": fit / ladder}
    rounded = {name: round(figure, 1) for name, figure in figures.items()}
    return {"processor": processor(), **rounded, "peak_memory_gb": peak_memory_gb()}
