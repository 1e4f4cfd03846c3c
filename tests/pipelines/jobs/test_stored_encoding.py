import io
import json
from types import SimpleNamespace

import pytest

from dragoman.pipelines.jobs import documents
from dragoman.settings import LimitSettings


@pytest.mark.parametrize("codec", ["cp1252", "cp1251", "mac_roman"])
def test_a_stored_file_is_read_as_it_was_when_its_job_was_cut(codec):
    """Whichever encoding the release that stored it had guessed."""
    original = "La città è più bella così.\n".encode("cp1252")
    unit = original.decode(codec).strip()
    task = {"format": "md", "file": "a.md", "source": "it", "columns": [], "id_column": None, "output": "md"}
    result = json.dumps({"text": "Die Stadt ist so schöner."}).encode()
    item = SimpleNamespace(place=0, content=json.dumps(unit).encode(), attachment=None, line=result)
    job, output = SimpleNamespace(task=task, targets=["de"]), io.BytesIO()
    writer = documents.write(job, 0, LimitSettings(), output, io.BytesIO(original))
    next(writer)
    writer.send([item])
    assert not any(writer)
    assert output.getvalue().decode() == "Die Stadt ist so schöner.\n"
