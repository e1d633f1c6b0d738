"""What the page can ask for that needs no model, and so waits in no queue."""

from collections.abc import Callable
from dataclasses import asdict, replace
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
from steering.service.detect_jobs import Scores
from steering.service.ladder_jobs import RungRequest
from steering.service.layers import layers_to_offer, with_layers
from steering.service.links import link_notice, shipped_digests
from steering.service.model_pool import ModelPool
from steering.service.offers import offers
from steering.service.recipes import (
    CompiledRecipe,
    FittedRecipe,
    Recipe,
    blend_of,
    descriptions_of,
    entry_of,
    exported_rung,
    linkable,
    opening_recipe,
    packed_in,
)
from steering.texts.lists import parse_layers
from steering.ui import forms, panels
from steering.ui.backend import Backend
from steering.ui.markdown import rendered
from steering.ui.parsing import Form, parse, parse_recipe, text_in


def lookups(backend: Backend) -> Callable[[Form], Form]:
    pool = backend.pool
    topics: dict[str, Callable[[Form], Any]] = {
        "vector": lambda form: _about(pool, parse_recipe(form)),
        "models": lambda form: offers(pool, backend.gpu_bytes),
        "warm": lambda form: backend.warm(text_in(form, "target")),
        "layers": lambda form: _layered(pool, form),
        "markdown": _markdown,
        "rung": lambda form: _opened_link(pool, form),
        "linkable": lambda form: _for_link(pool, parse_recipe(form)),
        "recipe": lambda form: forms.described_recipe(form, pool.fits_by_default),
        "hints": _hints,
        "blend": _blend,
        "voices": lambda form: stored_voices(),
        "author-walkthrough": lambda form: panels.author_walkthrough(),
        "author-grid": _author_grid,
        "geometry": lambda form: _stored_geometry(pool, form),
        "log": lambda form: stored_log(),
        "log-file": lambda form: parse(Scores, form).file(),
    }

    def look(asked: Form) -> Form:
        try:
            return {"result": to_jsonable_python(topics[asked["topic"]](parse(Form, asked["request"])))}
        except SteeringError as error:
            return {"error": str(error)}

    return look


def _opened_link(pool: ModelPool, form: Form) -> Form:
    rung, digests = parse(RungRequest, form), parse(cast(Any, list[str] | None), form.get("digests"))
    # Anyone can write a link, so no text in it may pass for this server's.
    ladder, notice = replace(rung.ladder, kept=()), link_notice(rung.ladder, digests)
    if ladder.recipe.target not in pool.names:
        notice = f"This link was made with {ladder.recipe.model}, which this app does not run."
        ladder = ladder if packed_in(ladder.recipe) else replace(ladder, recipe=replace(ladder.recipe, model=""))
    return {"ladder": ladder, "alpha": rung.alpha, "notice": notice}


def _layered(pool: ModelPool, form: Form) -> Recipe | None:
    """Another vector to use, if this one lacks the typed layers."""
    recipe = parse_recipe(form.get("recipe"))
    found = with_layers(pool, recipe, parse_layers([text_in(form, "layers")]))
    return None if found == recipe else found


def _markdown(form: Form) -> list[tuple[str, str]]:
    texts = parse(list[str], form.get("texts"))[: 2 * limits.MESSAGES]
    return list(rendered(text for text in texts if len(text) <= limits.TEXT_CHARACTERS).items())


def _for_link(pool: ModelPool, recipe: Recipe) -> Form:
    return {"recipe": linkable(recipe), "digests": shipped_digests(recipe, pool.identity(recipe.target))}


def _about(pool: ModelPool, recipe: Recipe) -> Form:
    entry, subject, exported = entry_of(recipe), drafted(recipe).subject, exported_rung(recipe)
    is_opening = replace(recipe, model="") == opening_recipe() and pool.is_default_chat(recipe.target)
    return {
        "role": recipe.role,
        "prompts": prompts_for(entry, recipe.role),
        "layers": layers_to_offer(pool, recipe),
        "stored": opening_ladder() if is_opening else stored_ladder(entry, recipe.role, pool.profile(recipe.target)),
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


def _stored_geometry(pool: ModelPool, form: Form) -> panels.Panel | None:
    request = forms.audit_request(form)
    try:
        return panels.geometry_panel(stored_geometry(pool, request), request)
    except NotStored:
        return None
