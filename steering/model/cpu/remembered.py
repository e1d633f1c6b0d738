"""Keys and values that need not be computed again."""

import threading
from collections.abc import Hashable
from typing import Any

import cachetools

from steering.model.cpu.attention import KeysAndValues


class Remembered:
    """Whatever was used last, up to so many bytes of keys and values. Threads may share it."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._kept = cachetools.LRUCache[Hashable, tuple[int, Any]](most_bytes, getsizeof=lambda kept: kept[0])
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._kept.get(key, (0, None))[1]

    def keep(self, key: Hashable, reading: Any, blocks: KeysAndValues) -> None:
        """`blocks` are the keys and values inside the reading."""
        size = sum(keys.nbytes + values.nbytes for keys, values in blocks.values())
        if size <= self.most_bytes:
            with self._lock:
                self._kept[key] = size, reading

    def forget(self) -> None:
        with self._lock:
            self._kept.clear()
