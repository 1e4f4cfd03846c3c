"""A training's clock, and the rests that keep it to its share of the machine."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A training that uses less than this part of its threads is being kept from them.
_BUSY = 0.75
_LONGEST_REST = 10.0


class Clock:
    """Counts seconds. One that is `yielding` slows down while other work has its cores.

    So a training on a busy server takes longer, and is no worse.
    """

    def __init__(self, threads: int, *, yielding: bool) -> None:
        self._threads, self._yielding = threads, yielding
        self.now = self._from_now()

    @contextmanager
    def step(self, share: float) -> Iterator[Callable[[], float]]:
        """Time a step, and then rest until that was only this `share` of what the threads could have done."""
        began, used = time.monotonic(), time.process_time()
        yield self._from_now()
        due = (time.process_time() - used) / self._threads / share
        time.sleep(min(max(began + due - time.monotonic(), 0), _LONGEST_REST))

    def _from_now(self) -> Callable[[], float]:
        began, used = time.monotonic(), time.process_time()

        def seconds() -> float:
            passed = time.monotonic() - began
            worked = (time.process_time() - used) / self._threads / _BUSY
            return min(passed, worked) if self._yielding else passed

        return seconds
