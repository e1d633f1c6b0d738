"""The two models behind the app, each loaded on first use."""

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
from steering.defaults import Precision, Role
from steering.errors import SteeringError
from steering.making.autoencoders import reconstructor_digest
from steering.making.by_name import named_vector
from steering.making.compiling import fits_by_default, quick_vector
from steering.making.fitting.requests import fit_request
from steering.making.fitting.writers import ITSELF
from steering.model.identity import ModelIdentity
from steering.model.loading import Model, is_chat_model, load_model
from steering.model.profiles import DEFAULT_PROFILES, Profile, profile_of
from steering.progress import Progress, last, silent
from steering.service.recipes import BlendRecipe, CompiledRecipe, FileRecipe, FittedRecipe, Recipe, ShippedRecipe
from steering.storage import Cache
from steering.texts.descriptions import checked_pairs
from steering.texts.pairs import Example
from steering.vectors.files import unpacked_vector
from steering.vectors.vector import Vector

_REMEMBERED_VECTORS = 64
_REMEMBERED_READINGS = 256


class ModelPool:
    def __init__(
        self,
        model: str = defaults.CHAT_MODEL,
        author_model: str = defaults.AUTHOR_MODEL,
        device: str | None = None,
        precision: Precision = "auto",
        reconstructor: str | None = None,
        verbalizer: str | None = None,
        writer: str | None = None,
        writer_model: str | None = None,
    ) -> None:
        self.reconstructor, self.verbalizer = reconstructor, verbalizer
        self.writer, self.writer_model = writer, writer_model
        self.release = release_for(model)
        self.has_verbalizer = bool(verbalizer or self.release)
        self.names: dict[Role, str] = {"author": author_model, "chat": model}
        self.device = device
        self._precision: Precision = precision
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
        pool = ModelPool(
            self.names["chat"],
            self.names["author"],
            device,
            self._precision,
            self.reconstructor,
            self.verbalizer,
            self.writer,
            self.writer_model,
        )
        pool._vectors, pool.readings = self._vectors, self.readings
        return pool

    @property
    def caches(self) -> tuple[Cache[Any], ...]:
        return self._vectors, self.readings

    def model(self, role: Role, progress: Progress = silent) -> Model:
        name = self.names[role]
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load_model(name, self.device, self._precision, progress)
        return self._loaded[name]

    def loaded(self, role: Role) -> Model | None:
        return self._loaded.get(self.names[role])

    def fits_by_default(self) -> bool:
        profile = self.profile("chat")
        is_chat = profile.role == "chat" if profile else is_chat_model(self.names["chat"])
        return fits_by_default(
            self.identity("chat") or self.names["chat"], is_chat, bool(self.writer), self.reconstructor
        )

    def fit(self, recipe: FittedRecipe, progress: Progress) -> Iterator[Sequence[Example] | Vector]:
        writer, writer_model = (ITSELF, None) if recipe.writes_itself else (self.writer, self.writer_model)
        model = self.model("chat", progress)
        return fit_request(
            model, recipe.pairs, recipe.name, writer, writer_model, recipe.seed, recipe.examples, progress
        )

    def vector(self, recipe: Recipe, progress: Progress = silent) -> Vector:
        """The recipe's vector, made again only if it is not among the latest."""
        self.loaded_identity(recipe.role, progress)
        return self._vectors.computed(self.key(recipe), lambda: self._made(recipe, progress))

    def _made(self, recipe: Recipe, progress: Progress) -> Vector:
        model, reconstructor = self.model(recipe.role, progress), self._source(recipe.role)
        match recipe:
            case ShippedRecipe():
                return named_vector(model, recipe.name, progress, reconstructor)
            case CompiledRecipe(packed=""):
                progress("Compiling", 0, 0)
                pairs = checked_pairs([more for more, _ in recipe.pairs], [less for _, less in recipe.pairs])
                source = None if recipe.compiler == "direct" else reconstructor
                return quick_vector(model, pairs, recipe.compiler, recipe.name, None, source, progress, recipe.offsets)
            case FittedRecipe(packed=""):
                return last(step for step in self.fit(recipe, progress) if isinstance(step, Vector))
            case CompiledRecipe() | FittedRecipe() | FileRecipe():
                vector = unpacked_vector(recipe.packed)
                vector.check_model(model.identity)
                return replace(vector, name=recipe.name)
            case BlendRecipe():
                heaviest_first = sorted(recipe.parts, key=lambda part: -abs(part[0]))
                terms = [weight * self.vector(part, progress) for weight, part in heaviest_first]
                blend = functools.reduce(operator.add, terms)
                if not any(blend.arrays[layer].any() for layer in blend.layers):
                    raise SteeringError("These weights leave nothing of the blend: change one of them.")
                return replace(blend, name=recipe.name)

    def key(self, recipe: Recipe) -> Hashable:
        """Everything that the recipe's vector depends on."""
        model = self.identity(recipe.role)
        return recipe, model, shipped_stamp(), model and reconstructor_digest(model, self._source(recipe.role))

    def at_hand(self, recipe: Recipe) -> Vector | None:
        """The recipe's vector, if it ships or has been made."""
        made, model = self._vectors.get(self.key(recipe)), self.identity(recipe.role)
        if made is None and model and isinstance(recipe, ShippedRecipe):
            return find_shipped(recipe.name, model)
        return made

    def auditor(self, role: Role, progress: Progress = silent) -> Auditor:
        load = functools.partial(self.model, role, progress)
        return Auditor(self.loaded_identity(role, progress), load, progress, self._source(role), self.readings)

    def profile(self, role: Role) -> Profile | None:
        name = self.names[role]
        return profile_of(self._loaded[name].identity if name in self._loaded else name)

    @property
    def has_default_models(self) -> bool:
        return all(self.profile(role) is profile for role, profile in DEFAULT_PROFILES.items())

    def identity(self, role: Role) -> ModelIdentity | None:
        """What is known of a model without loading it."""
        known = self.loaded(role) or self.profile(role)
        return known.identity if known else None

    def loaded_identity(self, role: Role, progress: Progress) -> ModelIdentity:
        return self.identity(role) or self.model(role, progress).identity

    def _source(self, role: Role) -> str | None:
        return self.reconstructor if role == "chat" else None

    def short_name(self, role: Role) -> str:
        return Path(self.names[role]).name
