"""A guessed encoding is a warning, in every format that is made of text."""

import pytest

from dragoman.documents import entries, extraction, formats
from tests.documents.kit import document

TEXT = "Schöne Grüße aus Köln"
TIMES = "00:00:01.000 --> 00:00:02.000"
FILES = {
    "md": TEXT,
    "html": f"<p>{TEXT}</p>",
    "srt": f"1\n{TIMES}\n{TEXT}\n",
    "vtt": f"WEBVTT\n\n{TIMES}\n{TEXT}\n",
    "json": f'{{"a": "{TEXT}"}}',
    "yaml": f"a: {TEXT}",
    "csv": f"1,{TEXT}\n",
    "properties": f"a={TEXT}",
    "po": f'msgid "{TEXT}"\nmsgstr ""\n',
    "android": f'<resources><string name="a">{TEXT}</string></resources>',
}
DECLARATIONS = {
    "html": '<meta charset="windows-1252">',
    "po": 'msgid ""\nmsgstr "Content-Type: text/plain; charset=CP1252\\n"\n\n',
    "android": '<?xml version="1.0" encoding="windows-1252"?>',
}


def read(name, data):
    file = document(data)
    texts = [unit.text for unit in extraction.units(formats.named(name).walk, file)]
    return texts, [warning.code for warning in file.warnings]


@pytest.mark.parametrize("name", FILES)
def test_only_a_guess_is_a_warning(name):
    assert read(name, FILES[name].encode("cp1252")) == ([TEXT], ["encoding_guessed"])
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert read(name, FILES[name].encode(encoding)) == ([TEXT], [])


@pytest.mark.parametrize("name", DECLARATIONS)
def test_a_declaration_is_believed(name):
    assert read(name, (DECLARATIONS[name] + FILES[name]).encode("cp1252")) == ([TEXT], [])


def test_a_glossarys_guessed_encoding_is_announced(caplog):
    [entry] = entries.read(document(f"en,de\nregards,{TEXT}\n".encode("cp1252")), strict=True)
    assert entry["de"] == [TEXT]
    assert "was read as Windows-1252" in caplog.text
