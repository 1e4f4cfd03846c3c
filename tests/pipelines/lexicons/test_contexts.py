"""Equal texts get the translation of their own context."""

import io
import json
import threading

import pytest
from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo

from dragoman.documents import entries
from dragoman.text.lexicons.memory import Memory
from tests.documents import kit

SENSES = {"button": "Öffnen", "state": "Offen"}


def each(template):
    return "".join(template.format(context, german) for context, german in SENSES.items())


def tmx(prop):
    unit = (
        f'<tu><prop type="{prop}">{{}}</prop><tuv xml:lang="en"><seg>Open</seg></tuv>'
        '<tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
    )
    return f'<tmx version="1.4"><header/><body>{each(unit)}</body></tmx>'


def xliff(attributes, target="<target>{1}</target>"):
    units = each(f"<trans-unit {attributes}><source>Open</source>{target}</trans-unit>")
    return f'<xliff version="1.2"><file source-language="en" target-language="de"><body>{units}</body></file></xliff>'  # noqa: E501


def compiled():
    catalogue = Catalog(locale="de")
    for context, german in SENSES.items():
        catalogue.add("Open", german, context=context)
    write_mo(file := io.BytesIO(), catalogue)
    return file.getvalue()


MEMORIES = {
    "tmx": tmx("x-context"),
    "omegat": tmx("id"),
    "po": 'msgid ""\nmsgstr "Language: de\\n"\n\n' + each('msgctxt "{}"\nmsgid "Open"\nmsgstr "{}"\n\n'),
    "mo": compiled(),
    "resname": xliff('id="{1}" resname="{0}"'),
    "id": xliff('id="{0}"'),
    "xliff2": '<xliff version="2.0" srcLang="en" trgLang="de"><file id="f">'
    + each('<unit id="{1}" name="{0}"><segment><source>Open</source><target>{1}</target></segment></unit>')
    + "</file></xliff>",
    "context": "en,Context,de\n" + each("Open,{},{}\n"),
    "key": "key,context,source,target\n" + each("{},for translators,Open,{}\n"),
}


@pytest.mark.parametrize("kind", MEMORIES)
def test_every_reader_keeps_the_context(kind):
    memory = Memory(entries.read(kit.document(MEMORIES[kind]), strict=False))
    assert {context: memory.find("Open", "en", "de", context) for context in SENSES} == SENSES
    assert "context" not in memory.languages


def test_a_glossary_has_no_contexts():
    assert list(entries.read(kit.document("key,en,de\na,Open,Offen\n"), strict=True)) == [
        {"en": ["Open"], "de": ["Offen"]}
    ]


def test_the_same_context_wins_then_none_and_then_the_latest():
    memory = Memory()

    def after(german, *contexts):
        memory.add({"en": ["Open"], "de": [german], **({"context": contexts} if contexts else {})})
        return [memory.find("Open", "en", "de", context) for context in ("a", "unknown", None)]

    assert after("B", "b") == ["B", "B", "B"]
    assert after("C", "c") == ["C", "C", "C"]
    assert after("none") == ["none", "none", "none"]
    assert after("A", "a") == ["A", "none", "none"]
    assert after("none again") == ["A", "none again", "none again"]
    assert after("A again", "a") == ["A again", "none again", "none again"]


def test_a_memory_answers_while_it_grows():
    memory, count = Memory([{"en": ["Open the file"], "de": ["0"]}]), 3000
    new = (
        {"en": ["Open the file"], "de": [str(number)], f"x{number % 50}": ["x"]} for number in range(count)
    )
    (adding := threading.Thread(target=lambda: list(map(memory.add, new)))).start()
    seen = []
    while adding.is_alive():
        seen.append(int(memory.near("Open the files", "en", "de", 1)[0].target))
    assert seen == sorted(seen)
    assert memory.find("Open the file", "en", "de") == str(count - 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pot", each('msgctxt "{}"\nmsgid "Open"\nmsgstr ""\n\n')),
        ("a.json", json.dumps(dict.fromkeys(SENSES, "Open"))),
        ("repaired.json", json.dumps(dict.fromkeys(SENSES, "Open:"))),
        ("marked.json", json.dumps(dict.fromkeys(SENSES, "<b>Open</b>"))),
        ("a.yml", each("{}: Open\n")),
        ("a.properties", each("{}=Open\n")),
        ("strings.xml", "<resources>" + each('<string name="{}">Open</string>') + "</resources>"),
        ("a.xlf", xliff('id="{0}1" resname="{0}"', "")),
    ],
)
def test_a_unit_is_looked_up_with_its_own_context(faked, engine, tmp_path, name, content):
    (memory := tmp_path / "memory.tmx").write_text(MEMORIES["tmx"])
    (file := tmp_path / name).write_text(content)
    [result] = faked.translate_file(file, "de", source="en", profile="fake", memory=memory).translations
    assert 0 <= result.text.find("ffnen") < result.text.find("Offen")
