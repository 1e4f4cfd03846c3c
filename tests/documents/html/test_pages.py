import html
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman import InputError
from dragoman.documents.html.tokens import tokens
from tests.support.fakes import the_engine as engine

LEXICON = {"the": "die", "red": "rote", "door": "Tür", "open": "Öffne", "city": "Stadt", "map": "karte"}


@pytest.fixture(scope="module")
def translate(faked):
    def translate(source, answer=str.upper):
        engine.answer, engine.saw = answer, []
        return faked.translate(source, "de", source="en", profile="fake", format="html")[0]

    return translate


@pytest.mark.parametrize(
    ("source", "seen"),
    [
        ("hello <span id=name></span>, come in", "hello [X1X], come in"),
        ('<x id="0"></x> of "<ph id=1 />" files', '[X1X] of "[X2X]" files'),
        ("<i class=icon></i> save the <a id=here></a>file", "save the file"),
    ],
)
def test_an_empty_element_may_stand_for_a_word(translate, source, seen):
    result = translate(source)
    assert [each.strip() for each in engine.saw] == [seen]
    assert re.findall("<.*?>", result.text) == re.findall("<.*?>", source)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "<!DOCTYPE html><html lang=en><title>a &amp; b</title>",
            '<!DOCTYPE html><html lang="de"><title>A &amp; B</title>',
        ),
        ("<P>\n  one <B>two </B>three.\n</P>", "<P>\n  ONE <B>TWO </B>THREE.\n</P>"),
        ("<li>one<li>two <b>left open<li>x</i> y", "<li>ONE<li>TWO <b>LEFT OPEN<li>X</i> Y"),
        (
            "run <code>ls -l <b>a</b></code> now<br>and <kbd>q</kbd>",
            "RUN <code>ls -l <b>a</b></code> NOW<br>AND <kbd>q</kbd>",
        ),
        (
            'hi <span translate="NO" title="keep">@ann <i>x</i></span>!',
            'HI <span translate="NO" title="keep">@ann <i>x</i></span>!',
        ),
        (
            "<div class='a notranslate'><div>a</div>b</div>c",
            "<div class='a notranslate'><div>a</div>b</div>C",
        ),
        ("<p translate=no>a<p>b", "<p translate=no>a<p>B"),
        ("<script>if (a<b) say('<p>hi')</script><style>p{}</style><pre>a  b</pre>", None),
        (
            "see <img src=a.png alt='a \"cat\"'> <a href=/x title=go>it</a>",
            'SEE <img src=a.png alt="A &quot;CAT&quot;"> <a href=/x title="GO">IT</a>',
        ),
        ("a<!-- <b>note --> b <i></i>c", "A<!-- <b>note --> B <i></i>C"),
        ("1 < 2 &lt;b&gt; x&nbsp;y", "1 &lt; 2 &lt;B&gt; X&nbsp;Y"),
        ("use [X1X] or <code>x</code>", "USE [X1X] OR <code>x</code>"),
        ("<b>H</b>ello, <i>one. Two</i> three", "<b>H</b>ELLO, <i>ONE. TWO</i> THREE"),
        ('text <a href="never closed', 'TEXT <a href="never closed'),
        ("<b>one<br>\n  two</b><br/>", "<b>ONE<br>\n  TWO</b><br/>"),
        ("<a translate=no href=/y/>kept</a> so", "<a translate=no href=/y/>kept</a> SO"),
        ("<p><b translate=no>kept<p>one<p>two", "<p><b translate=no>kept<p>ONE<p>TWO"),
        ("<x-y translate=no><p>kept<p>too</x-y>so", "<x-y translate=no><p>kept<p>too</x-y>SO"),
        (
            "<input type=submit value=go><input type=submit name=a value=go>",
            '<input type=submit value="GO"><input type=submit name=a value=go>',
        ),
        ("", ""),
    ],
)
def test_only_what_a_reader_sees_is_translated(translate, source, expected):
    assert translate(source).text == (source if expected is None else expected)


def test_a_sentence_is_translated_whole_and_its_tags_follow_their_words(translate):
    def backwards(text):
        return " ".join(LEXICON.get(word.lower(), word) for word in text.split()[::-1]).replace(
            "karte Stadt", "Stadtkarte"
        )

    result = translate("<a href=x>Open</a> <b>the <i>red</i></b>\n\t<u>city map</u> <s>42</s>", backwards)
    assert result.text == "<s>42</s> <u>Stadtkarte</u> <b><i>rote</i> die</b> <a href=x>Öffne</a>"
    assert (engine.saw[0], "42" in engine.saw, result.warnings) == ("Open the red city map 42", False, ())


def test_a_menu_is_no_sentence_and_a_title_with_a_break_is_one(translate):
    page = (
        "<nav><a>Our prices</a> | <a>About us</a></nav><h1>Results of the<br>third quarter</h1><p>One<br>two"
    )
    assert translate(page).text.replace("<br>", " ") == re.sub(
        "[^<>]+(?=<|$)", lambda text: text[0].upper(), page
    ).replace("<br>", " ")
    assert sorted(engine.saw) == ["About us", "One", "Our prices", "Results of the third quarter", "two"]
    assert "THE<br>THIRD" in translate(page).text


