"""The readings and replies that an audit is made of, each computed once.

Each is filed under a digest of its inputs. The shipped file is such a store, filled for the gallery, so one path
serves both the stored panels and a visitor's own vector.
"""

import functools
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nla.register import texts_of
from steering import defaults, limits
from steering.defaults import Role
from steering.errors import SteeringError
from steering.model.activations import Array, mean_activations, text_span
from steering.model.loading import Model
from steering.paths import results_folder
from steering.progress import Progress, silent
from steering.vectors.autoencoders import find_reconstructor, load_reconstructor
from steering.vectors.extraction import usual_layer
from steering.vectors.library import find_shipped
from steering.vectors.vector import Vector
from steering.workflows import catalogue
from steering.workflows.behaviours import Behaviour, gallery
from steering.workflows.controls import instruction_for
from steering.workflows.lab import Lab
from steering.workflows.recipes import Recipe, described
from steering.workflows.references import REPLY_TOKENS, build_references, reference_prompts
from steering.workflows.replies import Ask, read_replies, write_replies

AUDIT_FILE = "audit.npz"
NEUTRAL_SYSTEM = "You are a helpful assistant."

_SEEDS = 2
_DETECTION_PROMPTS = 20

Store = Mapping[str, NDArray[Any]]


class NotStored(Exception):
    """A stored panel needs something that only the model can give."""


@dataclass(frozen=True)
class Subject:
    """A vector, and the texts that an audit needs beside it. Any of them may be blank."""

    recipe: Recipe
    instruction: str = ""
    opposite_instruction: str = ""
    eliciting: str = ""
    opposing: str = ""
    prompts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.prompts) > limits.VERDICT_PROMPTS:
            raise SteeringError(f"Give at most {limits.VERDICT_PROMPTS} sample prompts.")
        texts = (self.instruction, self.opposite_instruction, self.eliciting, self.opposing, *self.prompts)
        if max(map(len, texts)) > limits.TEXT_CHARACTERS:
            raise SteeringError(f"A field is past the limit of {limits.TEXT_CHARACTERS:,} characters.")


def drafted(recipe: Recipe) -> Subject:
    """A gallery entry's own texts, or drafts from a vector's first pair."""
    prompts = tuple(catalogue.prompt_list("chat" if recipe.role == "chat" else "narrative")[-11::2])
    if recipe.shipped and (b := gallery().get(recipe.name)):
        return Subject(recipe, b.instruction, b.opposite_instruction, b.eliciting, b.opposing, b.prompts + prompts[:3])
    if not (whole := described(recipe)).pairs:
        return Subject(recipe, prompts=prompts)

    def request(description: str) -> str:
        label = next(iter(texts_of(description, "label")), description)
        return f"Write {label[0].lower()}{label[1:].rstrip('.')}."

    def system(description: str) -> str:
        return instruction_for(replace(whole, instruction="", pairs=((description, ""),)))

    positive, negative = whole.pairs[0]
    instruction = whole.instruction.strip() or request(positive)
    return Subject(recipe, instruction, request(negative), system(positive), system(negative), prompts)


@dataclass(frozen=True)
class Replies:
    prompts: Sequence[str]
    texts: Sequence[str]
    means: Array
    """Read back with no system prompt."""


@functools.cache
def shipped_store() -> Store:
    with np.load(results_folder(defaults.CHAT_MODEL) / AUDIT_FILE, allow_pickle=False) as entries:
        return dict(entries)


