"""What a caller hears when it stores a glossary or a memory."""

import pytest

from dragoman import BlockingClient
from tests.documents.test_entries import FIRST, PO, compiled, workbook

TABLE = """en,fr
The café on the corner,Le café du coin
A “naïve” idea,Une idée très naïve
burnt cream,crème brûlée
"""


@pytest.mark.parametrize(("kind", "plural"), [("glossary", "glossaries"), ("memory", "memories")])
@pytest.mark.parametrize(("encoding", "codes"), [("utf-8", []), ("cp1252", ["encoding_guessed"])])
def test_an_encoding_that_was_guessed_is_named(server, tmp_path, kind, plural, encoding, codes):
    (file := tmp_path / "terms.csv").write_bytes(TABLE.encode(encoding))
    with BlockingClient(server.url) as client:
        stored = getattr(client, f"put_{kind}")("old", file)
        done = server.run(plural, "add", "old", file, "--server", server.url)
        getattr(client, f"delete_{kind}")("old")
    assert (stored["entries"], [warning["code"] for warning in stored["warnings"]]) == (3, codes)
    notices = [f"Warning: {warning['message']}" for warning in stored["warnings"]]
    assert (done.returncode, done.stderr.splitlines()) == (0, [*notices, "Stored old: 3 entries in en, fr"])


@pytest.mark.parametrize(
    ("content", "languages"),
    [
        (FIRST.encode(), {"en", "de"}),
        (compiled(PO), {"source", "de"}),
        (workbook([["English", "German"], ["Open the door.", "Öffne die Tür."]]), {"en", "de"}),
    ],
    ids=["xliff", "mo", "xlsx"],
)
def test_an_upload_is_known_by_its_content(server, tmp_path, content, languages):
    (file := tmp_path / "upload").write_bytes(content)
    with BlockingClient(server.url) as client:
        stored = client.put_memory("unnamed", file)
        client.delete_memory("unnamed")
    assert set(stored["languages"]) == languages
