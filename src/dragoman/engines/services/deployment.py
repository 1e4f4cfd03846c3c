"""A service that has been found: what it is, where it may run, and in what order it works."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from dragoman import languages
from dragoman.engines.services.builtin import BuiltIn
from dragoman.engines.services.custom import Custom
from dragoman.engines.services.roles import needs
from dragoman.flow import Emit, Inbox, Message, Service
from dragoman.flow.batch_queue import RANK
from dragoman.flow.remote import Remote
from dragoman.flow.service import Call, Reader
from dragoman.settings import Role, ServiceSettings

Component = BuiltIn | Custom


class Workers(Protocol):
    """Other machines."""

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
    """`wanted` is how a worker is asked for it, unless it stays here: its name, and what sets it up."""

    component: Component
    settings: ServiceSettings
    order: Callable[[Message[Any]], float] | None = None
    wanted: tuple[str, Mapping[str, Any]] | None = None
    workers: Workers | None = None

    @property
    def here(self) -> bool:
        return not (self.wanted and self.settings.where == "workers")

    @property
    def shared(self) -> bool:
        """Whether workers take part in it now."""
        return bool(self.wanted and self.workers and (not self.here or self.workers.offer(self.wanted[0])))

    def bind(
        self, role: Role | None, source: str | None, target: str | None, own: Mapping[str, str]
    ) -> Service[Any, Any]:
        """`own` are the languages that hold for it, whatever its messages say."""
        service = _told(self.component.bind(role, source, target), own)
        return self.placed(service, role, source, target, own=own)

    def placed(
        self,
        service: Service[Any, Any],
        role: Role | None,
        source: str | None,
        target: str | None,
        **more: Any,
    ) -> Service[Any, Any]:
        service = _ranking(service, self.order) if self.order else service
        remote = self._remote(role, source, target, more)
        return replace(service, remote=remote) if remote else service

    async def load(self, role: Role | None, source: str | None, target: str | None) -> None:
        if self.here:
            await self.component.load(role, source, target)
        elif self.workers and (remote := self._remote(role, source, target, {})):
            await self.workers.await_worker(remote)

    def _remote(
        self, role: Role | None, source: str | None, target: str | None, more: Mapping[str, Any]
    ) -> Remote | None:
        if not (self.wanted and self.workers):
            return None

        def fits(offered: Sequence[str]) -> bool:
            return languages.serves([each.split(">") for each in offered], needs(role, source, target))

        request = {**self.wanted[1], "role": role, "source": source, "target": target, **more}
        return Remote(self.wanted[0], request, self.here, fits, self.workers.place)


def _ranking(service: Service[Any, Any], order: Callable[[Message[Any]], float]) -> Service[Any, Any]:
    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        async def read() -> Message[Any]:
            message = await anext(inbox)
            RANK.set(float(order(message)))
            return message

        await service.call(Reader(read), emit)

    return replace(service, call=call)


def _told(service: Service[Any, Any], own: Mapping[str, str]) -> Service[Any, Any]:
    if not own:
        return service
    told = {**own, "language": own["source"]} if "source" in own else own
    written = {"target": own["target"], "language": own["target"]} if "target" in own else {}

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        async def read() -> Message[Any]:
            message = await anext(inbox)
            return replace(message, meta={**message.meta, **told})

        async def say(content: Any, /, *, final: bool | None = None, **meta: Any) -> None:
            await emit(content, final=final, **{**written, **meta})

        await service.call(Reader(read), say)

    return replace(service, call=call)
