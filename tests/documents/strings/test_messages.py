import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyicumessageformat import Parser

from dragoman.documents.strings.messages import message, plural_forms
from dragoman.errors import TooLarge
from tests.documents import kit


def walk(document):
    document.write((yield from message(document, document.text(), "key")))


def answering(*answers):
    said = iter(answers)
    return lambda _: next(said)


MESSAGES = [
    "  Hello %s, you have %d new <b>mails</b>.\n",
    "Tom &amp; the caf&eacute;&nbsp;open <1/> at <0>nine</0>",
    "%d%% done, 100%% sure",
    "Hi $NAME$, $t(a.b) and {{x}} or %{y} at :place with {0:N2}",
    "You have {n, plural, =0 {no files} one {# file} other {# files}} in {dir}.",
    "{g, select, male {He} other {They}} found {n, plural, offset:1 one {# cat} other {# cats}}, it''s '{x}'",
    "Order #{id} has {n,plural,one{# item}other{# items}}",
    "{n, selectordinal, one {First try} other {Try #}}",
]


@pytest.mark.parametrize("text", MESSAGES)
@pytest.mark.parametrize("engine", [str, None])
def test_a_message_that_is_not_changed_comes_back_as_it_was_written(text, engine):
    assert kit.rewritten(walk, text, engine, to="pl") == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MESSAGES[0], "  HELLO %s, YOU HAVE %d NEW <b>MAILS</b>.\n"),
        (MESSAGES[1], "TOM &amp; THE CAFÉ&nbsp;OPEN <1/> AT <0>NINE</0>"),
        (MESSAGES[2], "%d%% DONE, 100%% SURE"),
        (MESSAGES[3], "HI $NAME$, $t(a.b) AND {{x}} OR %{y} AT :place WITH {0:N2}"),
        ("one car | {n} cars", "ONE CAR | {n} CARS"),
        ("<p>Run <code>make all</code><br>now</p>", "<p>RUN <code>make all</code><br>NOW</p>"),
        ("{{#if vip}}dear {{/if}}guest", "{{#if vip}}DEAR {{/if}}GUEST"),
    ],
)
def test_only_the_words_change(text, expected):
    assert kit.rewritten(walk, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *[
            "https://example.com/a?b=c",
            "help@example.com",
            "#fafafa",
            "rgb(1, 2, 3)",
            "/usr/bin",
            "img/logo.png",
        ],
        *["user_name", "userName", "com.example.App", "en-US", "12px", "v1.2", "application/json", "true"],
        *["2024-05-01T10:00:00Z", "yyyy-MM-dd", "MMM d, yyyy", "%Y-%m-%d", "{name}", "%s: %d"],
    ],
)
def test_what_is_for_a_program_is_no_unit(text):
    assert kit.texts(walk, text) == []


@pytest.mark.parametrize(
    "text", ["Save", "Yes/No", "read-only", "OK", "Add", "Loading...", "e.g.", "注意/警告"]
)
def test_a_lone_word_is_a_unit(text):
    assert kit.texts(walk, text) == [text]


def test_placeholders_that_are_filled_in_turn_keep_their_order_and_others_move():
    assert kit.rewritten(walk, "%s has %d", kit.backwards) == "%s has %d"
    assert kit.rewritten(walk, "%1$s has %2$d", kit.backwards) == "%2$d has %1$s"


def test_a_model_adds_no_syntax():
    assert kit.rewritten(walk, "Hello {a}", answering("Hallo {b} <i>[X1X]")) == "Hallo b i {a}"
    assert kit.rewritten(walk, "Half of %s", answering("50 % von [X1X]")) == "50 %% von %s"
    assert kit.rewritten(walk, "The {thing}", answering("L'[X1X]")) == "L’{thing}"


def test_a_plural_takes_in_its_sentence_and_gains_the_forms_of_the_target():
    assert kit.texts(walk, MESSAGES[4]) == [
        f"You have {n} in {{dir}}." for n in ("no files", "# file", "# files")
    ]
    assert kit.rewritten(walk, "Got {n, plural, one {# cat} other {# cats}}", to="pl") == (
        "{n, plural, one {GOT # CAT} few {GOT # CATS} many {GOT # CATS} other {GOT # CATS}}"
    )


