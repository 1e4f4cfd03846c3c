import json
import re

import pytest
from hypothesis import given, settings

from dragoman.documents import entries
from dragoman.documents.bilingual.xcstrings import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.xcstrings").read_text("utf-8")


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def plural(**forms):
    return {"variations": {"plural": forms}}


def as_xcode_writes(catalog):
    text = json.dumps(catalog, indent=2, separators=(",", " : "), sort_keys=True, ensure_ascii=False)
    return text.replace(" : {}", " : {\n\n    }")


def catalog(strings):
    listed = {key: {"localizations": each} if each else {} for key, each in strings.items()}
    return as_xcode_writes({"sourceLanguage": "en", "strings": listed, "version": "1.0"})


def in_language(text, label):
    found = json.loads(text)["strings"].items()
    return {
        key: each["localizations"][label] for key, each in found if label in each.get("localizations", ())
    }


def test_with_no_translations_it_stays_byte_for_byte():
    assert kit.rewritten(walk, SAMPLE, None) == SAMPLE


@pytest.mark.parametrize("to", ["de", "es", "ru"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_target_is_added_as_xcode_would_and_nothing_else_changes(to, end):
    written = kit.rewritten(walk, SAMPLE.replace("\n", end), to=to)
    result = json.loads(written)
    assert written == as_xcode_writes(result).replace("\n", end)
    assert list(in_language(written, to)) == [
        "%@ has borrowed %lld books.",
        "Open the door",
        "continue",
        "days",
        "loans",
    ]
    for string in result["strings"].values():
        if string.get("localizations", {}).pop(to, None) and not string["localizations"]:
            del string["localizations"]
    assert result == json.loads(SAMPLE)
    assert kit.units(walk, written, to=to) == []


def test_a_file_on_one_line_stays_so():
    written = kit.rewritten(walk, json.dumps(json.loads(SAMPLE), separators=(",", ":")))
    assert written == json.dumps(json.loads(kit.rewritten(walk, SAMPLE)), separators=(",", ":"))


def test_variations_get_the_targets_forms():
    polish, japanese = (in_language(kit.rewritten(walk, SAMPLE, to=to), to) for to in ("pl", "ja"))
    days = unit("%lld DAYS ARE LEFT.", "needs_review")
    assert polish["days"] == plural(
        one=unit("ONE DAY IS LEFT.", "needs_review"), few=days, many=days, other=days
    )
    assert japanese["days"] == plural(other=days)
    assert japanese["continue"]["variations"]["device"]["mac"] == unit("CLICK TO CONTINUE", "needs_review")
    books = plural(other=unit("YOU HAVE BORROWED %arg BOOKS.", "needs_review"))
    assert japanese["loans"] == {
        **unit("%#@books@"),
        "substitutions": {"books": {"argNum": 1, "formatSpecifier": "lld", **books}},
    }


def test_only_what_is_new_or_missing_is_filled():
    english = plural(one=unit("%d door"), other=unit("%d doors"))
    before = {
        "a": {"en": english, "de": plural(one=unit("%d Tür"), other=unit("", "new"))},
        "b": {"en": unit("Open"), "de": unit("Open", "new")},
        "c": {"en": unit("Close"), "de": unit("Zu", "needs_review")},
        "d": {"en": unit("the"), "de": unit("")},
        "only.a.name": {},
        "with_arguments %@ %lld": {},
        "": {},
    }
    assert in_language(kit.rewritten(walk, catalog(before)), "de") == {
        "a": plural(one=unit("%d Tür"), other=unit("%d DOORS", "needs_review")),
        "b": unit("OPEN", "needs_review"),
        "c": before["c"]["de"],
        "d": unit(""),
    }


def substituted(text, position, **forms):
    return {**unit(text), "substitutions": {"n": {"argNum": position, **plural(**forms)}}}


@pytest.mark.parametrize("text", ["%@ has %#@n@", "%1$@ has %#@n@"])
def test_each_language_gets_whole_sentences_with_the_number_where_it_is_needed(text):
    source = catalog({"a": {"en": substituted(text, 2, one=unit("one door"), other=unit("%arg doors"))}})
    for to, one in [("ru", "%1$@ HAS %arg DOOR"), ("de", "%1$@ HAS ONE DOOR")]:
        [new] = in_language(kit.rewritten(walk, source, to=to, targets=("de", "ru")), to).values()
        forms = new["substitutions"]["n"]["variations"]["plural"]
        assert (new["stringUnit"]["value"], forms["one"]) == ("%#@n@", unit(one, "needs_review"))
        assert "counted" not in forms


def test_a_form_that_is_emptied_is_cut_like_those_beside_it():
    languages = {
        "en": substituted("open %#@n@", 1, one=unit("one door"), other=unit("%arg doors")),
        "de": substituted("%#@n@ öffnen", 1, one=unit("", "new"), other=unit("%arg Türen")),
        "ru": substituted("%#@n@", 1, one=unit("", "new"), other=unit("Открыть %arg двери")),
    }
    for to, one in [("de", "ONE DOOR"), ("ru", "OPEN %arg DOOR")]:
        written = kit.rewritten(walk, catalog({"a": languages}), to=to, targets=("de", "ru"))
        forms = in_language(written, to)["a"]["substitutions"]["n"]["variations"]["plural"]
        assert forms["one"] == unit(one, "needs_review")


def test_siris_phrases_are_translated():
    phrases = {"stringSet": {"state": "new", "values": ["Open ${applicationName}", "Start it"]}}
    [german] = in_language(kit.rewritten(walk, catalog({"a": {"en": phrases}})), "de").values()
    assert german == {
        "stringSet": {"state": "needs_review", "values": ["OPEN ${applicationName}", "START IT"]}
    }


@pytest.mark.parametrize(
    ("to", "held", "label"),
    [
        ("zh", "fr", "zh-Hans"),
        ("no", "fr", "nb"),
        ("de", "de-DE", "de-DE"),
        ("de", "de-CH", "de"),
        ("sr", "sr-Latn", "sr"),
    ],
)
def test_a_language_is_named_as_the_file_or_xcode_names_it(to, held, label):
    written = kit.rewritten(walk, catalog({"Close": {held: unit("x")}, "Open": {}}), to=to)
    assert list(json.loads(written)["strings"]["Open"]["localizations"]) == [label]


def test_another_of_its_languages_may_be_the_source():
    assert kit.texts(walk, SAMPLE, source="fr") == ["Ouvrir la porte"]


def test_approved_translations_are_a_memory():
    [entry] = entries.read(kit.document(kit.rewritten(walk, SAMPLE)), strict=True)
    assert entry == {"en": ["Open the door"], "fr": ["Ouvrir la porte"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": "b"}', "not an Apple string catalogue"),
        (catalog({"a": {"en": {"stringUnit": "b"}}}), "line 4: .* the fields that Xcode writes"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(walk, text)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(kit.HOSTILE)
def test_the_placeholders_survive_any_model(engine):
    german = in_language(kit.rewritten(walk, SAMPLE, engine), "de")
    if loan := german.get("%@ has borrowed %lld books."):
        found = re.findall(r"%(?:\d\$)?(%|@|lld|)", loan["stringUnit"]["value"])
        assert sorted(each for each in found if each != "%") == ["@", "lld"]
