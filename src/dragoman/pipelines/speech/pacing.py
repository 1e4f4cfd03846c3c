"""A recording, played into a live stream as if it were being spoken."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable

from dragoman.flow import Audio

_STEP = 0.02


async def in_real_time(sound: AsyncIterable[Audio]) -> AsyncGenerator[bytes]:
    """Each piece comes when its last sample would have been spoken. Delays do not add up."""
    loop = asyncio.get_running_loop()
    due = loop.time()
    async for audio in sound:
        size = 2 * int(_STEP * audio.rate)
        for start in range(0, len(audio.pcm), size):
            piece = audio.pcm[start : start + size]
            due += len(piece) / 2 / audio.rate
            await asyncio.sleep(due - loop.time())
            yield piece
