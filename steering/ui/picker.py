"""The lists of vectors and layers that a visitor chooses from."""

from typing import get_args

from steering.defaults import Role
from steering.errors import SteeringError
from steering.workflows import catalogue
from steering.workflows.lab import Lab
from steering.workflows.ladders import title_of
from steering.workflows.recipes import Recipe

Choices = list[tuple[str, str]]


def shipped_recipes() -> dict[str, Recipe]:
    return {f"{role}:{name}": Recipe(name, role) for role in get_args(Role) for name in catalogue.authors()}


def vector_choices(lab: Lab) -> Choices:
    return [(f"{title_of(r.name)} · {lab.short_name(r.role)}", key) for key, r in shipped_recipes().items()]


def recipe_for(key: str) -> Recipe:
    if key not in shipped_recipes():
        raise SteeringError("Choose a vector from the list.")
    return shipped_recipes()[key]


def layer_choices(lab: Lab, role: Role) -> Choices:
    """Until a model's depth is known, a layer can still be typed."""
    model = lab.identity(role)
    layers = [(f"{k} ({model.from_output(k)} from the output)", str(k)) for k in range(model.depth)] if model else []
    return [("The vector's own", ""), *layers]
