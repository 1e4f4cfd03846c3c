"""What the soak's spared processes hold over time, and whether that is level."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import psycopg
from soak_cluster import Cluster, Kill

MEMORY, THREADS, FILES, CONNECTIONS = "Memory (MB)", "Threads", "File descriptors", "Database connections"
# A shorter run is still filling its pools and caches.
SHORTEST_MINUTES = 4
# The rise that still counts as level: a part of the memory, and a number of the others. Between the two
# quarters of a full run lie twenty kills, and thousands of requests.
_PART, _NUMBER = 0.05, 3
_CONNECTED = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'server1'"


@dataclass(frozen=True)
class Level:
    """The 5th percentiles of the run's second quarter and of its last. The first is left for warming up.

    Work under way and freed memory come and go, but a leak raises the floor.
    """

    gauge: str
    early: float
    late: float
    peak: float

    @classmethod
    def of(cls, gauge: str, values: Sequence[float]) -> "Level":
        _, early, _, late = np.array_split(values, 4)
        return cls(gauge, float(np.percentile(early, 5)), float(np.percentile(late, 5)), max(values))

    @property
    def holds(self) -> bool:
        return self.late - self.early <= (_PART * self.early if self.gauge == MEMORY else _NUMBER)


class Gauges:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._began = cluster, time.monotonic()
        self._minutes: list[float] = []
        self._readings: defaultdict[tuple[str, str], list[float]] = defaultdict(list)

    async def watch(self, seconds: float) -> None:
        server, worker = self._cluster.servers[0].process, self._cluster.workers[0].process
        async with await psycopg.AsyncConnection.connect(self._cluster.database, autocommit=True) as database:
            while (now := time.monotonic() - self._began) < seconds and worker.poll() is None:
                self._minutes.append(now / 60)
                self._read("Server", [server])
                self._read("Worker", [worker])
                self._read("Its bulk processes", worker.children())
                self._readings[CONNECTIONS, "Server"] += await (await database.execute(_CONNECTED)).fetchone()
                await asyncio.sleep(1)

    def levels(self) -> dict[tuple[str, str], Level]:
        return {(gauge, who): Level.of(gauge, values) for (gauge, who), values in self._readings.items()}

    def plot(self, file: Path, kills: Sequence[Kill]) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 8), layout="constrained")
        gauges = MEMORY, THREADS, FILES, CONNECTIONS
        panels = dict(zip(gauges, figure.subplots(4, sharex=True, height_ratios=(3, 2, 2, 1.5)), strict=True))
        for (gauge, who), values in self._readings.items():
            panels[gauge].plot(self._minutes, values, linewidth=1.2, label=who)
        for gauge, panel in panels.items():
            for kill in kills:
                panel.axvline((kill.time - self._began) / 60, color="0.88", linewidth=0.7, zorder=0)
            panel.set_title(gauge, loc="left", fontsize=10)
            panel.set_ylim(0, 1.2 * panel.get_ylim()[1])
            panel.spines[["top", "right"]].set_visible(False)
        top = panels[MEMORY]
        for kind, marker in (("server", "s"), ("worker", "v"), ("bulk process", "x")):
            times = [(kill.time - self._began) / 60 for kill in kills if kill.kind == kind]
            heights = [0.96 * top.get_ylim()[1]] * len(times)
            top.plot(times, heights, marker, color="0.3", markersize=4, label=f"Another {kind} is killed")
        panels[CONNECTIONS].set(xlabel="Minutes", xlim=(0, self._minutes[-1]))
        figure.legend(*top.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
        figure.savefig(file, dpi=100)

    def _read(self, who: str, processes: Sequence[psutil.Process]) -> None:
        readings = []
        for each in processes:
            with suppress(psutil.NoSuchProcess):
                readings.append((each.memory_info().rss / 2**20, each.num_threads(), each.num_fds()))
        for place, gauge in enumerate((MEMORY, THREADS, FILES)):
            self._readings[gauge, who].append(sum(each[place] for each in readings))
