"""Start-up and graceful shutdown, for a worker."""

import asyncio
import gc
import logging
import signal
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from dragoman.cluster import addresses, discovery
from dragoman.cluster.worker import Worker
from dragoman.cluster.xmlrpc.front import Front
from dragoman.engines.services.untrusted import from_outside
from dragoman.flow import first_of
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.worker_services import Host
from dragoman.server.logs import ProgressLog
from dragoman.server.processes.housekeeping import housekeeping
from dragoman.settings import Settings

log = logging.getLogger("dragoman.worker")

# The seconds that callers get to hear that it is draining.
_DRAIN_NOTICE = 0.3


@dataclass(slots=True)
class Life:
    """A worker's process. `draining` is set to take no more work, and `overdue` to drop the rest."""

    settings: Settings
    services: Sequence[str]
    host: str = "127.0.0.1"
    port: int = 0
    advertise: str | None = None
    xmlrpc: int | None = None
    ready: bool = False
    draining: asyncio.Event = field(default_factory=asyncio.Event)
    overdue: asyncio.Event = field(default_factory=asyncio.Event)

    def stop(self) -> None:
        (self.overdue if self.draining.is_set() else self.draining).set()

    async def until_signalled(self) -> None:
        for ending in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(ending, self.stop)
        await self.run()

    async def run(self) -> None:
        settings = self.settings
        runtime = Runtime(settings, ProgressLog(), serving=True)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(housekeeping(runtime))
            host = Host(runtime, self.services)
            addresses.check_host(self.host, secure=bool(host.cluster.credentials))
            await first_of(host.load(), self.draining.wait())
            gc.freeze()  # A full collection would walk every library's objects, and stall live work.
            worker, front = self._open(host, stack)
            self.ready = True
            await self.draining.wait()
            log.info("Draining; signal again to stop now")
            await first_of(_drain(worker, front), self.overdue.wait(), asyncio.sleep(settings.server.drain))
        log.info("Stopped")

    def _open(self, host: Host, stack: AsyncExitStack) -> tuple[Worker, Front | None]:
        cluster, credentials, front = self.settings.cluster, host.cluster.credentials, None
        names, secure = host.deployments, bool(credentials)
        worker = Worker(host.offers(), host.bind, credentials, self.advertise)
        stack.push_async_callback(worker.close)
        worker.start()
        port = worker.listen(self.host, self.port)
        if self.xmlrpc is not None:
            front = Front(self.host, self.xmlrpc, credentials, host.bind, from_outside)
            stack.push_async_callback(front.close)
            log.info("XML-RPC is at %s/SERVICE", front.url)
        for address in cluster.join:
            worker.spawn(worker.keep([address], "join"))
        if cluster.discovery is not False:
            worker.spawn(discovery.announce(cluster, worker.id, worker.listening, names, secure=secure))
        if credentials and not cluster.join and addresses.is_loopback(self.host):
            log.warning("No other machine can find this worker; give --host 0.0.0.0, or --join")
        trust = "with credentials" if credentials else "with no credentials"
        log.info("Listening on %s, %s, for %s", addresses.joined(self.host, port), trust, ", ".join(names))
        return worker, front


async def _drain(worker: Worker, front: Front | None) -> None:
    worker.draining = True
    worker.tell_status()
    if front:
        front.draining = True
    await asyncio.sleep(_DRAIN_NOTICE)
    while worker.busy or (front and front.busy):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
