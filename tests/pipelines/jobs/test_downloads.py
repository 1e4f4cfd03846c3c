"""A document's file, when its format no longer yields the units that were stored. No server is needed."""

import asyncio
import json
import random
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, closing, nullcontext

import pytest

from dragoman.documents import txt
from dragoman.documents.document import ask_text
from dragoman.errors import Conflict, NotFound, StorageFull, StoreError
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.io.subprocesses import FileProcesses
from dragoman.pipelines.jobs import corrections, downloads, tasks, uploads
from dragoman.pipelines.jobs.items import Runner
from dragoman.pipelines.lexicons.loading import Lexicons
from dragoman.pipelines.lexicons.stored import StoredLexicons
from dragoman.pipelines.runtime import Runtime
from dragoman.queues import outcomes, submission
from dragoman.queues.scheduler import Scheduler
from dragoman.settings import load
from dragoman.store import Database, schema, storage
from dragoman.store.jobs import claims, control, lookup, settling, staging
from dragoman.store.jobs import corrections as stored_corrections
from dragoman.text import paragraphs
from tests.support.fakes import FAKES

LINES = [f"line {word}" for word in ("one", "two", "three", "four", "five", "six")]
TEXT = "".join(f"{line}\n" for line in LINES)
APART, PAIRS = [[0], [1], [2], [3], [4], [5]], [[0, 1], [2], [3], [4, 5]]


class InProcess:
    """Stands in for the readers' processes, which would not see the format that a test has changed."""

    @asynccontextmanager
    async def running(self, use, work, *files):
        files[-1].seek(0)
        steps = work(*files)

        async def step(value):
            await asyncio.sleep(0)
            try:
                return steps.send(value)
            except StopIteration as end:
                return end.value

        yield step


class World:
    """A store and a consumer. Text files are read in `groups` of lines, which the test chooses."""

    def __init__(self, database, runtime):
        self.database, self.runtime, self.groups = database, runtime, APART
        self.readers, limits, threads = InProcess(), runtime.settings.limits, runtime.engines.threads
        self.stored = StoredLexicons(database, limits, threads, self.readers)
        self.runner = Runner(
            runtime.profiles, Lexicons(limits, threads, self.stored), runtime.trained, offline=True
        )

    def walk(self, document):
        lines = document.text().splitlines()
        for group in self.groups:
            answer = yield from ask_text(" | ".join(lines[number] for number in group))
            for number, line in zip(group, answer.split(" | "), strict=True):
                lines[number] = line
        document.write("".join(f"{line}\n" for line in lines))

    async def submit(self, targets="de", **options):
        plan = self.runtime.profiles.plan(targets, "en", "fake")
        async with AsyncExitStack() as cleanup:
            file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            file.write(TEXT.encode())
            cut = await uploads.cut(plan, file, "a.txt", None, Reading(), self.readers, cleanup)
            order = staging.Order(tenant="ann", **cut.work, **options)
            job = await submission.submit(
                self.database, order, cut.inputs, self.runtime.settings, cut.original
            )
        self.id = job.id

    @property
    def job(self):
        return lookup.find(self.database, "ann", self.id)

    def claim(self):
        return claims.claim(self.database, Scheduler().deal, dict.fromkeys(self.job.engines, 1e-6), (), 60)

    async def work(self, held=None):
        settings = self.runtime.settings.queues.model_copy(update={"attempts": 1})
        while held := held or self.claim():
            claim = held.pop()
            found = await self.runner(outcomes.RunningClaim(claim, "", lambda _: None))
            pairs = zip(claim.pieces, found, strict=True)
            done = {
                piece.number: outcomes.settlement(piece, own, settings, Runner.failure_line)
                for piece, own in pairs
            }
            settling.settle(self.database, claim, done)

    async def download(self, slot=0, *, partly=False):
        limits = self.runtime.settings.limits
        download = downloads.Download(self.database, "ann", limits, self.readers, nullcontext())
        file, _ = await download.file(self.job, slot, partly=partly)
        with file:
            file.seek(0)
            return file.read().decode()

    async def while_working(self, *waiting):
        waiting = asyncio.gather(*waiting)
        while not waiting.done():
            await self.work()
            await asyncio.sleep(0.005)
        return await waiting

    def rows(self, table):
        with self.database.reading() as connection:
            return connection.execute(table.select()).all()


@pytest.fixture
async def runtime(engine):
    async with Runtime(load(flags=FAKES)) as runtime:
        yield runtime


@pytest.fixture
async def world(database, runtime, monkeypatch):
    world = World(database, runtime)
    monkeypatch.setattr(txt, "walk", world.walk)
    monkeypatch.setattr(downloads, "_WAIT", 600)  # However slow the machine.
    yield world
    await world.stored.close()


