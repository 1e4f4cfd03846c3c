"""A damaged document is refused with its cause, or else is translated into a file that reads again."""

import io
import re

import docx
import pytest

from dragoman.documents import entries, extraction, formats, sniffing
from dragoman.documents.rendering import Rendering
from dragoman.errors import InputError
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.lexicons.memory import Memory
from tests.documents import kit, test_entries
from tests.documents.office import indesign, libreoffice, test_epub, test_pptx, test_xlsx
from tests.support import mutation

TBX = b"""<martif><text><body><termEntry><langSet xml:lang="en"><tig><term>hard <hi>disk</hi></term></tig>
</langSet><langSet xml:lang="de"><ntig><termGrp><term>Platte</term><termNote type="administrativeStatus">
preferredTerm</termNote></termGrp></ntig></langSet></termEntry></body></text></martif>"""
LEXICONS = {
    "terms.csv": b'Terms\nid,English (US),de,note\n1,door,T\xc3\xbcr,"a, b"\n2,"hard ""disk""",Platte,\n',
    "terms.tsv": b"door\tTor\ten\tde\nkey\tTaste\ten\tde\n",
    "terms.tbx": TBX,
    "terms.tmx": (libreoffice.SAMPLES / "sample.tmx").read_bytes(),
    "terms.xlf": test_entries.FIRST.encode(),
    "terms.xliff": test_entries.SECOND.encode(),
    "terms.po": test_entries.PO.encode(),
    "terms.mo": test_entries.compiled(test_entries.PO),
}
TEXTS = sorted(path.name for path in libreoffice.SAMPLES.iterdir() if not path.suffix.startswith(".fod"))


def opendocument(kind, media):
    content = (libreoffice.SAMPLES / f"sample.f{kind}").read_bytes()
    content = re.sub(rb"office:document\b", b"office:document-content", content)
    return libreoffice.zipped(
        {"mimetype": f"application/vnd.oasis.opendocument.{media}", "content.xml": content}
    )


def word():
    made = docx.Document()
    made.add_paragraph("Open the ").add_run("red door").bold = True
    made.add_table(1, 2).cell(0, 1).text = "A heavy\tdoor\nindeed"
    made.sections[0].header.paragraphs[0].text = "The back door"
    parts = libreoffice.members(libreoffice.saved(made))
    return libreoffice.zipped({name: part for name, part in parts.items() if len(part) < 5000})


ARCHIVES = {
    "docx": word,
    "pptx": lambda: test_pptx.DECK,
    "xlsx": lambda: test_xlsx.saved(test_xlsx.book([["Name", "Price"], ["The door", 3], ["=A2", "A key"]])),
    "idml": lambda: indesign.BROCHURE,
    "epub": lambda: test_epub.BOOK,
    "odt": lambda: opendocument("odt", "text"),
    "odp": lambda: opendocument("odp", "presentation"),
    "ods": lambda: opendocument("ods", "spreadsheet"),
}


def translates(data, name):
    units = None
    with mutation.refusing(InputError, name):
        found = sniffing.detect_format(document := kit.document(data, name))
        if found is formats.TEXT:
            return document.text()
        units = list(extraction.units(found.walk, document))
    if units is None:
        return False
    for engine in (str, kit.backwards):
        kit.units(found.walk, kit.rewritten(found.walk, data, engine, name=name), name=name)
    for into in ["txt", *["srt", "vtt"] * found.has("subtitles")]:
        rendering = Rendering(found, kit.document(data, name, output=io.BytesIO()), into)
        rendering.finish(partly=True)
    return units


def damaged(random, data):
    is_xml = (
        re.match(rb"<(\?xml|martif|package|idPkg|ncx|worksheet|workbook|sst)", data) and random.random() < 0.8
    )
    is_xml = is_xml and b"<!ENTITY" not in data
    return (mutation.as_xml if is_xml else mutation.as_text)(random, data)


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_of_text(name):
    data = (libreoffice.SAMPLES / name).read_bytes()
    mutation.campaign(name, 25, lambda random: damaged(random, data), lambda made: translates(made, name))


@pytest.mark.parametrize("kind", ARCHIVES)
def test_an_office_file(kind):
    data = ARCHIVES[kind]()

    def make(random):
        return mutation.as_archive(random, data, lambda random, _, part: damaged(random, part))

    mutation.campaign(kind, 10, make, lambda made: translates(made, f"sample.{kind}"))


@pytest.mark.parametrize("name", LEXICONS)
def test_a_glossary_or_memory(name):
    def reads(data):
        with mutation.refusing(InputError, name):
            found = list(entries.read(kit.document(data, name), strict=True))
            assert all(terms and all(map(str.strip, terms)) for entry in found for terms in entry.values())
            return Glossary(found), Memory(found)

    mutation.campaign(name, 60, lambda random: damaged(random, LEXICONS[name]), reads)
