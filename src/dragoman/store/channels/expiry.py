"""Deleting what is older than its channel's retention. It goes on when no server follows the channel."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Table, delete, exists, select

from dragoman.errors import NotFound
from dragoman.store.channels import leases
from dragoman.store.channels.leases import ChannelRow
from dragoman.store.database import Database
from dragoman.store.jobs import outbox
from dragoman.store.schema import channel_gaps, channels, notifications
from dragoman.store.transcripts import deletion, sources
from dragoman.store.transcripts.sources import KeptSource

# A channel with no lines is forgotten when nobody has held it for so many seconds.
_ABANDONED = 86_400


def expire(database: Database) -> Iterator[None]:
    """In short steps. A notification that is still being tried stays."""
    for channel in leases.listed(database):
        now, source = database.now(), _source_of(database, channel)
        before = now - channel.retention
        while source and source.first and source.first < before and deletion.expire(database, source, before):
            yield
        own_gaps, own_news = channel_gaps.c.channel == channel.number, outbox.about_channel(channel.number)
        _delete(database, channel_gaps, own_gaps & (channel_gaps.c.stop < before))
        _delete(database, notifications, own_news & outbox.given_up_and_older_than(before))
        if channel.lease < now - _ABANDONED and not (source and source.lines):
            unheld = (channels.c.number == channel.number) & (channels.c.turn == channel.turn)
            with database.writing(freeing=True) as connection:
                if is_gone := connection.execute(delete(channels).where(unheld)).rowcount:
                    connection.execute(delete(channel_gaps).where(own_gaps))
                    connection.execute(delete(notifications).where(own_news))
            if is_gone and source:
                deletion.forget(database, source)
        if source and source.first and source.first < before:
            yield


def _source_of(database: Database, channel: ChannelRow) -> KeptSource | None:
    try:
        return sources.find(database, channel.tenant, "channel", channel.name)
    except NotFound:
        return None


def _delete(database: Database, table: Table, which: ColumnElement[bool]) -> None:
    if database.scalar(select(exists().where(which))):
        database.change(delete(table).where(which), freeing=True)
