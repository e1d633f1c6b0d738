"""The models behind the app, each loaded on first use, and the vectors that recipes stand for.

A *target* says which model is meant: "author", "chat" for the default chat model, or a chat model's public name.
"""

import copy
import functools
import operator
import threading
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nla.releases import release_for
from steering import defaults
from steering.audit.auditor import Auditor
from steering.catalogue.vectors import find_shipped, shipped_stamp
from steering.defaults import Precision
from steering.errors import SteeringError
from steering.making.autoencoders import reconstructor_digest
from steering.making.by_name import named_vector
from steering.making.compiling import fits_by_default, quick_vector
from steering.making.fitting.requests import fit_request
from steering.making.fitting.writers import ITSELF
from steering.model.identity import ModelIdentity, without_path
from steering.model.loading import Model, is_chat_model, load_model
from steering.model.memory import has_room_now
from steering.model.profiles import Profile, chat_models_on_offer, profile_of
from steering.progress import Progress, last, silent
from steering.service.recipes import (
    BlendRecipe,
    CompiledRecipe,
    FittedRecipe,
    Recipe,
    ShippedRecipe,
    packed_in,
)
from steering.storage import Cache
from steering.texts.descriptions import checked_pairs
from steering.texts.pairs import Example
from steering.vectors.files import unpacked_vector
from steering.vectors.vector import Vector

_REMEMBERED_VECTORS = 64
_REMEMBERED_READINGS = 256


class NeedsModel(Exception):
    """A job that was tried on a pool `without_models` must wait its turn after all."""


