"""How much can be written at once, by the memory that its keys and values take on this model."""

from collections.abc import Sequence

import psutil

from nla.lazy import torch
from steering.generation.decoding import Writing, most_tokens
from steering.model.loading import Model

_MOST_BYTES = 8 << 30


class Room:
    """Half of the memory that is free now, since a cache is copied as it grows."""

    def __init__(self, model: Model) -> None:
        device = model.network.device
        free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
        self._model, self._bytes = model, min(free // 2, _MOST_BYTES)

    def holds(self, writings: Sequence[Writing]) -> bool:
        """Were each to run to its limit."""
        lengths = [len(w.row.prompt) + most_tokens(self._model, w.row, w.settings) for w in writings]
        return self._model.network.memory_for(lengths) <= self._bytes
