"""The two models behind the app, each loaded on first use."""

import threading
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nla.releases import release_for
from steering import defaults
from steering.defaults import Precision, Role
from steering.model.identity import ModelIdentity
from steering.model.loading import Model, load_model
from steering.progress import Progress, silent
from steering.vectors.library import shipped_vectors
from steering.vectors.vector import Vector
from steering.workflows.recent import Recent
from steering.workflows.recipes import Recipe, make_vector

_REMEMBERED_VECTORS = 64
_REMEMBERED_READINGS = 256


class Lab:
    def __init__(
        self,
        model: str = defaults.CHAT_MODEL,
        author_model: str = defaults.AUTHOR_MODEL,
        device: str | None = None,
        precision: Precision = "auto",
        reconstructor: str | None = None,
        verbalizer: str | None = None,
    ) -> None:
        self.reconstructor, self.verbalizer = reconstructor, verbalizer
        self.release = release_for(model)
        self.has_verbalizer = bool(verbalizer or self.release)
        self.names: dict[Role, str] = {"author": author_model, "chat": model}
        self._device = device
        self._precision: Precision = precision
        self._loaded: dict[str, Model] = {}
        self._vectors: Recent[Vector] = Recent(_REMEMBERED_VECTORS)
        self.readings: Recent[NDArray[Any]] = Recent(_REMEMBERED_READINGS)
        self._lock = threading.Lock()

    @classmethod
    def around(cls, model: Model) -> "Lab":
        lab = cls() if model.name == defaults.CHAT_MODEL else cls(model.name, model.name)
        lab._loaded[model.name] = model
        return lab

    def on(self, device: str) -> "Lab":
        """The same models on another device, with the same caches."""
        lab = Lab(
            self.names["chat"], self.names["author"], device, self._precision, self.reconstructor, self.verbalizer
        )
        lab._vectors, lab.readings = self._vectors, self.readings
        return lab

    @property
    def caches(self) -> tuple[Recent[Any], ...]:
        return self._vectors, self.readings

    def model(self, role: Role, progress: Progress = silent) -> Model:
        name = self.names[role]
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load_model(name, self._device, self._precision, progress)
        return self._loaded[name]

    def judge(self, role: Role, progress: Progress = silent) -> Model:
        """GPT-2 scores the default chat model's coherence in a third of the time. Other models score their own."""
        return self.model("author" if self.names == defaults.MODELS else role, progress)

    def vector(self, recipe: Recipe, progress: Progress = silent) -> Vector:
        """The recipe's vector, made again only if it is not among the latest."""
        source = self.reconstructor if recipe.role == "chat" else None
        return self._vectors.get(
            recipe, lambda: make_vector(self.model(recipe.role, progress), recipe, progress, source)
        )

    def remembered(self, recipe: Recipe) -> Vector | None:
        return self._vectors.peek(recipe)

    def identity(self, role: Role) -> ModelIdentity | None:
        """What is known of a model without loading it."""
        name = self.names[role]
        if name in self._loaded:
            return self._loaded[name].identity
        return next((vector.model for vector in shipped_vectors() if vector.model.name == name), None)

    def short_name(self, role: Role) -> str:
        return Path(self.names[role]).name
