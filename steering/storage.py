"""Writing files so that a crash or a slip of the hand loses nothing."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from steering.errors import SteeringError


def file_name(name: str, suffix: str) -> str:
    return (re.sub(r"[^\w-]+", "-", name).strip("-")[:50] or "vector") + suffix


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse a destination now, so that no work is done for a file that cannot be written."""
    if path.is_dir():
        raise SteeringError(f"{path} is a folder: give a file name.")
    if path.exists() and not overwrite:
        raise SteeringError(f"{path} already exists: choose another name, or replace it with --force (overwrite=True).")


def write_atomically(path: Path, content: bytes, *, overwrite: bool = False) -> None:
    check_writable(path, overwrite=overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            draft = Path(folder) / path.name
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise SteeringError(f"Could not write {path}: {error.strerror}.") from error


def write_json(path: Path, content: Any) -> None:
    """Replace a computed result."""
    text = json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False)
    write_atomically(path, f"{text}\n".encode(), overwrite=True)
