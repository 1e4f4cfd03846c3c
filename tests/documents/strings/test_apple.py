"""`.strings` and `.stringsdict`."""

import plistlib

import pytest
from hypothesis import given, settings

from dragoman.documents import sniffing
from dragoman.documents.strings.apple import strings, stringsdict
from dragoman.errors import InputError
from tests.documents import kit
from tests.support.paths import SAMPLES

STRINGS, DICTIONARY = ((SAMPLES / f"sample.{each}").read_text("utf-8") for each in ("strings", "stringsdict"))


def values(text):
    return {entry.key: entry.content for entry in strings.index(kit.document(text)).members}


def dictionary(engine=str.upper, to="de"):
    return plistlib.loads(kit.rewritten(stringsdict.walk, DICTIONARY, engine, to=to).encode())


def forms(variable):
    return {form: text for form, text in variable.items() if not form.startswith("NS")}


@pytest.mark.parametrize("engine", [str, None])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_what_is_not_translated_stays_byte_for_byte(engine, end):
    for walk, text in [(strings.walk, STRINGS), (stringsdict.walk, DICTIONARY)]:
        assert kit.rewritten(walk, text.replace("\n", end), engine) == text.replace("\n", end)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('"a b";', '"a b" = "A B";'),
        ("a.b /* = */=one // ;\n;", 'a.b /* = */="ONE" // ;\n;'),
        ("'a' = 'it\\'s \"so\"';", '\'a\' = "IT\'S \\"SO\\"";'),
        (r'"a" = "one\ttwo \\ caf\U00e9 \UD83C\UDF89 \101";', r'"a" = "ONE\tTWO \\ CAFÉ 🎉 A";'),
        ('"a" = "one\r\ntwo // three";', r'"a" = "ONE\nTWO // THREE";'),
        ('"a" = "%qd of %1$#@all@ at 5%%";', '"a" = "%qd OF %1$#@all@ AT 5%%";'),
        ('"a" = "add ^[%lld book](inflect: true)";', '"a" = "ADD ^[%lld BOOK](inflect: true)";'),
        ('"a" = "**status:** very late";', '"a" = "**STATUS:** VERY LATE";'),
    ],
)
def test_a_string_is_written_as_apple_reads_it(entry, expected):
    assert kit.rewritten(strings.walk, entry) == expected


def test_markdown_is_markup():
    [unit] = kit.units(strings.walk, '"a" = "Read **all** the [terms](https://example.org).";')
    assert (unit.text, len(unit.marks)) == ("Read all the terms.", 2)


def test_placeholders_that_change_places_get_numbers():
    assert kit.rewritten(strings.walk, 'a = "%@ has %#@n@";', kit.backwards) == 'a = "%2$#@n@ has %1$@";'


@pytest.mark.parametrize("text", ["%1$(who)@ has %2$(count)lld", "%(who)@ has %(count)lld"])
def test_named_arguments_stay_whole_and_keep_their_places(text):
    written = kit.rewritten(strings.walk, f'a = "{text}";', kit.backwards)
    assert written == 'a = "%2$(count)lld has %1$(who)@";'


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_becomes_utf8(encoding):
    assert kit.rewritten(strings.walk, STRINGS.encode(encoding), str) == STRINGS.encode()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"a" = "b";\n"c" = "d"\n"e" = "f";', "line 2: .* a semicolon is missing"),
        ('"a" = "say "hello" now";', "a quote within the text"),
        ("“a” = “b”;", "straight quotes"),
        ('"a" = "b"; /* c', "a comment is not closed"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(strings.walk, text)


def test_compiled_strings_are_refused():
    with pytest.raises(InputError, match="binary property list"):
        sniffing.detect_format(kit.document(plistlib.dumps({"a": "b"}, fmt=plistlib.FMT_BINARY), "a.strings"))


def test_the_words_around_a_lone_variable_move_into_its_forms():
    loans, fines, welcome = dictionary().values()
    assert loans["NSStringLocalizedFormatKey"] == "%#@books@"
    assert forms(loans["books"]) == {
        "one": "YOU HAVE BORROWED ONE BOOK.",
        "other": "YOU HAVE BORROWED %lld BOOKS.",
    }
    assert fines["NSStringLocalizedFormatKey"] == "%2$#@days@"
    assert fines["days"]["other"] == "%1$@ MUST PAY FOR %2$d DAYS."
    assert fines["days"]["NSStringFormatValueTypeKey"] == "d"
    assert welcome["NSStringVariableWidthRuleType"] == {"20": "WELCOME", "50": "WELCOME TO THE LIBRARY"}


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ("you have %#@a@ in %@", "%d files", ("%1$#@a@", "YOU HAVE %1$d FILES IN %2$@")),
        ("%@ has %#@a@ at 5%%", "%d files", ("%2$#@a@", "%1$@ HAS %2$d FILES AT 5%%")),
        ("%2$@ has %1$#@a@", "%1$d files", ("%1$#@a@", "%2$@ HAS %1$d FILES")),
        ("%1$@ has %#@a@", "%d files", ("%1$@ HAS %#@a@", "%d FILES")),
        ("%@ has %#@a@", "%d of %d files", ("%@ HAS %#@a@", "%d OF %d FILES")),
        ("%#@a@ and %#@b@", "%d files", ("%#@a@ AND %#@b@", "%d FILES")),
    ],
)
def test_other_arguments_move_along_if_their_numbers_are_clear(text, form, expected):
    variable = {"NSStringFormatSpecTypeKey": "NSStringPluralRuleType", "other": form}
    source = plistlib.dumps({"key": {"NSStringLocalizedFormatKey": text, "a": variable}})
    [entry] = plistlib.loads(kit.rewritten(stringsdict.walk, source, to="ja")).values()
    assert (entry["NSStringLocalizedFormatKey"], entry["a"]["other"]) == expected


def test_a_form_that_serves_other_numbers_shows_its_number():
    russian, french = dictionary(str, "ru"), dictionary(str, "fr")
    assert forms(russian["loans"]["books"]) == {
        "one": "%lld book",
        **dict.fromkeys(["few", "many", "other"], "%lld books"),
    }
    assert russian["fines"]["days"]["one"] == "%d day"
    assert (french["loans"]["books"]["zero"], french["loans"]["books"]["one"]) == ("%lld books", "one book")


def test_a_key_with_no_value_is_refused():
    with pytest.raises(InputError, match=r"line 2: .* needs one value"):
        kit.units(stringsdict.walk, "<plist><dict>\n<key>a</key></dict></plist>")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(kit.HOSTILE)
def test_the_structure_survives_any_model(engine):
    after = values(kit.rewritten(strings.walk, STRINGS, engine))
    assert list(after) == list(values(STRINGS))
    assert after["loan"].replace("%%", "").count("%") == 2
    loans, fines, _ = dictionary(engine, "pl").values()
    assert forms(loans["books"]).keys() == {"one", "few", "many", "other"}
    assert "%2$#@days@" in fines["NSStringLocalizedFormatKey"]
