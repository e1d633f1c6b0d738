"""Attention over the keys and values so far: one cache for prefill, and one for decoding a token at a time.

Queries, keys and values arrive as [row, token, head, head size].
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

# Every step scores all the keys' slots, filled or not, so they grow by only this many at a time.
_GROWTH = 32
# [row, kv head, head in its group, in] × [kv head, in, out]
_BY_HEAD = "rkgi,kio->rkgo"

KeysAndValues = dict[int, tuple[Tensor, Tensor]]
"""By block."""


class PrefillCache:
    """Keys and values of every block, as [row, kv head, slot, head size], and which slots are real."""

    def __init__(self) -> None:
        self.blocks: KeysAndValues = {}
        self.prefix: KeysAndValues = {}
        """Earlier slots that all rows share, held once."""
        self.real = torch.zeros(1, 0, dtype=torch.bool)

    @classmethod
    def joined(cls, chunks: list[KeysAndValues]) -> "PrefillCache":
        """One row, from its parts in order."""
        cache = cls()
        for layer in chunks[0]:
            keys, values = (torch.cat([chunk[layer][part] for chunk in chunks], 2) for part in (0, 1))
            cache.blocks[layer] = keys, values
        cache.real = torch.ones(1, keys.shape[2], dtype=torch.bool)
        return cache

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

    def newest(self, slots: int) -> KeysAndValues:
        return {
            k: (keys[:, :, -slots:].clone(), values[:, :, -slots:].clone()) for k, (keys, values) in self.blocks.items()
        }

    def as_prefix(self) -> "PrefillCache":
        following = PrefillCache()
        following.prefix, following.real = self.blocks, self.real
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
        chosen._mask = self._mask[rows]
        return chosen

    def extend(self, real: Tensor) -> None:
        self.real = torch.cat([self.real.expand(len(real), -1), real], 1)
        slots = torch.arange(self.real.shape[1])
        newest = slots[-real.shape[1] :, None]
        # Padding sees itself, so that no row of the softmax is empty.
        visible = (self.real[:, None, None] & (slots <= newest)) | (slots == newest)
        self._mask = torch.where(visible, 0.0, -torch.inf)

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        self.blocks[layer] = _after(self.blocks.get(layer), keys.transpose(1, 2), values.transpose(1, 2))
        keys, values = _after(self.prefix.get(layer), *self.blocks[layer])
        mixed = F.scaled_dot_product_attention(queries.transpose(1, 2), keys, values, self._mask, enable_gqa=True)
        return mixed.transpose(1, 2).flatten(2)


def _after(earlier: tuple[Tensor, Tensor] | None, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    if earlier is None:
        return keys, values
    old_keys, old_values = (old.expand(len(keys), -1, -1, -1) for old in earlier)
    return torch.cat([old_keys, keys], 2), torch.cat([old_values, values], 2)


class DecodeCache:
    """For one query, both of attention's products are weighted sums of a table's rows, once the keys are transposed.

    `embedding_bag` does those several times faster than a batch of tiny matrix products does.
    Keys are [row, kv head, head size, slot], and values [row, kv head, slot, head size].
    """

    def __init__(self, prompt: PrefillCache, heads: int, new_tokens: int) -> None:
        self.real = prompt.real
        self._heads, self._new_tokens = heads, new_tokens
        self._prefix, self._shared = prompt.prefix, prompt.prefix[0][0].shape[2] if prompt.prefix else 0
        self.blocks = {layer: (keys.mT, values) for layer, (keys, values) in prompt.blocks.items()}

    def keep(self, rows: Tensor) -> None:
        self.real = self.real[rows]
        for layer, (keys, values) in self.blocks.items():
            self.blocks[layer] = keys[rows], values[rows]

    def join(self, other: "DecodeCache") -> None:
        """Add the other's rows. Slots that no row needs are dropped, so a batch that never ends stays small."""
        caches = self, other
        needed = [cache.real.any(0).nonzero()[:, 0] for cache in caches]
        slots = max(map(len, needed))
        for layer in self.blocks:
            parts = [cache._whole(layer, wanted) for cache, wanted in zip(caches, needed, strict=True)]
            keys = torch.cat([F.pad(keys, (slots - keys.shape[3], 0)) for keys, _ in parts])
            values = torch.cat([F.pad(values, (0, 0, slots - values.shape[2], 0)) for _, values in parts])
            self.blocks[layer] = keys, values
        masks = (cache.real[:, wanted] for cache, wanted in zip(caches, needed, strict=True))
        self.real = torch.cat([F.pad(mask, (slots - mask.shape[1], 0)) for mask in masks])
        self._prefix, self._shared, self._new_tokens = {}, 0, _GROWTH

    def _whole(self, layer: int, slots: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's own keys and values in these slots, counted from the start of the shared prefix."""
        keys, values = self.blocks[layer]
        if self._shared:
            shared_keys, shared_values = (part.expand(len(keys), -1, -1, -1) for part in self._prefix[layer])
            keys, values = torch.cat([shared_keys.mT, keys], 3), torch.cat([shared_values, values], 2)
        return keys.index_select(3, slots), values.index_select(2, slots)

    def extend(self, real: Tensor) -> None:
        self.real = torch.cat([self.real, real], 1)
        rows, filled = self.real[:, self._shared :].shape
        for layer, (keys, values) in self.blocks.items():
            if filled > keys.shape[3]:
                keys = F.pad(keys, (0, 1 + -filled % _GROWTH)).contiguous()
            if filled > values.shape[2]:
                values = F.pad(values, (0, 0, 0, self._new_tokens)).contiguous()
            self.blocks[layer] = keys, values
        _, kv_heads, slots, size = self.blocks[0][1].shape
        # Heads that share keys name the same rows of the table, so no key is copied.
        tables = torch.arange(rows * kv_heads, dtype=torch.int32).repeat_interleave(self._heads // kv_heads)
        self._keys, self._values = _Bags(tables * size, size), _Bags(tables * slots, filled)
        self._mask = torch.where(self.real, 0.0, -torch.inf)[:, None]

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        all_keys, all_values = self.blocks[layer]
        rows, filled = self.real[:, self._shared :].shape
        all_keys[..., filled - 1] = keys[:, 0]
        all_values[:, :, filled - 1] = values[:, 0]
        scores = self._keys.sum(all_keys, queries).view(rows, self._heads, -1)[..., :filled]
        if self._shared:
            shared_keys, shared_values = (part[0] for part in self._prefix[layer])
            grouped = queries.reshape(rows, len(shared_keys), -1, queries.shape[-1])
            scores = torch.cat([torch.einsum(_BY_HEAD, grouped, shared_keys.mT).flatten(1, 2), scores], -1)
        shares = torch.add(self._mask, scores, alpha=queries.shape[-1] ** -0.5).softmax(-1)
        mixed = self._values.sum(all_values, shares[..., self._shared :]).view(rows, 1, -1)
        if self._shared:
            grouped = shares[..., : self._shared].reshape(rows, len(shared_keys), -1, self._shared)
            mixed += torch.einsum(_BY_HEAD, grouped, shared_values).reshape(rows, 1, -1)
        return mixed


class _Bags:
    """Runs of a table's rows, all of one length."""

    def __init__(self, starts: Tensor, length: int) -> None:
        self._members = (starts[:, None] + torch.arange(length, dtype=torch.int32)).flatten()
        self._edges = torch.arange(0, len(self._members) + 1, length, dtype=torch.int32)

    def sum(self, table: Tensor, weights: Tensor) -> Tensor:
        return F.embedding_bag(
            self._members,
            table.flatten(0, -2),
            self._edges,
            mode="sum",
            per_sample_weights=weights.flatten(),
            include_last_offset=True,
        )
