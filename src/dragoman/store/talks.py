"""Talks and their lines. One server at a time has a talk's `turn`, and only it may add to the transcript.

A talk's id is its link. It is kept in the clear, since any key of its tenant's may list it, and whoever can
read it here can read the words too. All else names a talk by its number.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, tuple_, update

from dragoman.errors import AuthError, LimitError, NotFound
from dragoman.settings import LimitSettings
from dragoman.store import storage
from dragoman.store.backend import distinct, upsert
from dragoman.store.database import Database
from dragoman.store.schema import audiences, keys, talk_lines, talks
from dragoman.store.tenants import lock_tenant
from dragoman.store.transcripts import revising, sources
from dragoman.store.transcripts.lines import SpokenLine, at_places

TalkState = Literal["waiting", "live", "interrupted", "ended"]

TOPIC = "talk"
"""How a notice about a talk begins."""
TRANSCRIPT = ""
"""The `target` of the lines that were heard."""
LEASE = 6.0
"""A server that has said nothing of its speaker or its listeners for this many seconds has lost them."""

# The lines that one transaction deletes.
_AT_ONCE = 1000
_ENDED: dict[str, Any] = {"expires": 0, "task": {}, "draft": None}
_TALK = talks.c["number", "id", "tenant", "key", "task", "created"]
_STATUS = talks.c["state", "turn", "lease", "segment", "expires", "draft"]


class NoTalk(NotFound):
    def __init__(self) -> None:
        super().__init__("there is no such talk; it may have been deleted, or have expired")


@dataclass(frozen=True, slots=True)
class StoredTalk:
    """What never changes. Its `task` has its plan, and pins what a job's does."""

    number: int
    id: str
    tenant: str
    key: str | None
    task: dict[str, Any]
    created: float


class Audience(NamedTuple):
    """A talk's listeners on one server, and their languages."""

    listeners: int = 0
    targets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TalkStatus:
    """`audiences` are by server."""

    state: TalkState
    turn: int
    segment: int
    expires: float
    draft: bytes | None
    audiences: Mapping[str, Audience]


class PackedLine(NamedTuple):
    target: str
    segment: int
    content: bytes
    spoken: SpokenLine | None = None
    """What a kept transcript gets of it. A translation's `language` is its target."""


def create(
    database: Database,
    name: str,
    tenant: str,
    key: str | None,
    task: dict[str, Any],
    keep: float,
    limits: LimitSettings,
) -> StoredTalk:
    """It lasts for `keep` seconds, unless someone speaks. Its maker has turn 0."""
    # Only what a caller can make large is charged, so that a tenant with no room left can still be heard.
    size = len(json.dumps(task["vocabulary"])) if task.get("vocabulary") else 0
    with database.writing(urgent=True) as connection:
        lock_tenant(connection, tenant)
        if key and connection.scalar(
            select(keys.c.revoked).where(keys.c.id == key).with_for_update(read=True)
        ):
            raise AuthError("this key has been revoked")
        now = database.now()
        count = select(func.count()).where(talks.c.tenant == tenant, talks.c.expires > now)
        if connection.execute(count).scalar_one() >= limits.talks:
            raise LimitError(f"this tenant already has {limits.talks:,} talks (limits.talks); delete some")
        row = insert(talks).values(id=name, tenant=tenant, key=key, task=task, created=now, stored=size)
        row = row.values(expires=now + keep, state="waiting", turn=0, lease=0, segment=-1)
        made = StoredTalk(*connection.execute(row.returning(*_TALK)).one())
        if task.get("keep"):
            sources.ensure(database, connection, tenant, "talk", name)
        if size:
            storage.charge(database, connection, tenant, size, limits.storage)
    return made


def find(database: Database, name: str) -> StoredTalk:
    if name.isascii() and name.isalnum():
        for row in database.rows(select(*_TALK).where(talks.c.id == name, talks.c.expires > database.now())):
            return StoredTalk(*row)
    raise NoTalk


