"""A glossary or memory is a base and a log of changes, apart from the row that each change updates."""

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, PrimaryKeyConstraint, String

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "lexicon_parts",
        Column("lexicon", String),
        Column("revision", BigInteger),
        Column("summary", LargeBinary),
        Column("data", LargeBinary, nullable=False),
        PrimaryKeyConstraint("lexicon", "revision", name="pk_lexicon_parts"),
    )
    for name in ("revision", "folded", "size"):
        op.add_column("lexicons", Column(name, BigInteger, nullable=False, server_default="0"))
    op.execute("INSERT INTO lexicon_parts (lexicon, revision, data) SELECT id, 0, data FROM lexicons")
    op.execute("ALTER TABLE lexicons DROP COLUMN data")
    op.execute("UPDATE lexicons SET size = (SELECT length(data) FROM lexicon_parts WHERE lexicon = id)")
