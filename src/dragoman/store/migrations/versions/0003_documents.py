"""Jobs' original files, and glossaries and memories."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Float, ForeignKey, Integer, LargeBinary, String
from sqlalchemy import PrimaryKeyConstraint as PrimaryKey
from sqlalchemy import UniqueConstraint as Unique

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "originals",
        Column("job", BigInteger),
        Column("part", Integer),
        Column("content", LargeBinary, nullable=False),
        PrimaryKey("job", "part", name="pk_originals"),
    )
    op.create_table(
        "lexicons",
        Column("id", String),
        Column("tenant", String, ForeignKey("tenants.name", name="fk_lexicons_tenant"), nullable=False),
        Column("kind", String, nullable=False),
        Column("name", String),
        Column("title", String),
        Column("created", Float, nullable=False),
        Column("review", Float),
        Column("languages", JSON, nullable=False),
        Column("entries", Integer, nullable=False),
        Column("data", LargeBinary, nullable=False),
        PrimaryKey("id", name="pk_lexicons"),
        Unique("tenant", "kind", "name", name="uq_lexicons_tenant"),
    )
    op.create_index("ix_lexicons_review", "lexicons", ["review"])
