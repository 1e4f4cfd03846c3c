"""Language identification as a service, for routers to decide by."""

from functools import partial

from dragoman.engines.engines import Engines
from dragoman.flow import Emit, Inbox, Service, service
from dragoman.text.detect import detect


def detector(engines: Engines) -> Service[str, str]:
    """Passes text on with its `language` and a `confidence`. Text with no words keeps what it had."""

    @service(takes=str, gives=str)
    async def identify(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            meta = message.known
            if found := await engines.threads.in_lane_of(
                message, partial(detect, message.content, engines.offered)
            ):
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
