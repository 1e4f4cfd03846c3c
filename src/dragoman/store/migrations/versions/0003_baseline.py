"""The oldest schema that was released. It needs no steps, since a new database is made from `schema.py`."""

revision = "0003"
down_revision = None
