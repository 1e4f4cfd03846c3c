"""The tuning and the clean-up of a long-running process: a server, a consumer or a worker."""

import asyncio
import gc
import itertools
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dragoman.models.hardware import release_memory
from dragoman.pipelines.runtime import Runtime

log = logging.getLogger(__name__)

# In seconds: for the models to finish their last batches, and between two releases of memory.
_CLOSE_TIMEOUT, _RELEASE_EVERY = 5, 10
# In releases.
_COLLECT_EVERY = 6


@asynccontextmanager
async def housekeeping(runtime: Runtime) -> AsyncIterator[None]:
    """Release memory now and then, and close the runtime at the end. If that times out, the process exits."""
    # The event loop must not wait long for bulk work's thread to hand back the interpreter.
    sys.setswitchinterval(0.0005)
    # A full collection stops every thread for as long as there are objects, so it is mostly done at rest.
    gc.set_threshold(5000, 10, 100)
    releasing = asyncio.create_task(_keep_releasing(runtime))
    try:
        yield
    finally:
        releasing.cancel()
        closed, _ = await asyncio.wait([asyncio.create_task(runtime.close())], timeout=_CLOSE_TIMEOUT)
        if not closed:
            log.warning("Stopped without waiting for a model that is still busy")
            os._exit(1)


async def _keep_releasing(runtime: Runtime) -> None:
    """Hand freed memory back. glibc has a heap for each thread, which would stay at its largest."""
    for turn in itertools.count(1):
        await asyncio.sleep(_RELEASE_EVERY)
        runtime.lexicons.cache.expire()
        if turn % _COLLECT_EVERY == 0 and not runtime.engines.pool.is_live_busy:
            gc.collect()
        await asyncio.to_thread(runtime.engines.copies.prune, runtime.engines.loaded_versions())
        await asyncio.to_thread(release_memory)
