import io
import zipfile

import pytest
from lxml import etree

from dragoman.documents import sniffing
from dragoman.documents.office.idml import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.office.indesign import BOLD, BROCHURE, package, paragraph, run
from tests.documents.office.libreoffice import members, zipped
from tests.documents.xml_rules.kit import hostile

STORY = "Stories/Story_0.xml"


def story(content, engine=str.upper, **options):
    return members(kit.rewritten(walk, content, engine, **options))[STORY].decode()


def test_a_story():
    assert kit.texts(walk, BROCHURE) == [
        "Water the young roses in the garden.",
        "See page  for more",
        "It takes an hour.",
        "The red door",
    ]
    written = story(BROCHURE)
    assert run("YOUNG ROSES", BOLD) in written
    assert '<HyperlinkTextSource Self="link"><Content>THE GARDEN</Content></HyperlinkTextSource>' in written
    assert "<Content>SEE PAGE <?ACE 18?> FOR MORE</Content>" in written
    assert "<Content><?ACE 4?>\tIT TAKES AN HOUR.</Content>" in written


def test_no_answer_loses_or_repeats_anything_or_puts_text_outside_a_range():
    def shape(text):
        root = etree.fromstring(text.encode())
        assert not root.xpath(
            "//Content[not(ancestor::*[contains(name(), 'Range')][1][self::CharacterStyleRange])]"
        )
        names = ("Br", "Footnote", "HyperlinkTextSource", "Cell", "processing-instruction()")
        return [root.xpath(f"count(//{name})") for name in names]

    for seed in range(20):
        assert shape(story(BROCHURE, hostile(seed))) == [2, 1, 1, 1, 2]


def test_tagged_text_changes_notes_and_line_breaks():
    tagged = f'<XMLElement Self="x"><XMLAttribute Name="a"/>{run("red", BOLD)}{run(" door")}</XMLElement>'
    unseen = '<Change ChangeType="DeletedText"><Content>old</Content></Change>'
    unseen += f"<Note>{paragraph(run('Check'))}</Note>"
    content = package(paragraph(run("Open\u2028the "), tagged, run(unseen), run(" now")))
    assert kit.texts(walk, content) == ["Open\nthe red door now"]
    written = story(content)
    assert tagged.replace("red", "RED").replace("door", "DOOR") in written
    assert unseen in written
    assert "OPEN\u2028THE" in written


def test_pictures_that_change_places_keep_their_own_texts():
    rose, tulip = (
        f'<Rectangle Self="{name}"><ObjectExportOption CustomAltText="A {name}"/></Rectangle>'
        for name in ("rose", "tulip")
    )
    content = package(paragraph(run("Plant "), run(rose), run(" before "), run(tulip), run(" today")))
    written = story(content, kit.backwards)
    assert written.index('CustomAltText="tulip A"') < written.index('CustomAltText="rose A"')


def test_stories_come_by_page_and_place():
    def frame(number, x, y, before="n"):
        place = f'ItemTransform="1 0 0 1 {x} {y}"'
        return f'<TextFrame ParentStory="{number}" PreviousTextFrame="{before}" {place}/>'

    spread = '<Page ItemTransform="1 0 0 1 -500 0"/><Page ItemTransform="1 0 0 1 0 0"/>'
    spread += frame(0, 10, 0) + frame(0, -490, 0, "f") + frame(1, -400, 300) + frame(2, -100, 20)
    spread += '<Rectangle><ObjectExportOption CustomAltText="A rose"/></Rectangle>'
    stories = [paragraph(run(text)) for text in ("Right", "Below", "Above", "Unplaced", "Anchored")]
    stories[2] += paragraph(run(frame(4, 0, 0)))
    texts = kit.texts(walk, package(*stories, spread=spread))
    assert texts == ["Above", "Anchored", "Below", "Right", "Unplaced", "A rose"]


@pytest.mark.parametrize(
    ("to", "name"), [("de-CH", "de_CH_2006"), ("pt-BR", "Portuguese: Brazilian"), ("sw", "[No Language]")]
)
def test_the_language(to, name):
    parts = members(kit.rewritten(walk, BROCHURE, to=to))
    styles = etree.fromstring(parts["Resources/Styles.xml"])
    assert styles.xpath("//@AppliedLanguage") == [f"$ID/{name}", "$ID/[No Language]"]
    assert f'Name="$ID/{name}"' in parts["designmap.xml"].decode()
    assert b"<?aid " in parts["designmap.xml"]


def test_the_direction():
    assert "RightToLeft" not in story(BROCHURE)
    written = story(BROCHURE, to="ar")
    assert 'StoryDirection="RightToLeftDirection"' in written
    assert '"RightAlign" Composer="HL Composer Optyca" ParagraphDirection="RightToLeftDirection"' in written


def test_the_package():
    backwards = zipped(dict(reversed(members(BROCHURE).items())))
    assert sniffing.detect_format(kit.document(backwards, "a.zip")).name == "idml"
    first = zipfile.ZipFile(io.BytesIO(kit.rewritten(walk, backwards))).infolist()[0]
    assert (first.filename, first.compress_type) == ("mimetype", zipfile.ZIP_STORED)
    with pytest.raises(InputError, match=f"its part {STORY} is missing"):
        kit.units(walk, zipped({name: part for name, part in members(BROCHURE).items() if name != STORY}))
