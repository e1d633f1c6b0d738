"""Stage the app as a Hugging Face Space, and upload it."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError

import nla
from steering import defaults
from steering.errors import SteeringError, first_line
from steering.paths import ROOT

ZERO_GPU = "zero-a10g"

_FILES = ("app.py", "README.md", "CHANGELOG.md", "LICENSE", "requirements.txt")
_FOLDERS = {
    "assets": {".txt", ".toml", ".jsonl", ".css", ".html", ".js", ".jinja"},
    "docs": {".md", ".png"},
    "precomputed_vectors": {".npz", ".json", ".gz", ".safetensors"},
}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Space:
    name: str
    hardware: str | None = None
    """None gives a new Space ZeroGPU, and leaves an existing one as it is."""
    private: bool = False
    model: str = defaults.CHAT_MODEL
    author_model: str = defaults.AUTHOR_MODEL
    hidden: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not _HUB_NAME.fullmatch(self.name):
            raise SteeringError(f"A Space is named USER/NAME, not {self.name!r}.")
        offered = [hardware.value for hardware in huggingface_hub.SpaceHardware]
        if self.hardware not in (None, *offered):
            raise SteeringError(f"There is no hardware {self.hardware!r}: use one of {', '.join(offered)}.")
        for model in (self.model, self.author_model):
            if Path(model).exists() or not _HUB_NAME.fullmatch(model if "/" in model else f"_/{model}"):
                raise SteeringError(f"A Space cannot read {model} from this machine: give a model's Hub name.")

    def app_arguments(self) -> list[str]:
        chosen = (
            ("--model", self.model, defaults.CHAT_MODEL),
            ("--author-model", self.author_model, defaults.AUTHOR_MODEL),
        )
        pairs = [(flag, value) for flag, value, usual in chosen if value != usual]
        return [word for pair in [*pairs, *(("--hide", name) for name in self.hidden)] for word in pair]


def stage(space: Space, folder: Path) -> list[str]:
    """Write exactly what is uploaded, and return the files' names."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SteeringError(f"{folder} already exists and is not empty: choose another folder.")
    files = dict(_shipped_files())
    try:
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    except OSError as error:
        raise SteeringError(f"Could not write {folder}: {error.strerror}.") from error
    arguments = "".join(f"{word!a}, " for word in space.app_arguments())
    (folder / "app.py").write_bytes(
        (ROOT / "app.py").read_bytes().replace(b"*sys.argv", f"{arguments}*sys.argv".encode())
    )
    return sorted(files)


def deploy(space: Space) -> str:
    """Create or update the Space, and return its address."""
    if not huggingface_hub.get_token():
        raise SteeringError("There is no Hugging Face token: run `hf auth login`, or set HF_TOKEN to a write token.")
    api, where = huggingface_hub.HfApi(), {"repo_id": space.name, "repo_type": "space"}
    hardware = huggingface_hub.SpaceHardware(space.hardware or ZERO_GPU)
    with tempfile.TemporaryDirectory() as folder:
        stage(space, Path(folder))
        try:
            if not api.repo_exists(space.name, repo_type="space"):
                api.create_repo(**where, space_sdk="gradio", space_hardware=hardware, private=space.private)  # type: ignore[arg-type]
            else:
                if space.private:
                    api.update_repo_settings(space.name, repo_type="space", private=True)
                if space.hardware:
                    api.request_space_hardware(space.name, hardware)
            stale = [f"{name}/*" for name in (*_FOLDERS, "nla", "steering")]
            api.upload_folder(**where, folder_path=folder, delete_patterns=stale, commit_message="Deploy Steering Lab")  # type: ignore[call-overload]
        except HfHubHTTPError as error:
            raise SteeringError(_advice(error, space, hardware.value)) from error
        except Exception as error:  # The Hub's client raises OSError and its HTTP library's own errors.
            raise SteeringError(f"Could not reach the Hub: {first_line(error)}.") from error
    return f"https://huggingface.co/spaces/{space.name}"


def _advice(error: HfHubHTTPError, space: Space, hardware: str) -> str:
    status, said = error.response.status_code, error.server_message or first_line(error)
    if status == 402 or re.search(r"\b(PRO|plan|subscri\w+|payment|billing|hardware|quota)\b", said):
        other = (
            "delete a ZeroGPU Space that you no longer use" if hardware == ZERO_GPU else f"use --hardware {ZERO_GPU}"
        )
        return f"Your plan does not allow a Space on {hardware}: {other}, or upgrade the plan. The Hub said: {said}"
    if status in (401, 403):
        return (
            f"The token may not write to {space.name}: check the user name, and run `hf auth login` with a write token."
        )
    return f"The Hub refused the Space: {said}"


def _shipped_files() -> Iterator[tuple[str, Path]]:
    """By folder and ending, so that no test, cache or secret can come along."""
    yield from ((name, ROOT / name) for name in _FILES)
    packages = [(Path(module).parent, {".py"}) for module in (nla.__file__, __file__)]
    for folder, suffixes in [*packages, *((ROOT / name, suffixes) for name, suffixes in _FOLDERS.items())]:
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder.parent).as_posix()
            if file.suffix in suffixes and "/." not in name and file.is_file() and file.resolve() != ROOT / "app.py":
                yield name, file
