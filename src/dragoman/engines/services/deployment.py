"""Where a service runs: in this process, on workers, or both."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Protocol, Self

from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.services.component import Component, can_serve
from dragoman.engines.services.roles import needs
from dragoman.engines.trained import VersionInUse
from dragoman.flow import Emit, Inbox, Message, Service
from dragoman.flow.batch_queue import RANK
from dragoman.flow.remote import Remote
from dragoman.flow.service import Call, Reader
from dragoman.settings import Role, ServiceSettings


class Workers(Protocol):
    """The cluster, as a service needs it."""

    def place(self, segment: Any) -> Any:
        """As `Remote.place`."""

    def offer(self, name: str) -> Any:
        """What a worker says of the service, if one has it now: its `role`, `takes` and `gives`."""

    async def meet(self, names: Collection[str]) -> None:
        """Give the workers that have these services a moment to be found."""

    def expects(self, name: str) -> bool:
        """Whether a worker may come that has it."""

    async def await_worker(self, remote: Remote) -> None:
        """Raises if none comes."""

    def xmlrpc(self, name: str, url: str, timeout: float) -> Call: ...


@dataclass(frozen=True, slots=True)
class Deployment:
    """A component, with where it may run and the `order` in which it takes waiting work.

    `wanted` is the name and the options with which a worker is asked for it. It is None if none may be.
    """

    component: Component
    settings: ServiceSettings
    order: Callable[[Message[Any]], float] | None
    wanted: tuple[str, Mapping[str, Any]] | None
    workers: Workers

    @property
    def here(self) -> bool:
        return not (self.wanted and self.settings.where == "workers")

    @property
    def shared(self) -> bool:
        """Whether workers take part in it now."""
        return bool(self.wanted and (not self.here or self.workers.offer(self.wanted[0])))

    @property
    def is_trainable(self) -> bool:
        """Whether it translates with the library's models, so that a trained engine can take their place."""
        return self.settings.use == "translator"

    def using(self, trained: VersionInUse) -> Self:
        component = replace(self.component, engines=self.component.engines.using(trained))
        wanted = self.wanted and (self.wanted[0], {**self.wanted[1], "trained": asdict(trained.version)})
        return replace(self, component=component, wanted=wanted)

    def bind(
        self, role: Role | None, source: str | None, target: str | None, own: Mapping[str, str]
    ) -> Service[Any, Any]:
        """`own` are the languages that hold for it, whatever its messages say."""
        service = self.component.bind(role, source, target)
        if own or self.order:
            service = _steered(service, own, self.order)
        remote = self._remote(role, source, target, own)
        return replace(service, remote=remote) if remote else service

    async def prepare(
        self, role: Role | None, source: str | None, target: str | None
    ) -> list[Engine[Any, Any]]:
        """The engines that it will use here. If it runs only on workers, this waits for one."""
        if self.here:
            return await self.component.prepare(source, target)
        if remote := self._remote(role, source, target, {}):
            await self.workers.await_worker(remote)
        return []

    def _remote(
        self, role: Role | None, source: str | None, target: str | None, own: Mapping[str, str]
    ) -> Remote | None:
        if not self.wanted:
            return None

        def fits(offered: Sequence[str]) -> bool:
            return can_serve([each.split(">") for each in offered], needs(role, source, target))

        request = {**self.wanted[1], "role": role, "source": source, "target": target, "own": own}
        return Remote(self.wanted[0], request, self.here, fits, self.workers.place)


def _steered(
    service: Service[Any, Any], own: Mapping[str, Any], order: Callable[[Message[Any]], float] | None
) -> Service[Any, Any]:
    """The service, with each message ranked by `order` and given its `own` languages."""
    told = {**own, "language": own["source"]} if "source" in own else own
    written = {"target": own["target"], "language": own["target"]} if "target" in own else {}

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        async def read() -> Message[Any]:
            message = await anext(inbox)
            if order:
                RANK.set(float(order(message)))
            return message.with_meta(**told) if told else message

        await service.call(Reader(read), partial(emit, **written))

    return replace(service, call=call)
