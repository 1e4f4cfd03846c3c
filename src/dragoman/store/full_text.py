"""The full-text index of `kept_lines.terms`, which SQLAlchemy cannot describe.

Revision 0010 makes it with these statements, so a change to them needs a copy there of the old ones.
"""

from sqlalchemy import Connection

VECTOR = "array_to_tsvector(string_to_array(terms, ' '))"
"""What PostgreSQL's index is on. A query must spell it alike."""

_STATEMENTS = {
    "sqlite": (
        "CREATE VIRTUAL TABLE kept_index USING fts5"
        "(terms, content=kept_lines, content_rowid=number, tokenize=ascii, detail=none, columnsize=0)",
        # A line is never updated, only replaced.
        "CREATE TRIGGER kept_line_added AFTER INSERT ON kept_lines BEGIN "
        "INSERT INTO kept_index (rowid, terms) VALUES (new.number, new.terms); END",
        "CREATE TRIGGER kept_line_deleted AFTER DELETE ON kept_lines BEGIN "
        "INSERT INTO kept_index (kept_index, rowid, terms) VALUES ('delete', old.number, old.terms); END",
    ),
    # With `fastupdate`, every search would read a list of all tenants' newest lines.
    "postgresql": (f"CREATE INDEX kept_index ON kept_lines USING gin ({VECTOR}) WITH (fastupdate = off)",),
}


def create(connection: Connection) -> None:
    for statement in _STATEMENTS[connection.dialect.name]:
        connection.exec_driver_sql(statement)
