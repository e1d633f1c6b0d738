"""Turn a Hub name or a folder into a `Model`."""

import functools
import hashlib
import json
import logging
import os
import re
import weakref
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nla.lazy import torch
from nla.pretrained import load_pretrained, quiet_transformers
from steering.arguments import Opaque, checks_arguments
from steering.defaults import Precision
from steering.errors import TOO_LARGE, SteeringError, first_line, is_out_of_memory
from steering.model.download import bytes_to_fetch, fetch, stored_bytes
from steering.model.identity import ModelIdentity
from steering.model.memory import bytes_when_loaded, check_memory
from steering.model.network import Network
from steering.model.neutral import Neutral, neutral_text
from steering.model.tokenizer import Tokenizer
from steering.progress import Progress, silent
from steering.storage import file_stamp

# The one cache of models. A model stays in it for as long as anything holds it, so none is in memory twice.
_in_memory: "weakref.WeakValueDictionary[Hashable, Model]" = weakref.WeakValueDictionary()

# In characters.
_SURELY_FITS = 1000
_LONGEST_COUNTED = 50


@dataclass(frozen=True, eq=False)
class Model(Opaque):
    """A loaded model. Steering it changes nothing in it, so threads can share one."""

    identity: ModelIdentity
    network: Network
    tokenizer: Tokenizer
    context_length: int
    end_tokens: frozenset[int]
    device: str = "cpu"
    precision: Precision = "auto"
    config: Mapping[str, Any] = field(default_factory=dict, repr=False)
    companions: dict[tuple[str, str], Any] = field(default_factory=dict, repr=False)
    """Its writer, its coherence model and its released checkpoints, held so that they last as long as it does."""

    @property
    def name(self) -> str:
        return self.identity.name

    def companion(self, name: str, progress: Progress = silent) -> "Model":
        """Another model that this one works with, on the same device."""
        if (name, "model") not in self.companions:
            self.companions[name, "model"] = load_model(name, self.device, progress=progress)
        companion: Model = self.companions[name, "model"]
        return companion

    @functools.cached_property
    def digest(self) -> str:
        """Stands in a key for all that decides its outputs: weights, arithmetic, positions, tokens and template."""
        settings = {key: value for key, value in self.config.items() if re.search("rope|_eps|window|act", key)}
        parts = [self.identity.fingerprint, self.network.path, settings, self.tokenizer.digest, sorted(self.end_tokens)]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    @functools.cached_property
    def neutral(self) -> Neutral:
        tokens = self.tokenizer.encode(neutral_text())[: self.context_length]
        return Neutral.of(self.network.read([tokens], range(self.identity.depth)))

    @property
    def typical_norms(self) -> dict[int, float]:
        """Each layer's median token norm on a fixed neutral text, first token left out."""
        return self.neutral.norms


@checks_arguments
def load_model(
    name: str | os.PathLike[str],
    device: str | None = None,
    precision: Precision = "auto",
    progress: Progress = silent,
) -> Model:
    """Load a causal language model by Hub name or from a folder.

    `device` defaults to CUDA or MPS where present. By default the weights are kept in 16 bits, and "float32" keeps
    them in 32. A model that is already in memory is not loaded again.
    """
    name = os.fspath(name)
    device = choose_device(device)
    _announce_download(name, device, precision, progress)
    folder = fetch(name, progress)
    files = tuple(file_stamp(file) for file in sorted(folder.resolve().iterdir()) if file.is_file())
    key = name, files, device, precision == "float32"
    model = _in_memory.get(key) or _load(name, folder, device, precision, progress)
    _in_memory[key] = model
    return model


def _load(name: str, folder: Path, device: str, precision: Precision, progress: Progress) -> Model:
    progress(f"Loading {name}", 0, 0)
    module, tokenizer = read_checkpoint(folder, name, device, precision)

    # These import torch, which the page should not wait for.
    from steering.model.fingerprint import identity_of
    from steering.model.running import network_for

    config = module.config.get_text_config()
    if Path(name).is_dir():
        name = str(folder.resolve())
    # On a GPU, float16 weights have become bfloat16 by now.
    stored = json.loads((folder / "config.json").read_bytes())
    identity = identity_of(module, name, rounded="float16" in (stored.get("dtype"), stored.get("torch_dtype")))
    listed = module.generation_config.eos_token_id
    ours = Tokenizer(tokenizer)
    end_tokens = {tokenizer.eos_token_id, *ours.end_of_reply, *(listed if isinstance(listed, list) else [listed])}
    return Model(
        identity=identity,
        network=network_for(module, device, precision),
        tokenizer=ours,
        context_length=getattr(config, "max_position_embeddings", 2048),
        end_tokens=frozenset(token for token in end_tokens if token is not None),
        device=device,
        precision=precision,
        config=config.to_dict() | {"hidden_size": identity.width, "num_hidden_layers": identity.depth},
    )