def test_a_tag_takes_in_a_word_that_reads_otherwise_alone_and_a_sign_that_moved(translate):
    said = {"red button": "rote Schaltfläche"}
    result = translate(
        "Press the <b>red button</b> for <i>12%</i> more.",
        lambda text: said.get(text, "Drücke die rote Taste für 12 % mehr."),
    )
    assert result.text == "Drücke die <b>rote Taste</b> für <i>12 %</i> mehr."


def test_a_possessives_ending_stays_outside_the_name(translate):
    assert translate("See <a>Rosa</a>'s path.", lambda _: "Sieh Rosas Weg.").text == "Sieh <a>Rosa</a>s Weg."


def test_what_a_model_writes_is_escaped_and_a_guess_is_reported(translate):
    result = translate(
        "<p title='a cat'>one <b>two</b> three</p>", lambda text: '"><script>&' if " " in text else ""
    )
    assert ("<script" in result.text, result.text.count("&gt;&lt;")) == (False, 2)
    assert [each.code for each in result.warnings] == ["markup_guessed"]


def test_markup_that_is_too_deep_is_refused(translate):
    assert translate("<b>" * 200 + "deep").text.endswith("DEEP")
    with pytest.raises(InputError, match=r"at most 200 levels deep \(limits\.depth\)"):
        translate("<b>" * 201 + "deep")


TEXTS = st.sampled_from(
    ["one", "two ", " red door. ", "Three", ", ", "42", "&lt;", "[X1X]", "猫です。", " ", "!"]
)
LEAVES = TEXTS | st.sampled_from(["<img src=x>", "<code>c</code>", "<!--c-->", "<br>"])
TREES = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>",
        st.sampled_from("abi"),
        st.lists(inner, max_size=4),
    ),
    max_leaves=12,
)
PAGES = st.lists(TREES, max_size=5).map("".join)
WORDS = st.sampled_from(
    ["one", "Tür", "<b>", "</i>", "[X1X]", "[X2X]", "[X", "3X]", ".", " ", "\n", "猫", "&", "İß"]
)


def ancestry(page):
    """Each tag with the names of those around it."""
    found, opened = Counter(), []
    for token in tokens(page):
        if token.kind == "end":
            assert opened.pop() == token.name
        elif token.kind != "text":
            found[token.source, *(() if token.name in ("img", "code") else opened)] += 1
            opened += [token.name] if token.name in ("a", "b", "i", "code") else []
    assert not opened
    return found


@settings(max_examples=300)
@given(PAGES, st.lists(st.lists(WORDS, max_size=8).map("".join), min_size=1, max_size=4))
def test_every_tag_survives_and_nests_whatever_the_engine_returns(translate, page, answers):
    assert ancestry(translate(page, lambda text: answers[len(text) % len(answers)]).text) == ancestry(page)


@settings(max_examples=200)
@given(PAGES)
def test_an_engine_that_changes_nothing_changes_nothing_that_shows(translate, page):
    def shown(source):
        return [
            token.source if token.kind != "text" else html.unescape(token.source).replace(" ", "")
            for token in tokens(source)
            if token.source.strip()
        ]

    assert shown(translate(page, str).text) == shown(page)


@given(
    st.lists(
        st.sampled_from(
            ["<", ">", "a", "/", '"', "=", " ", "<!--", "-->", "<script>", "</script>", "<title>"]
        )
    ).map("".join)
)
def test_the_tokens_of_anything_add_up_to_it(source):
    assert "".join(token.source for token in tokens(source)) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "<!DOCTYPE html><html><head><title>Garden notes</title></head>"
            "<body><p>Water the roses daily.</p></body></html>",
            r"<!DOCTYPE html><html><head><title>Garten\w*.*</title></head>"
            r"<body><p>.*Rosen.*</p></body></html>",
        ),
        (
            '<p>Please <em>switch the</em> <a href="/lamp?id=3"><strong>desk lamp</strong></a> '
            "off tonight.</p>",
            r'<p>Bitte <em>.+</em>.* <a href="/lamp\?id=3"><strong>\w*[lL]ampe</strong></a> .*</p>',
        ),
        (
            '<p>Open the <a href="/map">city map</a> on your phone.</p>',
            r'<p>[Öö]ffnen .* <a href="/map">Stadt\w+</a> .*</p>',
        ),
    ],
)
def test_with_the_real_model(dragoman, source, expected):
    [result] = dragoman.translate(source, "de", format="html")
    assert (result.source, bool(re.fullmatch(expected, result.text))) == ("en", True), result.text


def test_lines_that_are_wrapped_in_the_source_are_one_sentence(dragoman):
    wrapped = "<p>Please turn\n\t\tthe kitchen light\n\t\toff before 9.</p>"
    results = dragoman.translate([wrapped, " ".join(wrapped.split())], "de", source="en", format="html")
    assert results[0].text == results[1].text
    assert ("9" in results[0].text, "Please" in results[0].text) == (True, False)
