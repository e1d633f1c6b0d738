"""The ladders that the page opens on, so that it can be dragged before any model has loaded."""

import json
from typing import Any

from steering.catalogue.behaviours import gallery
from steering.catalogue.entries import Entry
from steering.catalogue.profiles import DEFAULT_PROFILES
from steering.catalogue.prompts import example_prompts
from steering.defaults import Role

VOICES_FILE = "voices.json"


def prompts_for(entry: Entry | None, role: Role) -> list[str]:
    """The prompts to offer with a vector. Its stored ladder answers the first."""
    behaviour = gallery().get(entry.base) if entry else None
    return list(behaviour.prompts) if behaviour else example_prompts(role == "chat")


def stored_ladder(entry: Entry | None, role: Role) -> Any:
    """The default model's ladder, as the JSON that the page draws. Its caption names that model."""
    file = entry and DEFAULT_PROFILES[role].folder / "ladders" / f"{entry.name}.json"
    return json.loads(file.read_bytes()) if file and file.is_file() else None


def stored_voices() -> Any:
    """One prompt in every author's voice, at the same strengths and seed, by each way to make the vector."""
    return json.loads((DEFAULT_PROFILES["author"].folder / VOICES_FILE).read_bytes())
