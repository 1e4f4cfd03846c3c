"""The passages that were heard, beside a recording's translated result."""

from alembic import op
from sqlalchemy import Column, LargeBinary

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("results", Column("heard", LargeBinary))
