import pytest

from dragoman.documents.html import walk
from tests.documents import kit


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<option>red<option> a\n b </option>", '<option value="red">RED<option value="a b"> A B </option>'),
        ('<option>"a" &amp; b', '<option value="&quot;a&quot; &amp; b">"A" &amp; B'),
        ("<option value>red<option :value=a>red<option>4", "<option value>RED<option :value=a>RED<option>4"),
        (
            "<optgroup label=fruit><option value=a label=pear>",
            '<optgroup label="FRUIT"><option value=a label="PEAR">',
        ),
        ("<textarea>dear\n  friend &lt;3</textarea>", "<textarea>DEAR\n  FRIEND &lt;3</textarea>"),
        ('<textarea>{"key": "word"}</textarea><input value=red><input type=hidden value=red>', None),
        (
            "<svg><text x=1>red</text><style>a{}</style></svg>",
            "<svg><text x=1>RED</text><style>a{}</style></svg>",
        ),
        ("<p translate=no>a <b translate=yes>b</b></p>", "<p translate=no>a <b translate=yes>B</b></p>"),
        ('<iframe srcdoc="<p>red"></iframe>', '<iframe srcdoc="&lt;p&gt;RED"></iframe>'),
        ("<th abbr=cost aria-description=sum>", '<th abbr="COST" aria-description="SUM">'),
    ],
)
def test_labels_are_translated_and_forms_submit_what_they_did(source, expected):
    assert kit.rewritten(walk, source) == (expected or source)


@pytest.mark.parametrize("hint", ["&shy;", "&#173;", "&#xAD;", "\xad", "<wbr>", "<wbr/>", "<wbr></wbr>"])
def test_a_place_to_break_a_word_is_not_read(hint):
    [unit] = kit.units(walk, f"<p>The gov{hint}ern{hint}ment")
    assert (unit.text, len(unit.marks)) == ("The government", 0)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<html lang=en><p dir=ltr align=left>a", '<html lang="he" dir="rtl"><p dir="rtl" align="right">א'),
        (
            "<div><p>a</div><p>a</p><pre>b</pre>",
            '<div dir="rtl"><p>א</div><p dir="rtl">א</p><pre dir="ltr">b</pre>',
        ),
        ("<body>a<input dir=ltr><code>b</code>", '<body dir="rtl">א<input dir=ltr><code dir="ltr">b</code>'),
        (
            "<body><style>.d{font-size:3em;float:left}</style>a",
            '<body dir="rtl"><style>.d{font-size:3em;float:right}</style>א',
        ),
        ("<b>a</b>", '<span dir="rtl"><b>א</b></span>'),
        (
            "<body><style>p{direction:ltr;text-align:left}nav{float:left}.dropcap{float:left}</style>a",
            '<body dir="rtl"><style>p{direction:rtl;text-align:right}'
            "nav{float:left}.dropcap{float:right}</style>א",
        ),
    ],
)
def test_a_page_in_hebrew_runs_from_the_right(source, expected):
    assert kit.rewritten(walk, source, lambda text: text.replace("a", "א"), to="he") == expected


def test_only_a_page_that_was_written_from_the_right_loses_that_direction():
    assert kit.rewritten(walk, "<html dir=rtl><p>שלום", lambda _: "Hallo") == '<html dir="ltr"><p>Hallo'
    quoting = "<html><p>THE WORD FOR PEACE:<p dir=rtl>שלום"
    assert kit.rewritten(walk, quoting) == quoting


def test_a_label_that_is_submitted_stays_with_a_warning():
    assert list(walk(document := kit.document("<input type=submit name=action value=Save>"))) == []
    assert [each.code for each in document.warnings] == ["not_translated"]
