"""How a worker fetches a trained engine from its caller. It knows only the ids that it was sent."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from dragoman.cluster.codec import error_fields, error_from
from dragoman.cluster.member import Peer
from dragoman.errors import ModelError

ReadBlob = Callable[[str, int], Awaitable[bytes]]


class Fetches:
    """The parts that a worker waits for. They go in the bulk lane, so other live work overtakes them."""

    def __init__(self) -> None:
        self._awaited: dict[tuple[Peer, str, int], asyncio.Future[Any]] = {}

    async def read(self, caller: Peer | None, blob: str, part: int) -> bytes:
        if caller:
            coming = self._awaited[caller, blob, part] = asyncio.get_running_loop().create_future()
            try:
                caller.link.send(fetch={"blob": blob, "part": part})
                await asyncio.wait([coming, caller.parted], return_when=asyncio.FIRST_COMPLETED)
            finally:
                del self._awaited[caller, blob, part]
            if coming.done() and coming.result().HasField("error"):
                raise error_from(coming.result().error, {})
            if coming.done():
                return bytes(coming.result().content)
        raise ModelError("the caller was lost while its engine was being fetched")

    def receive(self, caller: Peer, part: Any) -> None:
        if (coming := self._awaited.get((caller, part.of.blob, part.of.part))) and not coming.done():
            coming.set_result(part)


async def answer(worker: Peer, fetch: Any, read: ReadBlob) -> None:
    try:
        worker.link.send(bulk=True, part={"of": fetch, "content": await read(fetch.blob, fetch.part)})
    except Exception as error:
        worker.link.send(bulk=True, part={"of": fetch, "error": error_fields(error)})
