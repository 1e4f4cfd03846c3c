"""Real workers for a benchmark, on loopback and with mutual TLS, and the services that they host."""

import asyncio
import os
import re
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from serving import started

from dragoman import Dragoman, model
from dragoman.cluster import credentials

SETTINGS = """
[server]
cache = 0
[cluster]
discovery = false
credentials = "cluster.pem"
"""

_turns = count()


async def forward(inbox, emit):
    async for message in inbox:
        await emit(message.content)


@model(batch=1)
def hold(items):
    time.sleep(float(os.environ["HOLD"]))
    return items


def round_robin(candidates, meta):
    return sorted(candidates, key=lambda each: each.address)[next(_turns) % len(candidates)]


@dataclass(frozen=True)
class Worker:
    address: str
    xmlrpc: str
    process: psutil.Process


class Workers(ExitStack):
    def __init__(self, home: Path) -> None:
        super().__init__()
        self._home = home

    def start(self, name: str, kind: str | None = None, seconds: float = 0) -> Worker:
        """It offers one service, which is a built-in unless its `kind` is `forward` or `hold`."""
        variables = {
            **os.environ,
            "DRAGOMAN_CONFIG": str(self._home / "config.toml"),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "HOLD": str(seconds),
            **({f"DRAGOMAN_SERVICES__{name.upper()}__PYTHON": f"working:{kind}"} if kind else {}),
        }
        process, log = self.enter_context(
            started(variables, "Listening on", "worker", "--service", name, "--xmlrpc", "0")
        )
        return Worker(
            re.search(r"Listening on (\S+),", log)[1], re.search(r"at (\S+)SERVICE", log)[1] + name, process
        )

    @asynccontextmanager
    async def caller(
        self, workers: list[Worker], services: dict, **cluster: object
    ) -> AsyncIterator[Dragoman]:
        own = {"workers": [each.address for each in workers], **cluster}
        async with Dragoman(
            self._home / "config.toml", settings={"services": services, "cluster": own}
        ) as dragoman:
            dragoman._runtime.cluster.start()
            while len(dragoman._runtime.cluster.report()) < len(workers):
                await asyncio.sleep(0.05)
            yield dragoman


@contextmanager
def workers() -> Iterator[Workers]:
    with TemporaryDirectory() as home, Workers(Path(home)) as running:
        credentials.create(Path(home, "cluster.pem"))
        Path(home, "config.toml").write_text(SETTINGS)
        yield running
