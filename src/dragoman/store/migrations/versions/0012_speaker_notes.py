"""What jobs know of their recordings' speakers."""

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, PrimaryKeyConstraint, String

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "speaker_notes",
        Column("job", BigInteger),
        Column("models", String),
        Column("place", BigInteger),
        Column("content", LargeBinary, nullable=False),
        PrimaryKeyConstraint("job", "models", "place", name="pk_speaker_notes"),
    )
