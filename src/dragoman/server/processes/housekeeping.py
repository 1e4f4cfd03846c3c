"""What a server, a consumer and a worker all do for the process that they live in."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dragoman.engines.runtime.hardware import release_memory
from dragoman.pipelines.runtime import Runtime

log = logging.getLogger(__name__)

# In seconds: for the models to finish their last batches, and between two releases of memory.
_TO_CLOSE, _RELEASE_EVERY = 5, 10


@asynccontextmanager
async def lasting(runtime: Runtime) -> AsyncIterator[None]:
    """The runtime is closed at the end. If that takes too long, the process exits."""
    # The event loop must not wait long for bulk work's thread to hand back the interpreter.
    sys.setswitchinterval(0.001)
    releasing = asyncio.create_task(_keep_releasing())
    try:
        yield
    finally:
        releasing.cancel()
        closed, _ = await asyncio.wait([asyncio.create_task(runtime.close())], timeout=_TO_CLOSE)
        if not closed:
            log.warning("Stopped without waiting for a model that is still busy")
            os._exit(1)


async def _keep_releasing() -> None:
    """Threads have heaps of their own, each of which would stay as large as it has ever been."""
    while True:
        await asyncio.sleep(_RELEASE_EVERY)
        await asyncio.to_thread(release_memory)
