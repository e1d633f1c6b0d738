"""An export as a Python program that needs only transformers."""

import textwrap
from collections.abc import Mapping

import jinja2

from steering import defaults, limits
from steering.model import tokenizer
from steering.model.identity import LOCAL
from steering.model.prompt import Prompt
from steering.paths import ASSETS
from steering.settings import Settings
from steering.texts.prose import WORD_GOES_ON
from steering.vectors.vector import Array, Vector


def snippet(vector: Vector, alpha: float, offsets: Mapping[int, Array], prompt: Prompt, settings: Settings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), trim_blocks=True, keep_trailing_newline=True
    )
    return environment.get_template("snippet.py.jinja").render(
        vector=vector,
        alpha=alpha,
        settings=settings,
        keywords=_changed_keywords(settings),
        prompt=prompt.with_default_system() if settings.system is None else prompt,
        is_local=vector.model.public_name.startswith(LOCAL),
        rows={layer: textwrap.wrap(", ".join(map(str, offset)), 100) for layer, offset in offsets.items()},
        quote=ascii,
        defaults=defaults,
        limits=limits,
        tokenizing=tokenizer,
        word_goes_on=WORD_GOES_ON.pattern,
    )


def _changed_keywords(settings: Settings) -> str:
    """They stand in a docstring, so a user's text is named and never spelled out."""
    usual = Settings().keywords
    changed = {name: repr(value) for name, value in settings.keywords.items() if value != usual[name]}
    if settings.system:
        del changed["system"]  # It is the first of the messages.
    if settings.reply_start:
        changed["reply_start"] = "REPLY_START"
    return "".join(f", {name}={value}" for name, value in changed.items())
