"""Work that a caller waits for, whichever route or dialect it came by."""

import io
from collections.abc import Mapping, Sequence
from functools import partial

from starlette.responses import Response

from dragoman.audio.encode import SpeechWriter
from dragoman.audio.tempo import hastened
from dragoman.errors import TooLarge
from dragoman.flow import Audio
from dragoman.pipelines.arguments import lexicons_in
from dragoman.pipelines.lexicons.loading import FEW_TERMS, Given
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Result
from dragoman.pipelines.speech import speaking
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane
from dragoman.server.admission import ADMISSION, SHORT_AT_ONCE
from dragoman.server.auth import Identity
from dragoman.server.errors import as_json
from dragoman.server.state import ServerState
from dragoman.store import Usage

# An answer with more than this is large.
_FEW_RESULTS, _FEW_CHARACTERS = 500, 32_000


async def translated(
    state: ServerState,
    caller: Identity,
    plan: Plan,
    given: Sequence[tuple[str, str | int | None]],
    form: texts.Form,
    glossary: Given = None,
    memory: Given = None,
    *,
    strict: bool = False,
    unseen: bool = False,
) -> list[Result]:
    """Translate texts with their ids. A lone text's refusal raises, and if `strict`, any failure.

    Translations that stay `unseen` only fill the cache, and their characters count when they are fetched.
    """
    strings, ids = [text for text, _ in given], [name for _, name in given]
    has_many_terms = sum(len(each) for each in lexicons_in(glossary) if isinstance(each, Mapping)) > FEW_TERMS
    plan = await state.trained.equip(plan)
    lane = Lane(True, strict=strict) if has_many_terms else texts.lane_for(plan, strings, form, strict=strict)
    weight = 0 if lane.bulk else _weight(strings, plan)
    async with ADMISSION.get().turn("requests" if lane.bulk else None):
        plan = await state.lexicons.equip(plan, glossary, memory)
        async with state.short_requests.waiting(plan.tenant, weight, lane.bulk):
            done = await texts.translate(plan, strings, form, lane)
    for each in done if len(given) == 1 else ():
        if each.error and each.refused:
            raise each.error

    def finish() -> tuple[list[Result], int]:
        results = texts.results(plan, done, ids)
        return results, sum(len(strings[result.index]) for result in results if not result.error)

    results, characters = await state.engines.threads.bulk(finish) if lane.bulk else finish()
    state.meter.count(caller, Usage(requests=1, characters=0 if unseen else characters))
    return results


async def answer(
    state: ServerState, body: object, results: Sequence[Result], headers: Mapping[str, str] | None = None
) -> Response:
    """A JSON response that holds these results. A large one is encoded off the event loop."""
    encode = partial(as_json, body, headers=headers)
    sizes = (len(each.text or "") + sum(map(len, each.alternatives or ())) for each in results)
    large = len(results) > _FEW_RESULTS or sum(sizes) > _FEW_CHARACTERS
    return await state.engines.threads.bulk(encode) if large else encode()


def _weight(strings: Sequence[str], plan: Plan) -> int:
    """A short request's share of its tenant's work at once. Each sentence has a graph, however short."""
    return min(sum(20 + len(text) for text in strings) * len(plan.targets) * plan.effort, SHORT_AT_ONCE)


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
    async with ADMISSION.get().turn("requests" if bulk else None):
        await speaking.speak(plan, text, language, parts.append, bulk=bulk)
        sound = await state.engines.threads.apart(encoded)
    state.meter.count(caller, Usage(requests=1, characters=len(text)))
    return sound
