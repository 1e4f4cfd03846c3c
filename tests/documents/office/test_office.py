"""Files that LibreOffice made, and that it opens again."""

import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from dragoman.documents.office import docx, epub, odf, pptx, xlsx
from dragoman.documents.office.archive import kind_of
from tests.documents import kit
from tests.documents.office import libreoffice

WALKS = {"docx": docx.walk, "pptx": pptx.walk, "xlsx": xlsx.walk, "epub": epub.walk} | dict.fromkeys(
    ["odt", "odp", "ods"], odf.walk
)
EVERYWHERE = {"The city museum", "The garden is closed.", "Old maps"}
PROSE = {"Your visit", "The door is heavy.", "Please check the hours.", "A red square", "The first floor"}
TEXT = {*EVERYWHERE, *PROSE, "Open the red door and read the rules first. Children are welcome."}
TALK = {*EVERYWHERE, *PROSE, "Open the red door and read the rules first."}
TABLE = {*EVERYWHERE, "It opens the red door.", "Please check the price.", "Things that we sell"}
EXPECTED = {"docx": TEXT, "odt": TEXT, "pptx": TALK, "odp": TALK, "xlsx": TABLE, "ods": TABLE}
# The elements that hold formatting or white space, whose number may change.
INLINE = re.compile(r".*}(r|t|rPr|span|s|br|tab|line-break)")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return {
        kind: path.read_bytes() for kind, path in libreoffice.made(tmp_path_factory.mktemp("office")).items()
    }


def trees(data):
    parts = libreoffice.members(data).items()
    return {name: ElementTree.XML(part) for name, part in parts if part.startswith(b"<?xml")}


def structure(element):
    inner = () if element.tag.endswith("}rPr") else element
    return sum(map(structure, inner), Counter([] if INLINE.fullmatch(element.tag) else [element.tag]))


@pytest.mark.parametrize("kind", WALKS)
def test_a_file_is_known_by_its_content(files, kind):
    assert kind_of(kit.document(files[kind])) == kind
    bare = {name: part for name, part in libreoffice.members(files[kind]).items() if name != "mimetype"}
    assert kind_of(kit.document(libreoffice.zipped(bare))) == kind


@pytest.mark.parametrize("kind", EXPECTED)
def test_all_that_a_reader_sees_is_translated_and_no_more(files, kind):
    found = set(kit.texts(WALKS[kind], files[kind]))
    assert found >= EXPECTED[kind]
    assert not re.search(r"never|Click|in all|Editor|Shop|example\.org|<footer>", " ".join(found))
    again = kit.texts(WALKS[kind], kit.rewritten(WALKS[kind], files[kind]))
    assert {text.replace("<number>", "<NUMBER>") for text in again} == {text.upper() for text in found}


@pytest.mark.parametrize("engine", [str, None])
@pytest.mark.parametrize("kind", WALKS)
def test_with_no_change_to_the_words_only_the_language_changes(files, kind, engine):
    def content(data):
        return {
            name: [
                (
                    each.tag,
                    {key: value for key, value in each.items() if not re.search("lang|country", key)},
                    each.text,
                    each.tail,
                )
                for each in tree.iter()
                if not each.tag.endswith(("}lang", "}language"))
            ]
            for name, tree in trees(data).items()
        } | {"order": list(libreoffice.members(data))}

    assert content(kit.rewritten(WALKS[kind], files[kind], engine, to="en")) == content(files[kind])


@pytest.mark.parametrize("kind", WALKS)
@settings(max_examples=8)
@given(engine=kit.HOSTILE)
def test_whatever_comes_back_the_structure_is_the_same(files, kind, engine):
    before, after = trees(files[kind]), trees(kit.rewritten(WALKS[kind], files[kind], engine))
    assert list(map(structure, after.values())) == list(map(structure, before.values()))


def test_an_opendocument_file_gets_the_new_language(files):
    written = libreoffice.members(kit.rewritten(odf.walk, files["odt"], to="pt-BR"))
    assert set(re.findall(rb'fo:(?:language|country)="(\w+)"', written["styles.xml"])) == {b"pt", b"BR"}
    assert b"<dc:language>pt-BR<" in written["meta.xml"]


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_columns_are_found_under_a_title(files, kind):
    options = {"columns": ("description",), "id_column": "Code"}
    units = kit.units(WALKS[kind], files[kind], **options)
    assert [(unit.id, unit.text) for unit in units] == [
        ("map", "Old maps"),
        ("key", "It opens the red door."),
    ]
    after = set(kit.texts(WALKS[kind], kit.rewritten(WALKS[kind], files[kind], **options)))
    assert after >= {"Description", "Old maps", "OLD MAPS", "A small key", "The city museum"}


def test_libreoffice_shows_the_translations(files, tmp_path):
    for kind in EXPECTED:
        (tmp_path / f"{kind}.{kind}").write_bytes(kit.rewritten(WALKS[kind], files[kind], kit.backwards))
    for pdf in libreoffice.convert(sorted(tmp_path.iterdir()), "pdf", tmp_path):
        shown = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, text=True, check=True).stdout
        for words in ("museum city The", "maps Old", "closed. is garden The", " 1 "):
            assert words in " ".join(shown.split()), pdf.name


def test_libreoffice_shows_hebrew_from_the_right_and_english_from_the_left_again(files, tmp_path):
    def hebrew(text):
        return "שלום" if text == "Your visit" else re.sub(r"[a-z]", "ם", text)

    for kind in ("docx", "odt", "pptx", "odp"):
        there = kit.rewritten(WALKS[kind], files[kind], hebrew, to="he")
        back = kit.rewritten(WALKS[kind], there, lambda text: text.replace("שלום", "Hello"), to="en")
        (tmp_path / f"he-{kind}.{kind}").write_bytes(there)
        (tmp_path / f"en-{kind}.{kind}").write_bytes(back)
    for pdf in libreoffice.convert(sorted(tmp_path.iterdir()), "pdf", tmp_path):
        boxes = subprocess.run(["pdftotext", "-bbox", pdf, "-"], capture_output=True, text=True).stdout
        middle = float(re.search(r'page width="([\d.]+)', boxes)[1]) / 2
        starts = re.findall(r'xMin="([\d.]+)[^>]*>(?:Hello|שלום|םולש)<', boxes)
        assert {float(each) > middle for each in starts} == {pdf.name.startswith("he")}, pdf.name
