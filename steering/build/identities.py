"""Note what a profile's model is, so that it is known before it is loaded, and a rounded copy by its sketch."""

import json
from dataclasses import asdict
from pathlib import Path

from steering.model.download import fetch, stored_bytes
from steering.model.fingerprint import identity_of, sketch_of
from steering.model.identity import MODELS_FILE, known_models
from steering.model.loading import read_checkpoint
from steering.progress import Progress
from steering.storage import write_json


def note_identity(name: str, root: Path, progress: Progress) -> None:
    folder, path = fetch(name, progress), root / MODELS_FILE
    module, _ = read_checkpoint(folder, name, "cpu", "auto")
    identity = identity_of(module, name)
    noted = {"fingerprint": identity.fingerprint, "depth": identity.depth, "width": identity.width}
    noted |= {"weight_bytes": stored_bytes(folder), "sketch": asdict(sketch_of(module))}
    write_json(path, (json.loads(path.read_bytes()) if path.is_file() else {}) | {name: noted})
    known_models.cache_clear()
