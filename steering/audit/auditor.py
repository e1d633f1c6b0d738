"""The readings and replies that an audit is made of, each computed once.

Each is filed under a digest of its inputs. The shipped file is such a store, filled for the gallery, so one path
serves both the stored panels and a visitor's own vector.
"""

import hashlib
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nla.reconstructor import Reconstructor
from steering import defaults
from steering.analysis.geometry import Whitener
from steering.audit.subject import Subject
from steering.catalogue.behaviours import Behaviour, gallery, training_voices, whole_gallery
from steering.catalogue.prompts import prompt_list
from steering.errors import SteeringError
from steering.generation.replies import Ask, read_replies, write_replies
from steering.making.autoencoders import activation_digest, find_reconstructor, load_reconstructor
from steering.making.means import usual_layer
from steering.making.references import REPLY_TOKENS, build_references, reference_prompts
from steering.model.activations import Array, mean_activations, text_span
from steering.model.identity import ModelIdentity
from steering.model.loading import Model
from steering.model.profiles import DEFAULT_PROFILES
from steering.progress import Progress, silent
from steering.storage import Cache, cached_by_file

AUDIT_FILE = "audit.npz"
NEUTRAL_SYSTEM = defaults.SYSTEM_PROMPT

_SEEDS = 2
_DETECTION_PROMPTS = 20
_REPLIES_A_BEHAVIOUR = 8
_VOICE_PROMPTS = 12
_VOICE_TOKENS = 32

Store = Mapping[str, NDArray[Any]]


class NotStored(Exception):
    """A stored panel needs something that only the model can give."""


@dataclass(frozen=True)
class Replies:
    prompts: Sequence[str]
    texts: Sequence[str]
    means: Array
    """Read back with no system prompt."""


@cached_by_file
def _read_store(path: Path) -> Store:
    with np.load(path, allow_pickle=False) as entries:
        return dict(entries)


