"""Kept lines on both databases: adding, reading, their cost, and that deletion leaves nothing."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import Engine, event, func, select, text

from dragoman.errors import NotFound, StorageFull
from dragoman.store import Database, schema, storage
from dragoman.store.transcripts import deletion, lines, sources
from tests.store.transcripts.keeping import NOON, keep, said, sweep


def test_lines_are_read_between_two_times(database):
    given = [said(n, f"line {n}", "de", "S1", en=f"Zeile {n} é") for n in range(10)]
    keep(database, given[5:])
    source = keep(database, given[:5])
    assert (source.lines, source.first, source.last) == (10, NOON, NOON + 9)
    assert lines.between(database, source, limit=99) == given
    assert lines.between(database, source, NOON + 2, NOON + 6, limit=99) == given[2:6]
    assert lines.between(database, source, NOON + 2, NOON + 6, limit=2, latest=True) == given[4:6]


def test_lines_at_one_moment_are_all_kept_in_order(database):
    given = [said(0, f"line {n}") for n in range(4)]
    keep(database, given, tenant="bob")
    keep(database, given[:2])
    assert lines.between(database, keep(database, given[2:]), limit=99) == given


def test_a_line_may_have_any_characters_and_no_language(database):
    source = keep(database, [said(0, "a\0b\ud800", None, de="\0\ud800", fr="é" * 9000)])
    assert lines.between(database, source, limit=9) == [said(0, "a b?", None, de=" ?", fr="é" * 5000)]


def test_lines_that_do_not_fit_the_share_leave_nothing(database):
    source = keep(database, [said(0, "first")])
    with pytest.raises(StorageFull):
        keep(database, [said(1, "second")], most=source.stored + 10)
    assert storage.held(database) == {"ann": source.stored}
    assert lines.between(database, source, limit=9) == [said(0, "first")]


def test_old_lines_expire_in_batches_and_are_refunded(database):
    other = keep(database, [said(0, "stays")], name="sport")
    source = keep(database, [said(n, "word") for n in range(620)])
    assert [deletion.expire(database, source, NOON + 600) for _ in range(3)] == [True, False, False]
    left = sources.find(database, "ann", "channel", "news")
    assert (left.lines, left.first, left.stored) == (20, NOON + 600, source.stored // 31)
    assert storage.held(database) == {"ann": left.stored + other.stored}


def test_a_forgotten_source_takes_no_lines_and_frees_its_name(database):
    source = keep(database, [said(0, "old")])
    deletion.forget(database, source)
    with pytest.raises(NotFound), database.writing() as connection:
        lines.append(database, connection, source, [said(1, "late")], 10**9)
    again = keep(database, [said(0, "new")])
    sweep(database)
    assert lines.between(database, again, limit=9) == [said(0, "new")]
    assert storage.held(database) == {"ann": again.stored}
    assert len(database.rows(select(schema.kept_sources))) == 1


@pytest.mark.parametrize("how", ["forgotten", "expired", "replaced"])
def test_deleted_words_and_their_terms_leave_the_files(tmp_path, how):
    database = Database(f"sqlite:///{tmp_path}/kept.db")
    source = keep(database, [replace(said(0, "Zanzibar"), place=0)])
    # The index writes a term without the beginning that it shares with the one before it.
    term = database.scalar(select(schema.kept_lines.c.terms)).split()[-1][2:].encode()
    for n in range(8):
        keep(database, [said(n, "stays")], name="sport")
    if how == "forgotten":
        deletion.forget(database, source)
    elif how == "expired":
        deletion.expire(database, source, NOON + 1)
        database.now = lambda: NOON * 2
    else:
        with database.writing() as connection:
            deletion.remove_places(database, connection, source, [0])

    def on_disk():
        database.scrub(thoroughly=True)
        return b"".join(map(Path.read_bytes, tmp_path.glob("kept.db*")))

    list(deletion.purge(database))
    assert term in on_disk()
    sweep(database)
    left = on_disk()
    assert (b"Zanzibar" in left, term in left, b"stays" in left) == (False, False, True)
    database.close()


def test_a_long_merge_is_finished_while_lines_come(tmp_path, monkeypatch):
    monkeypatch.setattr(deletion, "_PAGES", 1)
    monkeypatch.setattr(deletion, "_STEPS", 1)
    with closing(Database(f"sqlite:///{tmp_path}/kept.db")) as database:
        keep(
            database, [said(n, " ".join(str(10 * n + k) for k in range(10))) for n in range(300)], name="old"
        )
        source = keep(database, [said(0, "Zanzibar")], tenant="bob")
        query = select(schema.kept_lines.c.terms).where(schema.kept_lines.c.source == source.number)
        term = database.scalar(query).split()[-1][2:].encode()
        deletion.forget(database, source)
        list(deletion.purge(database))
        scrubber, sweeps = deletion.IndexScrubber(database), 0
        while database.scalar(select(func.max(schema.kept_sources.c.scrub))) and sweeps < 200:
            list(scrubber.steps())
            if (sweeps := sweeps + 1) % 3 == 0:
                keep(database, [said(sweeps, "new")])
                keep(database, [said(sweeps, "newer")])
        blocks = b"".join(row.block for row in database.rows(text("SELECT block FROM kept_index_data")))
    assert (2 < sweeps < 200, term in blocks) == (True, False)


def test_a_line_at_a_crowded_time_takes_few_tries(database):
    keep(database, [said(0, "Earlier")] * 40)
    inserts = []

    def note(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO kept_lines"):
            inserts.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        source = keep(database, [said(0, "Later")])
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert (source.lines, len(inserts)) == (41, 2)
