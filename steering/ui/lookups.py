"""What the page can ask for that needs no model, and so waits in no queue."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Literal, cast

from pydantic_core import to_jsonable_python

from nla.register import hints
from steering import limits
from steering.audit.auditor import NotStored
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import fitted_replies
from steering.catalogue.ladders import opening_ladder, prompts_for, stored_ladder, stored_voices
from steering.catalogue.logs import stored_log
from steering.errors import SteeringError
from steering.figures.study import SCORER_NAMES
from steering.service.audit_jobs import drafted, stored_geometry
from steering.service.ladder_jobs import RungRequest
from steering.service.links import link_notice, shipped_digests
from steering.service.model_pool import ModelPool
from steering.service.recipes import (
    CompiledRecipe,
    FittedRecipe,
    Recipe,
    blend_of,
    descriptions_of,
    entry_of,
    exported_rung,
    is_fitted,
    linkable,
    opening_recipe,
)
from steering.ui import forms, panels
from steering.ui.parsing import Form, parse, parse_recipe, text_in


def lookups(pool: ModelPool) -> Callable[[Form], Form]:
    topics: dict[str, Callable[[Form], Any]] = {
        "vector": lambda form: _about(pool, parse_recipe(form)),
        "rung": _opened_link,
        "linkable": lambda form: _for_link(pool, parse_recipe(form)),
        "recipe": forms.described_recipe,
        "hints": _hints,
        "blend": _blend,
        "voices": lambda form: stored_voices(),
        "author-walkthrough": lambda form: panels.author_walkthrough(),
        "author-grid": _author_grid,
        "geometry": _stored_geometry,
        "log": lambda form: stored_log(),
    }

    def look(asked: Form) -> Form:
        try:
            return {"result": to_jsonable_python(topics[asked["topic"]](parse(Form, asked["request"])))}
        except SteeringError as error:
            return {"error": str(error)}

    return look


def _opened_link(form: Form) -> Form:
    rung, digests = parse(RungRequest, form), parse(cast(Any, list[str] | None), form.get("digests"))
    return {"ladder": rung.ladder, "alpha": rung.alpha, "notice": link_notice(rung.ladder, digests)}


def _for_link(pool: ModelPool, recipe: Recipe) -> Form:
    return {"recipe": linkable(recipe), "digests": shipped_digests(recipe, pool.identity(recipe.role))}


def _about(pool: ModelPool, recipe: Recipe) -> Form:
    entry, subject, exported = entry_of(recipe), drafted(recipe).subject, exported_rung(recipe)
    is_opening = recipe == opening_recipe()
    return {
        "role": recipe.role,
        "prompts": prompts_for(entry, recipe.role),
        "layers": _layers(pool, recipe),
        "stored": opening_ladder() if is_opening else stored_ladder(entry, recipe.role, pool.profile(recipe.role)),
        "exported": exported and asdict(exported) | {"said": str(exported)},
        "made_from": _made_from(recipe),
        "audit_texts": {name: getattr(subject, name) for name in forms.SUBJECT_TEXTS}
        | {"prompts": "\n".join(subject.prompts)},
    }


def _made_from(recipe: Recipe) -> Recipe | None:
    """The descriptions and examples behind a vector, as Compile shows them."""
    entry, described = entry_of(recipe), descriptions_of(recipe)
    if entry and described and entry.is_fitted:
        return FittedRecipe(entry.base, ((described.instruction, ""),), examples=tuple(fitted_replies(entry.base)))
    return recipe if isinstance(recipe, CompiledRecipe | FittedRecipe) else described


def _layers(pool: ModelPool, recipe: Recipe) -> list[tuple[int, str]]:
    """Those that the vector is known to have. Another can still be typed."""
    model, vector = pool.identity(recipe.role), pool.at_hand(recipe)
    if not model or is_fitted(recipe):
        return []
    everywhere = isinstance(recipe, CompiledRecipe) and recipe.compiler == "direct"
    vector = vector.at(vector.layer) if vector and vector.has_activation else vector
    known = sorted(vector.arrays) if vector else range(model.depth) if everywhere else []
    return [(layer, f"{model.from_output(layer)} from the output") for layer in known]


def _hints(form: Form) -> list[str]:
    pairs = forms.typed_pairs(form)[: limits.PAIRS]
    if any(len(text) > limits.TEXT_CHARACTERS for pair in pairs for text in pair):
        return [f"A description is past the limit of {limits.TEXT_CHARACTERS:,} characters."]
    place = "Pair {}: " if len(pairs) > 1 else ""
    return [place.format(number) + hint for number, pair in enumerate(pairs, 1) for hint in hints(*pair)]


def _blend(form: Form) -> Recipe:
    return blend_of([(weight, parse_recipe(part)) for weight, part in parse(list[tuple[float, Form]], form["parts"])])


def _author_grid(form: Form) -> Any:
    grid: str = parse(cast(Any, Literal["ours", "paper"]), form.get("grid"))
    author, scorer = text_in(form, "author"), text_in(form, "scorer")
    if author not in authors() or scorer not in SCORER_NAMES:
        raise SteeringError("The study has no such author or scorer.")
    return panels.author_grid(grid, author, scorer)


def _stored_geometry(form: Form) -> panels.Panel | None:
    request = forms.audit_request(form)
    try:
        return panels.geometry_panel(stored_geometry(request), request)
    except NotStored:
        return None
