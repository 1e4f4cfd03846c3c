"""Kept transcripts, and their full-text index."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Column,
    Float,
    Integer,
    PrimaryKeyConstraint,
    String,
    UniqueConstraint,
    text,
)

from dragoman.store import full_text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    serial = BigInteger().with_variant(Integer, "sqlite")
    op.create_table(
        "kept_sources",
        Column("number", serial),
        Column("tenant", String, nullable=False),
        Column("kind", String, nullable=False),
        Column("name", String),
        Column("title", String),
        Column("created", Float, nullable=False),
        Column("first", Float),
        Column("last", Float),
        Column("lines", BigInteger, nullable=False),
        Column("stored", BigInteger, nullable=False),
        Column("deletions", BigInteger, nullable=False),
        Column("scrub", Float, index=True),
        PrimaryKeyConstraint("number", name="pk_kept_sources"),
        UniqueConstraint("tenant", "kind", "name", name="uq_kept_sources_tenant"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "kept_scopes",
        Column("number", serial),
        Column("tenant", String, nullable=False),
        Column("language", String, nullable=False),
        PrimaryKeyConstraint("number", name="pk_kept_scopes"),
        UniqueConstraint("tenant", "language", name="uq_kept_scopes_tenant"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "kept_lines",
        Column("number", serial, autoincrement=False),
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
        PrimaryKeyConstraint("number", name="pk_kept_lines"),
    )
    op.create_index("ix_kept_lines_source", "kept_lines", ["source", "number"])
    placed = text("place IS NOT NULL")
    op.create_index(
        "ix_kept_lines_place", "kept_lines", ["source", "place"], sqlite_where=placed, postgresql_where=placed
    )
    full_text.create(op.get_bind())
