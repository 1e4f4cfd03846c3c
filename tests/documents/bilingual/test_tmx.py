from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from dragoman import InputError
from dragoman.documents import extraction
from dragoman.documents.bilingual import tmx
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.tmx").read_text(encoding="utf-8")


def memory(*units, source="en"):
    return f'<tmx version="1.4"><header srclang="{source}"/><body>{"".join(units)}</body></tmx>'


def unit(attributes="", **texts):
    variants = (f'<tuv xml:lang="{language}"><seg>{text}</seg></tuv>' for language, text in texts.items())
    return f"<tu {attributes}>{''.join(variants)}</tu>"


def entries(content):
    return list(tmx.entries(kit.document(content)))


def test_a_variant_is_added_where_one_is_lacking():
    assert kit.rewritten(tmx.walk, SAMPLE, None) == SAMPLE
    assert [each.id for each in kit.units(tmx.walk, SAMPLE)] == ["door", "table"]
    written = kit.rewritten(tmx.walk, SAMPLE)
    assert written.endswith(
        """      </tuv>
      <tuv xml:lang="de-DE" creationid="Dragoman">
        <prop type="x-needs-review">machine translation</prop>
        <seg>YOUR TABLE WILL BE FREE IN <ph>%d</ph> MINUTES.</seg>
      </tuv>
    </tu>
  </body>
</tmx>
"""
    )
    assert kit.rewritten(tmx.walk, written) == written
    assert kit.rewritten(tmx.walk, SAMPLE.replace("UTF-8", "UTF-16").encode("utf-16")).decode() == written


def test_each_target_gets_what_it_lacks():
    options = {"targets": ("de", "fr")}
    assert len(kit.units(tmx.walk, SAMPLE, **options)) == 3
    assert kit.rewritten(tmx.walk, SAMPLE, **options) == kit.rewritten(tmx.walk, SAMPLE)
    assert kit.rewritten(tmx.walk, SAMPLE, to="fr", **options).count('xml:lang="fr"') == 3


@pytest.mark.parametrize(
    ("said", "given", "language", "texts"),
    [("es", None, "es", ["dos"]), ("*all*", None, "en", ["two", "three"]), ("en", "es", "es", ["dos"])],
)
def test_the_source_language(said, given, language, texts):
    content = memory(unit(de="eins", en="one"), unit(en="two", es="dos"), unit(en="three"), source=said)
    document = kit.document(content, source=given)
    assert [each.text for each in extraction.units(tmx.walk, document)] == texts
    assert document.declared == language
    assert [each.code for each in document.warnings] == ["source_missing"] * (language == "es")


def test_an_empty_variant_is_filled_and_an_old_attribute_followed():
    content = memory(unit(en="one", de=""), unit(en="two")).replace("xml:lang", "lang")
    variants = ElementTree.fromstring(kit.rewritten(tmx.walk, content)).iter("tuv")
    found = [(each.get("lang"), each.findtext("seg")) for each in variants]
    assert found == [("en", "one"), ("de", "ONE"), ("en", "two"), ("de", "TWO")]


@settings(max_examples=40)
@given(kit.HOSTILE)
def test_no_translation_breaks_the_codes(engine):
    for each in ElementTree.fromstring(kit.rewritten(tmx.walk, SAMPLE, engine)).iter("tu"):
        codes = [[(code.tag, code.text) for code in segment] for segment in each.iter("seg")]
        assert codes[0] == codes[-1]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        (
            '<bpt i="1">&lt;b&gt;</bpt>a<ept i="1">&lt;/b&gt;</ept> <hi>b</hi><it pos="end">}</it>',
            "<g1>a</g1> <g2>b</g2><x3/>",
        ),
        ("a <ph>%s</ph> b <ph>{0}</ph> <ph>{{ name }}</ph>", "a %s b {0} {{ name }}"),
        (
            'a <ph>&lt;img alt="<sub>c</sub>"&gt;</ph> b<ph>{\\b}</ph><ph x="1"/><!-- c -->',
            "a <x1/> b<x2/><x3/>",
        ),
        ("a<ph>&lt;br/&gt;</ph>b", "a<s1/>b"),
    ],
)
def test_an_entry_has_placeholders_and_numbered_codes(segment, text):
    assert entries(memory(unit(en=segment, DE_de="c", xx="d"))) == [{"en": [text], "de-DE": ["c"]}]


def test_entries_come_oldest_first():
    content = memory(
        unit('creationdate="20100101T000000Z" changedate="20240101T000000Z"', en="a", de="changed"),
        unit('creationdate="20200101T000000Z"', en="a", de="made"),
        unit(en="a", de="undated"),
    )
    assert [each["de"] for each in entries(content)] == [["undated"], ["made"], ["changed"]]


def test_a_machine_translation_is_no_entry_until_someone_has_changed_it():
    written = kit.rewritten(tmx.walk, SAMPLE)
    assert entries(written) == entries(SAMPLE)
    assert len(entries(written.replace("creationid=", 'changeid="reviewer" creationid='))) == 3


def test_another_kind_of_file_is_refused():
    with pytest.raises(InputError, match="not a TMX file"):
        entries("<xliff/>")


def test_a_variant_of_codes_alone_is_no_translation():
    content = memory(unit(en="one <ph>%d</ph>", de="<ph>%d</ph>"))
    assert "<seg>ONE <ph>%d</ph></seg>" in kit.rewritten(tmx.walk, content)
