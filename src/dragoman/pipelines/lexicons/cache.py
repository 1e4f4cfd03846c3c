"""The glossaries and memories that are loaded, within a share of memory for each tenant."""

import gc
import math
import time
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterable

from dragoman.errors import LimitError
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.lexicons.memory import Memory

LexiconIndex = Glossary | Memory

# The bytes of a tenant's that stay loaded while nothing uses them, and for how many seconds.
_KEPT, _IDLE = 128 << 20, 600
# So many stay whatever their size, or work with a large glossary and memory would reload them in turn.
_AT_LEAST = 2
# The bytes of a tenant's that may be in use when it asks for another.
_IN_USE = 384 << 20
# One counts as no more than this, so that even the largest leaves room for a glossary and corrections.
_COUNTED = 256 << 20
_COLLECT_EVERY = 30


class LexiconCache:
    """An LRU cache for each tenant. What it has dropped is still found, and counted, while work holds it."""

    def __init__(self) -> None:
        self._collected = -math.inf
        self._kept: defaultdict[str, dict[Hashable, tuple[LexiconIndex, float]]] = defaultdict(dict)
        self._alive: defaultdict[str, weakref.WeakValueDictionary[Hashable, LexiconIndex]] = defaultdict(
            weakref.WeakValueDictionary
        )
        self._places: weakref.WeakKeyDictionary[LexiconIndex, tuple[str, Hashable]] = (
            weakref.WeakKeyDictionary()
        )

    @property
    def size(self) -> int:
        return sum(each.size for own in self._alive.values() for each in own.values())

    def get(self, tenant: str, key: Hashable) -> LexiconIndex | None:
        if (found := self._alive[tenant].get(key)) is not None:
            self._kept[tenant].pop(key, None)
            self._kept[tenant][key] = found, time.monotonic()
        return found

    def make_room(self, tenant: str) -> None:
        """Call this before loading one. It raises if those that are in use leave no room."""
        if self._held(tenant) > _IN_USE:
            self._kept[tenant].clear()
        if self._held(tenant) > _IN_USE and time.monotonic() > self._collected + _COLLECT_EVERY:
            self._collected = time.monotonic()
            gc.collect()  # Work that has ended may hold some in a cycle.
        if self._held(tenant) > _IN_USE:
            raise LimitError(
                "this tenant's glossaries and memories that are in use have its share of memory; "
                "wait for other work to end, or name fewer large ones at once"
            )

    def put(self, tenant: str, key: Hashable, index: LexiconIndex, *, keep: bool = True) -> None:
        if (outdated := self._alive[tenant].get(key)) is not None:
            self._alive[tenant][object()] = outdated  # It still counts, while work holds it.
        self._alive[tenant][key] = index
        if keep:
            self._places[index] = tenant, key
            kept = self._kept[tenant]
            kept[key] = index, time.monotonic()
            size = sum(each.size for each, _ in kept.values())
            while size > _KEPT and len(kept) > _AT_LEAST:
                size -= kept.pop(next(iter(kept)))[0].size

    def keep_together(self, indexes: Iterable[LexiconIndex]) -> None:
        """Those of one piece of work stay whatever their size, or each would push out the next one needed."""
        for index in indexes:
            if index in self._places:
                self.get(*self._places[index])

    def drop(self, tenant: str, key: Hashable) -> None:
        self._kept[tenant].pop(key, None)

    def expire(self) -> None:
        stale = time.monotonic() - _IDLE
        for kept in self._kept.values():
            for key in [key for key, (_, used) in kept.items() if used < stale]:
                del kept[key]

    def _held(self, tenant: str) -> int:
        return sum(min(each.size, _COUNTED) for each in self._alive[tenant].values())
