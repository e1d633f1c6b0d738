"""The files of the app as a Space."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub

import nla
import steering
from steering import defaults
from steering.audit.auditor import AUDIT_FILE
from steering.catalogue.vectors import VECTOR_FILES
from steering.errors import SteeringError, cause_of
from steering.model.profiles import PROFILES, chat_models_on_offer
from steering.paths import PRECOMPUTED, ROOT, results_folder
from steering.scoring.reader import READER_FOLDER

ZERO_GPU = "zero-a10g"

_FILES = ("app.py", "README.md", "CHANGELOG.md", "LICENSE", "requirements.txt")
_FOLDERS = {
    "assets": {".txt", ".toml", ".jsonl", ".css", ".html", ".js", ".jinja"},
    "docs": {".md", ".png"},
    "precomputed_vectors": {".npz", ".json", ".gz", ".safetensors", ".txt"},
}
OUR_FOLDERS = (*_FOLDERS, "nla", "steering")
_BUILT_ARRAYS = (*VECTOR_FILES, AUDIT_FILE, "style_scorers.npz", "ordinary-layer-*.npz")
# What only a build or a benchmark reads.
_FOR_MAINTAINERS = (
    *("assets/corpus", "assets/labelled", "assets/requests", "assets/behaviours/held-out.jsonl"),
    *("assets/detection/public", "assets/detection/test", "assets/detection/tuning", "assets/detection/fresh.jsonl"),
    "assets/prompts/conversations.toml",
)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Space:
    name: str
    hardware: str | None = None
    """None gives a new Space ZeroGPU, and leaves an existing one as it is."""
    private: bool = False
    model: str | None = None
    """None offers every chat model that has a profile."""
    author_model: str = defaults.AUTHOR_MODEL
    hidden: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not _HUB_NAME.fullmatch(self.name):
            raise SteeringError(f"A Space is named USER/NAME, not {self.name!r}.")
        offered = [hardware.value for hardware in huggingface_hub.SpaceHardware]
        if self.hardware not in (None, *offered):
            raise SteeringError(f"There is no hardware {self.hardware!r}: use one of {', '.join(offered)}.")
        for model in (*self.chat_models, self.author_model):
            if Path(model).exists() or not _HUB_NAME.fullmatch(model if "/" in model else f"_/{model}"):
                raise SteeringError(f"A Space cannot read {model} from this machine: give a model's Hub name.")

    @property
    def chat_models(self) -> list[str]:
        return chat_models_on_offer(self.model)

    def app_arguments(self) -> list[str]:
        chosen = (
            ("--model", self.model, None),
            ("--author-model", self.author_model, defaults.AUTHOR_MODEL),
        )
        pairs = [(flag, value) for flag, value, usual in chosen if value and value != usual]
        return [word for pair in [*pairs, *(("--hide", name) for name in self.hidden)] for word in pair]


def stage(space: Space, folder: Path, preloaded: Sequence[str] = ()) -> list[str]:
    """Write exactly what is uploaded, and return the files' names."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SteeringError(f"{folder} already exists and is not empty: choose another folder.")
    files = {name: file for name, file in _shipped_files() if _is_for(space, file)}
    try:
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    except OSError as error:
        raise SteeringError(f"Could not write {folder}: {cause_of(error)}.") from error
    arguments = "".join(f"{word!a}, " for word in space.app_arguments())
    (folder / "app.py").write_bytes(
        (ROOT / "app.py").read_bytes().replace(b"*sys.argv", f"{arguments}*sys.argv".encode())
    )
    if preloaded:
        card = (folder / "README.md").read_text("utf-8")
        listed = "".join(f"  - {json.dumps(line)}\n" for line in preloaded)
        (folder / "README.md").write_text(card.replace("\n---\n", f"\npreload_from_hub:\n{listed}---\n", 1), "utf-8")
    return sorted(files)


def _is_for(space: Space, file: Path) -> bool:
    """What was built for another model may name its folder, and a vector that was saved here may hold passages."""
    if PRECOMPUTED not in file.parents:
        return not any(file.is_relative_to(ROOT / place) for place in _FOR_MAINTAINERS)
    names = (*space.chat_models, space.author_model, *(profile.name for profile in PROFILES))
    folders = [PRECOMPUTED / READER_FOLDER.name, *(results_folder(name, PRECOMPUTED) for name in names)]
    is_its_models = file.parent == PRECOMPUTED or any(folder in file.parents for folder in folders)
    return is_its_models and (file.suffix != ".npz" or any(map(file.match, _BUILT_ARRAYS)))


def _shipped_files() -> Iterator[tuple[str, Path]]:
    """By folder and ending, so that no test, cache or secret can come along."""
    yield from ((name, ROOT / name) for name in _FILES)
    packages = [(Path(module).parent, {".py"}) for module in (nla.__file__, steering.__file__)]
    for folder, suffixes in [*packages, *((ROOT / name, suffixes) for name, suffixes in _FOLDERS.items())]:
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder.parent).as_posix()
            if file.suffix in suffixes and "/." not in name and file.is_file() and file.resolve() != ROOT / "app.py":
                yield name, file
