"""A document goes out as XLIFF, and comes back through `memory`."""

import io
import json
import random

import docx
import pytest
from lxml import etree

from dragoman.documents import entries, sniffing
from dragoman.documents.review import tagging
from dragoman.documents.review.codes import InlineCodes
from dragoman.errors import Conflict, InputError
from tests.documents import kit
from tests.documents.office.libreoffice import SAMPLES
from tests.documents.test_fuzz import ARCHIVES, TEXTS
from tests.support import xmllint

FAKE = {"source": "en", "profile": "fake"}


class Review:
    """A document that has been sent out for review."""

    def __init__(self, dragoman, folder, name, content):
        self.dragoman, self.source, self.path = dragoman, folder / name, folder / "review.xlf"
        self.source.write_bytes(content.encode() if isinstance(content, str) else content)
        self.translate(self.path)

    def translate(self, output, **options):
        return self.dragoman.translate_file(self.source, "de", output=output, **FAKE, **options).translations[
            0
        ]

    def edit(self, old, new, count=1):
        """As in a text editor."""
        text = self.path.read_text()
        assert old in text
        self.path.write_text(text.replace(old, new, count))

    def back(self):
        self.result = self.translate(output := self.source.with_stem("back"), memory=self.path)
        return output.read_bytes()

    def entries(self):
        return list(entries.read(kit.document(self.path.read_bytes()), strict=False))


@pytest.fixture
def send(faked, engine, tmp_path):
    return lambda name, content: Review(faked, tmp_path, name, content)


def sample(name):
    return (f"sample.{name}", ARCHIVES[name]()) if name in ARCHIVES else (name, (SAMPLES / name).read_bytes())


EVERY_FORMAT = [name for name in [*TEXTS, *ARCHIVES] if not name.endswith((".xlf", ".xliff"))]


def texts_of(name, content):
    document = kit.document(content, name, source="en")
    return [unit.plain for unit in kit.units(sniffing.detect_format(document, None).walk, content, name=name)]


@pytest.mark.parametrize("kind", EVERY_FORMAT)
def test_an_untouched_review_comes_back_as_it_stood_with_no_translator(send, engine, kind):
    review = send(*sample(kind))
    assert xmllint.faults(xmllint.XLIFF_1, review.path.read_bytes()) == ""
    review.translate(direct := review.source.with_stem("direct"))
    engine.answer, engine.saw = str.lower, []
    if kind in ARCHIVES:
        assert texts_of(direct.name, review.back()) == texts_of(direct.name, direct.read_bytes())
    elif kind != "sample.tmx":  # It has the time in it.
        assert review.back() == direct.read_bytes()
    assert engine.saw == []
    with pytest.raises(InputError, match="drafts do not count"):
        review.entries()


@pytest.mark.parametrize("kind", EVERY_FORMAT)
def test_every_format_takes_new_words_with_pairs_that_are_moved_dropped_or_repeated(send, kind):
    review, chance = send(*sample(kind)), random.Random(kind)
    tree = etree.parse(review.path)
    targets = list(tree.iterfind(".//{*}trans-unit/{*}target"))
    for target in targets:
        for pair in list(target.iter("{*}g")):
            if (choice := chance.randrange(3)) == 0 and pair.text not in ("GUIDE", "WATER THEM"):  # Titles
                pair.tag = "dropped"
            elif choice == 1:
                etree.SubElement(target, pair.tag, pair.attrib).text = "nochmal"
        etree.strip_tags(target, "dropped")
        target.text = f"Geprüft {target.text or ''}"
    tree.write(review.path)
    written = review.back()
    assert {each.code for each in review.result.warnings}.isdisjoint({"message_kept", "review_unused"})
    assert review.result.engine == "review"
    if kind in ARCHIVES:
        written = " ".join(texts_of(review.source.name, written)).encode()
    assert written.decode().count("Gepr") >= len(targets)


def word(*paragraphs):
    """Every second part of a paragraph is bold."""
    made = docx.Document()
    for parts in paragraphs:
        paragraph = made.add_paragraph()
        for place, text in enumerate(parts):
            paragraph.add_run(text).bold = place % 2 or None
    made.save(file := io.BytesIO())
    return file.getvalue()


def runs(content):
    paragraphs = docx.Document(io.BytesIO(content)).paragraphs
    return [[(run.text, bool(run.bold)) for run in each.runs if run.text] for each in paragraphs]


def test_edits_arrive_exactly_with_their_formatting_and_equal_sources_stay_apart(send):
    review = send("report.docx", word(["Open the ", "red", " door now."], ["Close"], ["Close"], ["Close"]))
    review.edit('OPEN THE <g id="1">RED</g> DOOR NOW.', '<g id="1">Jetzt</g>  die rote &lt;Tür&gt; auf')
    review.edit(">CLOSE<", ">Schließen<")
    review.edit(">CLOSE<", ">Close<")
    assert runs(review.back()) == [
        [("Jetzt", True), ("  die rote <Tür> auf", False)],
        [("Schließen", False)],
        [("Close", False)],
        [("CLOSE", False)],
    ]
    assert [each["de"] for each in review.entries()] == [
        ["<g1>Jetzt</g1> die rote <Tür> auf"],
        ["Schließen"],
        ["Close"],
    ]


