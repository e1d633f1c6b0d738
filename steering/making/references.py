"""Reference vectors, built the conventional way: from the activations of labelled replies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steering.catalogue.behaviours import Behaviour
from steering.catalogue.prompts import prompt_list
from steering.generation.replies import Ask, read_replies, write_replies
from steering.model.activations import Array
from steering.model.loading import Model
from steering.progress import Progress
from steering.vectors.vector import Vector, unit

REPLIES_A_SIDE = 32
REPLY_TOKENS = 40
_SEEDS = 2


@dataclass(frozen=True)
class Reference:
    means: Array
    """[eliciting or opposing, reply, layer, width]. Replies to the same prompt are side by side."""
    layers: tuple[int, ...]

    def direction(self, layer: int, replies: slice = slice(None)) -> Array:
        eliciting, opposing = self.means[:, replies, self.layers.index(layer)].mean(1)
        return unit(eliciting - opposing)

    def agreement(self, layer: int) -> float:
        """The cosine between the directions of two halves that share no prompt."""
        half = self.means.shape[1] // 2
        return float(self.direction(layer, slice(half)) @ self.direction(layer, slice(half, None)))


def reference_prompts() -> list[str]:
    """From the odd lines, which no training sees."""
    return prompt_list("chat")[1::2][: REPLIES_A_SIDE // _SEEDS]


def build_references(
    model: Model,
    behaviours: Sequence[Behaviour],
    layers: Sequence[int],
    progress: Progress,
    *,
    resumable: bool = False,
    replies_a_side: int = REPLIES_A_SIDE,
) -> list[Reference]:
    """Replies under each eliciting system prompt, against replies under the opposing one."""
    prompts = [prompt for prompt in reference_prompts() for _ in range(_SEEDS)][:replies_a_side]
    systems = [system for behaviour in behaviours for system in (behaviour.eliciting, behaviour.opposing)]
    replies = []
    for done, system in enumerate(systems):

        def report(label: str, written: float, total: float, done: int = done) -> None:
            progress(label, done + written / total, len(systems))

        # A batch with one system prompt reads it once.
        asks = [Ask(system, prompt, seed) for seed, prompt in enumerate(prompts)]
        replies += write_replies(model, asks, REPLY_TOKENS, report, resumable=resumable)
    means = read_replies(model, prompts * len(systems), replies, layers, progress, resumable=resumable)
    return [Reference(part, tuple(layers)) for part in np.reshape(means, (-1, 2, len(prompts), *means.shape[1:]))]


def reference_vector(model: Model, compiled: Vector, reference: Reference) -> Vector:
    provenance = {
        "method": "eliciting minus opposing",
        "texts": "labelled replies",
        "replies_a_side": reference.means.shape[1],
        "split_half": round(reference.agreement(compiled.layer), 3),
    }
    return replace(
        compiled,
        name=f"{compiled.name.removesuffix('-reconstructor')}-reference",
        arrays={layer: reference.direction(layer) for layer in reference.layers},
        typical_norms=model.typical_norms,
        provenance=provenance,
    )
