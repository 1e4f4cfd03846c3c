"""Which of a talk's languages can be had, so that listeners are offered no other."""

import asyncio
import contextvars
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import partial

from cachetools import TTLCache

from dragoman.engines.engines import Engines
from dragoman.errors import DragomanError, LanguageError, ModelError
from dragoman.languages import normalize
from dragoman.models import Need
from dragoman.models.routes import PIVOT, routes
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.plans.speech_translation import SpeechTranslation

# In seconds: how long the list of installed models is trusted, and how long a download's outcome is.
_LISTED, _REMEMBERED = 2, 300
# The seconds that a caller waits for a first download. One that fails mostly does so at once.
_VERDICT = 3.0

_Pair = tuple[str, str]


def may_download(plan: Plan) -> bool:
    """Whether listeners may have models fetched: the owner or the operator has named their languages."""
    return bool(plan.targets or plan.engines.offered)


class Offers:
    """A language is offered if its model is here, or may be fetched and has not lately failed to come."""

    def __init__(self, engines: Engines) -> None:
        self._engines = engines
        self._installed: TTLCache[None, set[_Pair]] = TTLCache(1, _LISTED)
        self._served: TTLCache[_Pair, bool] = TTLCache(100_000, _LISTED)
        self._failed: TTLCache[_Pair, bool] = TTLCache(100_000, _REMEMBERED)
        self._tried: TTLCache[object, bool] = TTLCache(1000, _REMEMBERED)
        self._trials: set[asyncio.Task[None]] = set()

    def note_failure(self, plan: Plan, target: str) -> None:
        self._failed[plan.source or PIVOT, normalize(target)] = True

    async def among(self, plan: Plan, targets: Sequence[str], *, trying: bool) -> list[str]:
        """If `trying`, missing models begin to be fetched, since nothing else shows whether they can be."""
        if not plan.translator.finds_models:
            return [each for each in targets if _takes(plan, each)]
        source, installed = plan.source or PIVOT, await self._pairs_at_hand()
        starts = [source]
        if source != PIVOT and await self._recognizer_translates(plan):
            starts.append(PIVOT)
        own = plan.trained and (plan.trained.version.source, plan.trained.version.target)

        def is_here(target: str) -> bool:
            pairs = [(start, normalize(target)) for start in starts]
            return any(pair == own or self._is_served(pair, installed) for pair in pairs)

        missing = [each for each in targets if not is_here(each)]
        if may_download(plan):
            if trying:
                await self._try(plan, missing)
            missing = [each for each in missing if (source, normalize(each)) in self._failed]
        return [each for each in targets if each not in missing]

    def close(self) -> None:
        for trial in self._trials:
            trial.cancel()

    async def _pairs_at_hand(self) -> set[_Pair]:
        if (pairs := self._installed.get(None)) is None:
            pairs = await self._engines.threads.in_lane(self._engines.library.pairs_at_hand, bulk=False)
            self._installed[None] = pairs
        return pairs

    def _is_served(self, pair: _Pair, installed: set[_Pair]) -> bool:
        if (known := self._served.get(pair)) is None:
            known = self._served[pair] = bool(routes(*pair, partial(is_served, installed)))
        return known

    async def _recognizer_translates(self, plan: Plan) -> bool:
        if plan.recognizer.finds_models:
            with suppress(DragomanError), self._engines.pool.holding(guest=True, downloads=False):
                engines = plan.recognizer.members[0].deployment.component.engines
                return (await engines.recognizer(into_english=True)).model.translates
        return False

    async def _try(self, plan: Plan, targets: Sequence[str]) -> None:
        """Fetch all that the owner has named. Of the operator's many, one that comes speaks for the rest."""

        async def fetch() -> None:
            for target in targets:
                try:
                    await SpeechTranslation(plan, [target]).targets_without_model(plan.source or PIVOT)
                except (LanguageError, ModelError):
                    self.note_failure(plan, target)
                else:
                    if not plan.targets:
                        return

        if targets and (key := (plan.source, plan.profile, plan.targets)) not in self._tried:
            self._tried[key] = True
            self._trials.add(trial := asyncio.create_task(fetch(), context=contextvars.Context()))
            trial.add_done_callback(self._trials.discard)
            await asyncio.wait([trial], timeout=_VERDICT)


def is_served(pairs: Container[tuple[str | None, str | None]], source: str, target: str) -> bool:
    return any((each.source, each.target) in pairs for each in Need.translator(source, target).widened())


def _takes(plan: Plan, target: str) -> bool:
    """Whether a translator of the operator's own serves a language, as far as it says."""
    if (translator := plan.translator.component) and translator.languages:
        try:
            translator.require(plan.source, normalize(target))
        except LanguageError:
            return False
    return True