def every(database: Database, tenant: str) -> list[tuple[StoredTalk, TalkStatus]]:
    """A tenant's talks, newest first."""
    now = database.now()
    own = (talks.c.tenant == tenant) & (talks.c.expires > now)
    with database.reading() as connection:
        rows = connection.execute(select(*_TALK, *_STATUS).where(own).order_by(talks.c.number.desc())).all()
        listening = _audiences(connection, audiences.c.talk.in_(select(talks.c.number).where(own)), now)
    return [(StoredTalk(*row[: len(_TALK)]), _status(row, listening[row.number], now)) for row in rows]


def status(database: Database, number: int) -> TalkStatus:
    now = database.now()
    with database.reading() as connection:
        if not (row := connection.execute(select(*_STATUS).where(_is_kept(number, now))).first()):
            raise NoTalk
        return _status(row, _audiences(connection, audiences.c.talk == number, now)[number], now)


def lines(database: Database, number: int, target: str, first: int, last: int, limit: int) -> list[bytes]:
    """Those from one segment to another, in order."""
    own = (
        talk_lines.c.talk == number,
        talk_lines.c.target == target,
        talk_lines.c.segment.between(first, last),
    )
    query = select(talk_lines.c.content).where(*own).order_by(talk_lines.c.segment).limit(limit)
    return [row.content for row in database.rows(query)]


def take_turn(database: Database, number: int, held: int | None, keep: float) -> int:
    """Have a speaker begin, and give their server's turn: the one it `held`, if nobody has had another."""
    with database.writing(urgent=True) as connection:
        now = database.now()
        turn: int = _locked(connection, number, now).turn
        turn += turn != held
        speaking = _speaker("live", now, keep) | {"turn": turn, "draft": None}
        connection.execute(update(talks).where(talks.c.number == number).values(speaking))
    return turn


def add_speech(
    database: Database,
    number: int,
    turn: int,
    heard: Sequence[PackedLine],
    draft: bytes | None,
    state: TalkState,
    keep: float,
    most: int,
) -> bool:
    """Add to the transcript and renew the lease. It does nothing, and says so, if the turn has passed on."""
    with database.writing(urgent=True) as connection:
        now = database.now()
        talk = _locked(connection, number, now)
        if talk.turn != turn:
            return False
        changes = _speaker(state, now, keep) | {"draft": draft}
        if heard:
            changes["segment"] = heard[-1].segment
        connection.execute(update(talks).where(talks.c.number == number).values(changes))
        _add(database, connection, talk, heard, most)
    return True


def add_translations(database: Database, number: int, translated: Sequence[PackedLine], most: int) -> None:
    """The first that is stored for a segment and a target stands."""
    with database.writing() as connection:
        _add(database, connection, _locked(connection, number, database.now()), translated, most)


def begin_keeping(database: Database, number: int, title: str | None) -> tuple[int, list[str]]:
    """Keep all lines from now on. Gives the last segment and the targets of the others, for `keep_lines`."""
    with database.writing() as connection:
        talk = _locked(connection, number, database.now())
        source = sources.ensure(database, connection, talk.tenant, "talk", talk.id)
        if title:
            sources.retitle(connection, source, title)
        targets = connection.scalars(select(distinct(talk_lines.c.target, talk_lines.c.talk == number)))
        return talk.segment, [target for target in targets if target is not None]


def keep_lines(database: Database, number: int, stored: Sequence[PackedLine], most: int) -> None:
    with database.writing() as connection:
        _keep(database, connection, _locked(connection, number, database.now()), stored, most)


def set_audience(database: Database, number: int, server: str, audience: Audience) -> None:
    with database.writing() as connection:
        now = database.now()
        _locked(connection, number, now)
        stale = (audiences.c.server == server) | (audiences.c.expires < now)
        connection.execute(delete(audiences).where(audiences.c.talk == number, stale))
        if audience.listeners:
            row = {"talk": number, "server": server, "expires": now + LEASE, **audience._asdict()}
            connection.execute(insert(audiences), row)


def end(database: Database, number: int) -> None:
    """From now on nobody finds it. `purge` deletes its words."""
    database.change(update(talks).where(talks.c.number == number).values(_ENDED), freeing=True)


def end_with_key(connection: Connection, tenant: str, key: str) -> None:
    connection.execute(update(talks).where(talks.c.tenant == tenant, talks.c.key == key).values(_ENDED))