class Auditor:
    """With no lab, it gives the shipped results alone, and needs no model."""

    def __init__(
        self, lab: Lab | None = None, progress: Progress = silent, role: Role = "chat", building: bool = False
    ) -> None:
        self._lab, self.progress, self._role, self._building = lab, progress, role, building
        self.model_name = lab.names[role] if lab else defaults.CHAT_MODEL
        as_shipped = self.model_name == defaults.CHAT_MODEL and not (lab and lab.reconstructor) and not building
        self._stored = shipped_store() if as_shipped else {}
        self.used: dict[str, NDArray[Any]] = {}

    @property
    def lab(self) -> Lab:
        if self._lab is None:
            raise NotStored
        return self._lab

    @property
    def model(self) -> Model:
        return self.lab.model(self._role, self.progress)

    def vector(self, recipe: Recipe) -> Vector:
        if recipe.shipped and self._stored and recipe.name in gallery() and (vector := find_shipped(recipe.name)):
            return vector
        return self.lab.vector(recipe, self.progress)

    def compiler_layer(self) -> int:
        def compute() -> int:
            return reconstructor.layer if (reconstructor := self._reconstructor()) else usual_layer(self.model)

        return int(self._kept(["layer"], compute))

    def reconstruct(self, descriptions: Sequence[str]) -> Array:
        """Through the model's Reconstructor, or the direct compiler if it has none."""

        def compute() -> Array:
            if not (reconstructor := self._reconstructor()):
                return self.direct(descriptions, self.compiler_layer())
            parts = []
            for start in range(0, len(descriptions), 8):
                self.progress("Compiling", start, len(descriptions))
                parts.append(reconstructor.reconstruct(descriptions[start : start + 8]))
            return np.concatenate(parts)

        return self._kept(["reconstruct", descriptions], compute)

    def direct(self, descriptions: Sequence[str], layer: int) -> Array:
        def compute() -> Array:
            spans = [text_span(self.model, text, "description") for text in descriptions]
            return mean_activations(self.model, spans, [layer], self.progress)[:, 0]

        return self._kept(["direct", descriptions, layer], compute)

    def read(self, prompts: Sequence[str], texts: Sequence[str], layer: int) -> Array:
        def compute() -> Array:
            return read_replies(self.model, prompts, texts, [layer], self.progress, resumable=self._building)[:, 0]

        return self._kept(["read", prompts, texts, layer], compute)

    def replies(self, system: str, layer: int, *, fitting: bool = False) -> Replies:
        """Replies to score. Those for `fitting` references and thresholds answer other prompts."""
        unused = [prompt for prompt in catalogue.prompt_list("chat")[1::2] if prompt not in reference_prompts()]
        prompts = [p for p in (reference_prompts() if fitting else unused[:_DETECTION_PROMPTS]) for _ in range(_SEEDS)]

        def compute() -> list[str]:
            asks = [Ask(system, prompt, seed) for seed, prompt in enumerate(prompts)]
            return write_replies(self.model, asks, REPLY_TOKENS, self.progress, resumable=self._building)

        texts = self._kept(["replies", system, prompts], compute).tolist()
        return Replies(prompts, texts, self.read(prompts, texts, layer))

    def reference(self, subject: Subject, layer: int, *, build: bool) -> Array | None:
        """None if a system prompt is blank, or if it is not yet known and `build` is not asked for."""
        if not (subject.eliciting and subject.opposing):
            return None
        inputs = ["reference", subject.eliciting, subject.opposing, layer]

        def compute() -> Array:
            if subject.eliciting == subject.opposing:
                raise SteeringError("The two system prompts are identical, so they give no reference.")
            if self._building and (shipped := find_shipped(f"{subject.recipe.name}-reference", self.model.identity)):
                return shipped.direction_at(layer)
            behaviour = Behaviour("", (), eliciting=subject.eliciting, opposing=subject.opposing)
            return build_references(self.model, [behaviour], [layer], self.progress)[0].direction(layer)

        key = self._key(inputs)
        known = key in self._stored or (self._lab is not None and key in self._lab.readings)
        return self._kept(inputs, compute) if build or known else None

    def _reconstructor(self) -> Any:
        source = self.lab.reconstructor if self._role == "chat" else None
        return load_reconstructor(self.model, source) if source else find_reconstructor(self.model, self.progress)

    def _key(self, inputs: Any) -> str:
        return hashlib.sha256(json.dumps([self.model_name, inputs]).encode()).hexdigest()[:20]

    def _kept(self, inputs: Any, compute: Callable[[], Any]) -> NDArray[Any]:
        key = self._key(inputs)
        found = self._stored.get(key)
        self.used[key] = self.lab.readings.get(key, lambda: np.asarray(compute())) if found is None else found
        return self.used[key]
