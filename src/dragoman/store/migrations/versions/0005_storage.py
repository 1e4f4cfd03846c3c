"""Jobs and tenants count the bytes that they store."""

from alembic import op
from sqlalchemy import BigInteger, Column, PrimaryKeyConstraint, String

revision = "0005"
down_revision = "0004"

_JOBS = """
UPDATE jobs SET stored =
    coalesce((SELECT sum(length(content)) FROM inputs WHERE job = jobs.number), 0)
    + coalesce((SELECT sum(length(content)) FROM originals WHERE job = jobs.number), 0)
    + coalesce((SELECT sum(length(line)) FROM results WHERE job = jobs.number), 0)
    + coalesce((SELECT sum(length(attachment)) FROM results WHERE job = jobs.number), 0)
"""
_TENANTS = """
INSERT INTO storage (tenant, size) SELECT tenant, sum(size) FROM (
    SELECT tenant, stored AS size FROM jobs UNION ALL SELECT tenant, length(data) FROM lexicons
) AS sizes GROUP BY tenant
"""


def upgrade() -> None:
    op.add_column("jobs", Column("stored", BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "storage",
        Column("tenant", String),
        Column("size", BigInteger, nullable=False),
        PrimaryKeyConstraint("tenant", name="pk_storage"),
    )
    op.execute(_JOBS)
    op.execute(_TENANTS)
