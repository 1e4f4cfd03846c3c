"""Text files become documents, with an original and units. A unit's result no longer has a checksum."""

import json
import re

from alembic import op
from sqlalchemy import JSON, BigInteger, LargeBinary, bindparam, column, func, select, table

revision = "0004"
down_revision = "0003"

_JOBS = table("jobs", column("number", BigInteger), column("queue"), column("task", JSON))
_INPUTS = table("inputs", column("job", BigInteger), column("place"), column("content", LargeBinary))
_ORIGINALS = table("originals", column("job", BigInteger), column("part"), column("content", LargeBinary))
_RESULTS = table("results", column("job", BigInteger), column("attachment", LargeBinary))
_PART = 1 << 20


def upgrade() -> None:
    files = select(_JOBS).where(_JOBS.c.queue.is_not(None), _JOBS.c.task["file"].as_string().is_not(None))
    for job, _, task in op.get_bind().execute(files).all():
        if task["kind"] == "document":
            own = _RESULTS.update().where(_RESULTS.c.job == job)
            op.execute(own.values(attachment=func.substr(_RESULTS.c.attachment, 5)))
        elif task["kind"] == "text":
            _make_units(job)
            task |= {"kind": "document", "format": "txt", "columns": [], "id_column": None}
            op.execute(_JOBS.update().where(_JOBS.c.number == job).values(task=task))


def _make_units(job: int) -> None:
    """A text file's inputs are its pieces in UTF-8, so together they are its original."""
    connection, own = op.get_bind(), _INPUTS.c.job == job
    pieces = connection.scalars(select(_INPUTS.c.content).where(own).order_by(_INPUTS.c.place)).all()
    original = b"\xef\xbb\xbf" + b"".join(pieces)  # With this mark, its encoding is never guessed.
    for part, start in enumerate(range(0, len(original), _PART)):
        op.execute(_ORIGINALS.insert().values(job=job, part=part, content=original[start : start + _PART]))
    units, line = [], 1 if len(pieces) > 1 else 0
    for place, piece in enumerate(pieces):
        unit = json.dumps({"text": piece.decode(), "line": line}, separators=(",", ":"))
        units.append({"which": place, "content": unit.encode()})
        line += len(re.findall(rb"\r\n?|\n", piece))
    if units:
        connection.execute(_INPUTS.update().where(own, _INPUTS.c.place == bindparam("which")), units)