def test_a_number_sign_means_the_same_after_it_has_moved():
    text = "{a, plural, other {# cats and {b, plural, other {# dogs}}}}"
    assert (
        kit.rewritten(walk, text, to="ja")
        == "{a, plural, other {{b, plural, other {{a, number} CATS AND # DOGS}}}}"
    )
    assert kit.rewritten(walk, MESSAGES[6]).startswith("{n,plural,one{ORDER '#'{id} HAS # ITEM}")


def test_many_choices_and_deep_ones_do_not_multiply():
    many = "See " + " and ".join(f"{{n{i}, plural, one {{a cat}} other {{cats}}}}" for i in range(30))
    assert len(kit.texts(walk, many)) == 61
    assert kit.rewritten(walk, many).count("{A CAT}") == 30
    deep = "{n, plural, other {" * 40 + "cats" + "}}" * 40
    assert kit.rewritten(walk, deep, to="ar").count("CATS") == 6**3
    with pytest.raises(TooLarge, match=r"limits\.depth"):
        kit.texts(walk, "{n, plural, other {" * 5000)


def test_a_broken_plural_is_left_with_a_warning():
    document = kit.document(text := "{n, plural, one {cat} other {cats}", output=io.BytesIO())
    assert list(walk(document)) == []
    assert document.output.getvalue().decode() == text
    assert [warning.code for warning in document.warnings] == ["message_kept"]


def readings(tree):
    """For each way through a message, its selectors and the arguments that it uses."""
    found = {((), ())}
    for node in tree:
        if isinstance(node, dict):
            own = {((), (node["name"],))}
            if "options" in node:
                own = {
                    (((node["name"], key), *keys), names)
                    for key, branch in node["options"].items()
                    for keys, names in readings(branch)
                }
            found = {(a + c, tuple(sorted(b + d))) for a, b in found for c, d in own}
    return found


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(MESSAGES[4:]), kit.HOSTILE)
def test_icu_stays_valid_whatever_a_model_writes(text, engine):
    assert readings(Parser().parse(kit.rewritten(walk, text, engine))) == readings(Parser().parse(text))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(kit.HOSTILE)
def test_formats_can_be_filled_whatever_a_model_writes(engine):
    filled = kit.rewritten(walk, "Hello %s, <b>%d%% of it</b> is done", engine) % ("¤", 7)
    assert sorted(re.findall("¤|7%|</?[bi]>", filled)) == ["7%", "</b>", "<b>", "¤"]
    assert kit.rewritten(walk, "Pay {0:d} to {who} now", engine).format(7, who="¤").count("¤") == 1


def test_categories():
    assert plural_forms("ru") == ["one", "few", "many", "other"]
    assert plural_forms("zh-Hant") == plural_forms("tlh") == ["other"]
    assert plural_forms("no") == plural_forms("tl") == ["one", "other"]
    assert plural_forms("en", ordinal=True) == ["one", "two", "few", "other"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The output of |product| is this::", "THE OUTPUT OF |product| IS THIS::"),
        ("Like this. ::", "LIKE THIS. ::"),
        ("See :ref:`the guide <install>` or :func:`open`", "SEE :ref:`THE GUIDE <install>` OR :func:`open`"),
        ("Read `the guide <https://a.org>`_ [#note]_", "READ `THE GUIDE <https://a.org>`_ [#note]_"),
        ("Run ``make | less`` for `the team`_", "RUN ``make | less`` FOR `the team`_"),
        ("no cats|one cat|many cats", "NO CATS|ONE CAT|MANY CATS"),
    ],
)
def test_restructured_text_goes_on_working(text, expected):
    assert kit.rewritten(walk, text) == expected


def test_restructured_text_does_not_touch_a_word_and_its_colons_come_back():
    assert kit.rewritten(walk, "Of |name|::", answering("この[X1X]の例：")) == "この |name| の例::"


@pytest.mark.parametrize(
    ("to", "forms", "expected"),
    [
        ("de", "one {a file}", "one {A FILE}"),
        ("hi", "one {a file}", "=1 {A FILE} one {# FILES}"),
        ("hi", "offset:1 one {a file}", "offset:1 =2 {A FILE} one {# FILES}"),
        ("hi", "=1 {this file} one {a file}", "=1 {THIS FILE} one {# FILES}"),
        ("hi", "one {{n} file}", "one {{n} FILE}"),
    ],
)
def test_a_singular_with_no_number_is_only_for_one(to, forms, expected):
    written = kit.rewritten(walk, f"{{n, plural, {forms} other {{# files}}}}", to=to)
    assert written == f"{{n, plural, {expected} other {{# FILES}}}}"
