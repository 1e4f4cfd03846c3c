"""Loading models before they are asked for."""

import logging
from collections.abc import Collection
from contextlib import suppress
from itertools import permutations
from typing import Any

from dragoman.engines.lanes import Engine
from dragoman.engines.translation.translator import lacks_route
from dragoman.errors import InputError, LanguageError, ModelError, SettingsError
from dragoman.pipelines.descriptors.stages import Stage
from dragoman.pipelines.plans.profiles import Plan, Profiles

log = logging.getLogger(__name__)


async def for_speech(plan: Plan, speak: Collection[str], *, hearing: bool = True) -> None:
    """All that a live stream will use. For a language still to be detected, the way on from English."""
    engines = plan.engines
    used: list[Engine[Any, Any]] = []
    for target in () if plan.translator else plan.targets:
        source = plan.source if plan.source and not await lacks_route(engines, plan.source, target) else "en"
        used += [leg.engine for leg in await engines.route(source, target)]
    used += [] if plan.recognizer or not hearing else [await engines.recognizer()]
    used += [] if plan.voice else [await engines.voice(language) for language in speak]
    engines.pool.check(*(engine.live for engine in used))  # They would be swapped for every sentence.
    for engine in used:
        await engine.load()
    await _graph(plan, speak)


async def _graph(plan: Plan, speak: Collection[str]) -> None:
    """The models in a profile's own graph."""
    work: list[tuple[Stage | None, str | None, str | None]] = [(plan.recognizer, plan.source, None)]
    work += [(plan.translator, plan.source, target) for target in plan.targets]
    work += [(plan.voice, language, language) for language in speak]
    for stage, source, target in work:
        if stage:
            await stage.load(source, target)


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
    for name in wanted or ():
        try:
            await _named(profiles, name)
        except InputError as error:
            raise SettingsError(f"models.preload: {error}") from None


async def _named(profiles: Profiles, name: str) -> None:
    engines = profiles.open().engines
    if name == "recognizer":
        await (await engines.recognizer()).load()
    elif name.startswith("voice:"):
        await (await engines.voice(engines.language(name.removeprefix("voice:")))).load()
    else:
        plan = profiles.open(profile=name)
        with suppress(*[ModelError] if any(not each.here for each in plan.deployments.values()) else []):
            await _graph(plan, ())  # A server must be able to start before its workers.
        for target in () if plan.translator else plan.targets:
            for leg in await plan.engines.route(plan.source or "en", target):
                await leg.engine.load()
