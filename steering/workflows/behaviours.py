"""The written behaviours: the gallery, the Reconstructor's training voices, and the cases kept for measuring."""

import functools
import json
import tomllib
from dataclasses import dataclass
from typing import Any

from steering.paths import ASSETS
from steering.vectors.compiling import Pair

_FOLDER = ASSETS / "behaviours"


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


@functools.cache
def gallery() -> dict[str, Behaviour]:
    entries = tomllib.loads((_FOLDER / "gallery.toml").read_text(encoding="utf-8"))
    return {name: _behaviour(name=name, **entry) for name, entry in entries.items()}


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
