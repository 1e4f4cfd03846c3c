"""Loading models before they are asked for."""

import logging
from collections.abc import Collection
from itertools import permutations
from typing import Any

from dragoman.engines.runtime.lanes import Engine
from dragoman.errors import LanguageError, ModelError
from dragoman.models.routes import PIVOT
from dragoman.pipelines.descriptors.stages import Stage
from dragoman.pipelines.plans.profiles import Plan, Profiles, blaming_setting
from dragoman.pipelines.plans.speech_translation import SpeechTranslation

log = logging.getLogger(__name__)


async def for_speech(plan: Plan, speak: Collection[str], *, hearing: bool = True) -> None:
    """All that a live stream will use. For a language still to be detected, the way on from English."""
    via_english: Collection[str] = ()
    if plan.translator.finds_models:
        fallback = SpeechTranslation(plan, plan.targets)
        via_english = await fallback.targets_without_model(plan.source) if plan.source else plan.targets
    used: list[Engine[Any, Any]] = []
    for target in plan.targets:
        used += await plan.translator.prepare(PIVOT if target in via_english else plan.source, target)
    if hearing:
        used += await plan.recognizer.prepare(plan.source, None)
    for language in speak:
        used += await plan.voice.prepare(language, language)
    plan.engines.pool.check(*(engine.live for engine in used))  # They would be swapped for every sentence.
    for engine in used:
        await engine.load()


async def at_start(profiles: Profiles, wanted: bool | list[str]) -> None:
    """What `models.preload` asks for. `True` is every profile, and what can be had for `models.languages`."""
    offered = profiles.open().engines.offered
    if wanted is True:
        pairs = (f"{source}-{target}" for source, target in permutations(offered, 2))
        for name in ("recognizer", *profiles.named, *pairs, *(f"voice:{code}" for code in offered)):
            try:
                await _named(profiles, name)
            except (LanguageError, ModelError) as error:
                log.warning("Not preloading %s: %s", name, error)
        return
    with blaming_setting("models.preload"):
        for name in wanted or ():
            await _named(profiles, name)


async def _named(profiles: Profiles, name: str) -> None:
    plan = profiles.open()
    work: list[tuple[Stage, str | None, str | None]]
    if name == "recognizer":
        work = [(plan.recognizer, None, None)]
    elif name.startswith("voice:"):
        language = plan.engines.language(name.removeprefix("voice:"))
        work = [(plan.voice, language, language)]
    else:
        plan = profiles.open(profile=name)
        source = plan.source or (PIVOT if plan.translator.finds_models else None)
        work = [(plan.translator, source, target) for target in plan.targets]
        if not plan.recognizer.finds_models:  # That one has a name of its own to be asked for by.
            work.append((plan.recognizer, plan.source, None))
    for stage, source, target in work:
        # A server must be able to start before its workers.
        if all(member.deployment.here for member in stage.members):
            for engine in await stage.prepare(source, target):
                await engine.load()
