import threading
import time
from contextlib import closing

import pytest
from sqlalchemy import func, select

from dragoman.errors import AuthError, LimitError, NotFound, StorageFull
from dragoman.settings import LimitSettings
from dragoman.store import Database, Keys, schema, storage, talks
from dragoman.store.talks import Audience, PackedLine
from dragoman.store.tenants import tasks_of
from tests.server.running import eventually

KEEP, MOST = 100, 10_000


def make(database, name="link", key=None, task=None, limits=None):
    return talks.create(database, name, "ann", key, task or {}, KEEP, limits or LimitSettings()).number


def say(database, number, turn, *segments, state="live", size=10):
    lines = [PackedLine("", segment, b"w" * size) for segment in segments]
    return talks.add_speech(database, number, turn, lines, None, state, KEEP, MOST)


def rows(database):
    tables = schema.talks, schema.talk_lines, schema.audiences
    return [database.scalar(select(func.count()).select_from(table)) for table in tables]


def later(database, seconds):
    now = database.now() + seconds
    database.now = lambda: now


def test_only_the_latest_turn_adds_to_a_transcript(database):
    number = make(database)
    assert talks.take_turn(database, number, 0, KEEP) == 0
    assert say(database, number, 0, 0, 1)
    assert talks.take_turn(database, number, None, KEEP) == 1
    assert (say(database, number, 0, 2), say(database, number, 1, 3)) == (False, True)
    assert (len(talks.lines(database, number, "", 0, 9, 9)), talks.status(database, number).segment) == (3, 3)
    assert talks.take_turn(database, number, 0, KEEP) == 2


def test_words_are_charged_once_up_to_the_share_and_refunded(database):
    number = make(database)
    for _ in range(2):
        say(database, number, 0, *range(200))
    for content in (b"first", b"second"):
        talks.add_translations(database, number, [PackedLine("de", 0, content)], MOST)
    with pytest.raises(StorageFull):
        say(database, number, 0, 200, size=MOST)
    assert (storage.held(database), talks.status(database, number).segment) == ({"ann": 2005}, 199)
    assert talks.lines(database, number, "de", 0, 9, 9) == [b"first"]
    say(database, number, 0, *range(200, 1300), size=1)
    talks.end(database, number)
    with pytest.raises(NotFound):
        say(database, number, 0, 1300)
    list(talks.purge(database))
    assert (storage.held(database), rows(database)) == ({"ann": 0}, [0, 0, 0])


def test_a_silent_server_loses_its_speaker_and_its_listeners_and_then_the_talk_expires(database):
    number = make(database, task={"lexicons": [["glossary", "pin"]]})
    say(database, number, 0, 0)
    talks.set_audience(database, number, "one", Audience(3, ("de",)))
    [(_, status)] = talks.every(database, "ann")
    assert (status.state, status.audiences) == ("live", {"one": Audience(3, ("de",))})
    later(database, talks.LEASE + 1)
    list(talks.purge(database))
    status = talks.status(database, number)
    assert (status.state, status.audiences) == ("interrupted", {})
    assert list(tasks_of(database, "ann")) == [[{"lexicons": [["glossary", "pin"]]}]]
    with pytest.raises(LimitError):
        make(database, "other", limits=LimitSettings(talks=1))
    later(database, KEEP)
    with pytest.raises(NotFound):
        talks.find(database, "link")
    list(talks.purge(database))
    assert rows(database) == [0, 0, 0]


def test_revoking_a_key_deletes_its_talks_and_no_others(database):
    keys = Keys(database)
    one, other = (keys.create("ann")[0].id for _ in range(2))
    for key in (one, other):
        say(database, make(database, key, key), 0, 0)
    keys.revoke(one)
    assert ([talk.id for talk, _ in talks.every(database, "ann")], rows(database)) == ([other], [1, 1, 0])
    with pytest.raises(AuthError):
        make(database, "late", one)


@pytest.mark.parametrize("name", ["", "a\x00b", "\ud800", "%"])
def test_a_strange_link_is_no_talk(database, name):
    make(database)
    with pytest.raises(NotFound):
        talks.find(database, name)


def test_an_urgent_write_waits_for_few_of_those_that_are_in_line(tmp_path):
    order = []

    def write(urgent):
        with database.writing(urgent=urgent):
            order.append(urgent)
            if not urgent:
                time.sleep(0.02)  # Work, in which any other thread could run.

    with closing(Database(f"sqlite:///{tmp_path}/store.db")) as database:
        writers = [threading.Thread(target=write, args=(index == 8,)) for index in range(9)]
        with database.writing():
            for writer in writers[:8]:
                writer.start()
            eventually(lambda: len(database.backend._waiting) == 8)
            writers[8].start()
            eventually(lambda: database.backend._urgent)
        for writer in writers:
            writer.join()
    assert order.index(True) < 8
