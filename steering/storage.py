"""Write files so that a crash or a slip of the hand loses nothing, and read them again only when they change."""

import json
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import cachetools
from filelock import FileLock

from steering.errors import SteeringError, cause_of

Content = TypeVar("Content")

_DRAFT = ".writing-"
_IN_USE = ".in-use"
CACHE_LOCK = threading.Lock()


class Cache(cachetools.LRUCache[Hashable, Content]):
    def computed(self, key: Hashable, compute: Callable[[], Content]) -> Content:
        return self[key] if key in self else self.setdefault(key, compute())


def file_stamp(path: Path) -> tuple[Path, int, int]:
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size


def cached_by_file(read: Callable[[Path], Content]) -> Callable[[Path], Content]:
    return cachetools.cached(cachetools.LRUCache(8), key=file_stamp, lock=CACHE_LOCK)(read)


def file_name(name: str, suffix: str) -> str:
    return (re.sub(r"[^\w-]+", "-", name).strip("-")[:50] or "vector") + suffix


def check_readable(path: Path) -> None:
    if not path.is_file():
        raise SteeringError(f"{path} is a folder: give a file." if path.is_dir() else f"There is no file {path}.")
    try:
        with path.open("rb") as file:
            opening = file.read(64)
    except OSError as error:
        raise SteeringError(f"Could not read {path}: {cause_of(error)}.") from error
    if b"version https://git-lfs.github.com/spec" in opening:
        raise SteeringError(
            f"{path.name} is a Git LFS pointer, not the file itself: "
            "run `git lfs pull` in its repository, or use the Download button on its page."
        )


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse a destination now, so that no work is done for a file that cannot be written."""
    _check_place(path)
    if path.is_dir():
        raise SteeringError(f"{path} is a folder: give a file name.")
    if path.exists() and not overwrite:
        raise SteeringError(f"{path} already exists: choose another name, or replace it with --force (overwrite=True).")


def check_folder(path: Path, *, overwrite: bool) -> None:
    _check_place(path / "file")
    if path.exists() and any(not file.name.startswith(_DRAFT) for file in path.iterdir()) and not overwrite:
        raise SteeringError(
            f"{path} is not empty: choose another folder, or write into it with --force (overwrite=True)."
        )


def _check_place(path: Path) -> None:
    try:
        nearest = next(parent for parent in path.absolute().parents if parent.exists())
        path.exists()
    except OSError as error:
        raise SteeringError(f"Could not write {path}: {cause_of(error)}.") from error
    except StopIteration:
        return
    if not nearest.is_dir():
        raise SteeringError(f"Could not write there: {nearest} is a file, not a folder.")
    try:
        # Permission bits do not show a read-only disk.
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise SteeringError(f"Could not write in {nearest}: {cause_of(error)}.") from error


@contextmanager
def writing_folder(path: Path) -> Iterator[Path]:
    """A draft folder, whose files move into `path` only once all of them are written."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        _clear_dead_drafts(path)
        with tempfile.TemporaryDirectory(dir=path, prefix=_DRAFT) as draft, FileLock(Path(draft, _IN_USE)):
            yield Path(draft)
            files = [file for file in Path(draft).iterdir() if file.name != _IN_USE]
            for file in files:
                # Some file systems report a full disk only now.
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
            for file in files:
                file.replace(path / file.name)
    except OSError as error:
        raise SteeringError(f"Could not write in {path}: {cause_of(error)}.") from error


def _clear_dead_drafts(path: Path) -> None:
    """A killed run leaves its draft. A live one takes its lock before it writes anything."""
    for draft in path.glob(f"{_DRAFT}*/"):
        with suppress(OSError):
            if any(file.name != _IN_USE for file in draft.iterdir()):
                with FileLock(draft / _IN_USE, timeout=0):
                    pass
                shutil.rmtree(draft)


def write_atomically(path: Path, content: bytes, *, overwrite: bool = False) -> None:
    check_writable(path, overwrite=overwrite)
    with writing_folder(path.parent) as draft:
        (draft / path.name).write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    """Replace a computed result."""
    text = json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False)
    write_atomically(path, f"{text}\n".encode(), overwrite=True)
