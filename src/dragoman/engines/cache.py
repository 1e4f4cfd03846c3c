"""Translations of recent sentences, so that a repeat costs no model time."""

import sys
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from cachetools import LRUCache

from dragoman.text.matches import NearMatch
from dragoman.text.protection.protect import Protected
from dragoman.text.terms import Term

# In bytes: an entry beside its texts, and a token in links.
_BOOKKEEPING, _TOKEN = 550, 70


class CacheKey(NamedTuple):
    """Were tenants to share entries, one could tell by the speed of an answer what another had sent."""

    tenant: str
    engine: Hashable
    source: str | None
    target: str
    text: str
    alternatives: int = 0
    matches: tuple[NearMatch, ...] = ()
    terms: tuple[tuple[str, Term], ...] = ()


class LegOutput(NamedTuple):
    """A sentence's translation, and the metadata that its translator gave with it."""

    result: Protected
    meta: Mapping[str, Any]
    links_dropped: bool = False


class Cache:
    """An LRU cache of up to `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self.hits = self.misses = 0
        self._entries: LRUCache[CacheKey, tuple[LegOutput, int]] = LRUCache(limit, lambda entry: entry[1])

    @property
    def size(self) -> int:
        return int(self._entries.currsize)

    def get(self, key: CacheKey) -> LegOutput | None:
        entry = self._entries.get(key)
        self.hits += entry is not None
        self.misses += entry is None
        return entry[0] if entry else None

    def put(self, key: CacheKey, translated: LegOutput) -> None:
        size = sys.getsizeof(key.text) + sys.getsizeof(repr(translated.meta))
        size += sum(sys.getsizeof(each.source) + sys.getsizeof(each.target) for each in key.matches)
        size += sum(sys.getsizeof(repr(term)) for _, term in key.terms)
        for each in (translated.result, *translated.result.alternatives):
            tokens = sum(len(links.source) + len(links.target) for links in each.links)
            size += _BOOKKEEPING + sys.getsizeof(each.text) + _TOKEN * tokens
        if size <= self._entries.maxsize:
            self._entries[key] = translated, size
