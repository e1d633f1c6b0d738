"""The written assets: authors, prompts and the worked example."""

import functools
import tomllib
from typing import Any

from steering.paths import ASSETS


@functools.cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((ASSETS / name).read_text(encoding="utf-8"))


def authors() -> dict[str, dict[str, Any]]:
    return _table("authors.toml")


def full_names() -> dict[str, str]:
    return {author: entry["full_name"] for author, entry in authors().items()}


def example_prompts(chat: bool) -> list[str]:
    return list(_table("prompts/examples.toml")["chat" if chat else "base"])


def worked_example() -> dict[str, str]:
    return _table("worked_example.toml")


def drafting_material() -> dict[str, str]:
    return _table("drafting.toml")


def prompt_list(name: str) -> list[str]:
    return (ASSETS / "prompts" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
