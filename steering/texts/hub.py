"""Passages from a data set on the Hub, such as the author paper's `Ionio-ai/steeringvector_stylevec`."""

import re
from collections.abc import Iterable
from pathlib import Path

from steering.errors import SteeringError, first_line
from steering.texts.passages import SUFFIXES


def files_of(sources: Iterable[Path]) -> list[Path]:
    """The files that these stand for: a file itself, and the JSON Lines files of a folder or a Hub data set."""
    files = []
    for source in sources:
        local = _download(source.as_posix()) if _is_hub_name(source) else source
        found = sorted(local.rglob("*.jsonl")) if local.is_dir() else [source]
        if not found:
            raise SteeringError(f"{source} holds no .jsonl file.")
        files += found
    return files


def _is_hub_name(source: Path) -> bool:
    if not re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", source.as_posix()):
        return False
    return source.suffix.lower() not in SUFFIXES and not source.exists()


def _download(name: str) -> Path:
    import huggingface_hub

    try:
        folder = huggingface_hub.snapshot_download(name, repo_type="dataset", allow_patterns=["*.jsonl"])
    except Exception as error:  # The Hub's client raises OSError and its HTTP library's own errors.
        cause = first_line(error).split(". ")[0]
        raise SteeringError(f"There is no file {name}, and no such data set could be downloaded: {cause}.") from error
    return Path(folder)
