"""Text → activation. A Reconstructor is its target model cut at one layer, plus a linear head."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from nla.checkpoint import Checkpoint
from nla.errors import CheckpointError
from nla.lazy import torch

Array = NDArray[np.float32]

HEAD_FILE = "value_head.safetensors"


@runtime_checkable
class Reconstructor(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def layer(self) -> int: ...

    def reconstruct(self, descriptions: Sequence[str]) -> Array:
        """The activation that each description describes, as [description, width]."""


class ReleasedReconstructor:
    """A fine-tuned copy of the target's lower blocks, read at the last token of its template."""

    def __init__(self, checkpoint: Checkpoint, device: str = "cpu", dtype: Any = "auto") -> None:
        self.name, self.layer, self._sidecar = checkpoint.name, checkpoint.sidecar.layer, checkpoint.sidecar
        self._head = _read_head(checkpoint)
        # The base class has no lm_head, which would be a gigabyte of random numbers.
        self._module, self._tokenizer = checkpoint.load("AutoModel", device, dtype, may_lack=("norm.weight",))
        self._module.norm = torch.nn.Identity()
        self._lock = threading.Lock()

    def reconstruct(self, descriptions: Sequence[str]) -> Array:
        with self._lock:
            texts = [self._sidecar.fill(description) for description in descriptions]
            rows = self._tokenizer(texts, add_special_tokens=True, split_special_tokens=True)["input_ids"]
        # Padding on the right cannot reach an earlier token, so it needs no mask.
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        hidden = self._module(input_ids=ids.to(self._module.device), use_cache=False).last_hidden_state
        last = torch.stack([states[len(row) - 1] for states, row in zip(hidden, rows, strict=True)])
        return np.asarray(last.float().cpu() @ self._head.T)


def _read_head(checkpoint: Checkpoint) -> torch.Tensor:
    from safetensors.torch import load_file

    if not (checkpoint.folder / HEAD_FILE).is_file():
        raise CheckpointError(f"{checkpoint.name} has no head: {HEAD_FILE} is missing.")
    try:
        weight = load_file(checkpoint.folder / HEAD_FILE)["weight"].float()
    except (SafetensorError, KeyError) as error:
        raise CheckpointError(f"The head of {checkpoint.name} is damaged: it holds no tensor 'weight'.") from error
    width = checkpoint.sidecar.width
    if weight.shape != (width, width):
        raise CheckpointError(
            f"The head of {checkpoint.name} has shape {list(weight.shape)}, but its width is {width}."
        )
    if not weight.isfinite().all():
        raise CheckpointError(f"The head of {checkpoint.name} is damaged: it holds NaN or infinite values.")
    return weight
