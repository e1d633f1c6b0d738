"""Keys and values in buffers that never move, with each row at a position of its own."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Blocks = dict[int, tuple[Tensor, Tensor]]
"""Each block's keys and values, as [row, kv head, slot, head size]."""

_LAYER_TYPES = {"full_attention", "sliding_attention"}


def takes_slot_cache(module: Any) -> bool:
    """Whether its blocks keep nothing but keys and values, and take their mask as it is given."""
    layer_types = getattr(module.config.get_text_config(), "layer_types", None) or ()
    is_usual = module._can_compile_fullgraph and module._supports_attention_backend
    return bool(is_usual and _LAYER_TYPES.issuperset(layer_types))


class SlotCache:
    """A token's slot is its position. transformers' own static cache has one position for all rows."""

    def __init__(self, rows: int, slots: int) -> None:
        self.rows, self.slots = rows, slots
        self.blocks: Blocks = {}

    def aim(self, positions: Tensor, slots: int, module: Any) -> Tensor | dict[str, Tensor]:
        """The next pass writes the first rows at these positions, and reads so many slots. Returns its mask."""
        self._positions, self._read = positions, slots
        config = module.config.get_text_config()
        ago = positions[:, None, :, None] - torch.arange(slots, device=positions.device)

        def hiding(hidden: Tensor) -> Tensor:
            return torch.zeros_like(ago, dtype=module.dtype).masked_fill(hidden, torch.finfo(module.dtype).min)

        window, layer_types = getattr(config, "sliding_window", None), getattr(config, "layer_types", None)
        if not window or (layer_types and "sliding_attention" not in layer_types):
            return hiding(ago < 0)
        sliding = hiding((ago < 0) | (ago >= window))
        return {"full_attention": hiding(ago < 0), "sliding_attention": sliding} if layer_types else sliding

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any) -> list[Tensor]:
        """Called by each block's attention."""
        if layer not in self.blocks:
            self.blocks[layer] = self._buffer_for(keys), self._buffer_for(values)
        slots = self._positions.to(keys.device)[:, None, :, None]
        return [
            buffer[: len(new)].scatter_(2, slots.expand_as(new), new)[:, :, : self._read]
            for buffer, new in zip(self.blocks[layer], (keys, values), strict=True)
        ]

    def fill(self, rows: Sequence[int], blocks: Blocks) -> None:
        """Give each of these rows the same slots. The rest are cleared, since NaN would get past the mask."""
        index = torch.tensor(rows, device=self._positions.device)
        for layer, buffers in self.blocks.items():
            given = blocks.get(layer) or [buffer[:1, :, :0] for buffer in buffers]
            for buffer, part in zip(buffers, given, strict=True):
                buffer[index.to(buffer.device)] = F.pad(part, (0, 0, 0, self.slots - part.shape[2]))

    def row(self, row: int) -> Blocks:
        return {layer: (keys[row, None], values[row, None]) for layer, (keys, values) in self.blocks.items()}

    def _buffer_for(self, part: Tensor) -> Tensor:
        return part.new_empty(self.rows, part.shape[1], self.slots, part.shape[3])
