"""A model's shape with random weights, for a machine that cannot download them. Times are real, and texts noise."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from nla.pretrained import quiet_transformers
from steering.model.download import fetch
from steering.model.loading import Model, choose_device, load_model
from steering.model.profiles import profile_of


@contextmanager
def with_random_weights(name: str, device: str | None) -> Iterator[Model]:
    """It passes for the real model, so as to take the same paths. So what it caches is thrown away."""
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, STEERING_CACHE=scratch):
        folder = Path(scratch) / Path(name).name
        shutil.copytree(fetch(name, weights=False), folder, ignore=shutil.ignore_patterns("*.safetensors*"))
        _fill(folder, choose_device(device))
        model, profile = load_model(folder, device), profile_of(name)
        yield replace(model, identity=replace(profile.identity, name=model.name)) if profile else model


@quiet_transformers()
def _fill(folder: Path, device: str) -> None:
    kind: Any = AutoModelForCausalLM
    torch.manual_seed(0)
    with torch.device(device):
        module = kind.from_config(AutoConfig.from_pretrained(folder, trust_remote_code=False), trust_remote_code=False)
    module.save_pretrained(folder)
