"""Engines, their versions, their trainings and their blobs, on each kind of database."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select

from dragoman.errors import Conflict, LimitError, NotFound, Problem, StorageFull
from dragoman.store import storage
from dragoman.store.engines import blobs, trainings, versions
from dragoman.store.engines.trainings import Following, Lost
from dragoman.store.schema import blob_parts, notifications
from tests.support.training import EN_DE, add_version, new_version, stored_blob, submit_training

HOOK = "http://127.0.0.1:9/"


@pytest.fixture
def wait(database):
    """Moves the database's clock on."""
    now = [database.now()]
    database.now = lambda: now[0]

    def wait(seconds):
        now[0] += seconds

    return wait


def live(database):
    return versions.find(database, "ann", "acme").engine.live


def numbers(database):
    return [each.number for each in versions.find(database, "ann", "acme").versions]


def training(database):
    return versions.find(database, "ann", "acme").training


def train(database, *, wins, automatic=False):
    held = submit_training(database, "ann", "acme", lease=60)
    new = new_version(database, "ann", automatic=automatic)
    trainings.finish(database, held, {}, new, live(database) or None, wins=wins)


def stored(database, tenant="ann"):
    list(blobs.clean_up(database))
    return storage.held(database).get(tenant, 0)


def test_only_a_winner_goes_live_and_rollbacks_walk_back_to_the_base(database):
    train(database, wins=False)
    with pytest.raises(Conflict, match="no live version"):
        versions.version(database, "ann", "acme", None)
    for wins in (True, False, True):
        train(database, wins=wins)
    assert (numbers(database), live(database)) == ([1, 2, 3, 4], 4)
    for before in (2, 0):
        versions.roll_back(database, "ann", "acme")
        assert live(database) == before
    assert versions.version(database, "ann", "acme", None).blob is None
    with pytest.raises(Conflict, match="base model already"):
        versions.roll_back(database, "ann", "acme")
    versions.promote(database, "ann", "acme", 3)
    assert live(database) == 3
    with pytest.raises(NotFound, match="no version 9"):
        versions.promote(database, "ann", "acme", 9)


def test_a_winner_does_not_replace_a_version_that_it_never_met(database):
    held = submit_training(database, "ann", "acme", lease=60)
    add_version(database, "ann", "acme")
    trainings.finish(database, held, {}, new_version(database, "ann"), None, wins=True)
    assert (numbers(database), live(database)) == ([1, 2], 1)
    assert "went live meanwhile" in training(database).status["verdict"]


def test_the_live_version_cannot_be_removed_and_no_number_comes_twice(database):
    for _ in range(2):
        add_version(database, "ann", "acme")
    with pytest.raises(Conflict, match="is live"):
        versions.remove(database, "ann", "acme", 1)
    versions.remove(database, "ann", "acme", 2)
    add_version(database, "ann", "acme")
    assert (numbers(database), live(database)) == ([1, 3], 1)


def test_of_old_automatic_versions_the_losers_go_first(database):
    add_version(database, "ann", "acme")
    for wins in (True, True, False, False, False, False, False):
        train(database, wins=wins, automatic=True)
    assert (numbers(database), live(database)) == ([1, 2, 3, 6, 7, 8], 3)


def test_an_engine_keeps_its_pair_and_a_tenant_has_only_so_many(database):
    add_version(database, "ann", "acme")
    with pytest.raises(Conflict, match="English into German"):
        versions.import_(database, "ann", "acme", ("en", "fr"), new_version(database, "ann"), 9)
    with pytest.raises(LimitError, match=r"limits\.engines"):
        versions.import_(database, "ann", "other", EN_DE, new_version(database, "ann"), 1)
    assert versions.every(database, "bob") == []
    versions.import_(database, "bob", "acme", ("en", "fr"), new_version(database, "bob"), 1)
    assert numbers(database) == [1]


