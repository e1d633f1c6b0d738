"""A file of prompts at one α, as rows of a log, so that a run resumes and spreads as a sweep does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from steering.generation.many import BATCH_ROWS, steered_rows, write_in_batches
from steering.model.loading import Model
from steering.model.prompt import Asked
from steering.settings import Settings
from steering.sweeps.grid import Logged, with_texts
from steering.sweeps.keys import digest_of, key_of
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Answering:
    vector: Vector
    alpha: float
    settings: Settings

    def batches(self, model: Model, prompts: Sequence[Asked]) -> Iterator[list[Logged]]:
        made_by = {"vector": self.vector.name, "alpha": self.alpha, "model": self.vector.model.short_name}
        made_by |= {"digest": digest_of(self.vector), "key": key_of(model, self.vector), **self.settings.keywords}
        rows = [{**made_by, "prompt_index": index, "prompt": prompt} for index, prompt in enumerate(prompts)]
        for start in range(0, len(rows), BATCH_ROWS):
            yield rows[start : start + BATCH_ROWS]

    def __call__(self, model: Model, batch: list[Logged]) -> list[Logged]:
        prompts = [row["prompt"] for row in batch]
        rows = steered_rows(model, prompts, self.vector, self.alpha, self.settings)
        return with_texts(batch, write_in_batches(model, rows, self.settings))
