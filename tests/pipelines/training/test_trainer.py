"""A consumer's trainings, with stand-ins for the work of their processes."""

import asyncio
import os
import time
from contextlib import asynccontextmanager, closing

import psutil
import pytest

from dragoman import settings as configuration
from dragoman.errors import DragomanError, InputError, StorageFull, TooLarge
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.training import process, runs, trainer
from dragoman.pipelines.training.trainer import Trainer
from dragoman.store import Database
from dragoman.store.engines import trainings, versions
from tests.pipelines.training import stand_ins
from tests.support.training import submit_training


@pytest.fixture
def database(tmp_path, monkeypatch, trained):
    monkeypatch.setenv("DRAGOMAN_HOME", str(tmp_path))
    monkeypatch.setattr(runs, "TrainingOrder", lambda *_: stand_ins.Interrupted(trained.archive))
    monkeypatch.setattr(trainer, "_POLL", 0.05)
    with closing(Database()) as opened:
        yield opened
    assert (children(), list(tmp_path.glob("engines/work-*"))) == ([], [])


@asynccontextmanager
async def consuming(**queues):
    """It drains when the block is left."""
    runtime = Runtime(configuration.load(None, {"queues": queues}))
    draining = asyncio.Event()
    working = asyncio.create_task(Trainer(runtime.trained.submissions, runtime.settings).work(draining))
    try:
        yield
    finally:
        draining.set()
        await working
        await runtime.close()


async def eventually(condition):
    async with asyncio.timeout(300):
        while not (result := condition()):
            await asyncio.sleep(0.1)
    return result


def children():
    found = psutil.process_iter(["ppid", "cmdline"])
    own = [each for each in found if each.info["ppid"] == os.getpid()]
    return [each for each in own if process.__name__ in " ".join(each.info["cmdline"] or ())]


def training(database, tenant="ann"):
    return versions.find(database, tenant, "acme").training


async def ended(database, tenant="ann"):
    await eventually(lambda: training(database, tenant).finished)
    return training(database, tenant)


async def test_a_drain_puts_it_back_and_the_next_consumer_goes_on(database):
    submit_training(database, "ann", "acme")
    async with consuming():
        await eventually(lambda: training(database).checkpoint and trainings.has_trainers(database))
    assert (training(database).state, trainings.has_trainers(database), children()) == ("queued", False, [])
    async with consuming():
        assert (await ended(database)).status["promoted"]


@pytest.mark.parametrize(("attempts", "state"), [(3, "done"), (1, "failed")])
async def test_a_killed_process_is_started_again_but_not_for_ever(database, attempts, state):
    submit_training(database, "ann", "acme")
    async with consuming(lease=1, attempts=attempts):
        await eventually(lambda: training(database).checkpoint)
        children()[0].kill()
        assert (await ended(database)).state == state


async def test_cancelling_ends_its_process(database):
    submit_training(database, "ann", "acme")
    async with consuming(lease=1):
        await eventually(lambda: training(database).checkpoint)
        trainings.cancel(database, "ann", "acme")
        await eventually(lambda: not children())
    assert training(database).state == "cancelled"


async def test_it_makes_way_for_another_tenant_at_a_checkpoint(database, monkeypatch):
    """Neither would ever end, unless it was stopped for the other."""
    monkeypatch.setattr(trainer, "TURN", 0)
    for tenant in ("ann", "bob"):
        submit_training(database, tenant, "acme")
    async with consuming():
        assert [(await ended(database, tenant)).state for tenant in ("ann", "bob")] == ["done", "done"]


async def test_a_renewal_that_meets_its_own_end_is_no_loss(database, monkeypatch):
    finish, renew, missed = trainings.finish, trainings.renew, []

    def slow_finish(*arguments, **options):
        finish(*arguments, **options)
        while not missed:
            time.sleep(0.02)
        time.sleep(0.1)

    def noted_renew(*arguments):
        try:
            renew(*arguments)
        except trainings.Lost:
            missed.append(True)
            raise

    monkeypatch.setattr(trainings, "finish", slow_finish)
    monkeypatch.setattr(trainings, "renew", noted_renew)
    held = submit_training(database, "ann", "acme", lease=60)
    runtime = Runtime(configuration.load(None, {"queues": {"lease": 1}}))
    try:
        # Any blob will do as a checkpoint.
        await runs.TrainingRun(
            runtime.trained.files, runtime.settings, held._replace(checkpoint=held.pairs)
        ).run()
    finally:
        await runtime.close()
    assert training(database).state == "done"


@pytest.mark.parametrize(
    ("work", "kind", "message"),
    [
        (stand_ins.hoard, TooLarge, r"250 MB of memory \(limits\.training\)"),
        (stand_ins.refuse, InputError, "will not do"),
        (stand_ins.fill_the_disk, StorageFull, "No space left"),
        (stand_ins.quote, DragomanError, "failed with ValueError$"),
    ],
)
async def test_what_goes_wrong_in_the_process_is_raised_as_its_kind(tmp_path, capfd, work, kind, message):
    async with process.started(work, tmp_path, 250_000_000, lambda: False) as child:
        with pytest.raises(kind, match=message):
            await child.hear()
    assert (children(), "secret" in capfd.readouterr().err) == ([], False)


async def test_a_process_that_is_writing_when_its_parent_dies_leaves_no_file(tmp_path):
    (folder := tmp_path / "work").mkdir()
    async with process.started(stand_ins.scribble, folder, 250_000_000, None) as child:
        await child.hear()
        child._input.close()
        with pytest.raises(process.Died):
            await child.hear()
    assert list(tmp_path.iterdir()) == []
