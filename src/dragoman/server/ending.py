"""The last thing that a server, a consumer or a worker does."""

import asyncio
import logging
import os
from collections.abc import Callable

log = logging.getLogger(__name__)

# The seconds that the models get to finish their last batches.
_TO_CLOSE = 5


async def close_or_exit(close: Callable[[], None]) -> None:
    closed, _ = await asyncio.wait([asyncio.create_task(asyncio.to_thread(close))], timeout=_TO_CLOSE)
    if not closed:
        log.warning("Stopped without waiting for a model that is still busy")
        os._exit(1)
