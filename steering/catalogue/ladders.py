"""The ladders that the page opens on, so that it can be dragged before any model has loaded."""

import json
from pathlib import Path
from typing import Any

from steering.catalogue.behaviours import gallery
from steering.catalogue.entries import Entry
from steering.catalogue.prompts import example_prompts
from steering.defaults import Role
from steering.model.profiles import DEFAULT_PROFILES, Profile

VOICES_FILE = "voices.json"
OPENING_FILE = "opening.json"


def prompts_for(entry: Entry | None, role: Role) -> list[str]:
    """The prompts to offer with a vector. Its stored ladder answers the first."""
    behaviour = gallery().get(entry.base) if entry else None
    return list(behaviour.prompts) if behaviour else example_prompts(role == "chat")


def stored_ladder(entry: Entry | None, role: Role, profile: Profile | None = None) -> Any:
    """This model's ladder, or else the default model's, as the JSON that the page draws. Its caption names which."""
    if entry is None:
        return None
    for known in filter(None, (profile, DEFAULT_PROFILES[role])):
        file = known.folder / "ladders" / f"{entry.name}.json"
        if file.is_file():
            return _read_ladder(file, known)
    return None


def _read_ladder(file: Path, profile: Profile) -> Any:
    ladder = json.loads(file.read_bytes())
    ladder["request"]["recipe"]["model"] = profile.name if profile.role == "chat" else ""
    return ladder


def opening_ladder() -> Any:
    """Of the request that Compile opens on."""
    return _read_ladder(DEFAULT_PROFILES["chat"].folder / OPENING_FILE, DEFAULT_PROFILES["chat"])


def stored_voices() -> Any:
    """One prompt in every author's voice, at the same strengths and seed, by each way to make the vector."""
    return json.loads((DEFAULT_PROFILES["author"].folder / VOICES_FILE).read_bytes())
