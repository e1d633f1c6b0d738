"""Check plain data from a browser or an API client."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar, cast

from gradio.utils import get_upload_folder
from pydantic import TypeAdapter, ValidationError

from steering import defaults
from steering.errors import SteeringError
from steering.service.ladder_jobs import LadderRequest
from steering.service.recipes import Recipe
from steering.settings import Settings
from steering.texts.lists import plain_number

Parsed = TypeVar("Parsed")
Form = dict[str, Any]
"""What a browser sends. A field holds what was typed."""

_LABELS = {option.name: option.metadata["label"] for option in fields(Settings)} | {"reach": "Strongest α"}
_TEXTS = ("system", "reply_start")
_COUNTS = [option.name for option in fields(Settings) if option.type in (int, int | None)]

_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def parse(kind: type[Parsed], data: Any, labels: Mapping[str, object] | None = None) -> Parsed:
    """`labels` says what the page calls the fields."""
    try:
        parsed: Parsed = _adapter(kind).validate_python(data)
        return parsed
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault.get("ctx", {}).get("error")
        if isinstance(cause, SteeringError):
            raise cause from None
        name = str(fault["loc"][0] if fault["loc"] else "request")
        what = f"“{labels[name]}”" if labels and name in labels else f"The {name.replace('_', ' ')}"
        number = {"int": "a whole number", "float": "a number"}.get(fault["type"].partition("_")[0])
        if number:
            raise SteeringError(f"{what} must be {number}.") from None
        raise SteeringError(f"{what} is not valid: {fault['msg'].lower()}.") from None


def parse_recipe(data: Any) -> Recipe:
    recipe: Recipe = parse(cast(Any, Recipe), data)
    return recipe


def parse_ladder(form: Form) -> LadderRequest:
    """An empty field means the default."""
    data = dict(form)
    for name, label in _LABELS.items():
        if name not in _TEXTS and isinstance(data.get(name), str):
            typed = plain_number(data.pop(name), label, is_whole=name in _COUNTS)
            if typed:
                data[name] = typed
    if data.get("system") == defaults.SYSTEM_PROMPT:
        del data["system"]
    return parse(LadderRequest, data, _LABELS)


def text_in(form: Form, name: str) -> str:
    return parse(str, form.get(name) or "").strip()


def count_in(form: Form, name: str, label: str) -> int | None:
    typed = plain_number(text_in(form, name), label, is_whole=True)
    return parse(int, typed, {"request": label}) if typed else None


def uploaded(form: Form, name: str) -> Path | None:
    """The file that the browser has uploaded for this field. No other file on the server can be named."""
    if not form.get(name):
        return None
    path = Path(text_in(form, name)).resolve()
    if not path.is_relative_to(Path(get_upload_folder()).resolve()) or not path.is_file():
        raise SteeringError("The upload is no longer there: choose the file again.")
    return path