def choose_device(device: str | None) -> str:
    present = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if device is not None and device.partition(":")[0] not in ("cpu", present):
        choices = " or ".join(dict.fromkeys(["cpu", present]))
        raise SteeringError(f"There is no device {device!r} on this machine: use {choices}.")
    return device or present


@quiet_transformers()
def read_checkpoint(folder: Path, name: str, device: str, precision: Precision) -> tuple[Any, Any]:
    """The transformers model and tokenizer in a folder."""
    if not (folder / "config.json").is_file():
        raise SteeringError(f"Could not load {name}: it has no config.json.")
    if not any(folder.glob("*.safetensors")):
        raise SteeringError(f"Could not load {name}: it has no .safetensors weights, and pickles are not read.")
    # Imported here because it takes seconds, and the page should not wait for it.
    from transformers import AutoConfig

    if device == "cpu":
        _check_weights_fit(folder, stored_bytes(folder), name, precision)
    try:
        family = AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type
        return load_pretrained(folder, "AutoModelForCausalLM", device, _dtype(family, device, precision))
    except Exception as error:  # A damaged folder can fail in any of several libraries.
        cause = "it needs remote code, which is never run" if "custom code" in str(error) else first_line(error)
        cause = TOO_LARGE if "offload" in str(error) or is_out_of_memory(error) else cause
        raise SteeringError(f"Could not load {name}: {cause}.") from error


def _dtype(family: str, device: str, precision: Precision) -> Any:
    if device == "cpu":
        return "auto"  # It is read as stored, and converted one block at a time.
    # GPT-2's logits lie near -100, where bfloat16 steps by 0.5.
    return torch.float32 if precision == "float32" or family == "gpt2" else torch.bfloat16


def _announce_download(name: str, device: str, precision: Precision, progress: Progress) -> None:
    size = bytes_to_fetch(name)
    if not size:
        return
    if device == "cpu":
        _check_weights_fit(fetch(name, weights=False), size, name, precision)
    notice = f"{name} is a download of {size / 1e9:.1f} GB"
    logging.getLogger(__name__).warning("%s.", notice)
    progress(notice, 0, 0)


def _check_weights_fit(folder: Path, size: int, name: str, precision: Precision) -> None:
    from transformers import AutoConfig

    from steering.model.running import keeps_float32

    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except Exception:  # Loading it says what is wrong.
        return
    check_memory(bytes_when_loaded(size, config, keeps_float32(config, precision)), name)


@functools.cache
def is_chat_model(name: str) -> bool:
    """From its tokenizer alone."""
    from transformers import AutoTokenizer

    folder = fetch(name, weights=False)
    try:
        return bool(AutoTokenizer.from_pretrained(folder, trust_remote_code=False).chat_template)
    except Exception as error:  # A damaged folder can fail in any of several libraries.
        raise SteeringError(f"Could not load {name}: {first_line(error)}.") from error


def refuse_past_context(name: str, texts: Iterable[str]) -> None:
    """From the tokenizer alone, so that a text which cannot fit is refused before the weights are read."""
    long = sorted((text for text in texts if len(text) > _SURELY_FITS), key=len)[-_LONGEST_COUNTED:]
    if not long:
        return
    from transformers import AutoConfig, AutoTokenizer

    folder = fetch(name, weights=False)
    try:
        with quiet_transformers():
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False).get_text_config()
            encoded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)(long, verbose=False)
    except Exception as error:  # A damaged folder can fail in any of several libraries.
        raise SteeringError(f"Could not load {name}: {first_line(error)}.") from error
    count, text = max(zip(map(len, encoded["input_ids"]), long, strict=True))
    most = getattr(config, "max_position_embeddings", count)
    if count > most:
        raise SteeringError(
            f"The text that opens “{text[:40]}” is too long: {count:,} tokens, "
            f"and {Path(name).name} reads at most {most:,}."
        )