@pytest.fixture
async def changed(world, monkeypatch):
    """A job that finished before its lines came to be read in pairs. A download does not wait."""
    monkeypatch.setattr(downloads, "_WAIT", 0)
    await world.submit(on_success="http://hooks/good")
    await world.work()
    world.groups = PAIRS
    return world


def any_groups(chance):
    """Some of the lines, in any order, alone or together."""
    numbers, groups = chance.sample(range(len(LINES)), chance.randint(0, len(LINES))), []
    while numbers:
        size = chance.choice([1, 1, 2, 3])
        groups, numbers = [*groups, numbers[:size]], numbers[size:]
    return groups


async def test_any_changes_cost_only_their_new_units_and_are_free(world, engine, monkeypatch):
    monkeypatch.setattr(downloads, "_ADDED", 2)
    monkeypatch.setattr("dragoman.documents.rendering._STEP", 2)
    chance = random.Random(0)
    for _ in range(6):
        world.groups, engine.saw = any_groups(chance), []
        await world.submit("de,fr")
        await world.work()
        seen, usage, characters = (
            set(map(tuple, world.groups)),
            world.rows(schema.usage),
            tasks.characters(world.job),
        )
        for _ in range(3):
            world.groups = any_groups(chance)
            seen |= set(map(tuple, world.groups))
            read = {number for group in world.groups for number in group}
            expected = "".join(f"{each.upper() if n in read else each}\n" for n, each in enumerate(LINES))
            assert await world.while_working(*map(world.download, (0, 1, 0))) == [expected] * 3
            job = world.job
            results = lookup.results_after(world.database, job.number, (0, -1), 1000)
            assert (job.state, job.total, job.done) == ("done", 2 * len(seen), len(results))
            assert (len(engine.saw), len(results), tasks.characters(job)) == (
                job.total,
                job.total,
                characters,
            )
        assert [row.characters for row in world.rows(schema.usage) if row.characters] == [
            row.characters for row in usage if row.characters
        ]


async def test_a_download_that_has_waited_enough_says_so_or_gives_what_there_is(changed):
    with pytest.raises(downloads.NotReady):
        await changed.download()
    assert (changed.job.state, changed.job.finished, changed.job.total) == ("running", None, 8)
    assert (await changed.download(partly=True)).splitlines() == [
        *LINES[:2],
        "LINE THREE",
        "LINE FOUR",
        *LINES[4:],
    ]
    await changed.work()
    assert (await changed.download(), changed.job.total) == (TEXT.upper(), 8)
    counts = [json.loads(row.body)["data"]["done"] for row in changed.rows(schema.notifications)]
    assert sorted(counts) == [6, 8]


async def test_a_crash_half_way_leaves_a_job_that_the_next_download_completes(changed, engine, monkeypatch):
    def crashing(database, *, total, real=control.extend, **rest):
        if total > 6:
            raise StoreError("it is away")
        return real(database, total=total, **rest)

    with monkeypatch.context() as patch:
        patch.setattr(downloads, "_ADDED", 1)
        patch.setattr("dragoman.documents.rendering._STEP", 1)
        patch.setattr(control, "extend", crashing)
        with pytest.raises(StoreError):
            await changed.download()
    await changed.work()
    assert (changed.job.state, changed.job.total) == ("done", 7)
    monkeypatch.setattr(downloads, "_WAIT", 600)
    assert await changed.while_working(changed.download()) == [TEXT.upper()]
    assert (changed.job.total, len(engine.saw)) == (8, 8)


async def test_a_running_job_keeps_its_leases_and_each_item_is_told_once(world):
    await world.submit(notify="item", on_success="http://hooks/good")
    held, world.groups = world.claim(), PAIRS
    assert (await world.download(partly=True), world.job.state, world.job.total) == (TEXT, "running", 6)
    await world.work(held)
    assert await world.while_working(world.download()) == [TEXT.upper()]
    told = [json.loads(row.body)["data"]["index"] for row in world.rows(schema.notifications)]
    assert sorted(told) == list(range(8))


async def test_only_a_failure_among_todays_units_withholds_the_file(world, engine):
    engine.answer = lambda text: 1 / 0 if text in ("line one", "line five | line six") else text.upper()
    await world.submit()
    await world.work()
    world.groups = PAIRS
    assert await world.while_working(world.download(partly=True)) == [TEXT[:39].upper() + TEXT[39:]]
    with pytest.raises(Conflict, match=r"^1 of this file's items failed"):
        await world.download()
    world.groups = [[0, 1], *APART[2:]]
    assert (await world.download(), world.job.failed) == (TEXT.upper(), 2)


