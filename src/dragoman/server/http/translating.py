"""Work that a caller waits for, whichever route or dialect it came by."""

import io
from collections.abc import Mapping

from dragoman.audio.encode import SpeechWriter
from dragoman.audio.tempo import hastened
from dragoman.errors import TooLarge
from dragoman.flow import Audio
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Result
from dragoman.pipelines.speech import speaking
from dragoman.pipelines.text import html, texts
from dragoman.server.auth import Identity
from dragoman.server.state import ServerState
from dragoman.store import Usage

Form = html.Form


async def translated(
    state: ServerState,
    caller: Identity,
    plan: Plan,
    given: html.Named,
    form: Form,
    glossary: str | Mapping[str, str] | None = None,
    memory: str | None = None,
    *,
    strict: bool = False,
) -> list[Result]:
    """If `strict`, the first text that fails raises."""
    bulk = html.is_bulk(given, len(plan.targets), form)
    async with state.turn(caller.tenant, "requests" if bulk else None):
        plan = await state.lexicons.equip(plan, glossary, memory)
        results = await html.translate(plan, given, form, lone=len(given) == 1, strict=strict)
    characters = sum(len(given[result.index][0]) for result in results if not result.error)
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
