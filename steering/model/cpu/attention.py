"""Attention for many tokens at once, over the keys and values so far.

Queries, keys and values arrive as [row, token, head, head size].
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from steering.model.network import positions_of

KeysAndValues = dict[int, tuple[Tensor, Tensor]]
"""By block."""


class PrefillCache:
    """Keys and values of every block, as [row, kv head, slot, head size], and which slots are real."""

    def __init__(self, room: int = 0) -> None:
        """With `room` for all of its slots, a chunk is added without copying the earlier ones, and has no gradient."""
        self.blocks: KeysAndValues = {}
        self.prefix: KeysAndValues = {}
        """Earlier slots that all rows share, held once."""
        self.real = torch.zeros(1, 0, dtype=torch.bool)
        self._room = room
        self._buffers: dict[int, Tensor] = {}

    @classmethod
    def stacked(cls, rows: Sequence["PrefillCache"]) -> "PrefillCache":
        """One batch, from rows of any lengths."""
        cache, slots = cls(), max(row.real.shape[1] for row in rows)
        cache.real = torch.cat([F.pad(row.real, (0, slots - row.real.shape[1])) for row in rows])
        for layer in rows[0].blocks:
            keys, values = (
                torch.cat([F.pad(row.blocks[layer][part], (0, 0, 0, slots - row.real.shape[1])) for row in rows])
                for part in (0, 1)
            )
            cache.blocks[layer] = keys, values
        return cache

    def row(self, row: int) -> "PrefillCache":
        """A copy of one row, without its padding."""
        chosen, real = PrefillCache(), self.real[row]
        chosen.real = self.real[row, None][:, real]
        for layer, (keys, values) in self.blocks.items():
            chosen.blocks[layer] = keys[row, None][:, :, real], values[row, None][:, :, real]
        return chosen

    def slots(self, start: int, end: int) -> KeysAndValues:
        return {k: (keys[:, :, start:end], values[:, :, start:end]) for k, (keys, values) in self.blocks.items()}

    def branch(self, shared: int, more: int) -> "PrefillCache":
        """For rows that go on from this one with `more` tokens. They hold its first `shared` slots only once."""
        length = self.real.shape[1]
        following = PrefillCache(room=length - shared + more)
        following.prefix = self.slots(0, shared) if shared else {}
        following.blocks, following.real = self.slots(shared, length), self.real
        return following

    def rows(self, rows: Tensor) -> "PrefillCache":
        """A copy with these rows, which may repeat."""
        chosen = PrefillCache()
        # A block that has read only a shared prefix holds one row for all.
        shape = (len(self.real), -1, -1, -1)
        chosen.blocks = {
            layer: (keys.expand(shape)[rows], values.expand(shape)[rows])
            for layer, (keys, values) in self.blocks.items()
        }
        chosen.prefix, chosen.real = self.prefix, self.real[rows]
        chosen._look(self.positions.shape[1])
        return chosen

    def extend(self, real: Tensor) -> None:
        self.real = torch.cat([self.real.expand(len(real), -1), real], 1)
        self._look(real.shape[1])

    def _look(self, count: int) -> None:
        """Work out what the newest tokens see."""
        self.positions = positions_of(self.real)[:, -count:]
        self.real_newest = None if self.real[:, -count:].all() else self.real[:, -count:]
        slots = torch.arange(self.real.shape[1])
        newest = slots[-count:, None]
        # Padding sees itself, so that no row of the softmax is empty.
        visible = (self.real[:, None, None] & (slots <= newest)) | (slots == newest)
        self._mask = torch.where(visible, 0.0, -torch.inf)

    def append(self, layer: int, keys: Tensor, values: Tensor) -> None:
        earlier = self.blocks.get(layer)
        if not self._room:
            self.blocks[layer] = _after(earlier, keys, values)
            return
        (rows, kv_heads, count, size), filled = keys.shape, earlier[0].shape[2] if earlier else 0
        if layer not in self._buffers:
            # By slot first, so that the system supplies the memory chunk by chunk, and not all at the first.
            self._buffers[layer] = torch.empty(self._room, 2, rows, kv_heads, size).movedim(0, 3)
            if earlier:
                self._buffers[layer][..., :filled, :] = torch.stack(earlier)
        all_keys, all_values = self._buffers[layer][..., : filled + count, :]
        all_keys[:, :, filled:], all_values[:, :, filled:] = keys, values
        self.blocks[layer] = all_keys, all_values

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        self.append(layer, keys.transpose(1, 2), values.transpose(1, 2))
        keys, values = _after(self.prefix.get(layer), *self.blocks[layer])
        mixed = F.scaled_dot_product_attention(queries.transpose(1, 2), keys, values, self._mask, enable_gqa=True)
        return mixed.transpose(1, 2).flatten(2)


def _after(earlier: tuple[Tensor, Tensor] | None, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    if earlier is None:
        return keys, values
    old_keys, old_values = (old.expand(len(keys), -1, -1, -1) for old in earlier)
    return torch.cat([old_keys, keys], 2), torch.cat([old_values, values], 2)
