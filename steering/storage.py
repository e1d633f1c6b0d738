"""Write files so that a crash or a slip of the hand loses nothing, and read them again only when they change."""

import json
import re
import tempfile
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import cachetools

from steering.errors import SteeringError

Content = TypeVar("Content")


class Cache(cachetools.LRUCache[Hashable, Content]):
    def computed(self, key: Hashable, compute: Callable[[], Content]) -> Content:
        return self[key] if key in self else self.setdefault(key, compute())


def file_stamp(path: Path) -> tuple[Path, int, int]:
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size


def cached_by_file(read: Callable[[Path], Content]) -> Callable[[Path], Content]:
    return cachetools.cached(cachetools.LRUCache(8), key=file_stamp, lock=threading.Lock())(read)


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
