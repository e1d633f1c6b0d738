"""Where the shipped files are, and where long jobs keep their work."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them beside it.
ROOT = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent

ASSETS = ROOT / "assets"
PRECOMPUTED = ROOT / "precomputed_vectors"


def results_folder(model_name: str, root: Path = PRECOMPUTED) -> Path:
    """The folder of everything computed with one model."""
    return root / Path(model_name).name.lower()


def work_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("STEERING_CACHE") or cache / "steering-lab")
