"""Channels, with their leases and their gaps."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    Integer,
    PrimaryKeyConstraint,
    String,
    UniqueConstraint,
)

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "channels",
        Column("number", BigInteger().with_variant(Integer, "sqlite")),
        Column("tenant", String, nullable=False),
        Column("name", String, nullable=False),
        Column("task", JSON, nullable=False),
        Column("retention", Float, nullable=False),
        Column("server", String),
        Column("turn", BigInteger, nullable=False),
        Column("lease", Float, nullable=False),
        Column("contested", Float),
        Column("written", BigInteger, nullable=False),
        Column("bookmark", JSON),
        Column("began", Float),
        Column("state", String, nullable=False),
        Column("error", String),
        Column("behind", Float, nullable=False),
        Column("lost", Float, nullable=False),
        Column("matches", BigInteger, nullable=False),
        Column("gap_told", Float, nullable=False),
        Column("stall_told", Float, nullable=False),
        Column("is_stall_told", Boolean, nullable=False),
        PrimaryKeyConstraint("number", name="pk_channels"),
        UniqueConstraint("tenant", "name", name="uq_channels_tenant"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "channel_gaps",
        Column("channel", BigInteger),
        Column("start", Float),
        Column("stop", Float, nullable=False),
        Column("cause", String, nullable=False),
        Column("is_told", Boolean, nullable=False),
        PrimaryKeyConstraint("channel", "start", name="pk_channel_gaps"),
    )
