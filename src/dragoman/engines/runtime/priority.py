"""The priority of a process in the bulk lane, and a clock for its timeout that stops while it is starved."""

import os
import time
from contextlib import suppress

import psutil


class Stopwatch:
    """Counts the CPU time of a process and its descendants, or time in which they did not wait for a core."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self._spent = 0.0
        self._last = self._reading(self._process.children(recursive=True))

    def spent(self, stale: float = 0) -> float:
        """The answer may be `stale` seconds old, since a reading walks the table of processes."""
        if time.monotonic() - self._last[0] < stale:
            return self._spent
        descendants = self._process.children(recursive=True)
        before, self._last = self._last, self._reading(descendants)
        passed, used, idle = (now - then for now, then in zip(self._last, before, strict=True))
        # The free core may be one that it is not allowed, so any progress at all is taken for being starved.
        if used > 0:
            self._spent += used
        elif _are_asleep([self._process, *descendants]):
            self._spent += passed
        else:
            self._spent += min(idle, passed)
        return self._spent

    def _reading(self, descendants: list[psutil.Process]) -> tuple[float, float, float]:
        used = sum(self._process.cpu_times()[:4])
        for child in descendants:
            with suppress(psutil.Error):
                used += sum(child.cpu_times()[:4])
        return time.monotonic(), used, psutil.cpu_times().idle


def _are_asleep(processes: list[psutil.Process]) -> bool:
    """Whether no thread wants a core. Only Linux tells, since each thread there is like a process."""
    if not psutil.LINUX:
        return False
    try:
        states = {psutil.Process(thread.id).status() for each in processes for thread in each.threads()}
    except psutil.Error:  # One has just ended, so it was not asleep.
        return False
    return states <= {psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE}


def lower_priority(pid: int, *, group: bool = False) -> None:
    """Make it yield to all else in its session and cgroup. Its later threads and children inherit that."""
    os.setpriority(os.PRIO_PGRP if group else os.PRIO_PROCESS, pid, 19)
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
