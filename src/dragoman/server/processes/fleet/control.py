"""`up`, `status` and `down`. They join a Ray cluster, and never start one."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dragoman.cluster import addresses, credentials
from dragoman.errors import DragomanError, InputError, SettingsError
from dragoman.settings import ServerSettings, Settings
from dragoman.settings.services import Replicas, ServiceSettings

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
except ImportError:
    raise InputError("this needs the extra `ray`: pip install '.[ray]' in a clone") from None

from dragoman.server.processes.fleet import actors

_STATUS_TIMEOUT = 120


def up(address: str | None, settings: Settings, names: list[str]) -> dict[str, Any]:
    """Place a supervisor for these services, in place of any earlier one and its replicas."""
    settings = _worker_settings(settings, names)
    with _joined(address):
        room = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        for name, its in settings.services.items():
            if its.replicas and not any(
                each.get("CPU", 0) >= its.cpus and each.get("GPU", 0) >= its.gpus for each in room
            ):
                needs = f"{its.cpus:g} CPUs and {its.gpus:g} GPUs"
                logging.getLogger(__name__).warning(
                    "No node of Ray's has the %s that %s needs, so it will wait", needs, name
                )
        _clear(settings)
        supervisor: Any = ray.remote(actors.Supervisor)
        supervisor = supervisor.options(name=actors.SUPERVISOR, num_cpus=0, **actors.DETACHED)
        return _ask(supervisor.remote(settings))


def status(address: str | None) -> dict[str, Any]:
    with _joined(address):
        try:
            return _ask(ray.get_actor(actors.SUPERVISOR))
        except ValueError:
            return {"servers": [], "services": []}


def down(address: str | None, settings: Settings) -> None:
    with _joined(address):
        _clear(settings)


def _worker_settings(settings: Settings, names: list[str]) -> Settings:
    """The settings that workers get. If any services are named, only those have replicas."""
    cluster, services = settings.cluster, dict(settings.services)
    for name in names:
        its = services.get(name) or ServiceSettings(where="workers")
        services[name] = its.model_copy(update={"replicas": its.replicas or Replicas()})
    if names:
        for name in services.keys() - set(names):
            services[name] = services[name].model_copy(update={"replicas": None})
    if not any(its.replicas for its in services.values()):
        raise SettingsError("say what to place: give --service, or replicas in a service's settings")
    if not cluster.join:
        raise SettingsError("say which server the workers join, with --join HOST:PORT or cluster.join")
    file = cluster.credentials.expanduser().absolute() if cluster.credentials else None
    if file:
        credentials.read(file)
    elif not all(addresses.is_loopback(addresses.split(each)[0]) for each in cluster.join):
        raise SettingsError(addresses.NEEDS_CREDENTIALS)
    cluster = cluster.model_copy(update={"credentials": file, "discovery": bool(cluster.discovery)})
    # The rest, such as the database's password, is none of a worker's business.
    server = ServerSettings(cache=settings.server.cache, drain=settings.server.drain)
    return Settings(models=settings.models, services=services, cluster=cluster, server=server)


def _clear(settings: Settings) -> None:
    with suppress(ValueError):
        ray.kill(ray.get_actor(actors.SUPERVISOR))

    async def remove_all() -> None:
        await asyncio.gather(*(actors.remove(name, settings.server.drain) for name in actors.replicas()))

    asyncio.run(remove_all())


def _ask(supervisor: Any) -> dict[str, Any]:
    try:
        answer: dict[str, Any] = ray.get(supervisor.status.remote(), timeout=_STATUS_TIMEOUT)
    except ray.exceptions.RayError as error:
        last = str(error).strip().splitlines()[-1]
        raise DragomanError(
            f"the supervisor did not answer; each node needs Dragoman and the credentials ({last})"
        ) from None
    return answer


@contextmanager
def _joined(address: str | None) -> Iterator[None]:
    address = address or os.environ.get("RAY_ADDRESS") or "auto"
    if address == "local":
        raise InputError("Dragoman does not start Ray; give the address of a cluster that is running")
    try:
        ray.init(address, namespace=actors.NAMESPACE, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise DragomanError(f"cannot join Ray at {address}; run this on one of its nodes ({cause})") from None
    try:
        yield
    finally:
        ray.shutdown()
