"""A receiver whose buffer gives a recording as fast as it comes, on a clock that the test can move."""

import asyncio
import time
from contextlib import aclosing

from dragoman.flow import first_of
from dragoman.pipelines.broadcasts.buffer import SoundBuffer, SoundGap, TimedSound
from dragoman.pipelines.broadcasts.receiver import Receiver
from tests.support.station import numbers


class Reception:
    def __init__(self, url, after=None, stall=40, patience=30, **options):
        self.ahead, self.entries = 0.0, []
        self.buffer = SoundBuffer(300, lambda: time.time() + self.ahead, after)
        self.receiver, self._patience = Receiver(url, self.buffer, stall, **options), patience

    async def until(self, is_enough=lambda: False):
        """Or until the broadcast has ended."""

        async def receive():
            await self.receiver.receive(self._patience)
            self.buffer.close()
            await asyncio.Event().wait()

        async def listen():
            async with aclosing(self.buffer.entries()) as entries:
                async for entry in entries:
                    self.entries.append(entry)
                    if getattr(entry, "is_recording", False):
                        self.ahead = max(self.ahead, entry.end.clock + 5 - time.time())
                    if is_enough():
                        return

        try:
            await asyncio.wait_for(first_of(receive(), listen()), 60)
        finally:
            await self.receiver.close()
        return self

    async def up_to(self, note):
        return await self.until(lambda: note in self.notes[-4:])

    @property
    def sounds(self):
        return [each for each in self.entries if isinstance(each, TimedSound)]

    @property
    def gaps(self):
        return [each for each in self.entries if isinstance(each, SoundGap)]

    @property
    def pcm(self):
        return b"".join(each.audio.pcm for each in self.sounds)

    @property
    def notes(self):
        return numbers(self.pcm)
