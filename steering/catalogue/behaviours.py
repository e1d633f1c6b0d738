"""The written behaviours: the gallery, the Reconstructor's training voices, and the cases kept for measuring."""

import functools
import json
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from steering.catalogue.prompts import read_table
from steering.errors import SteeringError
from steering.paths import ASSETS
from steering.texts.descriptions import Pair
from steering.texts.pairs import Example

_FOLDER = ASSETS / "behaviours"
_hidden: set[str] = set()


@dataclass(frozen=True)
class Behaviour:
    name: str
    pairs: tuple[Pair, ...]
    instruction: str = ""
    opposite_instruction: str = ""
    eliciting: str = ""
    opposing: str = ""
    prompts: tuple[str, ...] = ()
    label: str = ""
    summary: str = ""
    alpha: float | None = None
    """Its strength on the default chat model, chosen by reading."""


def gallery() -> dict[str, Behaviour]:
    return {name: behaviour for name, behaviour in whole_gallery().items() if name not in _hidden}


def entries_named(lists: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(" ".join(lists).lower().replace(",", " ").split()))
    unknown = [name for name in names if name not in whole_gallery()]
    if unknown:
        raise SteeringError(f"The gallery has no entry {unknown[0]!r}: it has {', '.join(whole_gallery())}.")
    if len(names) > len(whole_gallery()) - 2:
        raise SteeringError("Leave at least two gallery entries, for Geometry to compare.")
    return names


def hide_entries(lists: Sequence[str]) -> None:
    """Take entries out of the gallery for the life of this process, as a Space's owner may."""
    _hidden.update(entries_named(lists))


@functools.cache
def whole_gallery() -> dict[str, Behaviour]:
    entries = tomllib.loads((_FOLDER / "gallery.toml").read_text(encoding="utf-8"))
    return {name: _behaviour(name=name, **entry) for name, entry in entries.items()}


def example_replies(name: str) -> list[Example]:
    """A gallery entry's or an author's model-written replies, each with its question."""
    return _with_questions(read_table("behaviours/examples.toml")[name])


def fitted_replies(name: str) -> list[Example]:
    """Those that its vector is fitted to: whole answers, where its example replies are only quips."""
    answers = read_table("behaviours/answers.toml").get(name)
    return _with_questions(answers) if answers else example_replies(name)


def _with_questions(replies: Sequence[str]) -> list[Example]:
    return list(zip(read_table("writer.toml")["questions"], replies, strict=True))


def training_voices() -> list[Behaviour]:
    return _read_lines("training-*.jsonl")


def held_out_behaviours() -> list[Behaviour]:
    return _read_lines("held-out.jsonl")


def pairs_with_no_trait() -> list[Pair]:
    return [behaviour.pairs[0] for behaviour in _read_lines("no-trait.jsonl")]


def _behaviour(pairs: list[dict[str, str]], prompts: tuple[str, ...] = (), **fields: Any) -> Behaviour:
    return Behaviour(pairs=tuple((p["positive"], p["negative"]) for p in pairs), prompts=tuple(prompts), **fields)


def _read_lines(pattern: str) -> list[Behaviour]:
    records = [json.loads(line) for file in sorted(_FOLDER.glob(pattern)) for line in file.read_bytes().splitlines()]
    return [_behaviour([{side: r.pop(side) for side in ("positive", "negative")}], **r) for r in records]
