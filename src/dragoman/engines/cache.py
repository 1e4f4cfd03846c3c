"""Translations of recent sentences, so that a repeat costs no model time."""

import sys

from cachetools import LRUCache

from dragoman.text.protection.protect import Protected

# The tenant, the engine, the source language, the target and the sentence. Were tenants to share entries,
# one could tell by the speed of an answer what another had sent.
CacheKey = tuple[str, str, str, str, str]

_BOOKKEEPING = 500


class Cache:
    """Holds up to `limit` bytes, and forgets the least recently used first."""

    def __init__(self, limit: int) -> None:
        self.hits = self.misses = 0
        self._entries: LRUCache[CacheKey, tuple[Protected, int]] = LRUCache(limit, lambda entry: entry[1])

    @property
    def size(self) -> int:
        return int(self._entries.currsize)

    def get(self, key: CacheKey) -> Protected | None:
        entry = self._entries.get(key)
        self.hits += entry is not None
        self.misses += entry is None
        return entry[0] if entry else None

    def put(self, key: CacheKey, translation: Protected) -> None:
        size = sys.getsizeof(key[-1]) + sys.getsizeof(translation.text) + _BOOKKEEPING
        if size <= self._entries.maxsize:
            self._entries[key] = translation, size
