import pytest
import yaml
from hypothesis import given, settings

from dragoman.documents.strings.yaml import scalars, walk
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.yaml").read_text(encoding="utf-8")
STYLES = """\
plain: one
  two # note
flow: [one, {a: 'it''s', b: "x\\ty"}]
tagged: &a !!str one
same: *a
literal: |+ # note

  one
    two

  three

indented: |2-
     one
  two
folded:
  - >
    one two
    three

    four
      five
    six
  - last
"""


def mapped(value, change):
    if isinstance(value, dict):
        return {key: mapped(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [mapped(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


@pytest.mark.parametrize("engine", [str, None])
def test_what_is_not_translated_stays_byte_for_byte(engine):
    assert kit.rewritten(walk, STYLES, engine) == STYLES
    assert kit.rewritten(walk, SAMPLE, engine) == SAMPLE.replace("\nen:", "\nde:")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_style_holds_its_translation(newline):
    written = kit.rewritten(walk, STYLES.replace("\n", newline))
    assert yaml.safe_load(written) == mapped(yaml.safe_load(STYLES), str.upper)
    assert written.count("# note") == 2
    assert written.count("\n") == written.count(newline)


def test_other_types_and_tags_stay():
    text = "a: [yes, null, 1e3, 0x1f, 2024-01-02, !Ref name, !!binary aGk=]\n---\né😀: word\n...\n"
    assert kit.rewritten(walk, text) == text.replace("word", "WORD")


@pytest.mark.parametrize(
    "answer", ["No", "null", "12", "1e3", "a: b", "a # b", "- a", "*a", "[a]", "a, b", "~"]
)
def test_a_translation_stays_a_string(answer):
    written = kit.rewritten(walk, "a: word\nb: [word]", lambda _: answer)
    assert yaml.safe_load(written) == {"a": answer, "b": [answer]}


def test_an_unprintable_character_does_not_indent_a_block():
    assert kit.rewritten(walk, "a: |\n  one\n  two\n", lambda text: f"\x9f{text}") == "a: |\n  one\n   two\n"


def test_a_rails_file_gets_its_language_and_its_plural_forms():
    written = yaml.safe_load(kit.rewritten(walk, SAMPLE, to="ru"))
    assert list(written["ru"]["loans"]) == ["one", "few", "many", "other"]
    assert (
        kit.rewritten(walk, "en: {a: {one: x, other: z}}", to="fr") == "fr: {a: {one: X, many: Z, other: Z}}"
    )
    assert kit.rewritten(walk, "en:\n  a: b", to="no") == '"no":\n  a: B'
    assert kit.rewritten(walk, "id:\n  a: b") == "id:\n  a: B"
    assert kit.rewritten(walk, "id:\n  a: b", name="id.yml") == "de:\n  a: B"


def test_keys_limit_what_is_translated():
    def front_matter(document):
        document.write((yield from scalars(document, document.text(), {"title", "tags"})))

    text = "title: one\nlayout: two\ntags: [three]\nmore: {title: four}\n"
    assert kit.rewritten(front_matter, text) == text.replace("one", "ONE").replace("three", "THREE")


def test_aliases_are_not_expanded():
    bomb = "a0: &a0 [word]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))
    assert kit.rewritten(walk, bomb) == bomb.replace("word", "WORD")


def test_a_fault_is_named():
    with pytest.raises(InputError, match="line 2: not valid YAML: it is indented with tabs"):
        kit.units(walk, "a:\n\tb: c")
    with pytest.raises(InputError, match="line 1: not valid YAML: mapping values"):
        kit.units(walk, "a: b: c")
    with pytest.raises(TooLarge, match="at most 200 levels"):
        kit.units(walk, "[" * 100_000)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(kit.HOSTILE)
def test_the_structure_survives_any_model(engine):
    written = kit.rewritten(walk, STYLES, engine)
    assert mapped(yaml.safe_load(written), type) == mapped(yaml.safe_load(STYLES), type)
    assert written.count(" # note\n") == 2


def test_a_singular_gets_its_number_where_it_also_serves_21():
    written = kit.rewritten(walk, 'files:\n  one: "A file"\n  other: "%{count} files"\n', to="ru")
    assert 'one: "%{count} FILE"' in written
