"""The log that Detect opens on."""

import json
from typing import Any

from steering.catalogue.behaviours import gallery
from steering.model.profiles import DEFAULT_PROFILES
from steering.paths import ASSETS

SAMPLE_LOG = ASSETS / "detection" / "log.jsonl"
SAMPLE_NAME = "a sample log of model-written replies"
SAMPLE_VECTOR = "sycophancy"
STORED_LOG_FILE = "log.json"


def stored_log() -> Any:
    """The sample's report, as the JSON that the page draws."""
    return (
        json.loads((DEFAULT_PROFILES["chat"].folder / STORED_LOG_FILE).read_bytes())
        if SAMPLE_VECTOR in gallery()
        else None
    )
