"""One digest of the code and the material that computed results depend on."""

import ast
import functools
import hashlib
from importlib.metadata import version
from pathlib import Path

import nla
from steering.paths import ASSETS, PRECOMPUTED

# These only ask for results and show them.
_FACES = {"cli", "deploy", "figures", "server", "service", "ui", "web"}
_LIBRARIES = ("numpy", "scikit-learn", "torch", "transformers")
_METERS = ("coherence_weights.json", "reader/*", "*/style_scorers.npz", "*/reconstructor.safetensors")


@functools.cache
def code_digest() -> str:
    """It covers too much on purpose: a list of what each result depends on would go out of date unnoticed."""
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for package in (Path(__file__).parents[1], Path(nla.__file__).parent):
        for file in _files(package, "*.py"):
            # Parsed, so that a comment or a line break costs no new work.
            digest.update(ast.dump(ast.parse(file.read_bytes())).encode())
    for file in (*_files(ASSETS, "*.*"), *(file for pattern in _METERS for file in sorted(PRECOMPUTED.glob(pattern)))):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(file for file in folder.rglob(pattern) if file.relative_to(folder).parts[0] not in _FACES)
