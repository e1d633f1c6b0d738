"""The two models behind the app, each loaded on first use."""

import functools
import operator
import threading
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nla.releases import release_for
from steering import defaults
from steering.audit.auditor import Auditor
from steering.catalogue.profiles import PROFILES, SMOLLM2, Profile, profile_of
from steering.catalogue.vectors import shipped_stamp
from steering.defaults import Precision, Role
from steering.making.autoencoders import reconstructor_digest
from steering.making.fitting.writers import ITSELF, Writer, load_writer
from steering.model.identity import ModelIdentity
from steering.model.loading import Model, load_model
from steering.progress import Progress, silent
from steering.service.recipes import Recipe, make_vector
from steering.storage import Cache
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
        self._writer = writer, writer_model
        self.release = release_for(model)
        self.has_verbalizer = bool(verbalizer or self.release)
        self.names: dict[Role, str] = {"author": author_model, "chat": model}
        self.device = device
        self._precision: Precision = precision
        self._loaded: dict[str, Model] = {}
        self._vectors: Cache[Vector] = Cache(_REMEMBERED_VECTORS)
        self.readings: Cache[NDArray[Any]] = Cache(_REMEMBERED_READINGS)
        # A job that gives way in mid-download may be followed, on its own thread, by one that needs a model.
        self._lock = threading.RLock()

    @classmethod
    def around(cls, model: Model) -> "ModelPool":
        pool = cls(model.name) if profile_of(model.identity) is SMOLLM2 else cls(model.name, model.name)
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
            *self._writer,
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

    def judge(self, role: Role, progress: Progress = silent, vector: Vector | None = None) -> Model:
        """The quicker judge that the model's profile names, if the pool holds it. Otherwise the model itself.

        The quicker one reads only English, and would call a vector for French broken.
        """
        profile, english = self.profile(role), not vector or vector.writes_english
        quicker = english and profile and profile.judge and profile.judge is self.profile("author")
        return self.model("author" if quicker else role, progress)

    def writer(self, recipe: Recipe, progress: Progress = silent) -> Writer:
        writer, writer_model = (ITSELF, None) if recipe.writes_itself else self._writer
        return load_writer(self.model(recipe.role, progress), writer, writer_model, progress)

    def vector(self, recipe: Recipe, progress: Progress = silent) -> Vector:
        """The recipe's vector, made again only if it is not among the latest."""

        def make() -> Vector:
            if not recipe.parts:
                model, writer = self.model(recipe.role, progress), functools.partial(self.writer, recipe, progress)
                return make_vector(model, recipe, progress, self._source(recipe.role), writer)
            heaviest_first = sorted(recipe.parts, key=lambda part: -abs(part[0]))
            terms = (weight * self.vector(replace(part, role=recipe.role), progress) for weight, part in heaviest_first)
            return replace(functools.reduce(operator.add, terms), name=recipe.name)

        self.loaded_identity(recipe.role, progress)
        return self._vectors.computed(self.key(recipe), make)

    def key(self, recipe: Recipe) -> Hashable:
        """Everything that the recipe's vector depends on."""
        model = self.identity(recipe.role)
        return recipe, model, shipped_stamp(), model and reconstructor_digest(model, self._source(recipe.role))

    def remembered(self, recipe: Recipe) -> Vector | None:
        return self._vectors.get(self.key(recipe))

    def auditor(self, role: Role, progress: Progress = silent) -> Auditor:
        load = functools.partial(self.model, role, progress)
        return Auditor(self.loaded_identity(role, progress), load, progress, self._source(role), self.readings)

    def profile(self, role: Role) -> Profile | None:
        name = self.names[role]
        return profile_of(self._loaded[name].identity if name in self._loaded else name)

    @property
    def has_default_models(self) -> bool:
        return all(self.profile(role) is profile for role, profile in PROFILES.items())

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