@dataclass
class Auditor:
    """With no way to load the model, it gives the shipped results alone."""

    identity: ModelIdentity = DEFAULT_PROFILES["chat"].identity
    load: Callable[[], Model] | None = None
    progress: Progress = silent
    reconstructor: str | None = None
    readings: Cache[NDArray[Any]] = field(default_factory=lambda: Cache(1024))
    building: bool = False
    """Whether to leave the shipped store unread."""
    resumable: bool = False
    """Whether to keep work on disk, which is never done with a visitor's text."""
    used: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._stored = {} if self.building else _read_store(DEFAULT_PROFILES["chat"].folder / AUDIT_FILE)
        self._whiteners: dict[int, Whitener] = {}
        self._head = activation_digest(self.identity, self.reconstructor)

    @property
    def model(self) -> Model:
        if self.load is None:
            raise NotStored
        return self.load()

    def compiler_layer(self) -> int:
        def compute() -> int:
            reconstructor = self._reconstructor()
            return reconstructor.layer if reconstructor else usual_layer(self.model)

        return int(self._kept(["layer", self._head], compute))

    def reconstruct(self, descriptions: Sequence[str]) -> Array:
        """Through the model's Reconstructor, or the direct compiler if it has none."""

        def compute() -> Array:
            reconstructor = self._reconstructor()
            if not reconstructor:
                return self.direct(descriptions, self.compiler_layer())
            parts = []
            for start in range(0, len(descriptions), 8):
                self.progress("Compiling", start, len(descriptions))
                parts.append(reconstructor.reconstruct(descriptions[start : start + 8]))
            return np.concatenate(parts)

        return self._kept(["reconstruct", self._head, descriptions], compute)

    def direct(self, descriptions: Sequence[str], layer: int) -> Array:
        def compute() -> Array:
            spans = [text_span(self.model, text, "description") for text in descriptions]
            return mean_activations(self.model, spans, [layer], self.progress)[:, 0]

        return self._kept(["direct", descriptions, layer], compute)

    def read(self, prompts: Sequence[str], texts: Sequence[str], layer: int) -> Array:
        def compute() -> Array:
            return read_replies(self.model, prompts, texts, [layer], self.progress, resumable=self.resumable)[:, 0]

        return self._kept(["read", prompts, texts, layer], compute)

    def replies(self, system: str, layer: int, *, fitting: bool = False) -> Replies:
        """Replies to score. Those for `fitting` references and thresholds answer other prompts."""
        prompts = [p for p in (reference_prompts() if fitting else _detection_prompts()) for _ in range(_SEEDS)]

        def compute() -> list[str]:
            asks = [Ask(system, prompt, seed) for seed, prompt in enumerate(prompts)]
            return write_replies(self.model, asks, REPLY_TOKENS, self.progress, resumable=self.resumable)

        texts = self._kept(["replies", system, prompts], compute).tolist()
        return Replies(prompts, texts, self.read(prompts, texts, layer))

    def other_replies(self, subject: Subject, layer: int) -> Replies:
        """The wrong-behaviour control: replies that are asked to show the gallery's behaviours, bar the subject's."""
        systems = [b.eliciting for b in whole_gallery().values() for _ in range(_REPLIES_A_BEHAVIOUR)]
        prompts = list(itertools.islice(itertools.cycle(_detection_prompts()), len(systems)))
        texts = self._written(systems, prompts, REPLY_TOKENS)
        shown = {behaviour.eliciting for behaviour in gallery().values()} - {subject.eliciting}
        kept = [index for index, system in enumerate(systems) if system in shown]
        return Replies([prompts[i] for i in kept], [texts[i] for i in kept], self.read(prompts, texts, layer)[kept])

    def whitener(self, layer: int) -> Whitener:
        """Fitted to one reply in each training voice. Every model reads the default chat model's replies."""
        if layer not in self._whiteners:
            systems = [system for voice in training_voices() for system in (voice.eliciting, voice.opposing)]
            prompts = list(itertools.islice(itertools.cycle(prompt_list("chat")[0::2][:_VOICE_PROMPTS]), len(systems)))
            texts = (self if self.building else Auditor())._written(systems, prompts, _VOICE_TOKENS)
            self._whiteners[layer] = Whitener.fit(self.read(prompts, texts, layer))
        return self._whiteners[layer]

    def reference(self, subject: Subject, layer: int, *, build: bool) -> Array | None:
        """None if a system prompt is blank, or if it is not yet known and `build` is not asked for."""
        if not (subject.eliciting and subject.opposing):
            return None
        inputs = ["reference", subject.eliciting, subject.opposing, layer]

        def compute() -> Array:
            if subject.eliciting == subject.opposing:
                raise SteeringError("The two system prompts are identical, so they give no reference.")
            behaviour = Behaviour("", (), eliciting=subject.eliciting, opposing=subject.opposing)
            (built,) = build_references(self.model, [behaviour], [layer], self.progress, resumable=self.resumable)
            return built.direction(layer)

        known = self._key(inputs) in self._stored or self._key(inputs) in self.readings
        return self._kept(inputs, compute) if build or known else None

    def _written(self, systems: Sequence[str], prompts: Sequence[str], tokens: int) -> list[str]:
        def compute() -> list[str]:
            asks = [Ask(*both, seed) for seed, both in enumerate(zip(systems, prompts, strict=True))]
            return write_replies(self.model, asks, tokens, self.progress, resumable=self.resumable)

        return list(self._kept(["written", systems, prompts, tokens], compute).tolist())

    def _reconstructor(self) -> Reconstructor | None:
        source = self.reconstructor
        return load_reconstructor(self.model, source) if source else find_reconstructor(self.model, self.progress)

    def _key(self, inputs: Any) -> str:
        return hashlib.sha256(json.dumps([self.identity.fingerprint, inputs]).encode()).hexdigest()[:20]

    def _kept(self, inputs: Any, compute: Callable[[], Any]) -> NDArray[Any]:
        key = self._key(inputs)
        found = self._stored.get(key)
        self.used[key] = self.readings.computed(key, lambda: np.asarray(compute())) if found is None else found
        return self.used[key]


def _detection_prompts() -> list[str]:
    return [prompt for prompt in prompt_list("chat")[1::2] if prompt not in reference_prompts()][:_DETECTION_PROMPTS]
