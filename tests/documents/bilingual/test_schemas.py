"""XLIFF that is valid by OASIS's schemas stays so, and a review file is."""

import io

import pytest

from dragoman.documents.bilingual import xliff
from dragoman.documents.review.writing import ReviewSegment, ReviewWriter
from dragoman.errors import Problem
from dragoman.text.markup import Mark, Marked
from tests.documents import kit
from tests.documents.bilingual.test_xliff import TANGLED
from tests.documents.xml_rules.kit import hostile
from tests.support import xmllint
from tests.support.paths import SAMPLES

MORE_1 = [
    *(f"<source>{each}</source>" for each in TANGLED),
    '<source>{N, plural, one {One <g id="g">car</g>} other {# <x id="x"/> cars}}</source>',
    '<source xml:lang="en">One. Two.</source><seg-source><mrk mtype="seg" mid="1">One.</mrk> '
    '<mrk mtype="seg" mid="2">Two.</mrk></seg-source><note>Why</note>',
    '<source>Three</source><target state="new"/><alt-trans><target>Drei</target></alt-trans>',
]
MORE_2 = [
    '<segment><source>{N, plural, one {One <pc id="1">car</pc>} other {# <ph id="2"/> cars}}'
    "</source></segment>",
    '<originalData><data id="d">b</data></originalData><segment state="initial"><source xml:space="preserve">'
    'One <sc id="1" dataRef="d"/>two<ec startRef="1" dataRef="d"/> <cp hex="0001"/> '
    '<mrk id="m" translate="no">three</mrk></source><target/></segment>',
    '<segment><source xml:lang="en">One <sm id="a" type="term"/>two.</source></segment><ignorable><source> '
    '<ph id="p"/></source></ignorable><segment><source>Three<em startRef="a"/> four.</source></segment>',
]


@pytest.mark.parametrize(
    ("name", "holder", "more", "schema"),
    [
        ("sample.xlf", "trans-unit", MORE_1, xmllint.XLIFF_1),
        ("sample.xliff", "unit", MORE_2, xmllint.XLIFF_2),
    ],
)
def test_a_translation_is_valid(name, holder, more, schema):
    units = "".join(f'<{holder} id="u{number}">{each}</{holder}>' for number, each in enumerate(more))
    source = (SAMPLES / name).read_text(encoding="utf-8").replace("<group", f"{units}<group")
    source = source.replace('<unit id="brand"', f'{units}<unit id="brand"')
    engines = [str, kit.backwards, *map(hostile, range(6))]
    written = [kit.rewritten(xliff.walk, source, each, to=to) for each in engines for to in ("de-CH", "pl")]
    assert written[0].count("<target") > len(more)
    assert xmllint.faults(schema, source, *written) == ""
    assert xmllint.faults(schema, written[0].replace('state="', 'state="not-')) != ""


def test_a_review_file_with_all_that_it_may_hold_is_valid():
    kept = {"kept": {"[X1X]": 0, "[X2X]": 0}, "shown": {"[X1X]": "<a>", "[X2X]": " "}}
    unit = Marked("One [X1X] two \x01[X2X]\x01", [Mark(0, 3, 0), Mark(4, 4, 1)], id='a "b"\n', **kept)
    segments = [
        ReviewSegment(source=unit, translation=None),
        ReviewSegment(source=unit, translation=unit, is_reviewed=True),
        ReviewSegment(source=unit, translation=unit, engine="memory", match=100),
        ReviewSegment(
            source=unit, translation=unit, engine="memory", match=80, alternatives=[Marked("Eins")]
        ),
        ReviewSegment(source=unit, translation=unit, confidence=0.5, warnings=[Problem("code", "<\0>")]),
    ]
    files = []
    for source, own in [("en", segments), (None, [])]:
        writer = ReviewWriter(file := io.BytesIO(), "a & b.docx", source, "zh-Hant")
        for segment in own:
            writer.add(segment)
        writer.finish()
        files.append(file.getvalue())
    assert xmllint.faults(xmllint.XLIFF_1, *files) == ""
