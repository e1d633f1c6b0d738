"""The written prompts and tables."""

import functools
import tomllib
from typing import Any

from steering.paths import ASSETS


@functools.cache
def read_table(name: str) -> dict[str, Any]:
    return tomllib.loads((ASSETS / name).read_text(encoding="utf-8"))


def example_prompts(chat: bool) -> list[str]:
    return list(read_table("prompts/examples.toml")["chat" if chat else "base"])


def opening_request() -> tuple[str, str]:
    """A name, and the request that it stands for."""
    opening = read_table("prompts/examples.toml")["opening"]
    return opening["name"], opening["request"]


def drafting_material() -> dict[str, str]:
    return read_table("drafting.toml")


def prompt_list(name: str) -> list[str]:
    return (ASSETS / "prompts" / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def plain_answers() -> dict[str, str]:
    """An assistant's plain answer to each of the writer's questions."""
    return dict(read_table("writer.toml")["questions"])
