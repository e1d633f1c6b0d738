"""What a Reconstructor learns from: the model's own replies in many voices, and their activations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steering.catalogue.behaviours import Behaviour
from steering.catalogue.prompts import prompt_list
from steering.generation.replies import Ask, read_replies, write_replies
from steering.model.activations import Array
from steering.model.loading import Model
from steering.progress import Progress

_PROMPTS = 12
_PROMPTS_PER_VOICE = 2
_SEEDS = 2
_TOKENS = 32


@dataclass(frozen=True)
class VoiceSamples:
    replies: list[str]
    means: Array
    """[pair, side, reply, layer, width], with what is peculiar to each prompt taken out."""
    layers: tuple[int, ...]

    def at(self, layer: int) -> Array:
        return self.means[:, :, :, self.layers.index(layer)]


def sample_voices(model: Model, voices: Sequence[Behaviour], layers: Sequence[int], progress: Progress) -> VoiceSamples:
    """Both voices of a pair answer the same prompts, taken from the even lines, which no report uses."""
    prompts = prompt_list("chat")[0::2][:_PROMPTS]
    asks = [
        Ask(system, str(prompt), index * _SEEDS + seed)
        for index, voice in enumerate(voices)
        for system in (voice.eliciting, voice.opposing)
        for prompt in np.random.default_rng(index).choice(prompts, _PROMPTS_PER_VOICE, replace=False)
        for seed in range(_SEEDS)
    ]
    replies = write_replies(model, asks, _TOKENS, progress, resumable=True)
    asked = np.array([ask.prompt for ask in asks])
    means = read_replies(model, asked.tolist(), replies, layers, progress, resumable=True)
    overall = means.mean(0)
    for prompt in set(asked):
        means[asked == prompt] += overall - means[asked == prompt].mean(0)
    return VoiceSamples(replies, means.reshape(len(voices), 2, -1, *means.shape[1:]), tuple(layers))
