"""Language identification as a service, for routers to decide by."""

import asyncio
from collections.abc import Collection

from dragoman.flow import Emit, Inbox, Service, service
from dragoman.text.detect import detect


def detector(among: Collection[str]) -> Service[str, str]:
    """Passes text on with its `language` and a `confidence`. Text with no words keeps what it had."""

    @service(takes=str, gives=str)
    async def identify(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            meta = message.meta
            if found := await asyncio.to_thread(detect, message.content, among):
                untranslated = meta.get("language") == meta.get("source")
                await emit(
                    message.content,
                    language=found.language,
                    source=found.language if untranslated else meta.get("source"),
                    confidence=round(found.confidence, 3),
                )
            else:
                await emit(message.content)

    return identify
