import re
from xml.etree import ElementTree

import pytest

from dragoman import InputError
from dragoman.documents import sniffing
from dragoman.documents.bilingual import xliff
from tests.documents import kit
from tests.documents.bilingual.test_xliff import first, targets, unit

DRAFT = 'conf="Draft" origin="mt" origin-system="Dragoman"'


def trados(*units, language="de-DE"):
    namespace = 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"'
    return first("".join(units), language).replace("<xliff ", f"<xliff {namespace} ")


def memoq(*units):
    return first("".join(units), "de-de").replace("<xliff ", '<xliff xmlns:mq="MQXliff" ')


def paragraph(*segments):
    """A Trados unit, from each segment's source, target and status. A target of None has no mark."""
    sources, written, definitions = [], [], []
    for number, (source, target, status) in enumerate(segments, 1):
        mark = f'<mrk mtype="seg" mid="{number}_x0020_a">{{}}</mrk>'
        sources.append(mark.format(source))
        written += [] if target is None else [mark.format(target)]
        definitions.append(f'<sdl:seg id="{number} a" {status}/>')
    rest = f"<seg-source>{' '.join(sources)}</seg-source><target>{' '.join(written)}</target>"
    whole = " ".join(source for source, _, _ in segments)
    return unit(whole, f"{rest}<sdl:seg-defs>{''.join(definitions)}</sdl:seg-defs>")


def segments(content, engine=str.upper):
    return re.findall(r'<mrk mtype="seg"[^>]*?(?:/>|>(.*?)</mrk>(?= <mrk|$))', targets(content, engine)[0])


@pytest.mark.parametrize(
    ("target", "status", "expected"),
    [
        ("", "", None),
        (None, "", None),
        ('<g id="1"/>', "", None),
        ('<g id="1"> </g><mrk mtype="x-sdl-location" mid="x"/>', 'origin="interactive"', None),
        ('Press <g id="1">it</g>.', "", None),
        ('Press <g id="1">it</g>.', 'conf="Draft" origin="source"', None),
        ('Press <g id="1">it</g>.', 'conf="Draft" origin="tm" percent="100"', 'Press <g id="1">it</g>.'),
        ('Press <g id="1">it</g>.', 'conf="Translated" origin="source"', 'Press <g id="1">it</g>.'),
        ("Drücken.", 'conf="Draft" origin="interactive"', "Drücken."),
        ("Drücken.", "", "Drücken."),
        ("", 'locked="true"', ""),
        (None, 'locked="true"', ""),
        ("", 'conf="ApprovedSignOff"', ""),
    ],
)
def test_each_trados_segment_is_judged_by_itself(target, status, expected):
    done = ("Yes.", "Ja.", 'conf="Translated"')
    content = trados(paragraph(done, ('Press <g id="1">it</g>.', target, status), ("Go.", "", "")))
    translated = 'PRESS <g id="1">IT</g>.'
    assert segments(content) == ["Ja.", translated if expected is None else expected, "GO."]
    written = kit.rewritten(xliff.walk, content)
    assert written.count('origin="mt"') == 1 + (expected is None)
    assert '<sdl:seg id="1 a" conf="Translated"/>' in written
    assert kit.rewritten(xliff.walk, written, kit.backwards) == written


def test_a_draft_is_no_match_and_the_file_has_a_byte_order_mark():
    written = kit.rewritten(xliff.walk, trados(paragraph(("Go.", "", 'percent="80" text-match="Source"'))))
    assert f'<sdl:seg id="1 a" {DRAFT}/>' in written
    assert written.startswith("\ufeff<?xml")


def test_what_has_no_words_is_copied_into_an_empty_target():
    assert segments(trados(paragraph(("4.2", "", ""), ('<x id="1"/>', "", "")))) == ["4.2", '<x id="1"/>']
    assert targets(first(unit("42", "<target/>") + unit("43"))) == ["42"]


def test_a_segment_that_fails_keeps_its_status():
    content = trados(paragraph(("Go.", "", "")))
    assert DRAFT not in kit.rewritten(xliff.walk, content, None)


def test_one_translated_segment_settles_the_language():
    content = trados(paragraph(("Yes.", "Oui.", ""), ("Go.", "", "")), language="fr-FR")
    with pytest.raises(InputError, match="translations into French"):
        kit.units(xliff.walk, content)


def test_locked_text_in_a_target_has_a_unit_of_its_own():
    lock = '<trans-unit id="lockTU_{}" translate="no"><source>Acme</source></trans-unit>'
    text = paragraph(('Ask <x id="locked1" xid="lockTU_b"/>.', "", "")).replace("lockTU_b", "lockTU_a", 1)
    root = ElementTree.fromstring(kit.rewritten(xliff.walk, trados(lock.format("a"), lock.format("b"), text)))
    locks = {each.get("id"): each.findtext("{*}source") for each in root.findall(".//*[@translate='no']")}
    assert sorted(code.get("xid") for code in root.findall(".//{*}x")) == sorted(locks)
    assert list(locks.values()) == ["Acme"] * 3


@pytest.mark.parametrize("kind", ['mtype="x-sdl-deleted"', 'mtype="x-mq-tc" mq:tctype="del"'])
def test_deleted_text_is_not_translated(kind):
    content = memoq(unit(f"The <mrk {kind}>old </mrk>door"))
    assert kit.texts(xliff.walk, content) == ["The door"]
    assert f"<mrk {kind}>old </mrk>" in targets(content)[0]


BOLD = '<bpt id="1" ctype="bold">{{}}</bpt>{}<ept id="1">{{}}</ept><ph id="2">&lt;mq:ch val="x" /&gt;</ph>'


@pytest.mark.parametrize(
    ("target", "attributes", "is_translated"),
    [
        ("", 'mq:status="NotStarted"', True),
        ("", 'mq:status="PartiallyEdited" mq:percent="70"', True),
        ("Go", 'mq:status="NotStarted" mq:locked="false"', True),
        ("Go", 'mq:status="PreTranslated"', False),
        ("Los", 'mq:status="PartiallyEdited"', False),
        ("", 'mq:status="NotStarted" mq:locked="locked"', False),
        ("", 'mq:status="ManuallyConfirmed"', False),
        ("Go", 'mq:status="Proofread"', False),
    ],
)
def test_memoq_statuses(target, attributes, is_translated):
    done = unit("Yes", "<target>Ja</target>", ' mq:status="Reviewer1Confirmed"')
    history = "<mq:insertedmatch><source>Went</source><target>Ging</target></mq:insertedmatch>"
    row = unit(BOLD.format("Go"), f"<target>{BOLD.format(target)}</target>{history}", f" {attributes}")
    content = memoq(done, row)
    assert targets(content) == ["Ja", BOLD.format("GO" if is_translated else target), "Ging"]
    written = kit.rewritten(xliff.walk, content)
    assert ('mq:status="MachineTranslated"' in written) == is_translated
    assert "mq:percent" not in written


@pytest.mark.parametrize("extension", ["sdlxliff", "mqxliff"])
def test_the_tools_extensions_name_the_format(extension):
    assert sniffing.detect_format(kit.document(memoq(), f"a.docx.{extension}"), extension).name == "xliff"
