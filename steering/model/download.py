"""Find a model's files: in a folder, in the cache, or on the Hub."""

import io
import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError
from tqdm import tqdm

from steering.errors import SteeringError, first_line
from steering.paths import in_a_space, work_folder
from steering.progress import Progress, silent

# No pickles, no code, and no second copy of the weights from a subfolder.
WANTED = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.yaml"]
UNWANTED = ["*/*.safetensors", "*/*.txt", "*/*.model", "consolidated*"]
INDEX_FILE = "model.safetensors.index.json"


def is_downloaded(name: str) -> bool:
    """From the cache alone."""
    if Path(name).expanduser().is_dir():
        return True
    try:
        if isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
            return True
        index = try_to_load_from_cache(name, INDEX_FILE)
    except HFValidationError:
        return False
    shards = json.loads(Path(index).read_bytes())["weight_map"].values() if isinstance(index, str) else ()
    return bool(shards) and all(Path(str(index)).with_name(shard).is_file() for shard in set(shards))


def bytes_to_fetch(name: str) -> int:
    """The size of a Hub model's weights, if they come in several shards and are not all here yet. Otherwise 0."""
    try:
        # Without this, a model that is here would wait for a network that is not.
        if is_downloaded(name):
            return 0
        cached = try_to_load_from_cache(name, INDEX_FILE)
        index = Path(
            cached if isinstance(cached, str) else hf_hub_download(name, INDEX_FILE, cache_dir=_cache_to_write())
        )
        return int(json.loads(index.read_bytes())["metadata"]["total_size"])
    except Exception:  # `fetch` says what is wrong with a name or with the network.
        return 0


def stored_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))


def _cache_to_write() -> Path | None:
    """A Space's own cache holds what was preloaded, and may be read-only."""
    return work_folder() / "hub" if in_a_space() else None


def fetch(name: str, progress: Progress = silent, *, weights: bool = True) -> Path:
    """The folder that holds this Hub model, or the folder that the name already is."""
    if not name.strip():
        raise SteeringError("The model's name is empty: give a Hub name or a folder.")
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder

    class Reporter(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.unit == "B" and self.n:
                progress(f"Downloading {name}", self.n, self.total or 0)

    unwanted = UNWANTED if weights else [*UNWANTED, "*.safetensors"]
    files: dict[str, Any] = {"allow_patterns": WANTED, "ignore_patterns": unwanted}
    try:
        if in_a_space() and is_downloaded(name):
            return Path(snapshot_download(name, local_files_only=True, **files))
        return Path(snapshot_download(name, cache_dir=_cache_to_write(), tqdm_class=Reporter, **files))
    except GatedRepoError as error:
        raise SteeringError(
            f"Could not download {name}: it is gated, so accept its licence on the Hub and set HF_TOKEN."
        ) from error
    except (RepositoryNotFoundError, HFValidationError) as error:
        raise SteeringError(
            f"Could not download {name}: there is no such folder, and no such public model on the Hub."
        ) from error
    except Exception as error:  # The Hub's client raises OSError and its HTTP library's own errors.
        raise SteeringError(f"Could not download {name}: {first_line(error).split('. ')[0]}.") from error