class ModelPool:
    def __init__(
        self,
        model: str | None = None,
        author_model: str = defaults.AUTHOR_MODEL,
        device: str | None = None,
        precision: Precision = "auto",
        reconstructor: str | None = None,
        verbalizer: str | None = None,
        writer: str | None = None,
        writer_model: str | None = None,
    ) -> None:
        """With no `model` named, every chat model that has a profile is on offer."""
        offered = chat_models_on_offer(model)
        default = offered[0]
        self.chat_models = list(map(without_path, offered))
        self.names = {"author": author_model, "chat": default, **dict(zip(self.chat_models, offered, strict=True))}
        self.reconstructor, self.verbalizer = reconstructor, verbalizer
        self.writer, self.writer_model = writer, writer_model
        self.release = release_for(default)
        self.has_verbalizer = bool(verbalizer or self.release)
        self.device = device
        self._precision: Precision = precision
        self._runs_models = True
        self._loaded: dict[str, Model] = {}
        """Held here, so that `load_model` keeps them in memory."""
        self._vectors: Cache[Vector] = Cache(_REMEMBERED_VECTORS)
        self.readings: Cache[NDArray[Any]] = Cache(_REMEMBERED_READINGS)
        # A job that gives way in mid-download may be followed, on its own thread, by one that needs a model.
        self._lock = threading.RLock()

    @classmethod
    def around(cls, model: Model) -> "ModelPool":
        profile = profile_of(model.identity)
        pool = cls(model.name) if profile and profile.role == "chat" else cls(model.name, model.name)
        pool._loaded[model.name] = model
        return pool

    def on(self, device: str) -> "ModelPool":
        """The same models on another device, with the same caches."""
        pool = copy.copy(self)
        pool.device, pool._loaded, pool._lock = device, {}, threading.RLock()
        return pool

    def without_models(self) -> "ModelPool":
        """The same pool, but it raises `NeedsModel` in place of loading or running one."""
        pool = copy.copy(self)
        pool._runs_models = False
        return pool

    @property
    def caches(self) -> tuple[Cache[Any], ...]:
        return self._vectors, self.readings

    def name_of(self, target: str) -> str:
        """A recipe from another server may name a chat model that this one lacks. It gets the default."""
        return self.names.get(target, self.names["chat"])

    def short_name(self, target: str) -> str:
        return Path(self.name_of(target)).name

    def is_default_chat(self, target: str) -> bool:
        return target != "author" and self.name_of(target) == self.names["chat"]

    def model(self, target: str, progress: Progress = silent) -> Model:
        if not self._runs_models:
            raise NeedsModel
        name = self.name_of(target)
        with self._lock:
            if name not in self._loaded:
                self._make_room(target)
                self._loaded[name] = load_model(name, self.device, self._precision, progress)
            return self._loaded[name]

    def _make_room(self, target: str) -> None:
        """A machine that cannot hold two chat models keeps the one that was last asked for."""
        profile = self.profile(target)
        if target != "author" and profile and not has_room_now(profile.weight_bytes):
            for name in map(self.name_of, self.chat_models):
                if name in self._loaded and self._loaded[name].device == "cpu":
                    del self._loaded[name]

    def loaded(self, target: str) -> Model | None:
        return self._loaded.get(self.name_of(target))

    def profile(self, target: str) -> Profile | None:
        model = self.loaded(target)
        return profile_of(model.identity if model else self.name_of(target))

    def identity(self, target: str) -> ModelIdentity | None:
        """What is known of a model without loading it."""
        known = self.loaded(target) or self.profile(target)
        return known.identity if known else None

    def loaded_identity(self, target: str, progress: Progress) -> ModelIdentity:
        return self.identity(target) or self.model(target, progress).identity

    def is_chat(self, target: str) -> bool:
        """Whether it has a chat template. No weights are read."""
        model, profile = self.loaded(target), self.profile(target)
        if model:
            return model.tokenizer.is_chat
        return profile.role == "chat" if profile else is_chat_model(self.name_of(target))

    def fits_by_default(self, target: str, asks_for_examples: bool = False) -> bool:
        model = self.identity(target) or self.name_of(target)
        return fits_by_default(model, self.is_chat(target), asks_for_examples, self.reconstructor_of(target))

    def reconstructor_of(self, target: str) -> str | None:
        """One that was named at the start belongs to the default chat model."""
        return self.reconstructor if self.is_default_chat(target) else None

    def auditor(self, target: str, progress: Progress = silent) -> Auditor:
        load, identity = functools.partial(self.model, target, progress), self.loaded_identity(target, progress)
        return Auditor(identity, load, progress, self.reconstructor_of(target), self.readings)

    def fit(self, recipe: FittedRecipe, progress: Progress) -> Iterator[Sequence[Example] | Vector]:
        writer, writer_model = (ITSELF, None) if recipe.writes_itself else (self.writer, self.writer_model)
        model = self.model(recipe.target, progress)
        return fit_request(
            model, recipe.pairs, recipe.name, writer, writer_model, recipe.seed, recipe.examples, progress
        )

    def vector(self, recipe: Recipe, progress: Progress = silent) -> Vector:
        """The recipe's vector, made again only if it is not among the latest."""
        if not packed_in(recipe):
            self.loaded_identity(recipe.target, progress)
        return self._vectors.computed(self.key(recipe), lambda: self._made(recipe, progress))

    def at_hand(self, recipe: Recipe) -> Vector | None:
        """The recipe's vector, if no model is needed to get it."""
        try:
            return self.without_models().vector(recipe)
        except NeedsModel:
            return None

    def key(self, recipe: Recipe) -> Hashable:
        """Everything that the recipe's vector depends on."""
        model, source = self.identity(recipe.target), self.reconstructor_of(recipe.target)
        return recipe, model, shipped_stamp(), model and reconstructor_digest(model, source)

    def _made(self, recipe: Recipe, progress: Progress) -> Vector:
        identity, source = self.identity(recipe.target), self.reconstructor_of(recipe.target)
        match recipe:
            case ShippedRecipe():
                shipped = (
                    None if source and recipe.entry.variant == "reconstructor" else find_shipped(recipe.name, identity)
                )
                return shipped or named_vector(self.model(recipe.target, progress), recipe.name, progress, source)
            case CompiledRecipe(packed=""):
                model, source = self.model(recipe.target, progress), None if recipe.compiler == "direct" else source
                progress("Compiling", 0, 0)
                pairs = checked_pairs([more for more, _ in recipe.pairs], [less for _, less in recipe.pairs])
                return quick_vector(model, pairs, recipe.compiler, recipe.name, None, source, progress, recipe.offsets)
            case FittedRecipe(packed=""):
                return last(step for step in self.fit(recipe, progress) if isinstance(step, Vector))
            case BlendRecipe():
                return self._blended(recipe, progress)
        vector = unpacked_vector(packed_in(recipe))
        if identity:
            vector.check_model(identity)
        return replace(vector, name=recipe.name)

    def _blended(self, recipe: BlendRecipe, progress: Progress) -> Vector:
        heaviest_first = sorted(recipe.parts, key=lambda part: -abs(part[0]))
        terms = [weight * self.vector(part, progress) for weight, part in heaviest_first]
        blend = functools.reduce(operator.add, terms)
        if not any(blend.arrays[layer].any() for layer in blend.layers):
            raise SteeringError("These weights leave nothing of the blend: change one of them.")
        return replace(blend, name=recipe.name)
