import re

import pytest
from hypothesis import given, settings
from lxml import etree

from dragoman.documents.tagged import Tagged
from dragoman.errors import InputError
from tests.documents import kit


def walk(source, **options):
    def run(document):
        document.write((yield from Tagged(**options)(document, source)))

    return run


def shouted(source, **options):
    def engine(sentence):
        return re.sub(r"[a-zé]+", lambda word: word[0].upper(), sentence)

    return kit.rewritten(walk(source, **options), "", engine)


@pytest.mark.parametrize(
    "tag",
    [
        '<x id="7"></x>',
        '<x id="7"/>',
        "<x id='7' />",
        '<x  z = "1"\n a=\'"&gt;&#65;>\'></x >',
        '<xliff:g xmlns:a="b"/>',
        "<keep>as <b>it</b> &quot;is&#34;</keep>",
        "&product;",
    ],
)
def test_a_tag_comes_back_as_it_was_written(tag):
    assert shouted(f"open {tag} now", ignored=["keep"]) == f"OPEN {tag} NOW"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("it&#x27;s &quot;a&quot; &amp; b &lt; c > d", "IT&#x27;S &quot;A&quot; &amp; B &lt; C > D"),
        ("a&apos;b c'd e&#39;f&nbsp;g&#10;h", "A&apos;B C'D E&#39;F&nbsp;G&#10;H"),
        ("open <b  c='d'>it</b >\r\nnow", "OPEN <b  c='d'>IT</b >\r\nNOW"),
        ("<?page 2?>go.<!-- a <b> note -->", "<?page 2?>GO.<!-- a <b> note -->"),
        ("<p><![CDATA[you & me]]></p>", "<p><![CDATA[YOU & ME]]></p>"),
        ("see <![CDATA[you & me]]> &amp; go", "SEE <![CDATA[YOU & ME]]> &amp; GO"),
        ("<!DOCTYPE d>\n<d>\n <e></e>\n <p>go</p>\n</d>", "<!DOCTYPE d>\n<d>\n <e></e>\n <p>GO</p>\n</d>"),
    ],
)
def test_text_keeps_its_spelling(source, expected):
    assert shouted(source) == expected


def test_lines_are_joined_only_if_the_sender_asks():
    source = "<p>\n  The red\n  door.\n  It is new.\n</p>"
    assert kit.texts(walk(source, unwrapping=True), "") == ["\n  The red door.\n  It is new.\n"]
    assert kit.texts(walk(source), "") == [source[3:-4]]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a\nb & c", "line 2: not valid XML: an & must be written"),
        ("a < b", "a < is not written"),
        ("<a b=c>d</a>", "malformed"),
        ("<a><b>c</a></b>", "does not match"),
        ("<a>b", "not closed"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "declares XML entities"),
        ("<a>" * 2000, "limits.depth"),
    ],
)
def test_what_is_not_xml_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        shouted(source)


@settings(max_examples=40)
@given(kit.HOSTILE)
def test_no_answer_becomes_markup(engine):
    source = 'Open <b>the <x id="1"></x> door</b> > <![CDATA[and go]]> now.'
    root = etree.fromstring(f"<r>{kit.rewritten(walk(source), '', engine)}</r>")
    assert sorted(each.tag for each in root.iter()) == ["b", "r", "x"]