def test_a_confirmed_segment_is_peoples_work_and_one_that_a_tool_only_rewrapped_is_not(send):
    review = send("a.json", '{"a": "One cat", "b": "Two dogs"}')
    review.edit('state="needs-review-translation"', 'state="signed-off"')
    review.edit("TWO DOGS", '<mrk mtype="seg" mid="1">TWO\n   DOGS</mrk>')
    review.edit(' state-qualifier="mt-suggestion"', "", 2)
    assert [each["de"] for each in review.entries()] == [["ONE CAT"]]


def test_a_second_round_keeps_what_is_reviewed_apart_from_what_is_not(send, tmp_path):
    review = send("a.json", r'["One cat.", "A bell\u0007 rings.\r\nIt does."]')
    review.edit("ONE CAT.", "Eine Katze.")
    review.translate(second := tmp_path / "second.xlf", memory=review.path)
    states = [each.get("state") for each in etree.parse(second).iterfind(".//{*}trans-unit/{*}target")]
    assert states == ["translated", "needs-review-translation"]
    review.path = second
    assert json.loads(review.back()) == ["Eine Katze.", "A BELL\a RINGS.\r\nIT DOES."]


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("Hallo", "segment 1, the placeholder {name} is missing"),
        ('<ph id="1"/> und <ph id="1"/>', "more often than in the source"),
        ('<ph id="1"/> <g id="7">du</g>', "the source has no code <7>"),
        ('<ph id="1"/> und {other}', "{other} is not in the source"),
    ],
)
def test_a_segment_that_would_break_its_string_is_refused_by_name(send, new, cause):
    review = send("a.json", '{"a": "Hello {name}"}')
    review.edit('HELLO <ph id="1">{name}</ph>', new)
    with pytest.raises(InputError, match=r"review.xlf, line \d+: ") as raised:
        review.back()
    assert cause in str(raised.value)


def test_a_placeholder_may_be_typed_out(send):
    review = send("a.json", '{"a": "Hello {name}"}')
    review.edit('HELLO <ph id="1">{name}</ph>', "{name}, hallo")
    assert json.loads(review.back()) == {"a": "{name}, hallo"}


def test_a_revised_document_takes_what_still_fits_and_names_what_does_not(send):
    review = send("a.md", "One cat.\n\nTwo dogs.\n\nThree birds.\n")
    review.edit("ONE CAT.", "Eine Katze.")
    review.edit("TWO DOGS.", "Zwei Hunde.")
    review.source.write_text("A fish.\n\nTwo dogs.\n\nThree birds.\n")
    assert review.back() == b"A FISH.\n\nZwei Hunde.\n\nTHREE BIRDS.\n"
    assert [(each.code, each.message[-3:]) for each in review.result.warnings] == [("review_unused", ": 1")]


def test_another_document_gets_no_drafts(send, engine):
    review = send("a.md", "One cat.\n\nTwo dogs.\n\nThree birds.\n\nFour fish.\n\nFive ants.\n")
    review.edit("ONE CAT.", "Eine Katze.")
    review.source.write_text("One cat.\n\nTwo dogs.\n")
    engine.answer = str.lower
    assert (review.back(), review.result.warnings) == (b"Eine Katze.\n\ntwo dogs.\n", ())


def test_a_review_that_people_have_changed_is_replaced_only_on_request(send):
    review = send("a.md", "One cat.\n")
    review.translate(review.path)
    review.edit("</trans-unit>", "<note>Ask marketing</note></trans-unit>")
    with pytest.raises(Conflict, match="--overwrite"):
        review.translate(review.path)
    assert "marketing" in review.path.read_text()
    review.translate(review.path, overwrite=True)
    assert "marketing" not in review.path.read_text()


@pytest.mark.parametrize("kind", EVERY_FORMAT)
def test_a_unit_is_the_same_after_it_has_been_a_tagged_string(kind):
    name, content = sample(kind)
    found = sniffing.detect_format(kit.document(content, name), None)
    for unit in kit.units(found.walk, content, name=name, source="en"):
        codes = InlineCodes(unit)
        again = codes.unit(tagging.parsed(codes, tagging.tagged(codes, unit)))
        assert (again.text, list(again.marks)) == (unit.text, list(unit.marks))


def test_an_xliff_file_is_its_own_review_and_its_drafts_are_not_skipped_in_silence(send, caplog):
    units = "".join(
        f'<trans-unit id="{each}"><source>A {each}</source></trans-unit>' for each in ("cat", "dog")
    )
    review = send(
        "a.xlf", f'<xliff version="1.2"><file source-language="en"><body>{units}</body></file></xliff>'
    )
    review.edit("needs-review-translation", "translated")
    assert [each["de"] for each in review.entries()] == [["A CAT"]]
    assert "1 of its segments are marked as a machine's drafts" in caplog.text
