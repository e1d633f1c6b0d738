"""A large model's weights, read again from its files whenever a gradient needs them.

A packed product cannot be transposed, and a second copy of SmolLM3-3B's upper blocks would take 8 GB.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from safetensors import safe_open
from torch import Tensor

from steering.errors import SteeringError
from steering.model.download import INDEX_FILE
from steering.storage import file_stamp


class StoredWeights:
    """Only a checkpoint in several shards is large enough to need this, and only it has an index."""

    def __init__(self, module: Any) -> None:
        folder = Path(module.name_or_path)
        is_sharded = bool(module.name_or_path) and (folder / INDEX_FILE).is_file()
        shards = json.loads((folder / INDEX_FILE).read_bytes())["weight_map"] if is_sharded else {}
        self._places = {id(p): (name, folder / shards[name]) for name, p in module.named_parameters() if name in shards}

    def reader_of(self, parameter: Tensor, rows: int) -> Callable[[], Iterator[Tensor]] | None:
        """It reads so many rows at a time. None if the files do not hold the parameter under its own name."""
        if id(parameter) not in self._places:
            return None
        name, file = self._places[id(parameter)]
        stamp, starts = file_stamp(file), range(0, len(parameter), rows)

        def read() -> Iterator[Tensor]:
            if not file.is_file() or file_stamp(file) != stamp:
                raise SteeringError(f"The model's file {file.name} has changed since it was loaded: load it again.")
            for start in starts:
                # Whatever has been read counts as our memory until the file is closed.
                with safe_open(file, "pt") as shard:
                    yield shard.get_tensor(name)[start : start + rows]

        return read
