import json

import pytest
from sqlalchemy import select, update

from dragoman.errors import NotFound
from dragoman.store import schema, storage
from dragoman.store.channels import expiry, gaps, leases
from dragoman.store.channels.gaps import ChannelGap
from dragoman.store.channels.writing import ChannelEntry, ChannelPolicy, ChannelStatus, Fenced, write
from dragoman.store.transcripts import lines, sources
from dragoman.store.transcripts.lines import SpokenLine
from tests.store.test_talks import later

POLICY = ChannelPolicy(100, 1 << 20, "http://127.0.0.1/words", "http://127.0.0.1/trouble", quiet=600)
LIVE, STALLED = ChannelStatus("live"), ChannelStatus("stalled", "it hangs")


def take(database, server="one", name="news", retention=1000):
    return leases.take(database, "ann", name, server, {}, retention, POLICY.lease)


def said(number, time, text="Words."):
    return ChannelEntry(number, {"clock": time + 1}, [SpokenLine(time, 0, 1, "en", text)], [{"text": text}])


def lost(number, start, end, cause="interrupted"):
    return ChannelEntry(number, {"clock": end}, gap=ChannelGap(start, end, cause))


def texts(database, name="news"):
    source = sources.find(database, "ann", "channel", name)
    return [line.text for line in lines.between(database, source, limit=1000)]


def told(database, kind):
    query = select(schema.notifications).where(schema.notifications.c.type == f"channel.{kind}")
    return [json.loads(row.body)["data"] for row in database.rows(query.order_by("id"))]


def test_one_server_holds_a_channel_and_one_that_lost_it_can_write_nothing(database):
    first = take(database)
    write(database, first, POLICY, LIVE, [said(1, 1000, "One.")])
    assert not take(database, "two")
    later(database, 51)
    assert not take(database, "two")
    later(database, 51)
    second = take(database, "two")
    assert second.bookmark == {"clock": 1001}

    with pytest.raises(Fenced):
        write(database, first, POLICY, LIVE, [said(2, 1002, "Late.")])
    leases.release(database, first)
    assert not take(database, "three")
    write(database, second, POLICY, LIVE, [said(1, 1002, "Two.")])
    assert texts(database) == [each["text"] for each in told(database, "keyword")] == ["One.", "Two."]
    leases.release(database, second)
    assert take(database, "three")


def test_after_the_database_was_away_the_holder_keeps_its_channel_and_writes_nothing_twice(database):
    held = take(database)
    write(database, held, POLICY, LIVE, [said(1, 1000, "One.")])
    later(database, 3600)
    assert not take(database, "two")
    write(database, held, POLICY, LIVE, [said(1, 1000, "One."), said(2, 1005, "Two.")])
    later(database, 51)
    assert not take(database, "two")
    assert texts(database) == [each["text"] for each in told(database, "keyword")] == ["One.", "Two."]


def test_an_outage_is_told_of_once_whoever_holds_the_channel(database):
    held = take(database)
    for server in ("two", "three"):
        write(database, held, POLICY, STALLED, [])
        later(database, 700)
        write(database, held, POLICY, STALLED, [])
        leases.release(database, held)
        write(database, held := take(database, server), POLICY, ChannelStatus("connecting"), [])
    assert told(database, "stalled") == [{"channel": "news", "heard": None, "error": "it hangs"}]
    write(database, held, POLICY, LIVE, [])
    write(database, held, POLICY, STALLED, [])
    assert len(told(database, "stalled")) == 2


def test_a_stream_that_flaps_has_every_gap_recorded_and_sends_no_flood(database):
    held = take(database)
    for number in range(1, 6):
        write(database, held, POLICY, STALLED, [])
        write(database, held, POLICY, LIVE, [lost(number, 100 * number, 100 * number + 10)])
    assert [len(told(database, kind)) for kind in ("stalled", "gap")] == [1, 1]
    later(database, 601)
    write(database, held, POLICY, LIVE, [])
    assert [(each["gaps"], each["seconds"]) for each in told(database, "gap")] == [(1, 10), (4, 40)]

    later(database, 601)
    write(database, held, POLICY, LIVE, [lost(6, 500, 550)])
    assert len(told(database, "gap")) == 2
    found = gaps.between(database, held.number, 305, 501, None, 10)
    assert [(gap.start, gap.end) for gap in found] == [(300, 310), (400, 410), (500, 550)]
    assert leases.find(database, "ann", "news").lost == 90


def test_each_channel_keeps_its_words_for_its_own_retention_and_is_then_forgotten(database):
    now = database.now()
    for name, retention in (("news", 1000), ("archive", 1e6)):
        entries = [said(1, now - 2000, "Old."), lost(2, now - 1900, now - 1800), said(3, now, "New.")]
        write(database, take(database, name=name, retention=retention), POLICY, LIVE, entries)
    list(expiry.expire(database))
    assert (texts(database), texts(database, "archive")) == (["New."], ["Old.", "New."])
    assert len(database.rows(select(schema.channel_gaps))) == 1

    database.change(update(schema.notifications).values(due=None))
    later(database, 1001)
    list(expiry.expire(database))
    assert {each["channel"] for each in told(database, "keyword")} == {"archive"}
    later(database, 2e6)
    for _ in range(2):
        list(expiry.expire(database))
    assert (leases.listed(database), storage.held(database)) == ([], {"ann": 0})
    with pytest.raises(NotFound):
        texts(database)
