"""Our small Reconstructor: a head over the target model's own reading of a description, and its file."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from nla.errors import CheckpointError
from nla.offsets import CuedReader, Frame, OffsetMap
from nla.reconstructor import Array
from nla.register import parse, straighten

FORMAT_VERSION = 2
POOLS = ("description", "quotes", "after", "last")

_OFFSETS = "offsets."
# Larger tensors are stored in 16 bits.
_SMALL_TENSOR = 100_000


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
    offsets: OffsetMap | None = None
    """The part that steers. A head without it is stored as version 1."""

    def __call__(self, features: Array) -> Array:
        return features.reshape(len(features), -1) @ self.weight + self.bias

    def file_bytes(self) -> bytes:
        meta = {"format_version": 1, "layer": self.layer, "model": self.model, "fingerprint": self.fingerprint}
        tensors: dict[str, NDArray[np.floating]] = {
            "weight": np.ascontiguousarray(self.weight, dtype=np.float16),
            "bias": self.bias,
        }
        if self.offsets:
            described = {
                "frame": asdict(self.offsets.frame),
                "layers": self.offsets.layers,
                "alpha": self.offsets.alpha,
            }
            meta |= {"format_version": FORMAT_VERSION, "offsets": described}
            for name, array in self.offsets.weights.items():
                tensors[_OFFSETS + name] = array if array.size <= _SMALL_TENSOR else array.astype(np.float16)
        return save(tensors, {"head": json.dumps(meta)})


def read_head(path: Path) -> Head:
    try:
        with safe_open(path, "numpy") as file:
            meta = json.loads(file.metadata()["head"])
            if meta["format_version"] > FORMAT_VERSION:
                raise CheckpointError(f"{path} was written by a newer Steering Lab: upgrade to open it.")
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
        weight, bias = tensors["weight"], tensors["bias"]
        offsets = _offset_map(meta["offsets"], tensors) if "offsets" in meta else None
        head = Head(weight, bias, int(meta["layer"]), str(meta["model"]), str(meta["fingerprint"]), offsets)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"{path} is damaged, or is not a head from `steering build reconstructor`.") from error
    is_sound = weight.shape == (len(POOLS) * bias.size, bias.size) and np.isfinite(weight.sum() + bias.sum())
    if not is_sound or (offsets and not offsets.is_sound(bias.size)):
        raise CheckpointError(f"{path} is damaged: its weights have the wrong shape, or are not finite.")
    return head


def _offset_map(described: dict[str, Any], tensors: dict[str, Array]) -> OffsetMap:
    stored = described["frame"]
    frame = Frame(str(stored["before"]), tuple(map(str, stored["cues"])), tuple(map(int, stored["layers"])))
    weights = {name.removeprefix(_OFFSETS): array for name, array in tensors.items() if name.startswith(_OFFSETS)}
    return OffsetMap(frame, tuple(map(int, described["layers"])), float(described["alpha"]), weights)


@dataclass(frozen=True)
class HeadReconstructor:
    head: Head
    reader: Reader
    cued_reader: CuedReader
    name: str = "trained head"

    @property
    def layer(self) -> int:
        return self.head.layer

    def reconstruct(self, descriptions: Sequence[str]) -> Array:
        return self.head(pool(self.reader, descriptions, [self.layer]))

    def offsets(self, descriptions: Sequence[str]) -> dict[int, Array]:
        """By block, what α = 1 adds for each description, in units of its typical norm. A head may give none."""
        offset_map = self.head.offsets
        if offset_map is None:
            return {}
        offsets = offset_map(self.cued_reader(offset_map.frame, descriptions))
        return dict(zip(offset_map.layers, offsets.swapaxes(0, 1), strict=True))