def purge(database: Database, number: int | None = None) -> Iterator[None]:
    """Delete this talk, or every one, if it has ended or expired, in short steps."""
    over = select(talks.c.number).where(talks.c.expires <= database.now())
    for row in database.rows(over.where(talks.c.number == number) if number else over):
        while _delete_some(database, row.number):
            yield
        yield


def _delete_some(database: Database, number: int) -> bool:
    """Says whether there is more."""
    with database.writing(freeing=True) as connection:
        over = update(talks).where(talks.c.number == number, talks.c.expires <= database.now()).values(_ENDED)
        if not (talk := connection.execute(over.returning(talks.c.tenant, talks.c.stored)).first()):
            return False
        key = list(talk_lines.primary_key)
        some = select(*key).where(talk_lines.c.talk == number).limit(_AT_ONCE).correlate(None)
        if connection.execute(delete(talk_lines).where(tuple_(*key).in_(some))).rowcount == _AT_ONCE:
            return True
        connection.execute(delete(audiences).where(audiences.c.talk == number))
        connection.execute(delete(talks).where(talks.c.number == number))
        storage.refund(connection, {talk.tenant: talk.stored})
    return False


def _add(
    database: Database, connection: Connection, talk: Row[Any], given: Sequence[PackedLine], most: int
) -> None:
    """A line that is here already is not charged again, so a write whose answer was lost may be repeated."""
    if not given:
        return
    adding = upsert(connection, talk_lines).values(
        [
            {"talk": talk.number, "target": target, "segment": segment, "content": content}
            for target, segment, content, _ in given
        ]
    )
    added = connection.scalars(
        adding.on_conflict_do_nothing().returning(func.length(talk_lines.c.content))
    ).all()
    _keep(database, connection, talk, given, most)
    if size := sum(added):
        connection.execute(
            update(talks).where(talks.c.number == talk.number).values(stored=talks.c.stored + size)
        )
        storage.charge(database, connection, talk.tenant, size, most)


def _keep(
    database: Database, connection: Connection, talk: Row[Any], given: Sequence[PackedLine], most: int
) -> None:
    """Add to the talk's kept transcript, if it has one. As in the talk, the first text that comes stands."""
    if not (source := sources.locked(connection, talk.tenant, "talk", talk.id)):
        return
    old = at_places(connection, source, {line.segment for line in given})
    new = {line.place: line for line in old}
    for target, segment, _, spoken in sorted(given, key=lambda line: line.target):
        if spoken and target == TRANSCRIPT:
            new.setdefault(segment, spoken)
        elif spoken and (line := new.get(segment)) and target not in (line.language, *line.translations):
            new[segment] = replace(line, translations={**line.translations, target: spoken.text})
    revising.replace(database, connection, source, old, list(new.values()), most)


def _is_kept(number: int, now: float) -> ColumnElement[bool]:
    return (talks.c.number == number) & (talks.c.expires > now)


def _locked(connection: Connection, number: int, now: float) -> Row[Any]:
    query = (
        select(*talks.c["number", "id", "tenant", "turn", "segment"])
        .where(_is_kept(number, now))
        .with_for_update()
    )
    if not (row := connection.execute(query).first()):
        raise NoTalk
    return row


def _speaker(state: TalkState, now: float, keep: float) -> dict[str, Any]:
    lease = now + LEASE if state == "live" else now
    return {"state": state, "lease": lease, "expires": lease + keep}


def _status(row: Row[Any], listening: Mapping[str, Audience], now: float) -> TalkStatus:
    if row.state == "live" and row.lease < now:
        return TalkStatus("interrupted", row.turn, row.segment, row.expires, None, listening)
    return TalkStatus(row.state, row.turn, row.segment, row.expires, row.draft, listening)


def _audiences(
    connection: Connection, which: ColumnElement[bool], now: float
) -> dict[int, dict[str, Audience]]:
    found: dict[int, dict[str, Audience]] = defaultdict(dict)
    for row in connection.execute(select(audiences).where(which, audiences.c.expires > now)):
        found[row.talk][row.server] = Audience(row.listeners, tuple(row.targets))
    return found
