"""Where the shipped files are, and where long jobs keep their work."""

import os
import tempfile
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them beside it.
ROOT = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent

ASSETS = ROOT / "assets"
PRECOMPUTED = ROOT / "precomputed_vectors"


def results_folder(model_name: str, root: Path = PRECOMPUTED) -> Path:
    """The folder of everything computed with one model."""
    return root / Path(model_name).name.lower()


def in_a_space() -> bool:
    return os.environ.get("SYSTEM") == "spaces"


def work_folder() -> Path:
    # Preloading may leave a Space's ~/.cache read-only.
    usual = Path(tempfile.gettempdir()) if in_a_space() else Path.home() / ".cache"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or usual)
    return Path(os.environ.get("STEERING_CACHE") or cache / "steering-lab")
