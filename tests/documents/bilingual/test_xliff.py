import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from dragoman import InputError
from dragoman.documents import extraction
from dragoman.documents.bilingual import xliff
from dragoman.errors import TooLarge
from tests.documents import kit
from tests.support.paths import SAMPLES

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n'


def first(body, language="de"):
    return (
        f'{HEAD}<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">'
        f'<file source-language="en" target-language="{language}"><body>{body}</body></file></xliff>\n'
    )


def second(body, language="de"):
    return (
        f'{HEAD}<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.1" srcLang="en" '
        f'trgLang="{language}"><file id="f">{body}</file></xliff>\n'
    )


def unit(source, rest="", attributes=""):
    return f'<trans-unit id="u"{attributes}><source>{source}</source>{rest}</trans-unit>'


def segment(source, rest="", attributes=""):
    return f'<unit id="u"><segment{attributes}><source>{source}</source>{rest}</segment></unit>'


def targets(content, engine=str.upper, **options):
    written = kit.rewritten(xliff.walk, content, engine, **options)
    return re.findall(r"(?s)<target[^>]*(?<!/)>(.*?)</target>", written)


@pytest.mark.parametrize("name", ["sample.xlf", "sample.xliff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_file_changes_by_its_targets_alone(name, end):
    source = (SAMPLES / name).read_text(encoding="utf-8").replace("\n", end)
    untouched = kit.rewritten(xliff.walk, source, None)
    assert re.sub(' (target-language|trgLang)="de"', "", untouched) == source
    written = kit.rewritten(xliff.walk, source, str)
    pairs = re.findall(rf"( +)<source>(.*)</source>{end}\1<target[^>]*>\2</target>{end}", written)
    assert len(pairs) == 3
    assert kit.rewritten(xliff.walk, written) == written
    document = kit.document(source)
    assert all(each.id for each in extraction.units(xliff.walk, document))
    assert document.declared == "en"


def test_what_is_translated_or_forbidden_is_not_asked_for():
    allowed = unit("allowed", "", ' translate="yes"')
    body = (
        unit("kept", '<target state="needs-review-translation">behalten</target>')
        + unit("same", "<target>same</target>")
        + unit("approved", "", ' approved="yes"')
        + unit("final", '<target state="final"/>')
        + f'<group translate="no"><group>{unit("forbidden")}{allowed}</group></group>'
        + unit("blank", "<target> </target>")
        + unit("new", '<target state="new">new</target>')
        + unit("stale", '<target state="needs-translation">alt</target>')
        + unit("other", "<alt-trans><source>others</source><target>andere</target></alt-trans>")
    )
    assert kit.texts(xliff.walk, first(body)) == ["allowed", "blank", "new", "stale", "other"]
    assert f"<target {REVIEW}>OTHER</target><alt-trans><source>others" in kit.rewritten(
        xliff.walk, first(body)
    )


def test_the_states_of_version_2():
    body = (
        segment("kept", "<target>behalten</target>", ' state="initial"')
        + segment("final", "<target/>", ' state="final"')
        + segment("copy", "<target>copy</target>", ' state="initial"')
        + f'<group id="g" translate="no">{segment("forbidden")}</group>'
    )
    assert targets(second(body)) == ["behalten", "COPY"]
    assert '<segment state="translated" subState="dragoman:needs-review"><source>copy' in kit.rewritten(
        xliff.walk, second(body)
    )


def test_targets_that_all_repeat_their_sources_are_no_translations():
    assert targets(first(unit("one", "<target>one</target>") * 2, "en")) == ["ONE", "ONE"]


def test_a_file_holds_one_language():
    translated = unit("go", "<target>los</target>")
    assert 'target-language="de-CH"' in kit.rewritten(xliff.walk, first(translated, "de-CH"))
    relabelled = kit.rewritten(xliff.walk, first(unit("go", '<target xml:lang="fr"/>'), "fr"))
    assert relabelled == first(unit("go", f'<target xml:lang="de" {REVIEW}>GO</target>'))
    for content in (first(translated), second(segment("go", "<target>los</target>"))):
        with pytest.raises(InputError, match=r"into German \(de\).*into French \(fr\)"):
            kit.units(xliff.walk, content, targets=("de", "fr"))


def test_several_files():
    other = f'<file source-language="en-GB"><body>{unit("two")}</body></file></xliff>'
    content = first(unit("one")).replace("</xliff>", other)
    assert targets(content) == ["ONE", "TWO"]
    assert kit.rewritten(xliff.walk, content).count('target-language="de"') == 2
    with pytest.raises(InputError, match="source languages en and es"):
        kit.units(xliff.walk, content.replace("en-GB", "es"))


def test_a_segmented_source_gives_a_segmented_target():
    def cut(*texts):
        return " ".join(f'<mrk mtype="seg" mid="{mid}">{text}</mrk>' for mid, text in enumerate(texts))

    source = "<seg-source>" + cut("One.", "2.", 'Go <x id="a"/>.') + "</seg-source>"
    fresh = first(unit("One. 2. Go.", source))
    assert [each.id for each in kit.units(xliff.walk, fresh)] == ["u#0", "u#2"]
    whole = cut("ONE.", "2.", 'GO <x id="a"/>.')
    assert f"</seg-source><target {REVIEW}>{whole}</target>" in kit.rewritten(xliff.walk, fresh)
    assert targets(fresh, None) == []
    begun = first(unit("One. 2. Go.", f"{source}<target>{cut('Eins.', '2.', '')}</target>"))
    assert targets(begun) == [whole.replace("ONE", "Eins")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('<g id="1">red</g> door <x id="2"/>', '<x id="2"/> door <g id="1">red</g>'),
        (
            '<bx id="1" rid="r"/>red<ex id="2" rid="r"/> door',
            'door <bx id="1" rid="r"/>red<ex id="2" rid="r"/>',
        ),
        ('<sc id="1"/>red<ec startRef="1"/> door', 'door <sc id="1"/>red<ec startRef="1"/>'),
        ('<x id="START_B_1"/>red<x id="CLOSE_B"/> door', 'door <x id="START_B_1"/>red<x id="CLOSE_B"/>'),
        ('<mrk mtype="protected">big red</mrk> door', 'door <mrk mtype="protected">big red</mrk>'),
        ('<mrk translate="no">big red</mrk> door', 'door <mrk translate="no">big red</mrk>'),
        (
            '<sm id="1" translate="no"/>big red<em startRef="1"/> door',
            'door <sm id="1" translate="no"/>big red<em startRef="1"/>',
        ),
        ('door <cp hex="0001"/>', '<cp hex="0001"/> door'),
        ("\n  big\n  red door\n  ", "\n  door red big\n  "),
        ("<![CDATA[<b>red</b> door]]>", "<![CDATA[door <b>red</b>]]>"),
        ("&lt;b&gt;red&lt;/b&gt; door", "door &lt;b&gt;red&lt;/b&gt;"),
    ],
)
def test_codes_follow_their_words(source, expected):
    assert targets(first(unit(source)), kit.backwards) == [expected]


def test_preserved_space_keeps_its_lines():
    assert targets(first(unit("a b\n  c d", "", ' xml:space="preserve"')), kit.backwards) == ["b a\n  d c"]


def test_codes_that_may_not_move():
    content = second(segment('<ph id="1" canReorder="firstNo"/> to <ph id="2" canReorder="no"/>'))
    assert targets(content) == ['<ph id="1" canReorder="firstNo"/> TO <ph id="2" canReorder="no"/>']
    assert targets(content, kit.backwards) == []


def test_a_forbidden_span_may_cross_segments():
    sources = ['One <sm id="m" translate="no"/>two.', "Three.", 'Four<em startRef="m"/>.', "Five."]
    body = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    assert kit.texts(xliff.walk, second(f'<unit id="u">{body}</unit>')) == ["Five."]


def test_a_plural_with_codes_in_its_branches():
    source = '{N, plural, one {a <pc id="1">file</pc>} other {<ph id="2"/> files}}'
    assert targets(second(segment(source), "ro"), to="ro") == [
        '{N, plural, one {A <pc id="1">FILE</pc>} few {<ph id="2"/> FILES} '
        'other {<ph id="2.copy1" copyOf="2"/> FILES}}'
    ]


TANGLED = [
    'One <bpt id="a">[</bpt>two <bpt id="b">(</bpt>three<ept id="a">]</ept> four<ept id="b">)</ept> five.',
    'One <g id="g">two <bx id="a"/>three</g> four. Five<ex id="a"/> six <it id="i" pos="open">&lt;</it>seven',
    '<ph id="p">&lt;img alt="<sub>cat</sub>"&gt;</ph> one <!-- why --><mrk mid="m" mtype="term">two</mrk>',
    '{N, select, a {one <g id="g">two</g>} other {three <x id="x"/> four}}',
    "<![CDATA[One <b>two</b> %s]]>",
]


def check_codes(engine):
    written = kit.rewritten(xliff.walk, first("".join(map(unit, TANGLED))), engine)
    units = ElementTree.fromstring(written).findall(".//{*}trans-unit")
    assert len(units) == len(TANGLED)
    for source, target in (each for each in units if len(each) == 2):
        codes = [[(code.tag, code.get("id", "")) for code in each.iter()][1:] for each in (source, target)]
        assert sorted(codes[0]) == sorted(codes[1])
        for name in "ab":
            assert [tag for tag, own in codes[0] if own == name] == [
                tag for tag, own in codes[1] if own == name
            ]
    return units


def test_overlapping_pairs_stay_in_order():
    assert all(len(each) == 2 for each in check_codes(kit.backwards))


@settings(max_examples=60)
@given(kit.HOSTILE)
def test_no_translation_breaks_the_codes(engine):
    check_codes(engine)


def test_refusals():
    with pytest.raises(InputError, match="not an XLIFF file"):
        kit.units(xliff.walk, "<tmx/>")
    starts, ends = ([f'<{name} id="{number}"/>' for number in range(300)] for name in ("bx", "ex"))
    with pytest.raises(TooLarge, match=r"limits\.depth"):
        kit.units(xliff.walk, first(unit("".join([*starts, "deep", *ends[::-1]]))))
