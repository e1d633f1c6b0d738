"""The page's HTML, and what its scripts are told of the catalogue."""

from dataclasses import Field, asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import jinja2

from steering import defaults, limits
from steering.analysis.marks import BROKEN_BELOW, READS_WELL
from steering.analysis.thresholds import FOLDS
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import gallery
from steering.catalogue.entries import EARLIER, WRITE_UP, Entry, entries
from steering.catalogue.ladders import stored_ladder
from steering.catalogue.logs import SAMPLE_VECTOR
from steering.defaults import Role
from steering.figures.study import SCORER_NAMES
from steering.model.profiles import DEFAULT_PROFILES
from steering.paths import ASSETS
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe, ShippedRecipe, opening_recipe
from steering.settings import Settings
from steering.texts.pairs import PAIR_SUFFIXES
from steering.texts.passages import SUFFIXES
from steering.texts.replies import REPLY_SUFFIXES
from steering.ui.panels import text_to_vector_table
from steering.vectors.importing import VECTOR_SUFFIXES

WEB = ASSETS / "web"

_CHOICES = {"typical": "Typical norm", "token": "Each token's norm"}


@dataclass(frozen=True)
class _Control:
    name: str
    label: str
    explanation: str
    default: Any
    choices: list[tuple[str, str]]


def page_html(pool: ModelPool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB / "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.globals |= {
        "pool": pool,
        "defaults": defaults,
        "limits": limits,
        "controls": [_control(option) for option in fields(Settings) if option.name != "reply_start"],
        "models": [("author", pool.short_name("author")), ("chat", "The chat model that is chosen above")],
        "chat_models": [(name, pool.short_name(name)) for name in pool.chat_models],
        "labels_to_choose_on": FOLDS,
        "authors": [(name, author.label) for name, author in authors().items()],
        "gallery": gallery(),
        "scorers": list(SCORER_NAMES.items()),
        "suffixes": {"vector": VECTOR_SUFFIXES, "text": SUFFIXES, "pairs": PAIR_SUFFIXES, "log": REPLY_SUFFIXES},
        "files_notice": "An .npz holds a typed request and its example replies, and nothing that you uploaded.",
        "claims": text_to_vector_table(),
        "compiled_example": _compiled_example(),
    }
    return environment.get_template("page.html").render()


def stylesheet() -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in sorted((WEB / "styles").glob("*.css")))


def catalogue(pool: ModelPool, opening_model: str) -> dict[str, Any]:
    """One subject for each author and behaviour, with every way in which its vector was made."""
    subjects: dict[str, dict[str, Any]] = {}
    for role in get_args(Role):
        for entry in entries().values():
            if _is_offered(entry, role, pool):
                group = "Authors" if entry.kind == "author" else "Behaviours"
                subject = subjects.setdefault(entry.base, {"label": entry.label, "group": group, "methods": []})
                method = {"name": entry.name, "role": role, "label": entry.method.capitalize()}
                # Only the default chat model has a Reconstructor, so its vectors do not follow the page's picker.
                only_for = pool.chat_models[0] if entry.variant == WRITE_UP["behaviour"] else None
                subject["methods"].append(method | {"is_listed": entry.variant != EARLIER, "only_for": only_for})
    return {
        "subjects": list(subjects.values()),
        "author": defaults.VECTOR,
        "behaviour": _opening_behaviours()[0],
        "models": {"author": pool.short_name("author"), "default": pool.chat_models[0], "opening": opening_model},
        "stored_model": DEFAULT_PROFILES["chat"].name,
        "openings": {name: asdict(replace(_opening(pool, name), model=name)) for name in pool.chat_models},
        "refining": {name: _refining(pool, name) for name in pool.chat_models},
        "detected": SAMPLE_VECTOR if SAMPLE_VECTOR in gallery() else _opening_behaviours()[0],
        "marks": {"broken_below": BROKEN_BELOW, "reads_well": READS_WELL},
        "limits": {
            "vectors": limits.OWN_VECTORS,
            "characters": limits.SAVED_CHARACTERS,
            "name": limits.NAME_CHARACTERS,
            "pairs": limits.PAIRS,
            "file_bytes": limits.TEXT_FILE_BYTES,
        },
    }


def _opening(pool: ModelPool, target: str) -> Recipe:
    """What Compile opens on: a vector that the default compiler made, and whose ladder is stored."""
    is_default = pool.profile(target) is DEFAULT_PROFILES["chat"] and not pool.reconstructor
    return opening_recipe() if is_default else ShippedRecipe(_opening_behaviours()[0])


def _refining(pool: ModelPool, target: str) -> str:
    """What Refine will cost."""
    profile = pool.profile(target)
    writer = None if pool.writer else profile and profile.writer
    download = f" The first time, it downloads {Path(writer).name} to write them." if writer else ""
    return f"It takes about a minute on two cores.{download}"


def _is_offered(entry: Entry, role: Role, pool: ModelPool) -> bool:
    if entry.hidden or (role == "author" and entry.kind != "author"):
        return False
    # An author's other variants exist for the default author model only.
    profile = pool.profile(role)
    return entry.featured or entry.variant == EARLIER or bool(role == "author" and profile and profile.ships_study)


def _opening_behaviours() -> list[str]:
    return sorted(gallery(), key=lambda name: name != "pirate")


def _compiled_example() -> dict[str, Any] | None:
    """A stored pair of descriptions, and what its vector wrote."""
    for name in _opening_behaviours():
        ladder = stored_ladder(entries()[f"{name}-reconstructor"], "chat")
        if ladder:
            texts, alpha = {rung["alpha"]: rung["text"] for rung in ladder["rungs"]}, ladder["recommended"]
            written = {"prompt": ladder["request"]["prompt"], "baseline": texts[0], "steered": texts[alpha]}
            return {"pair": gallery()[name].pairs[0], "count": len(gallery()[name].pairs), "alpha": alpha, **written}
    return None


def _control(option: Field[Any]) -> _Control:
    choices = []
    if option.type == bool | None:
        choices = [("", "Default"), ("true", "Yes"), ("false", "No")]
    elif get_origin(option.type) is Literal:
        choices = [(choice, _CHOICES.get(choice, choice.title())) for choice in get_args(option.type)]
    default = defaults.SYSTEM_PROMPT if option.name == "system" else option.default
    label, explanation = option.metadata["label"], option.metadata["explanation"]
    return _Control(option.name, label, explanation, "" if default is None else default, choices)
