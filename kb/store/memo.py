"""Rows that searches meet again and again, kept for as long as the store is unchanged."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """Callers take turns, within a transaction. A full memo starts afresh."""

    def __init__(self, room: int, size_of: Callable[[V], int] = lambda value: 1) -> None:
        self._room, self._size_of = room, size_of
        self._version: object = None
        self._values: dict[K, V] = {}
        self._size = 0

    def values(
        self, version: object, keys: Sequence[K], fetch: Callable[[list[K]], Iterable[tuple[K, V]]]
    ) -> dict[K, V]:
        """`fetch` is given the keys that are not remembered, and may leave some out."""
        if version != self._version or self._size > self._room:
            self._version, self._values, self._size = version, {}, 0
        known = self._values
        if missing := [key for key in dict.fromkeys(keys) if key not in known]:
            fetched = dict(fetch(missing))
            self._size += sum(map(self._size_of, fetched.values()))
            known |= fetched
        return {key: known[key] for key in keys if key in known}
