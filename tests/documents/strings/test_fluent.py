import pytest
from fluent.syntax import ast, parse
from hypothesis import given, settings

from dragoman.documents import sniffing
from dragoman.documents.strings.fluent.resource import walk
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.ftl").read_text("utf-8")


def choice(selector, *variants):
    lines = "".join(f"{'':{7 if each[0] == '*' else 8}}{each}\n" for each in variants)
    return f"a =\n    {{ {selector} ->\n{lines}    }}\n"


def outline(text):
    body = parse(text).body
    assert not any(isinstance(each, ast.Junk) for each in body)
    entries = [each for each in body if isinstance(each, ast.Message | ast.Term)]
    return [(each.id.name, [attribute.id.name for attribute in each.attributes]) for each in entries]


@pytest.mark.parametrize("engine", [str, None])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_what_is_not_translated_stays_byte_for_byte(engine, end):
    assert kit.rewritten(walk, SAMPLE.replace("\n", end), engine) == SAMPLE.replace("\n", end)


def test_the_units_are_whole_sentences_that_people_read():
    assert {unit.id: unit.plain for unit in kit.units(walk, SAMPLE)} == {
        "-card": "library card",
        "greeting": "Welcome to { -brand-name }, { $name }!",
        "open.label": "Open the door",
        "terms": "Please read the terms of use.\n\nThey are short.",
        "loans.one": 'You have borrowed one book since { DATETIME($date, month: "long") }.',
        "loans.other": 'You have borrowed { $count } books since { DATETIME($date, month: "long") }.',
        "braces": 'Put the name between { "{" } and { "}" }.',
    }


def test_a_translation_keeps_its_layout():
    before = "a=one\r\n  .title =\r\n      two\r\n        three\r\n\r\n# b\r\n"
    assert kit.rewritten(walk, before) == "a=ONE\r\n  .title =\r\n      TWO\r\n        THREE\r\n\r\n# b\r\n"


@pytest.mark.parametrize(
    ("to", "before", "after"),
    [
        (
            "cs",
            ["[one] { $n } a", "*[other] { $n } b"],
            ["[one] { $n } a", "[few] { $n } b", "[many] { $n } b"],
        ),
        ("hr", ["[one] one a", "*[other] { $n } b"], ["[1] one a", "[one] { $n } b", "[few] { $n } b"]),
        ("ro", ["[1] one a", "*[other] { $n } b"], ["[1] one a", "[few] { $n } b"]),
        ("ru", ["[1] this", "*[other] these"], ["[1] this"]),
        ("ru", ["[male] he", "*[other] they"], ["[male] he"]),
    ],
)
def test_a_plural_gets_the_targets_forms(to, before, after):
    assert kit.rewritten(walk, choice("$n", *before), str, to=to) == choice("$n", *after, before[-1])


def test_an_ordinal_gets_its_own():
    selector, variants = 'NUMBER($n, type: "ordinal")', ["[one] first", "*[other] later"]
    expected = choice(selector, variants[0], "[many] later", variants[1])
    assert kit.rewritten(walk, choice(selector, *variants), str, to="it") == expected


def test_two_selectors_in_a_sentence_are_nested():
    source = "a = { $g ->\n [m] he\n *[x] she\n } has { $n ->\n [one] a key\n *[other] keys\n }\n"
    assert kit.texts(walk, source) == ["he has a key", "he has keys", "she has a key", "she has keys"]
    assert kit.texts(walk, kit.rewritten(walk, source)) == [each.upper() for each in kit.texts(walk, source)]


@pytest.mark.parametrize(("label", "key"), [("Tür öffnen", "T"), ("Los", "O"), ("開く", "O")])
def test_an_access_key_is_a_letter_of_its_label(label, key):
    written = kit.rewritten(walk, "a =\n  .label = Open\n  .accesskey = O\n  .key = p\n", lambda _: label)
    assert written == f"a =\n  .label = {label}\n  .accesskey = {key}\n  .key = p\n"


def test_a_line_does_not_become_an_attribute():
    assert kit.rewritten(walk, "a =\n    one\n", lambda _: ".b = c") == 'a =\n    { "." }b = c\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = b\nc = { $n ->\n  [one] d\n}\n", "line 4: .* no default variant"),
        ("<#list a as b>${b}</#list>\n", "FreeMarker"),
        ("<!DOCTYPE html><p>${name}</p>\n", "FreeMarker"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(sniffing.detect_format(kit.document(text, "a.ftl")).walk, text)


@pytest.mark.parametrize("text", ["a = " + "{" * 5000, "a =" + "\n b" * 6000], ids=["deep", "long"])
def test_what_would_take_the_parser_too_long_is_refused(text):
    with pytest.raises(TooLarge):
        kit.units(walk, text)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(kit.HOSTILE)
def test_the_structure_survives_any_model(engine):
    written = kit.rewritten(walk, SAMPLE, engine)
    assert outline(written) == outline(SAMPLE)
    assert written.count("{ $name }") == 1


def test_old_mac_line_ends_are_refused_and_not_taken_for_one_comment():
    with pytest.raises(InputError, match="CR alone"):
        kit.units(walk, "# A note\rhello = Hello\r")
