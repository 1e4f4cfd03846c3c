"""The soak's users. Each does one thing over and over, through either server, and tells the ledger."""

import asyncio
import io
import itertools
import random
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import corpus
import soak_material as material
from soak_cluster import TENANTS, Cluster, Member
from soak_engines import RATE
from soak_ledger import Ledger, Order
from standardwebhooks import Webhook, WebhookVerificationError

from dragoman import Audio, Client, DragomanError, Job
from dragoman.pipelines.speech.pacing import in_real_time
from tests.pipelines.jobs.conftest import Hooks

T = TypeVar("T")

# The seconds after which whatever has not ended counts as lost.
TIMEOUT = 300
# These tell a caller to try again. So does a lost connection, but only a server that was killed may lose one.
PASSING = ("overloaded", "too_many", "model_unavailable", "engine_crashed")
BOTH = ("de", "fr")


class Killed(DragomanError):
    code = "unreachable"


class Traffic:
    """`speech` has what was said in each stream on real models, and what was heard."""

    def __init__(self, cluster: Cluster, hooks: Hooks, ledger: Ledger, data: Path | None) -> None:
        self._cluster, self._hooks, self._ledger = cluster, hooks, ledger
        self._clients: dict[tuple[Member, str], Client] = {}
        self._verifiers: dict[str, Webhook] = {}
        self._deleted: set[str] = set()
        self.speech: list[tuple[str, str]] = []
        self._turns = itertools.count()
        self._news = corpus.news(data, "en", 1000) if data else []
        self._clips = corpus.clips(data, "en") if data else []

    async def connect(self, stack: AsyncExitStack) -> None:
        """Returns when each server has met every worker."""
        cluster = self._cluster
        for server, tenant in itertools.product(cluster.servers, TENANTS):
            client = Client(server.url, cluster.keys[tenant])
            self._clients[server, tenant] = await stack.enter_async_context(client)
        async with asyncio.timeout(TIMEOUT):
            for server in cluster.servers:
                client = self._clients[server, TENANTS[0]]
                while not server.listening or len(await client.workers()) < len(cluster.workers):
                    for each in (each for each in cluster.members if each.process.poll() is not None):
                        sys.exit(each.log.read_text())
                    await asyncio.sleep(0.1)
        for tenant in TENANTS:
            self._verifiers[f"/{tenant}"] = Webhook(await self._spared(tenant).notification_secret())

    async def run(self, seconds: float, seed: int) -> None:
        """Nothing is begun after so many seconds, and all that was begun is seen to its end."""
        habits = [
            *(("requests", self._request, tenant, 0.3) for tenant in TENANTS),
            *(("jobs", self._job, tenant, 1) for tenant in TENANTS),
            *(("files", self._file, tenant, 1) for tenant in TENANTS),
            *(("streams", self._stream, tenant, 0.5) for tenant in TENANTS),
        ]
        if self._news:
            habits += [
                ("requests", partial(self._request, exact=False), "ann", 3),
                ("jobs", partial(self._job, exact=False), "bob", 10),
                ("streams", partial(self._stream, exact=False), "cyd", 10),
            ]
        end = time.monotonic() + seconds

        async def user(number: int, account: str, habit: Callable, tenant: str, pause: float) -> None:
            chance = random.Random(f"{seed} {number}")
            while time.monotonic() < end:
                try:
                    async with asyncio.timeout(TIMEOUT):
                        await habit(tenant, chance)
                except TimeoutError:
                    self._ledger.note(account, f"one of {tenant}'s did not end in {TIMEOUT} s")
                except DragomanError as error:
                    self._ledger.note(account, f"{error.code}: {error}")
                await asyncio.sleep(min(chance.uniform(0, 2 * pause), end - time.monotonic()))

        async with asyncio.TaskGroup() as tasks:
            endpoint = tasks.create_task(self._be_an_endpoint(random.Random(seed)))
            await asyncio.gather(*(user(number, *each) for number, each in enumerate(habits)))
            await self._close_the_books()
            endpoint.cancel()

    async def _request(self, tenant: str, chance: random.Random, *, exact: bool = True) -> None:
        # The largest take the bulk lane.
        order = self._order(chance, chance.choice((1, 1, 1, 1, 3, 3, 8, 50) if exact else (1, 2)), exact)
        try:
            results = await self._once(
                tenant, chance, lambda client: client.translate(order.texts, order.targets, **_engines(exact))
            )
        except DragomanError as error:
            self._excuse("requests", error)
        else:
            self._ledger.request(order, results, PASSING)

    async def _job(self, tenant: str, chance: random.Random, *, exact: bool = True) -> None:
        order = self._order(chance, chance.randint(1, 300 if exact else 30), exact)
        order.notify = "item" if len(order.texts) < 60 else "job"
        job = await self._see_through(
            tenant, chance, order, lambda client: partial(client.submit, order.texts)
        )
        if chance.random() < 0.3 and not self._ledger.untold(job.id):
            self._deleted.add(job.id)
            await self._spared(tenant).delete(job)

    async def _file(self, tenant: str, chance: random.Random) -> None:
        upload = material.upload(chance, next(self._turns))

        def submitting(client: Client) -> Callable[..., Awaitable[Job]]:
            file = io.BytesIO(upload.content)
            file.name = upload.name
            return partial(client.submit_file, file, output=upload.output)

        job = await self._see_through(tenant, chance, Order(upload.units, BOTH), submitting)
        with TemporaryDirectory() as folder:
            for target in BOTH:
                path = Path(folder, target)
                await self._insist(
                    tenant, chance, partial(Client.download, job=job, output=path, target=target)
                )
                right = upload.right(path.read_bytes(), target)
                self._ledger.note("files", not right and f"{job.id}: {upload.name} is wrong in {target}")

    async def _see_through(
        self, tenant: str, chance: random.Random, order: Order, submitting: Callable
    ) -> Job:
        url = f"{self._hooks.url}/{tenant}"
        options = {
            **_engines(order.exact),
            "queue": chance.choice(("day", "night")),
            "priority": chance.choice((1, 5)),
            "on_success": url,
            "on_failure": url,
            "notify": order.notify,
            "idempotency_key": chance.randbytes(12).hex(),
        }

        async def results(client: Client) -> list:
            return [each async for each in client.results(job)]

        # Some are sent twice at once, as by a client that has lost its patience.
        copies = [
            self._insist(tenant, chance, lambda client: submitting(client)(order.targets, **options))
            for _ in range(chance.choice((1, 1, 2)))
        ]
        job, *again = await asyncio.gather(*copies)
        self._ledger.orders[job.id] = order
        for other in (other for other in again if other.id != job.id):
            self._ledger.note("jobs", f"one idempotency key made both {job.id} and {other.id}")
        while not job.finished:
            await asyncio.sleep(0.4)
            job = await self._insist(tenant, chance, partial(Client.job, job=job))
        self._ledger.job(job, await self._insist(tenant, chance, results))
        return job

    async def _stream(self, tenant: str, chance: random.Random, *, exact: bool = True) -> None:
        events, targets = [], BOTH if exact else BOTH[:1]
        if exact:
            pcm, said = material.utterances(chance, chance.randint(1, 4), silence=0.8)
        else:
            clips, said = chance.sample(self._clips, 3), None
            pcm = b"".join(clip.pcm() + bytes(2 * RATE) for clip in clips)

        async def sound() -> AsyncIterator[Audio]:
            yield Audio(pcm, RATE)

        async def speak(client: Client) -> None:
            async for event in client.live(in_real_time(sound()), targets, speak="de", **_engines(exact)):
                events.append(event)

        try:
            await self._once(tenant, chance, speak)
        except DragomanError as error:
            if events and not isinstance(error, Killed):
                raise
            self._excuse("streams", error)
            return
        self._ledger.stream(events, targets, said)
        if not exact:
            heard = " ".join(each.text for each in events if each.type == "transcript" and each.final)
            self.speech.append((" ".join(clip.transcript for clip in clips), heard))

    def _order(self, chance: random.Random, count: int, exact: bool) -> Order:
        if exact:
            return Order(material.texts(chance, count), BOTH[: chance.randint(1, 2)])
        return Order(material.news(chance, self._news, count), BOTH[:1], exact=False)

    async def _once(self, tenant: str, chance: random.Random, call: Callable[[Client], Awaitable[T]]) -> T:
        """Like a load balancer, it passes over a server that is down."""
        server = chance.choice([each for each in self._cluster.servers if each.listening])
        life = server.lives
        try:
            return await call(self._clients[server, tenant])
        except DragomanError as error:
            if error.code == Killed.code and server.lives != life:
                raise Killed(str(error)) from None
            raise

    async def _insist(self, tenant: str, chance: random.Random, call: Callable[[Client], Awaitable[T]]) -> T:
        while True:
            with suppress(Killed):
                return await self._once(tenant, chance, call)
            self._ledger.bruises["calls about jobs that were cut off and made again"] += 1

    def _excuse(self, account: str, error: DragomanError) -> None:
        if not (isinstance(error, Killed) or error.code in PASSING):
            raise error
        fate = "went down with their server" if isinstance(error, Killed) else f"failed as `{error.code}`"
        self._ledger.bruises[f"{account} that {fate}"] += 1

    def _spared(self, tenant: str) -> Client:
        return self._clients[self._cluster.servers[0], tenant]

    async def _be_an_endpoint(self, chance: random.Random) -> None:
        """Now and then it fails for a moment, so that there are notifications to try again."""
        while True:
            self._hooks.answers = {f"/{tenant}": (500, {}) for tenant in TENANTS if chance.random() < 0.05}
            await asyncio.sleep(0.2)
            self._read_notifications()

    def _read_notifications(self) -> None:
        while self._hooks.received:
            each = self._hooks.received.pop(0)
            try:
                self._verifiers[each.path].verify(each.body, each.headers)
            except WebhookVerificationError as error:
                self._ledger.note("notifications", f"one for {each.path} is not signed rightly: {error}")
            else:
                self._ledger.notification(each.headers["webhook-id"], each.body, taken=each.status == 200)

    async def _close_the_books(self) -> None:
        clients: Sequence[Client] = [self._spared(tenant) for tenant in TENANTS]
        with suppress(TimeoutError):  # What is still pending then shows as lost.
            async with asyncio.timeout(TIMEOUT):
                for client in clients:
                    while [each async for each in client.notifications(state="pending")]:
                        await asyncio.sleep(0.2)
        self._read_notifications()
        self._ledger.close_notifications()
        self._ledger.listing({job.id for client in clients async for job in client.jobs()}, self._deleted)


def _engines(exact: bool) -> dict[str, str]:
    return {"profile": "exact"} if exact else {"source": "en"}
