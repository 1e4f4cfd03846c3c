"""Who is computing in this process, across all of its models."""

import threading
from collections.abc import Hashable

from dragoman.flow.batch_queue import Urgency

# In seconds. A draft that gives way looks this often for better work to do.
_PATIENCE = 0.005


class Processors:
    """Each worker says what it is at, and what share of the machine it takes.

    A model's queue orders only that model's work. Without this, a draft at the recogniser would take a core
    from a final at the translator.
    """

    def __init__(self) -> None:
        self._working: dict[Hashable, tuple[Urgency, float]] = {}
        self._changed = threading.Condition()

    def take(self, worker: Hashable, urgency: Urgency, share: float) -> bool:
        """Whether the worker may take a step. A draft leaves urgent work twice its share, for its team."""
        with self._changed:
            self._working.pop(worker, None)
            urgent = sum(part for its, part in self._working.values() if its < Urgency.DRAFT)
            taken = sum(part for _, part in self._working.values())
            if urgency is Urgency.DRAFT and urgent and urgent + taken + share > 1:
                self._changed.wait(_PATIENCE)
                return False
            self._working[worker] = urgency, share
            return True

    def leave(self, worker: Hashable) -> None:
        with self._changed:
            self._working.pop(worker, None)
            self._changed.notify_all()

    @property
    def is_one_at_work(self) -> bool:
        return len(self._working) == 1
