"""Engines that cost nothing, for the roles that `echo` does not fill."""

from dragoman import Audio


async def hum(inbox, emit):
    async for message in inbox:
        await emit(Audio(bytes(2 * len(message.content)), 16_000))
