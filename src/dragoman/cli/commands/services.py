"""What `services` does: ask the server who is there, or look for itself."""

import asyncio
import logging
from typing import Any

from dragoman.client import Client
from dragoman.client.connection import key_for
from dragoman.errors import DragomanError
from dragoman.pipelines.runtime import Runtime
from dragoman.settings import Settings

log = logging.getLogger(__name__)

_TO_LOOK = 2.0


async def survey(settings: Settings, server: str | None, *, here: bool) -> dict[str, Any]:
    workers = None
    if server or not here:
        url = server or settings.client.url
        try:
            async with Client(url, key_for(url, settings.client), timeout=10) as client:
                workers = await client.workers()
        except DragomanError as error:
            if server:
                raise
            log.info("Looking from here, since the server could not be asked: %s", error)
    if workers is None:
        async with Runtime(settings) as runtime:
            runtime.cluster.start()
            await asyncio.sleep(_TO_LOOK)
            workers = runtime.cluster.report()
    names = dict.fromkeys(offer["name"] for worker in workers for offer in worker["services"])
    return {"services": [{"name": name} for name in names], "workers": workers}
