"""Start-up and graceful shutdown, for a server or a consumer."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dragoman.cluster import addresses
from dragoman.flow import first_of
from dragoman.pipelines.plans import preload
from dragoman.server.processes.housekeeping import housekeeping
from dragoman.server.processes.sockets import raise_open_file_limit
from dragoman.server.state import ServerState
from dragoman.settings import Settings

log = logging.getLogger("dragoman.server")


async def consume(settings: Settings) -> None:
    """Work on the queues, with no port, even if settings shared with a server ask for no consumers."""
    server = settings.server.model_copy(update={"consumers": settings.server.consumers or 1})
    settings = settings.model_copy(update={"server": server})
    async with running(settings) as state:
        await prepare(state)
        log.info("Consuming from %s", state.database.backend.name)
        await state.work_in_background()


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[ServerState]:
    """A state that drains on SIGINT or SIGTERM, and whose usage is written until the end."""
    loop = asyncio.get_running_loop()
    state = ServerState(settings, raise_open_file_limit())
    stopped: asyncio.Future[None] = loop.create_future()
    writing = asyncio.create_task(state.meter.keep_writing(stopped))

    def stop() -> None:
        if state.draining.is_set():
            state.overdue.set()
        else:
            log.info("Draining (requests under way: %d); signal again to stop now", state.under_way)
            state.draining.set()
            loop.call_later(settings.server.drain, state.overdue.set)

    for ending in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(ending, stop)
    async with housekeeping(state):
        watching = asyncio.create_task(state.metrics.watch_loop())
        following = asyncio.create_task(state.lexicons.follow())
        try:
            yield state
        finally:
            watching.cancel()
            following.cancel()
            stopped.set_result(None)
            await writing
    log.info("Stopped")


def _join_cluster(state: ServerState) -> None:
    """Open the workers' port. With no credentials it is on loopback, wherever the server listens."""
    cluster, settings = state.cluster, state.settings.cluster
    if settings.configured or settings.discovery is None:
        caller = cluster.start()
        if settings.port is not None:
            host = settings.host or (state.settings.server.host if cluster.credentials else "127.0.0.1")
            log.info("Workers can join at %s", addresses.joined(host, caller.listen(host, settings.port)))
            if cluster.credentials and addresses.is_loopback(host):
                log.warning('For workers on other machines, set cluster.host to "0.0.0.0"')


async def prepare(state: ServerState) -> None:
    """Join the cluster, read the profiles' glossaries and memories, and preload models."""
    _join_cluster(state)
    for plan in state.profiles.named.values():  # A mistake in a profile's files should show at the start.
        await state.lexicons.pinned(plan, ())
    await first_of(preload.at_start(state.profiles, state.settings.models.preload), state.draining.wait())
    gc.freeze()  # A full collection would walk every library's objects, and stall live work.
