"""Time a vector from a typed request, side by side with a ladder."""

import statistics

import steering
from steering.bench.speed import peak_memory_gb, processor
from steering.bench.transformers_baseline import timed
from steering.catalogue.prompts import example_prompts
from steering.generation.ladder_writing import stream_ladder
from steering.model.loading import Model
from steering.progress import Progress, last

_REQUESTS = ("Talk like a pirate", "Mention owls in every answer", "Be very suspicious", "Talk like a chef")


def time_compiler(model: Model, compiler: str, progress: Progress) -> dict[str, object]:
    """The first compile loads what it needs, and the first ladder its scorers, so neither counts toward the medians."""
    vector, prompt = steering.load_vector("pirate", model), example_prompts(chat=True)[0]
    compiles, written, scored = [], [], []
    for request in _REQUESTS:
        compiles.append(timed(steering.compile_vector, model, request, "", compiler, progress=progress))
        written.append(timed(lambda: last(stream_ladder(model, prompt, vector))))
        scored.append(timed(steering.generate_ladder, model, prompt, vector, progress=progress))
    seconds = {"compile": compiles, "written_ladder": written, "scored_ladder": scored}
    figures = {"first_compile": compiles[0], **{name: statistics.median(times[1:]) for name, times in seconds.items()}}
    figures["share_of_written_ladder"] = figures["compile"] / figures["written_ladder"]
    rounded = {name: round(figure, 2) for name, figure in figures.items()}
    return {"processor": processor(), **rounded, "peak_memory_gb": peak_memory_gb()}
