"""Write the ladders that the Authors tab sets side by side."""

from pathlib import Path

from steering import defaults
from steering.catalogue.authors import authors
from steering.catalogue.ladders import VOICES_FILE
from steering.catalogue.vectors import shipped_vectors
from steering.generation.ladder_writing import generate_ladder
from steering.generation.strengths import spread_alphas
from steering.model.loading import Model
from steering.progress import Progress
from steering.storage import write_json
from steering.texts.obscenity import masked
from steering.vectors.vector import Vector

_STRONGEST = 1.65


def build_voices(model: Model, root: Path, folder: Path, progress: Progress) -> None:
    """At the default prompt and seed, which nothing chose for their texts."""
    vectors = {v.name: v for v in (*shipped_vectors(), *shipped_vectors(root)) if v.model == model.identity}

    def voice(label: str, vector: Vector) -> dict[str, object]:
        ladder = generate_ladder(model, defaults.PROMPT, vector, spread_alphas(_STRONGEST), progress=progress)
        rungs = [
            {"alpha": rung.alpha, "text": masked(rung.text), "coherence": rung.coherence, "finished": rung.finished}
            for rung in ladder.rungs
        ]
        return {"label": label, "breaks_at": ladder.breaks_at, "rungs": rungs}

    methods = {
        method: [voice(author.label, vectors[name + suffix]) for name, author in authors().items()]
        for method, suffix in (("mean", "-mean"), ("fitted", ""))
    }
    write_json(folder / VOICES_FILE, {"prompt": defaults.PROMPT, **methods})
