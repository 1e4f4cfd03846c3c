"""What runs inside Ray: a replica for each worker, and one supervisor that keeps as many as are wanted."""

import asyncio
import logging
import os
import secrets
import socket
import time
from contextlib import suppress
from typing import Any

import ray

from dragoman.cluster import credentials
from dragoman.cluster.member import Member, Peer
from dragoman.cluster.scaling import Scaler
from dragoman.errors import explained
from dragoman.server import logs
from dragoman.settings import Settings

log = logging.getLogger(__name__)

NAMESPACE, SUPERVISOR = "dragoman", "supervisor"
DETACHED = {"namespace": NAMESPACE, "lifetime": "detached", "max_restarts": -1}

_RECONCILE_EVERY, _STATE_TIMEOUT = 0.5, 2


class Replica:
    """A worker for one service, in the actor's own process."""

    def __init__(self, settings: Settings, service: str) -> None:
        from dragoman.server.processes.worker import Life

        logs.configure()
        host = ray.util.get_node_ip_address() if settings.cluster.credentials else "127.0.0.1"
        self._life = Life(settings, [service], host)
        self._failure: str | None = None
        self._running = asyncio.get_event_loop().create_task(self._run())

    async def state(self) -> dict[str, Any]:
        state = "failed" if self._failure else "ready" if self._life.ready else "starting"
        where = {"host": socket.gethostname(), "node": ray.util.get_node_ip_address(), "pid": os.getpid()}
        return {"state": state, "error": self._failure, **where}

    async def drain(self) -> None:
        self._life.draining.set()
        await self._running

    async def _run(self) -> None:
        """Run the worker. If it cannot start, keep the error for `state`, and retry every 30 s."""
        while not self._life.draining.is_set():
            try:
                await self._life.run()
            except Exception as error:
                self._failure = explained(error).summary
                await asyncio.wait([asyncio.create_task(self._life.draining.wait())], timeout=30)
                self._failure = None


class Supervisor(Member):
    """The autoscaler. It joins the servers, reads their backlogs, and keeps an actor for each worker.

    It offers its services on standby, which tells a caller that a worker is worth waiting for.
    """

    def __init__(self, settings: Settings) -> None:
        logs.configure()
        file = settings.cluster.credentials
        super().__init__(credentials.read(file) if file else None)
        self._settings = settings
        self._scalers = {
            name: Scaler(its.replicas) for name, its in settings.services.items() if its.replicas
        }
        self._backlog: dict[str, float] = {}
        self._peaks: dict[tuple[str, str], float] = {}
        self._states: dict[str, dict[str, Any]] = {}
        self._leaving: set[str] = set()
        asyncio.get_event_loop().call_soon(self._begin)

    async def status(self) -> dict[str, Any]:
        return {
            "servers": [peer.dialled for peer in self.peers],
            "services": [
                {
                    "name": name,
                    "min": scaler.replicas.min,
                    "max": scaler.replicas.max,
                    "backlog": round(self._backlog.get(name, 0), 2),
                    "replicas": [its for actor, its in self._states.items() if service_of(actor) == name],
                }
                for name, scaler in self._scalers.items()
            ],
        }

    def describe(self, peer: Peer) -> dict[str, Any]:
        failed = {service_of(actor) for actor, its in self._states.items() if its["state"] == "failed"}
        return {"offers": [{"name": name, "standby": True} for name in self._scalers if name not in failed]}

    def on_status(self, peer: Peer) -> None:
        for name, seconds in peer.status.wanted.items():
            self._peaks[peer.id, name] = max(seconds, self._peaks.get((peer.id, name), 0))

    def _begin(self) -> None:
        self.start()
        for address in self._settings.cluster.join:
            self.spawn(self.keep([address], "join"))
        self.spawn(self._supervise())

    async def _supervise(self) -> None:
        while True:
            try:
                await self._reconcile()
            except Exception as error:
                log.error("Unexpected error while supervising", exc_info=error)
            await asyncio.sleep(_RECONCILE_EVERY)

    async def _reconcile(self) -> None:
        """Add and remove replicas. Ray's list of actors is the record, so a restart loses nothing."""
        actors = [name for name in await asyncio.to_thread(replicas) if name not in self._leaving]
        self._states = dict(zip(actors, await asyncio.gather(*map(_state, actors)), strict=True))
        peaks, self._peaks = self._peaks, {}
        for peer in self.peers:
            self.on_status(peer)
        for name, scaler in self._scalers.items():
            self._backlog[name] = sum(seconds for (_, service), seconds in peaks.items() if service == name)
            own = sorted((each for each in actors if service_of(each) == name), key=self._is_ready)
            starting = sum(not self._is_ready(each) for each in own)
            wanted = scaler.wanted(time.monotonic(), self._backlog[name], len(own), starting)
            for _ in range(wanted - len(own)):
                await asyncio.to_thread(self._add, name)
            for actor in own[: max(len(own) - wanted, 0)]:
                self._leaving.add(actor)
                self.spawn(remove(actor, self._settings.server.drain)).add_done_callback(
                    lambda _, actor=actor: self._leaving.discard(actor)  # type: ignore[misc]
                )

    def _is_ready(self, actor: str) -> bool:
        return bool(self._states[actor]["state"] == "ready")

    def _add(self, service: str) -> None:
        its, name = self._settings.services[service], f"{service}/{secrets.token_hex(4)}"
        models = self._settings.models
        models = models.model_copy(update={"threads": models.threads or max(round(its.cpus), 1)})
        # Without a GPU of its own it must not take another's.
        models = models if its.gpus else models.model_copy(update={"device": "cpu"})
        placed = {"name": name, "num_cpus": its.cpus, "num_gpus": its.gpus, "scheduling_strategy": "SPREAD"}
        actor: Any = ray.remote(Replica)
        actor.options(**placed, **DETACHED).remote(
            self._settings.model_copy(update={"models": models}), service
        )


def replicas() -> list[str]:
    return [name for name in ray.util.list_named_actors() if "/" in name]


def service_of(actor: str) -> str:
    return actor.rpartition("/")[0]


async def remove(name: str, drain: float) -> None:
    """Drain a replica, if it is running, and then kill it."""
    with suppress(ValueError):
        actor = await asyncio.to_thread(ray.get_actor, name, NAMESPACE)
        if (await _state(name))["state"] != "waiting":
            with suppress(TimeoutError, ray.exceptions.RayError):
                await asyncio.wait_for(actor.drain.remote(), drain + 10)
        await asyncio.to_thread(ray.kill, actor)


async def _state(name: str) -> dict[str, Any]:
    """A replica's state. One that does not answer is `waiting`, for room on a node or to be restarted."""
    try:
        actor = await asyncio.to_thread(ray.get_actor, name, NAMESPACE)
        state: dict[str, Any] = await asyncio.wait_for(actor.state.remote(), _STATE_TIMEOUT)
    except (TimeoutError, ValueError, ray.exceptions.RayError):
        return {"state": "waiting", "error": None, "host": None, "node": None, "pid": None}
    return state
