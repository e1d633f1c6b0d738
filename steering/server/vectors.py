"""The vectors that a request may name. All are opened at start-up, so a name is never read as a path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from steering import defaults
from steering.catalogue.entries import entries, entry_named
from steering.catalogue.vectors import load_vectors, shipped_vectors
from steering.errors import SteeringError
from steering.making.by_name import named_vector
from steering.model.loading import Model, load_model
from steering.model.profiles import name_to_load
from steering.progress import Progress
from steering.server.errors import Refusal
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Served:
    model: Model
    vectors: Mapping[str, Vector]

    @property
    def names(self) -> list[str]:
        """The user's own, and the shipped ones that we recommend or that follow a write-up."""
        return [name for name in self.vectors if name not in entries() or entries()[name].featured]

    def named(self, asked: str) -> tuple[Vector, float | None]:
        """From `pirate` or `pirate@0.4`. With no strength, the vector's own α is meant."""
        name, at, strength = asked.rpartition("@") if "@" in asked and asked not in self.vectors else (asked, "", "")
        entry = entry_named(name)
        vector = self.vectors.get(name) or (self.vectors.get(entry.name) if entry else None)
        if vector is None:
            message = f"There is no vector named {name[:80]!r}: GET /v1/models lists them."
            raise Refusal(404, message, "model", "model_not_found")
        try:
            return vector, float(strength) if at else None
        except ValueError:
            raise Refusal(400, f"The strength after @ must be a number, not {strength[:40]!r}.", "model") from None


def open_served(
    sources: Sequence[str],
    model_name: str | None,
    device: str | None,
    precision: defaults.Precision,
    progress: Progress,
) -> Served:
    files = [source for source in sources if not entry_named(source)]
    if files and not model_name:
        model_name = name_to_load(next(iter(load_vectors(files[0]).values())).model)
    model = load_model(model_name or defaults.CHAT_MODEL, device, precision, progress)
    given: dict[str, Vector] = {}
    for source in sources:
        for name, vector in _opened(model, source, progress).items():
            if name in given:
                raise SteeringError(f"Two of the vectors are named {name!r}: rename one of the files.")
            given[name] = vector
    shipped = {vector.name: vector for vector in shipped_vectors() if vector.model == model.identity}
    if not given and not shipped:
        raise SteeringError(f"No vector ships for {model.identity.short_name}: name one with --vector.")
    return Served(model, given | {name: vector for name, vector in shipped.items() if name not in given})


def _opened(model: Model, source: str, progress: Progress) -> dict[str, Vector]:
    """A file of one vector goes by the file's name, and a file of several by theirs."""
    entry = entry_named(source)
    if entry:
        return {entry.name: named_vector(model, source, progress)}
    vectors = load_vectors(source, model)
    return {Path(source).stem: next(iter(vectors.values()))} if len(vectors) == 1 else vectors
