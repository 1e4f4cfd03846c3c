"""Work that a caller waits for, whichever route or dialect it came by."""

import io
from collections.abc import Mapping, Sequence

from dragoman.audio.encode import SpeechWriter
from dragoman.audio.tempo import hastened
from dragoman.errors import TooLarge
from dragoman.flow import Audio
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Result
from dragoman.pipelines.speech import speaking
from dragoman.pipelines.text import texts
from dragoman.server.auth import Identity
from dragoman.server.state import ServerState
from dragoman.store import Usage


async def translated(
    state: ServerState,
    caller: Identity,
    plan: Plan,
    given: Sequence[tuple[str, str | int | None]],
    form: texts.Form,
    glossary: str | Mapping[str, str] | None = None,
    memory: str | None = None,
    *,
    strict: bool = False,
) -> list[Result]:
    """Translate texts with their ids. A lone text's refusal raises, and if `strict`, any failure."""
    strings, ids = [text for text, _ in given], [name for _, name in given]
    lane = texts.lane_for(plan, strings, form, strict=strict)
    async with state.turn(caller.tenant, "requests" if lane.bulk else None):
        plan = await state.lexicons.equip(plan, glossary, memory)
        done = await texts.translate(plan, strings, form, lane)
    for each in done:
        if each.error and each.refused and len(given) == 1:
            raise each.error
    results = texts.results(plan, done, ids)
    characters = sum(len(strings[result.index]) for result in results if not result.error)
    state.meter.count(caller, Usage(requests=1, characters=characters))
    return results


async def spoken(
    state: ServerState, caller: Identity, plan: Plan, text: str, language: str, form: str, speed: float = 1
) -> bytes:
    if len(text) > (most := state.settings.limits.speech):
        raise TooLarge(f"a text to be spoken may have at most {most:,} characters (limits.speech)")
    parts: list[Audio] = []

    def encoded() -> bytes:
        with SpeechWriter(file := io.BytesIO(), form) as writer:
            for part in parts:
                writer.write(hastened(part, speed))
        return file.getvalue()

    bulk = texts.is_bulk([text], 1)
    async with state.turn(caller.tenant, "requests" if bulk else None):
        await speaking.speak(plan, text, language, parts.append, bulk=bulk)
        sound = await state.engines.threads.in_lane(encoded, bulk=bulk)
    state.meter.count(caller, Usage(requests=1, characters=len(text)))
    return sound
