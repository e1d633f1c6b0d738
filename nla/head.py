"""Our small Reconstructor: a linear head over the target model's own reading of a description."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nla.errors import CheckpointError
from nla.reconstructor import Array
from nla.register import parse, straighten

FORMAT_VERSION = 1
POOLS = ("description", "quotes", "after", "last")


@dataclass(frozen=True)
class Reading:
    """A model's activations as [token, layer, width]: over a description, and over the fixed tokens after it."""

    pieces: list[str]
    description: Array
    after: Array

    def pooled(self) -> Array:
        """One mean per pool, as [pool, layer, width]. With no quoted phrase, the whole description stands in."""
        ends = np.cumsum([len(piece) for piece in self.pieces])
        quoted = np.zeros(len(ends), dtype=bool)
        for start, end in parse("".join(self.pieces)).quotes:
            quoted |= (ends > start + 1) & (ends < end)
        quotes = self.description[quoted] if quoted.any() else self.description
        return np.stack([self.description.mean(0), quotes.mean(0), self.after.mean(0), self.after[-1]])


Reader = Callable[[Sequence[str], Sequence[int]], Iterable[tuple[int, Reading]]]
"""Reads descriptions at some layers, and yields each one's index and reading."""


def pool(reader: Reader, descriptions: Sequence[str], layers: Sequence[int]) -> Array:
    """A head's input, as [description, pool, layer, width]."""
    pooled = {index: reading.pooled() for index, reading in reader([*map(straighten, descriptions)], layers)}
    return np.stack([pooled[index] for index in range(len(descriptions))])


@dataclass(frozen=True)
class Head:
    """activation = features @ weight + bias, with the pools at `layer` side by side as the features."""

    weight: Array
    bias: Array
    layer: int
    model: str
    fingerprint: str

    def __call__(self, features: Array) -> Array:
        return features.reshape(len(features), -1) @ self.weight + self.bias

    def file_bytes(self) -> bytes:
        meta = {"format_version": FORMAT_VERSION, "layer": self.layer, "model": self.model}
        tensors: dict[str, NDArray[np.floating]] = {
            "weight": np.ascontiguousarray(self.weight, dtype=np.float16),
            "bias": self.bias,
        }
        return save(tensors, {"head": json.dumps(meta | {"fingerprint": self.fingerprint})})


def read_head(path: Path) -> Head:
    try:
        with safe_open(path, "numpy") as file:
            meta = json.loads(file.metadata()["head"])
            weight, bias = (file.get_tensor(name).astype(np.float32) for name in ("weight", "bias"))
        newer = meta["format_version"] > FORMAT_VERSION
        head = Head(weight, bias, int(meta["layer"]), str(meta["model"]), str(meta["fingerprint"]))
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"{path} is damaged, or is not a head from `steering build reconstructor`.") from error
    if newer:
        raise CheckpointError(f"{path} was written by a newer Steering Lab: upgrade to open it.")
    if weight.shape != (len(POOLS) * bias.size, bias.size) or not np.isfinite(weight.sum() + bias.sum()):
        raise CheckpointError(f"{path} is damaged: its weights have the wrong shape, or are not finite.")
    return head


@dataclass(frozen=True)
class HeadReconstructor:
    head: Head
    reader: Reader
    name: str = "trained head"

    @property
    def layer(self) -> int:
        return self.head.layer

    def reconstruct(self, descriptions: Sequence[str]) -> Array:
        return self.head(pool(self.reader, descriptions, [self.layer]))
