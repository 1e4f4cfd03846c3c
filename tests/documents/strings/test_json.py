import json

import pytest
from hypothesis import given, settings

from dragoman.documents.strings.json import walk
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("engine", [str, None])
def test_what_is_not_translated_stays_byte_for_byte(engine):
    assert kit.rewritten(walk, SAMPLE, engine) == SAMPLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a":"one" ,\r\n\t"a": "two", "n": 1.50e3}', '{"a":"ONE" ,\r\n\t"a": "TWO", "n": 1.50e3}'),
        ('// "note"\n["one", /* "no" */ "two",]', '// "note"\n["ONE", /* "no" */ "TWO",]'),
        ('{"a": "one"}\n{"a": "two"}\n', '{"a": "ONE"}\n{"a": "TWO"}\n'),
        (r'["caf\u00e9 \"x\"\nand\/or"]', r'["CAF\u00c9 \"X\"\nAND\/OR"]'),
        ('"alone"', '"ALONE"'),
        (
            '{"@@locale": "en", "hi": "hello", "@hi": {"description": "a note"}}',
            '{"@@locale": "de", "hi": "HELLO", "@hi": {"description": "a note"}}',
        ),
        (
            '{"hi": {"message": "hi $WHO$", "description": "a note"}, "bye": {"message": "bye"}}',
            '{"hi": {"message": "HI $WHO$", "description": "a note"}, "bye": {"message": "BYE"}}',
        ),
        ('{"a": {"message": "hi", "title": "ho"}}', '{"a": {"message": "HI", "title": "HO"}}'),
    ],
)
def test_only_what_a_reader_sees_changes(text, expected):
    assert kit.rewritten(walk, text) == expected


def test_an_id_is_the_path():
    assert [unit.id for unit in kit.units(walk, '{"a": {"b": ["one", "two"]}}')] == ["a.b.0", "a.b.1"]


def test_plural_keys_are_completed():
    text = '{\n  "cat_one": "cat",\n  "cat_other": "cats",\n  "the_other": "rest"\n}'
    added = '"cat_few": "CATS",\n  "cat_many": "CATS",\n  "cat_other": "CATS",\n  "the_other": "REST"\n}'
    assert kit.rewritten(walk, text, to="pl") == '{\n  "cat_one": "CAT",\n  ' + added
    assert list(json.loads(kit.rewritten(walk, '{"one":"a","other":"b"}', to="fr"))) == [
        "one",
        "many",
        "other",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it ends where a value"),
        ('{"a": "b"\n"c": "d"}', "line 2: not valid JSON: a comma or }"),
        ("{'a': 'b'}", "double quotes"),
        ('{"a": "C:\\dir"}', "backslash"),
        ('{"a": ["b"', "it ends"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(walk, text)


def test_depth_is_limited():
    assert kit.texts(walk, "[" * 200 + '"deep"' + "]" * 200) == ["deep"]
    with pytest.raises(TooLarge, match="at most 200 levels"):
        kit.units(walk, "[" * 100_000)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(kit.HOSTILE)
def test_the_structure_survives_any_model(engine):
    def shape(text):
        def pairs(members):
            return [
                (key, value if isinstance(value, int) or key == "app" else type(value))
                for key, value in members
            ]

        return json.loads(text, object_pairs_hook=pairs)

    assert shape(kit.rewritten(walk, SAMPLE, engine)) == shape(SAMPLE)


@pytest.mark.parametrize(
    ("to", "singular", "expected"),
    [
        ("de", "One file", "ONE FILE"),
        ("ru", "One file", "{{count}} FILE"),
        ("fr", "This file", "{{count}} FILES"),
    ],
)
def test_a_singular_gets_its_number_where_it_also_serves_0_or_21(to, singular, expected):
    text = json.dumps({"file_one": singular, "file_other": "{{count}} files", "anyone": "One file"})
    written = json.loads(kit.rewritten(walk, text, to=to, targets=("de", "ru", "fr")))
    assert (written["file_one"], written["anyone"]) == (expected, "ONE FILE")
