"""The one shape of a processing step.

    @service(takes=str, gives=str)
    async def shout(inbox, emit):
        async for message in inbox:
            await emit(message.content.upper())

A service is called once for each segment, and for several segments at a time. Its inbox yields that
segment's messages, so its state is local variables and code after the loop flushes. Returning closes the
segment, and raising fails that segment alone. A call that has read only drafts may be cancelled, and made
again for what has replaced them.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Protocol, TypeVar, overload

from dragoman.errors import GraphError
from dragoman.flow.message import Audio, Content, Message
from dragoman.flow.remote import Remote

In = TypeVar("In", bound=Content)
Out = TypeVar("Out", bound=Content)
Out_contra = TypeVar("Out_contra", bound=Content, contravariant=True)

Call = Callable[..., Awaitable[None]]
Inbox = AsyncIterator[Message[In]]

_NOTHING_YET = Message(b"")


class Emit(Protocol[Out_contra]):
    async def __call__(
        self, content: Out_contra | Message[Out_contra], /, *, final: bool | None = None, **meta: Any
    ) -> None:
        """Send `content` on, waiting while the next stage is behind.

        It takes its finality and its metadata from the message last read, unless it is a message itself.
        `final` and `meta` override them.
        """


@dataclass(frozen=True, slots=True)
class Service(Generic[In, Out]):
    """A callable, with the content that it takes and gives. `None` stands for any content.

    Its results name `engine` among those that made them, unless it emits an `engine` of its own. Mere
    `plumbing` adds no annotation. A join that `needs_all` fails if any of its inputs does. With a `remote`, a
    worker may run it.
    """

    call: Callable[[Inbox[In], Emit[Out]], Awaitable[None]]
    takes: type[In] | None = None
    gives: type[Out] | None = None
    engine: str | None = None
    plumbing: bool = False
    needs_all: bool = False
    remote: Remote | None = None

    async def serve(
        self,
        name: str,
        messages: AsyncIterator[Message[Any]],
        send: Callable[[Message[Out]], Awaitable[None]],
        *,
        annotating: bool = False,
    ) -> None:
        """Call the service as the node `name`, holding it to the content that it declared."""
        call = _Call(self, name, messages, send, annotating and not self.plumbing)
        await self.call(call, call.emit)


@overload
def service(call: Call, /) -> Service[Any, Any]: ...
@overload
def service(
    *, takes: type[In] | None = None, gives: type[Out] | None = None
) -> Callable[[Call], Service[In, Out]]: ...
def service(
    call: Call | None = None, /, *, takes: type[Any] | None = None, gives: type[Any] | None = None
) -> Any:
    """Declare an async function of `(inbox, emit)` to be a service. Further parameters are its options."""
    return Service(call) if call else partial(Service, takes=takes, gives=gives)


def kind(content: type | None) -> str:
    """What people call a type of content. One that is not declared has no name."""
    return {str: "text", Audio: "audio"}.get(content, content.__name__) if content else ""


@dataclass(eq=False, repr=False, slots=True)
class _Call(AsyncIterator[Message[Any]]):
    """One call's inbox, and its `emit`."""

    _service: Service[Any, Any]
    _name: str
    _messages: AsyncIterator[Message[Any]]
    _send: Callable[[Message[Any]], Awaitable[None]]
    _annotating: bool
    _last: Message[Any] = _NOTHING_YET
    _read_at: float = field(default_factory=time.perf_counter)
    _part: int = 0

    async def __anext__(self) -> Message[Any]:
        self._last = await anext(self._messages)
        self._read_at = time.perf_counter()
        self._expect(self._last.content, self._service.takes, "takes")
        return self._last

    async def emit(
        self, content: Content | Message[Any], /, *, final: bool | None = None, **said: Any
    ) -> None:
        last, content = (content, content.content) if isinstance(content, Message) else (self._last, content)
        self._expect(content, self._service.gives, "gives")
        meta = {**last.meta, **said}
        engine = said.get("engine", self._service.engine)
        if isinstance(engine, str):
            meta["engine"] = (*last.known.get("engine", ()), engine)
        if self._annotating:
            meta["annotations"] = {
                **last.known.get("annotations", {}),
                self._name: self._annotation(meta, last.meta),
            }
        final = last.final if final is None else final
        message = Message(content, meta, final, self._last.segment, self._part, self._name)
        self._part += final
        await self._send(message)

    def _annotation(self, meta: Mapping[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
        """What this node adds to the record. What it merely passed on is not its own."""
        note: dict[str, Any] = {"seconds": round(time.perf_counter() - self._read_at, 6)}
        if own := meta.get("engine", ())[len(before.get("engine", ())) :]:
            note["engine"] = " + ".join(own)
        if meta.get("language"):
            note["language"] = meta["language"]
        if meta.get("confidence") is not before.get("confidence"):
            note["confidence"] = meta["confidence"]
        return note

    def _expect(self, content: object, declared: type | None, verb: str) -> None:
        if not isinstance(content, declared or Content):
            expected = kind(declared) or "text, audio or bytes"
            raise GraphError(f"{self._name} {verb} {expected}, not {kind(type(content))}")


@dataclass(frozen=True, slots=True)
class Reader(AsyncIterator[Message[In]]):
    """An inbox. An async generator would need closing whenever a service leaves its loop early."""

    read: Callable[[], Awaitable[Message[In]]]

    def __anext__(self) -> Awaitable[Message[In]]:
        return self.read()
