"""A consumer: it claims work in the scheduler's order, has it run, and settles it."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.errors import problem_of
from dragoman.flow import first_of, task_group
from dragoman.queues import outcomes
from dragoman.queues.held_claims import HeldClaim, HeldClaims
from dragoman.queues.outcomes import Done, Down, Failed, Outcome, Postponed, RunClaim, RunningClaim
from dragoman.queues.polling import Wakeup, log, surviving
from dragoman.queues.scheduler import GUESS, ROUND, Scheduler
from dragoman.settings import QueueSettings
from dragoman.store import Database
from dragoman.store.jobs import backlog, claims, settling
from dragoman.store.jobs.claims import SUSPECT
from dragoman.store.jobs.settling import Settlement
from dragoman.store.jobs.shapes import Claim

_IN_ORDER = "/queues"  # No tenant has this name.
# In seconds.
_POLL, _SHORTEST_REST, _LONGEST_REST = 0.25, 1.0, 15.0


@dataclass(frozen=True, slots=True)
class _Outage:
    """An engine that is down, with its back-off: a `rest` of so many seconds, `until` that time."""

    reason: str
    rest: float
    until: float


class Consumer:
    """The loop that claims items under a lease, runs them, and stores their outcomes."""

    def __init__(self, database: Database, run: RunClaim, settings: QueueSettings) -> None:
        self.wakeup = Wakeup()
        self._id = secrets.token_hex(8)
        self._database, self._for_leases = database.apart(3, patient=True), database.apart(1, patient=True)
        self._run = run
        self._settings = settings
        self._scheduler = Scheduler(seed=self._id)
        self._held = HeldClaims()
        self._down: dict[str, _Outage] = {}
        self._looked = 0.0

    async def work(self, draining: asyncio.Event, overdue: asyncio.Event) -> None:
        """Claim until `draining`, and finish what is held. Once that is `overdue`, give it back."""
        async with task_group() as background:
            heartbeat = background.create_task(self._heartbeat())
            async with task_group() as tasks:
                while not draining.is_set():
                    taken = await self._claim()
                    for held in taken:
                        tasks.create_task(self._handle(held, overdue))
                    if not taken:
                        await self.wakeup.sleep(_POLL)
            heartbeat.cancel()
        with surviving("sign off"):
            await self._database.call(backlog.resign, self._id)

    async def _claim(self) -> list[HeldClaim]:
        """Claim a round if there is room for one, or else the first turns of queues that have just filled."""
        now = time.monotonic()
        early = not self._held.has_room
        if any(_is_suspect(held.claim) or (early and held.early) for held in self._held.active):
            return []
        if early and now < self._looked + _POLL / 2:
            return []
        self._looked = now
        # An engine that was down is tried with one claim at a time.
        avoiding = self._held.busy() | {engine for engine, outage in self._down.items() if outage.until > now}
        avoiding |= self._held.busy(1) & self._down.keys()
        deal = self._scheduler.deal_to_new if early else self._scheduler.deal
        rates = dict(self._held.rates)
        with surviving("claim work"):
            found = await self._database.call(claims.claim, deal, rates, avoiding, self._settings.lease)
            return self._held.take(found, rates, early=early)
        return []

    async def _handle(self, held: HeldClaim, overdue: asyncio.Event) -> None:
        """Run a claim and settle it, or give it back once `overdue`."""
        claim = held.claim
        try:
            found = await first_of(self._attempt(held), _giving_up(overdue))
            if found is None:
                settlements = {piece.number: Settlement(again=[(piece.span, 0)]) for piece in claim.pieces}
            else:
                self._learn(held, [each for own in found for each in own if not isinstance(each, Done)])
                settlements = {
                    piece.number: outcomes.settlement(piece, own, self._settings, self._run.failure_line)
                    for piece, own in zip(claim.pieces, found, strict=True)
                }
            # Finished work is not thrown away because the database is away or full.
            while True:
                with surviving("store results"):
                    if not await self._database.call(settling.settle, claim, settlements):
                        log.info("Dropped some results, whose job was cancelled or whose lease had lapsed")
                    break
                if overdue.is_set():
                    break
                await asyncio.sleep(2 * _POLL)
        finally:
            self._held.held.discard(held)
            self.wakeup.set()

    async def _attempt(self, held: HeldClaim) -> Sequence[Sequence[Outcome]] | None:
        claim = held.claim

        def report(left: float) -> None:
            self._held.advance(held, left)
            if self._held.has_room:
                self.wakeup.set()

        while _is_suspect(claim) and not all(_is_suspect(other.claim) for other in self._held.active):
            held.moved = time.monotonic()
            await asyncio.sleep(0.02)
        # A queue's first turn does not wait for earlier claims, nor does any claim for a huge item.
        line = claim.token if held.early or held.estimate > 2 * ROUND else _IN_ORDER
        try:
            return await self._run(RunningClaim(claim, line, report))
        except Exception as error:
            log.error("Unexpected error in a claim", exc_info=error)
            failed = Failed(problem_of(error))
            return [[failed] * len(piece.inputs) * len(piece.targets) for piece in claim.pieces]

    def _learn(self, held: HeldClaim, troubles: Sequence[Failed | Down | Postponed]) -> None:
        """Update the engine's rate and its outages from a finished claim."""
        engine, now = held.claim.engine, time.monotonic()
        # A failure may take no time, or a restart's, so only a few that failed at once are overlooked.
        few = 4 * len(troubles) < sum(len(piece.inputs) for piece in held.claim.pieces)
        at_once = all(isinstance(each, Failed) and each.lasting for each in troubles)
        for correction in self._held.finish(held, well=few and at_once):
            self._scheduler.correct(*correction)
        if at_once:
            self._held.rates.setdefault(engine, GUESS)
        down = {each.engine or engine: each.problem.message for each in troubles if isinstance(each, Down)}
        if engine in self._down and engine not in down:
            del self._down[engine]
            log.info("An engine is up again")
        for name, reason in down.items():
            before = self._down.get(name)
            if not before:
                log.warning("An engine is down, and its items will wait: %s", reason)
            if not before or before.until <= now:
                rest = min(2 * before.rest, _LONGEST_REST) if before else _SHORTEST_REST
                self._down[name] = _Outage(reason, rest, now + rest)

    async def _heartbeat(self) -> None:
        """Renew the leases, and publish this consumer's rates and outages, from which ETAs are made."""
        lease, published, renewed = self._settings.lease, None, 0.0
        while True:
            now = time.monotonic()
            # An outage that nothing has run into again has no items left.
            self._down = {
                key: each for key, each in self._down.items() if now < each.until + 4 * _LONGEST_REST
            }
            reasons = {engine: outage.reason for engine, outage in self._down.items()}
            report = backlog.ConsumerReport(dict(self._held.rates), reasons)
            with surviving("renew leases"):
                due = now - renewed >= lease / 4
                if due and (tokens := [held.claim.token for held in self._held.held]):
                    await self._for_leases.call(claims.renew, tokens, lease)
                if due or report != published:
                    await self._for_leases.call(backlog.announce, self._id, report, lease)
                published = report
                if due:
                    renewed = now
            await asyncio.sleep(min(1, lease / 8))


def _is_suspect(claim: Claim) -> bool:
    """Whether it may be what kills consumers. It then runs alone, so that nothing else is blamed."""
    return claim.pieces[0].span.lapses >= SUSPECT


async def _giving_up(overdue: asyncio.Event) -> None:
    await overdue.wait()
