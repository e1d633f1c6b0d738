"""A file names a local model without its path. This machine remembers the path, so the file still finds it."""

import dataclasses
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from steering.errors import SteeringError
from steering.model.identity import LOCAL, ModelIdentity, Sketch
from steering.paths import work_folder
from steering.storage import write_atomically


def stored_identity(model: ModelIdentity) -> dict[str, Any]:
    if model.public_name != model.name:
        # Without the note, the file only needs its model to be named.
        with suppress(SteeringError, OSError):
            folder = Path(model.name).expanduser().resolve(strict=True)
            write_atomically(_note_on(model), str(folder).encode(errors="surrogateescape"), overwrite=True)
    return dataclasses.asdict(model) | {"name": model.public_name}


def identity_from(stored: Mapping[str, Any]) -> ModelIdentity:
    sketch = Sketch.read(stored["sketch"]) if stored.get("sketch") else None
    model = ModelIdentity(
        str(stored["name"]), str(stored["fingerprint"]), int(stored["depth"]), int(stored["width"]), sketch
    )
    if model.name.startswith(LOCAL):
        with suppress(OSError):
            folder = _note_on(model).read_bytes().decode(errors="surrogateescape")
            return dataclasses.replace(model, name=folder) if Path(folder).is_dir() else model
    return model


def _note_on(model: ModelIdentity) -> Path:
    key = ascii([model.fingerprint, model.public_name])
    return work_folder() / "folders" / hashlib.sha256(key.encode()).hexdigest()[:24]
