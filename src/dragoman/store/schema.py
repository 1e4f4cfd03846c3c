"""The tables of a new database. A change here needs a migration too; a test checks that the two agree."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Date,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    UniqueConstraint,
    event,
    text,
)

from dragoman.store import full_text

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers rows only in a column that is called an integer, and any of those has 64 bits.
Serial = BigInteger().with_variant(Integer, "sqlite")


def _only(condition: str, name: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


# Times are seconds since 1970.
tenants = Table(
    "tenants",
    metadata,
    Column("name", String, primary_key=True),
    Column("created", Float, nullable=False),
    # For signing notifications. The one before it signs too, for a while after it was replaced.
    Column("secret", String),
    Column("old_secret", String),
    Column("rotated", Float),
)

keys = Table(
    "keys",
    metadata,
    Column("id", String, primary_key=True),
    Column("tenant", ForeignKey("tenants.name"), nullable=False),
    Column("hash", String, nullable=False, unique=True),
    Column("rate", Integer),
    Column("priority", Integer, nullable=False),
    Column("admin", Boolean, nullable=False),
    Column("created", Float, nullable=False),
    Column("revoked", Float),
    Column("profile", String),
)

usage = Table(
    "usage",
    metadata,
    Column("tenant", ForeignKey("tenants.name"), primary_key=True),
    Column("day", Date, primary_key=True),
    Column("requests", BigInteger, nullable=False),
    Column("characters", BigInteger, nullable=False),
    Column("audio_seconds", Float, nullable=False),
)

# The bytes of each tenant's jobs, talks, lexicons and blobs. A transaction locks its row after those.
storage = Table(
    "storage",
    metadata,
    Column("tenant", String, primary_key=True),
    Column("size", BigInteger, nullable=False),
)

# Glossaries and memories. One with no name is purged at its `review`, unless a job still needs it.
lexicons = Table(
    "lexicons",
    metadata,
    Column("id", String, primary_key=True),
    Column("tenant", ForeignKey("tenants.name"), nullable=False),
    Column("kind", String, nullable=False),
    Column("name", String),
    Column("title", String),  # DeepL's clients name a glossary freely, and address it by an id.
    Column("created", Float, nullable=False),
    Column("review", Float, index=True),
    Column("languages", JSON, nullable=False),  # Codes, or a source, target and size for each dictionary.
    Column("entries", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False, server_default="0"),  # How often entries were changed.
    Column("folded", BigInteger, nullable=False, server_default="0"),  # The revision that its base has.
    Column("size", BigInteger, nullable=False, server_default="0"),  # The bytes of its parts.
    UniqueConstraint("tenant", "kind", "name"),
)

# Their entries. Revision 0 is the base, and the others are a log of what was added.
lexicon_parts = Table(
    "lexicon_parts",
    metadata,
    Column("lexicon", String, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("summary", LargeBinary),
    Column("data", LargeBinary, nullable=False),
)

# Large files, in parts. One that nothing refers to is purged once it is no longer `held`.
blobs = Table(
    "blobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("held", Float, nullable=False),
)

blob_parts = Table(
    "blob_parts",
    metadata,
    Column("blob", String, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# Trained engines. Version 0 is the `base` model, or the pair's usual one.
engines = Table(
    "engines",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("tenant", ForeignKey("tenants.name"), nullable=False),
    Column("name", String, nullable=False),
    Column("source", String, nullable=False),
    Column("target", String, nullable=False),
    Column("base", String),
    Column("live", Integer),
    Column("latest", Integer, nullable=False),  # A number is never given twice.
    Column("created", Float, nullable=False),
    # It is trained again when this memory has `retrain_after` more than these `entries`.
    Column("memory", String),
    Column("entries", Integer, nullable=False),
    Column("retrain_after", Integer),
    UniqueConstraint("tenant", "name"),
    sqlite_autoincrement=True,
)

engine_versions = Table(
    "engine_versions",
    metadata,
    Column("engine", BigInteger, ForeignKey("engines.number"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("blob", String, nullable=False, index=True),
    Column("digest", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("created", Float, nullable=False),
    Column("promoted", Integer),  # Its place in the line of live versions, which a rollback walks back.
    Column("automatic", Boolean, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("report", LargeBinary, nullable=False),
)

# Each engine's latest training. Whoever has its `token` runs it, until that `expires`.
trainings = Table(
    "trainings",
    metadata,
    Column("engine", BigInteger, ForeignKey("engines.number"), primary_key=True),
    Column("id", String, nullable=False),
    Column("tenant", String, nullable=False),
    Column("state", String, nullable=False, index=True),
    Column("task", JSON, nullable=False),
    Column("status", JSON, nullable=False),
    Column("pairs", String),  # This and the next are blobs.
    Column("checkpoint", String),
    Column("token", String),
    Column("expires", Float),
    Column("lapses", Integer, nullable=False),  # Since its last checkpoint.
    Column("served", Float, nullable=False),
    Column("created", Float, nullable=False),
    Column("finished", Float),
)

# The consumers that can train.
trainers = Table(
    "trainers",
    metadata,
    Column("id", String, primary_key=True),
    Column("expires", Float, nullable=False),
)

queues = Table(
    "queues",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("tenant", ForeignKey("tenants.name"), nullable=False),
    Column("name", String, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("highest", Integer, nullable=False),  # That of the key which last gave it a job.
    Column("raised", Integer),  # By a deadline.
    Column("paused", Boolean, nullable=False),
    UniqueConstraint("tenant", "name", "priority"),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("tenant", ForeignKey("tenants.name"), nullable=False),
    # A job that is being staged or deleted has no queue, so nobody sees it. It is purged when it `expires`.
    Column("queue", BigInteger, ForeignKey("queues.number"), index=True),
    Column("expires", Float),
    Column("position", Float),  # When it joined its queue.
    Column("state", String, nullable=False),
    Column("task", JSON, nullable=False),
    # Both by slot, which is a target's position. A job with no target has one slot.
    Column("targets", JSON, nullable=False),
    Column("engines", JSON, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("done", BigInteger, nullable=False),
    Column("failed", BigInteger, nullable=False),
    Column("created", Float, nullable=False),
    Column("started", Float),
    Column("finished", Float, index=True),
    Column("deadline", Float),
    Column("highest", Integer, nullable=False),
    Column("on_success", String),
    Column("on_failure", String),
    Column("notify", String, nullable=False),
    Column("reference", String),
    Column("idempotency", String),
    Column("fingerprint", String),
    Column("stored", BigInteger, nullable=False, server_default="0"),  # The bytes that its tenant is charged.
    UniqueConstraint("tenant", "idempotency"),
    Index("ix_jobs_tenant", "tenant", "number"),
    _only("expires IS NOT NULL", "ix_jobs_expires", "expires"),
    _only("deadline IS NOT NULL AND finished IS NULL", "ix_jobs_deadline", "deadline"),
    sqlite_autoincrement=True,
)

# The tables from here on are written in bulk, so they do without foreign keys. Only a correction updates a
# result, and a result's key is what keeps an item from having two.
inputs = Table(
    "inputs",
    metadata,
    Column("job", BigInteger, primary_key=True),
    Column("place", BigInteger, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("label", String),
    Column("content", LargeBinary, nullable=False),
)

# An uploaded document, in parts. Its translation is made from it.
originals = Table(
    "originals",
    metadata,
    Column("job", BigInteger, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# For each input of a recording, its voices as some `models` found them, or else its speakers' turns.
speaker_notes = Table(
    "speaker_notes",
    metadata,
    Column("job", BigInteger, primary_key=True),
    Column("models", String, primary_key=True),
    Column("place", BigInteger, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

results = Table(
    "results",
    metadata,
    Column("job", BigInteger, primary_key=True),
    Column("place", BigInteger, primary_key=True),
    Column("slot", Integer, primary_key=True),
    Column("failed", Integer, nullable=False),
    Column("line", LargeBinary, nullable=False),
    Column("attachment", LargeBinary),
    Column("heard", LargeBinary),
    _only("failed = 1", "ix_results_failed", "job", "place", "slot"),
)


def _span() -> list[Column[int] | Column[str]]:
    """A job's inputs from `start` to before `stop`, in one slot or in all."""
    return [
        Column("job", BigInteger, nullable=False, index=True),
        Column("slot", Integer, nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in ("start", "stop", "size")),
        Column("engine", String, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("lapses", Integer, nullable=False),
    ]


# What waits. A claim cuts from the front of a span, which changes no column that has an index.
spans = Table(
    "spans",
    metadata,
    Column("number", Serial, primary_key=True),
    *_span(),
    Column("queue", BigInteger, nullable=False),
    Column("position", Float, nullable=False),
    Column("due", Float, nullable=False),
    Index("ix_spans_queue", "queue", "engine", "position", "job", "slot", "stop"),
)

# What consumers have claimed.
leases = Table(
    "leases",
    metadata,
    Column("token", String, primary_key=True),
    Column("piece", Integer, primary_key=True),
    *_span(),
    Column("since", Float, nullable=False),
    Column("expires", Float, nullable=False),
)

# What consumers say of themselves. Only ETAs read it.
consumers = Table(
    "consumers",
    metadata,
    Column("id", String, primary_key=True),
    Column("expires", Float, nullable=False),
    Column("rates", JSON, nullable=False),
    Column("down", JSON, nullable=False),
)

# The outbox. A notification leaves it when it is delivered, and is not `due` once it has been given up.
notifications = Table(
    "notifications",
    metadata,
    Column("id", String, primary_key=True),
    Column("tenant", String, nullable=False),
    # For a training, minus its engine's number. For a channel it is less than any of those.
    Column("job", BigInteger, nullable=False, index=True),
    Column("endpoint", String, nullable=False),  # A hash of the tenant and the URL.
    Column("url", String, nullable=False),
    Column("type", String, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Float),
    Column("error", String),
    Index("ix_notifications_tenant", "tenant", "id"),
    _only("due IS NOT NULL", "ix_notifications_endpoint", "endpoint", "due", "id"),
)

# A talk is purged when it `expires`. Its speaker's server has its `turn`, and is alive until `lease`.
talks = Table(
    "talks",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("tenant", String, nullable=False, index=True),
    Column("key", String),  # The id of the one that made it.
    Column("task", JSON, nullable=False),
    Column("created", Float, nullable=False),
    Column("expires", Float, nullable=False, index=True),
    Column("state", String, nullable=False),
    Column("turn", BigInteger, nullable=False),
    Column("lease", Float, nullable=False),
    Column("segment", BigInteger, nullable=False),  # The last that is stored.
    Column("draft", LargeBinary),  # Only while another server has listeners.
    Column("stored", BigInteger, nullable=False),  # The bytes that its tenant is charged.
    sqlite_autoincrement=True,
)

# Its finals. The transcript's have an empty `target`.
talk_lines = Table(
    "talk_lines",
    metadata,
    Column("talk", BigInteger, primary_key=True),
    Column("target", String, primary_key=True),
    Column("segment", BigInteger, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# What each server says of its own listeners to a talk.
audiences = Table(
    "audiences",
    metadata,
    Column("talk", BigInteger, primary_key=True),
    Column("server", String, primary_key=True),
    Column("listeners", Integer, nullable=False),
    Column("targets", JSON, nullable=False),
    Column("expires", Float, nullable=False),
)

# A channel, or a recording or talk that is kept. One with no name is forgotten, and is being deleted.
kept_sources = Table(
    "kept_sources",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("name", String),
    Column("title", String),
    Column("created", Float, nullable=False),
    Column("first", Float),  # This and the next bound its lines' clock times.
    Column("last", Float),
    Column("lines", BigInteger, nullable=False),
    Column("stored", BigInteger, nullable=False),  # The bytes that its tenant is charged.
    Column("deletions", BigInteger, nullable=False),  # How often it has lost lines.
    Column("scrub", Float, index=True),  # When their terms are to be cleared out of the index.
    UniqueConstraint("tenant", "kind", "name"),
    sqlite_autoincrement=True,
)

# The languages of each tenant's kept lines. A term in the index begins with the number of one.
kept_scopes = Table(
    "kept_scopes",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("language", String, nullable=False),
    UniqueConstraint("tenant", "language"),
    sqlite_autoincrement=True,
)

# A line's number holds its clock time. Its `translations` are a JSON object, by locale.
kept_lines = Table(
    "kept_lines",
    metadata,
    Column("number", Serial, primary_key=True, autoincrement=False),
    Column("source", BigInteger, nullable=False),
    Column("place", BigInteger),
    Column("start", Float, nullable=False),
    Column("stop", Float, nullable=False),
    Column("speaker", String),
    Column("language", String),
    Column("text", String, nullable=False),
    Column("translations", String),
    Column("terms", String, nullable=False),
    Column("size", Integer, nullable=False),
    Index("ix_kept_lines_source", "source", "number"),
    _only("place IS NOT NULL", "ix_kept_lines_place", "source", "place"),
)

# A channel that a server's settings name, or have named. The `server` with the latest `turn` follows it.
channels = Table(
    "channels",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("name", String, nullable=False),
    Column("task", JSON, nullable=False),
    Column("retention", Float, nullable=False),
    Column("server", String),
    Column("turn", BigInteger, nullable=False),
    Column("lease", Float, nullable=False),
    Column("contested", Float),  # When another server found the lease lapsed.
    Column("written", BigInteger, nullable=False),  # The number of this turn's last entry.
    Column("bookmark", JSON),  # How far its transcript is stored.
    Column("began", Float),
    Column("state", String, nullable=False),
    Column("error", String),
    Column("behind", Float, nullable=False),
    Column("lost", Float, nullable=False),  # The seconds of all its gaps, and the lines with a keyword.
    Column("matches", BigInteger, nullable=False),
    Column("gap_told", Float, nullable=False),  # When it last sent a notification of each.
    Column("stall_told", Float, nullable=False),
    Column("is_stall_told", Boolean, nullable=False),
    UniqueConstraint("tenant", "name"),
    sqlite_autoincrement=True,
)

channel_gaps = Table(
    "channel_gaps",
    metadata,
    Column("channel", BigInteger, primary_key=True),
    Column("start", Float, primary_key=True),
    Column("stop", Float, nullable=False),
    Column("cause", String, nullable=False),
    Column("is_told", Boolean, nullable=False),
)


@event.listens_for(kept_lines, "after_create")
def _index_terms(_: Table, connection: Connection, **__: object) -> None:
    full_text.create(connection)


@event.listens_for(metadata, "after_create")
def _vacuum_early(_: MetaData, connection: Connection, **__: object) -> None:
    """Every claim reads these tables from their front, where the dead rows of earlier claims pile up."""
    if connection.dialect.name == "postgresql":
        early = "autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000"
        for table in (spans, leases, notifications):
            connection.exec_driver_sql(f"ALTER TABLE {table.name} SET ({early})")