def test_a_version_is_charged_until_it_is_removed(database):
    content = bytes(range(256)) * (blobs.PART // 100)
    blob = add_version(database, "ann", "acme", content=content).blob
    assert b"".join(blobs.read(database, blob, part) for part in range(4)) == content
    assert stored(database) == len(content)
    with pytest.raises(StorageFull, match=r"limits\.storage"):
        blobs.create(database, "ann", 1, len(content))
    versions.remove(database, "ann", "acme", None)
    assert (stored(database), database.rows(select(blob_parts))) == (0, [])
    with pytest.raises(NotFound, match="no longer stored"):
        blobs.read(database, blob, 0)


def test_a_blob_whose_writer_died_is_refunded_later(database, wait):
    stored_blob(database, "ann", b"12345")
    blobs.abandon(database, stored_blob(database, "ann"))
    assert stored(database) == 5
    wait(3601)
    assert stored(database) == 0


def test_a_lapsed_training_goes_to_another_with_its_checkpoint(database, wait):
    submit_training(database, "ann", "acme")
    first = trainings.claim(database, 60)
    trainings.keep_checkpoint(database, first, checkpoint := stored_blob(database, "ann"))
    assert trainings.claim(database, 60) is None
    wait(61)
    second = trainings.claim(database, 60)
    assert (second.checkpoint, second.lapses) == (checkpoint, 1)
    with pytest.raises(Lost):
        trainings.renew(database, first, 60, {})
    with pytest.raises(Lost):
        trainings.finish(database, first, {}, new_version(database, "ann"), None, wins=True)
    assert numbers(database) == []
    trainings.release(database, second)
    assert trainings.claim(database, 60).lapses == 1


@pytest.mark.parametrize(("fingerprint", "resumes"), [("same", True), ("other", False)])
def test_a_rerun_takes_the_checkpoint_only_of_the_same_work(database, wait, fingerprint, resumes):
    held = submit_training(database, "ann", "acme", lease=60)
    trainings.keep_checkpoint(database, held, stored_blob(database, "ann"))
    with pytest.raises(Conflict, match="being trained already"):
        submit_training(database, "ann", "acme", lease=60)
    wait(61)
    again = submit_training(database, "ann", "acme", lease=60, fingerprint=fingerprint)
    assert bool(again.checkpoint) == resumes


def test_tenants_take_turns(database, wait):
    for tenant, name in (("ann", "a"), ("ann", "b"), ("bob", "c")):
        submit_training(database, tenant, name)
        wait(1)
    order = []
    for _ in range(3):
        order.append((held := trainings.claim(database, 60)).name)
        assert trainings.others_wait(database, held.tenant)
        trainings.release(database, held)
        wait(1)
    assert order == ["a", "c", "a"]


def test_an_ended_training_frees_its_blobs_and_notifies(database):
    urls = {"on_success": f"{HOOK}good", "on_failure": f"{HOOK}bad"}
    held = submit_training(database, "ann", "acme", lease=60, **urls)
    trainings.keep_checkpoint(database, held, stored_blob(database, "ann"))
    trainings.fail(database, held, {}, Problem("failed", "It broke."))
    [sent] = database.rows(select(notifications))
    assert (sent.url, sent.type, stored(database)) == (urls["on_failure"], "training.failed", 0)
    assert json.loads(sent.body)["data"]["error"]["message"] == "It broke."


@pytest.mark.parametrize("end", [trainings.cancel, lambda *named: versions.remove(*named, None)])
def test_a_training_that_is_cancelled_or_removed_is_lost_to_its_trainer(database, end):
    held = submit_training(database, "ann", "acme", lease=60)
    end(database, "ann", "acme")
    assert (stored(database), trainings.claim(database, 60)) == (0, None)
    with pytest.raises(Lost):
        trainings.finish(database, held, {}, new_version(database, "ann"), None, wins=True)


def test_withdrawing_removes_only_an_engine_with_no_version(database):
    add_version(database, "ann", "acme")
    for name in ("acme", "new"):
        trainings.withdraw(database, submit_training(database, "ann", name, lease=60))
    [left] = versions.every(database, "ann")
    assert (left.engine.name, left.training.state) == ("acme", "cancelled")


def test_a_retraining_that_is_no_longer_due_is_not_queued(database):
    def retrain(entries):
        submit_training(database, "ann", "acme", following=Following("own", entries, 10), automatic=True)

    submit_training(database, "ann", "acme", following=Following("own", 100, 10))
    trainings.cancel(database, "ann", "acme")
    retrain(110)
    trainings.cancel(database, "ann", "acme")
    with pytest.raises(Conflict, match="no longer due"):
        retrain(110)
    versions.remove(database, "ann", "acme", None)
    with pytest.raises(Conflict, match="no longer due"):
        retrain(200)
    assert versions.every(database, "ann") == []


def test_many_at_once_neither_deadlock_nor_lose_count(database):
    def churn(_):
        for _ in range(4):
            new = new_version(database, "ann")
            steps = (
                lambda new=new: versions.import_(database, "ann", "acme", EN_DE, new, 9),
                lambda: versions.promote(database, "ann", "acme", None),
                lambda: versions.roll_back(database, "ann", "acme"),
                lambda: versions.remove(database, "ann", "acme", None),
                lambda: list(blobs.clean_up(database)),
            )
            for step in steps:
                with suppress(Conflict, NotFound):
                    step()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(churn, range(4)))
    assert (stored(database), versions.every(database, "ann")) == (0, [])