async def test_a_large_document_is_matched_in_its_own_process(database, runtime, monkeypatch):
    """It is stored with one unit for each line, and that process has the real reader."""
    world = World(database, runtime)
    with monkeypatch.context() as patch:
        patch.setattr(txt, "walk", world.walk)
        await world.submit()
    await world.work()
    monkeypatch.setattr(downloads, "_WAIT", 600)
    with closing(FileProcesses(1 << 29, runtime.engines.threads)) as world.readers:
        assert (await world.while_working(world.download()), world.job.total) == ([TEXT.upper()], 7)


async def test_a_cancelled_job_is_not_reopened(changed):
    stale = changed.job
    with pytest.raises(downloads.NotReady):
        await changed.download()
    control.cancel(changed.database, "ann", changed.id)
    changed.groups = [[0, 1, 2], [3]]
    assert await changed.download(partly=True) == TEXT.replace("line four", "LINE FOUR")
    assert not control.extend(changed.database, "ann", changed.id, stale.task, 8, [tasks.of_text("more")])
    assert (changed.job.state, changed.job.total, changed.rows(schema.spans)) == ("cancelled", 8, [])


async def test_a_download_that_waits_ends_when_its_job_is_deleted(changed, monkeypatch):
    monkeypatch.setattr(downloads, "_WAIT", 600)
    waiting = asyncio.create_task(changed.download())
    while changed.job.finished:
        await asyncio.sleep(0.005)
    control.remove(changed.database, "ann", changed.id)
    with pytest.raises(NotFound):
        await waiting


async def test_a_long_text_file_from_before_the_migration_needs_no_new_translation(url, runtime):
    text = "".join(f'Grüße number {number}, "in" a\\b 🎉.\r\n\r\n' for number in range(100))
    pieces, world = list(paragraphs.split(text, 100_000)), World(Database(url), runtime)
    work = tasks.describe(runtime.profiles.plan("de", "en", "fake"), "text", file="a.log", output="log")
    draft = staging.Draft(staging.Order(tenant="ann", **work), 60, runtime.settings.limits)
    world.id = staging.publish(world.database, draft, list(map(tasks.of_text, pieces))).id
    await world.work()
    expected = "".join(json.loads(row.line)["text"] for row in sorted(world.rows(schema.results)))
    with world.database.writing() as connection:
        later = "storage", "trainers", "trainings", "engine_versions", "engines", "blob_parts", "blobs"
        for table in ("audiences", "talk_lines", "talks", "speaker_notes", *later):
            connection.exec_driver_sql(f"DROP TABLE {table}")
        for table in ("channels", "channel_gaps", "kept_lines", "kept_index", "kept_scopes", "kept_sources"):
            connection.exec_driver_sql(f"DROP TABLE IF EXISTS {table}")
        connection.exec_driver_sql("ALTER TABLE jobs DROP COLUMN stored")
        connection.exec_driver_sql("ALTER TABLE results DROP COLUMN heard")
        connection.exec_driver_sql("ALTER TABLE keys DROP COLUMN profile")
        connection.exec_driver_sql("DROP TABLE lexicon_parts")
        connection.exec_driver_sql("ALTER TABLE lexicons ADD COLUMN data BYTEA")
        for column in ("revision", "folded", "size"):
            connection.exec_driver_sql(f"ALTER TABLE lexicons DROP COLUMN {column}")
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0003'")
    world.database.close()
    world.database = Database(url)
    try:
        assert storage.held(world.database)["ann"] > 3 * len(text)
        assert (await world.download(), world.job.total) == (expected, len(pieces))
        assert (len(pieces) > 3, expected.count("NUMBER")) == (True, 100)
    finally:
        world.database.close()


def correct(world, place, text, most=10**9):
    [item] = stored_corrections.segments(world.database, world.job, 0, place, place + 1)
    made = corrections.of_text(world.job, item, text, tagged=False)
    stored_corrections.replace(world.database, "ann", world.id, 0, [made.replacement], most)


async def test_a_correction_stays_with_its_unit_when_the_file_is_cut_again(world):
    await world.submit()
    await world.work()
    correct(world, 0, "lost")
    correct(world, 3, "second")
    world.groups = [[2], [3]]
    download = downloads.Download(
        world.database, "ann", world.runtime.settings.limits, world.readers, nullcontext()
    )
    file, warnings = await download.file(world.job, 0, partly=True)
    with file:
        file.seek(0)
        assert file.read().splitlines()[2:4] == [b"LINE THREE", b"second"]
    assert [each.code for each in warnings] == ["correction_unused"]


async def test_a_correction_counts_against_its_tenants_storage(world):
    await world.submit()
    await world.work()
    held = storage.held(world.database)["ann"]
    with pytest.raises(StorageFull):
        correct(world, 0, "long " * 1000, most=held + 1000)
    assert await world.download() == TEXT.upper()
    correct(world, 0, "long " * 1000)
    assert storage.held(world.database)["ann"] == world.rows(schema.jobs)[0].stored > held + 5000
