"""The released format: a transformers folder, and the sidecar that says how to use it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml

from nla.errors import CheckpointError
from nla.pretrained import load_pretrained

Role = Literal["ar", "av"]

SIDECAR = "nla_meta.yaml"
ROLE_NAMES = {"ar": "Reconstructor", "av": "Verbalizer"}
# A checkpoint is a fine-tune of its target, so these are the same in both.
ARCHITECTURE = ("model_type", "hidden_size", "intermediate_size", "num_attention_heads")

_ROLES: dict[str, Role] = {"ar": "ar", "critic": "ar", "av": "av", "actor": "av"}
_PLACEHOLDERS = {"ar": "{explanation}", "av": "{injection_char}"}


@dataclass(frozen=True)
class Injection:
    """Where a Verbalizer takes its vector, and at what length."""

    character: str
    token_and_neighbours: tuple[int, int, int]
    scale: float


@dataclass(frozen=True)
class Sidecar:
    role: Role
    width: int
    layer: int
    template: str
    injection: Injection | None

    def fill(self, text: str) -> str:
        """Not `str.format`, to which braces would be syntax."""
        return self.template.replace(_PLACEHOLDERS[self.role], text)


def read_sidecar(path: Path) -> Sidecar:
    try:
        meta = yaml.safe_load(path.read_bytes())
        role = _ROLES[meta["role"]]
        templates = {_ROLES.get(name): template for name, template in meta["prompt_templates"].items()}
        layer = meta.get("extraction_layer_index")
        if layer is None:
            layer = meta["critic"]["extraction_layer_index"]
        injection = None
        if role == "av":
            tokens = meta["tokens"]
            left, middle, right = (
                int(tokens[f"injection_{n}_id"]) for n in ("left_neighbor", "token", "right_neighbor")
            )
            scale = float(meta["extraction"]["injection_scale"])
            injection = Injection(str(tokens["injection_char"]), (left, middle, right), scale)
        sidecar = Sidecar(role, int(meta["d_model"]), int(layer), str(templates[role]), injection)
    except KeyError as error:
        raise CheckpointError(f"The sidecar {path} is damaged: {error} is missing or unknown.") from error
    except (yaml.YAMLError, OSError, TypeError, ValueError, AttributeError) as error:
        raise CheckpointError(f"The sidecar {path} is damaged: it is not YAML in the released format.") from error
    if _PLACEHOLDERS[role] not in sidecar.template:
        raise CheckpointError(f"The sidecar {path} is damaged: its template has no {_PLACEHOLDERS[role]}.")
    return sidecar


@dataclass(frozen=True)
class Checkpoint:
    """A folder whose small files have been checked. Its weights need not be there yet."""

    name: str
    folder: Path
    sidecar: Sidecar
    config: Mapping[str, Any]

    def check_target(self, name: str, config: Mapping[str, Any]) -> None:
        """Refuse a model that this checkpoint cannot have been trained on."""
        refusal = f"{self.name} was not made for {name}"
        if config["hidden_size"] != self.sidecar.width:
            raise CheckpointError(f"{refusal}: its width is {self.sidecar.width}, not {config['hidden_size']}.")
        if config["num_hidden_layers"] <= self.sidecar.layer:
            raise CheckpointError(f"{refusal}: it is for layer {self.sidecar.layer}, which that model does not have.")
        for key in ARCHITECTURE:
            if key in self.config and self.config[key] != config.get(key):
                raise CheckpointError(f"{refusal}: its {key} is {self.config[key]}, not {config.get(key)}.")

    def load(self, auto_class: str, device: str, dtype: Any, may_lack: tuple[str, ...] = ()) -> tuple[Any, Any]:
        """The module and its tokenizer."""
        try:
            module, tokenizer = load_pretrained(self.folder, auto_class, device, dtype, may_lack)
        except Exception as error:  # A damaged folder can fail in any of several libraries.
            cause = " ".join(str(error).split()[:40]).rstrip(".")
            raise CheckpointError(f"Could not load {self.name}: {cause}.") from error
        module.requires_grad_(False)
        # ZeroGPU lends no GPU at start-up, and can only take over weights that are moved to it.
        return module if device == "cuda" else module.to(device), tokenizer


def open_checkpoint(folder: Path, role: Role, name: str | None = None) -> Checkpoint:
    name = name or str(folder)
    if not (folder / SIDECAR).is_file():
        raise CheckpointError(f"{name} has no sidecar ({SIDECAR}), so it is not an NLA checkpoint.")
    sidecar = read_sidecar(folder / SIDECAR)
    if sidecar.role != role:
        raise CheckpointError(
            f"{name} has the wrong role: it is a {ROLE_NAMES[sidecar.role]}, and a {ROLE_NAMES[role]} is needed."
        )
    try:
        config = json.loads((folder / "config.json").read_bytes())
        config = config.get("text_config", config)
        width, blocks = config["hidden_size"], config["num_hidden_layers"]
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise CheckpointError(f"{name} has no readable config.json.") from error
    if width != sidecar.width:
        raise CheckpointError(f"{name} is damaged: its sidecar gives a width of {sidecar.width}, its config {width}.")
    if role == "ar" and blocks != sidecar.layer + 1:
        raise CheckpointError(f"{name} has {blocks} blocks, but layer {sidecar.layer} needs {sidecar.layer + 1}.")
    return Checkpoint(name, folder, sidecar, config)
