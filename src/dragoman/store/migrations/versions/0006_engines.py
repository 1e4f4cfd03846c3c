"""Trained engines, with their versions and trainings."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    String,
    UniqueConstraint,
)

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "blobs",
        Column("id", String),
        Column("tenant", String, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("held", Float, nullable=False),
        PrimaryKeyConstraint("id", name="pk_blobs"),
    )
    op.create_table(
        "blob_parts",
        Column("blob", String),
        Column("part", Integer),
        Column("content", LargeBinary, nullable=False),
        PrimaryKeyConstraint("blob", "part", name="pk_blob_parts"),
    )
    op.create_table(
        "engines",
        Column("number", BigInteger().with_variant(Integer, "sqlite")),
        *(Column(name, String, nullable=False) for name in ("tenant", "name", "source", "target")),
        Column("base", String),
        Column("live", Integer),
        Column("latest", Integer, nullable=False),
        Column("created", Float, nullable=False),
        Column("memory", String),
        Column("entries", Integer, nullable=False),
        Column("retrain_after", Integer),
        PrimaryKeyConstraint("number", name="pk_engines"),
        UniqueConstraint("tenant", "name", name="uq_engines_tenant"),
        ForeignKeyConstraint(["tenant"], ["tenants.name"], name="fk_engines_tenant"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "engine_versions",
        Column("engine", BigInteger),
        Column("number", Integer),
        Column("blob", String, nullable=False),
        Column("digest", String, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("created", Float, nullable=False),
        Column("promoted", Integer),
        Column("automatic", Boolean, nullable=False),
        Column("summary", JSON, nullable=False),
        Column("report", LargeBinary, nullable=False),
        PrimaryKeyConstraint("engine", "number", name="pk_engine_versions"),
        ForeignKeyConstraint(["engine"], ["engines.number"], name="fk_engine_versions_engine"),
    )
    op.create_index("ix_engine_versions_blob", "engine_versions", ["blob"])
    op.create_table(
        "trainings",
        Column("engine", BigInteger),
        *(Column(name, String, nullable=False) for name in ("id", "tenant", "state")),
        *(Column(name, JSON, nullable=False) for name in ("task", "status")),
        *(Column(name, String) for name in ("pairs", "checkpoint", "token")),
        Column("expires", Float),
        Column("lapses", Integer, nullable=False),
        *(Column(name, Float, nullable=False) for name in ("served", "created")),
        Column("finished", Float),
        PrimaryKeyConstraint("engine", name="pk_trainings"),
        ForeignKeyConstraint(["engine"], ["engines.number"], name="fk_trainings_engine"),
    )
    op.create_index("ix_trainings_state", "trainings", ["state"])
    op.create_table(
        "trainers",
        Column("id", String),
        Column("expires", Float, nullable=False),
        PrimaryKeyConstraint("id", name="pk_trainers"),
    )
