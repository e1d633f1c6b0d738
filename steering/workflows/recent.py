"""A bounded cache."""

from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Keeps the values that were last asked for."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: dict[Hashable, Value] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def peek(self, key: Hashable) -> Value | None:
        return self._values.get(key)

    def entries(self) -> dict[Hashable, Value]:
        return dict(self._values)

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        value = self._values.pop(key) if key in self._values else compute()
        self.update({key: value})
        return value

    def update(self, entries: Mapping[Hashable, Value]) -> None:
        self._values.update(entries)
        while len(self._values) > self._most:
            del self._values[next(iter(self._values))]
