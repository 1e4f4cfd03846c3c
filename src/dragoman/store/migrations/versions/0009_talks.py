"""Talks, with their words and the numbers of their listeners."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Float,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    String,
    UniqueConstraint,
)

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "talks",
        Column("number", BigInteger().with_variant(Integer, "sqlite")),
        Column("id", String, nullable=False),
        Column("tenant", String, nullable=False, index=True),
        Column("key", String),
        Column("task", JSON, nullable=False),
        Column("created", Float, nullable=False),
        Column("expires", Float, nullable=False, index=True),
        Column("state", String, nullable=False),
        Column("turn", BigInteger, nullable=False),
        Column("lease", Float, nullable=False),
        Column("segment", BigInteger, nullable=False),
        Column("draft", LargeBinary),
        Column("stored", BigInteger, nullable=False),
        PrimaryKeyConstraint("number", name="pk_talks"),
        UniqueConstraint("id", name="uq_talks_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "talk_lines",
        Column("talk", BigInteger),
        Column("target", String),
        Column("segment", BigInteger),
        Column("content", LargeBinary, nullable=False),
        PrimaryKeyConstraint("talk", "target", "segment", name="pk_talk_lines"),
    )
    op.create_table(
        "audiences",
        Column("talk", BigInteger),
        Column("server", String),
        Column("listeners", Integer, nullable=False),
        Column("targets", JSON, nullable=False),
        Column("expires", Float, nullable=False),
        PrimaryKeyConstraint("talk", "server", name="pk_audiences"),
    )
