"""From one release to the next: `update`, `check` and `overwrite`, with a translator that writes capitals."""

import difflib
import json
import os
import subprocess

import pytest
import yaml

from dragoman import DragomanError, InputError
from tests.support import forking
from tests.support.paths import SAMPLES

EDITABLE = ["json", "yaml", "properties", "resx", "po", "xlf", "xliff", "tmx"]
EDITABLE += ["strings", "stringsdict", "ts", "ftl"]


class Project:
    """A source and its translation, in a folder."""

    def __init__(self, dragoman, engine, folder, extension, to):
        self._dragoman, self.engine, self._to = dragoman, engine, to
        self.source, self.output = folder / f"en.{extension}", folder / f"{to}.{extension}"
        self.sources = folder / f".{self.output.name}.sources"

    def run(self, source=None, **options):
        if source is not None:
            self.source.write_bytes(source.encode())
        self.engine.saw.clear()
        options = {"source": "en", "profile": "fake", "output": self.output, **options}
        self.done = self._dragoman.translate_file(self.source, self._to, **options)

    def update(self, source=None, **options):
        """The counts that are not zero, but for what is kept."""
        self.run(source, update=True, **options)
        [counts] = self.done.updates
        return {name: n for name in ("new", "changed", "moved", "removed") if (n := getattr(counts, name))}

    @property
    def text(self):
        return self.output.read_bytes().decode()

    @property
    def warnings(self):
        return [each.code for each in self.done.translations[0].warnings]

    def write(self, text):
        self.output.write_bytes(text.encode())

    def edit(self, old, new):
        assert old in self.text
        self.write(self.text.replace(old, new, 1))


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("DRAGOMAN_HOME", str(folder := tmp_path_factory.mktemp("home")))
    return folder


@pytest.fixture
def project(faked, engine, tmp_path):
    return lambda extension, to="de": Project(faked, engine, tmp_path, extension, to)


def contents(folder):
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")
    }


def differences(before, after):
    lines = list(difflib.unified_diff(before.splitlines(True), after.splitlines(True), n=0))[2:]
    return [line for line in lines if line[0] == "-"], [line for line in lines if line[0] == "+"]


def as_json(strings):
    return json.dumps(strings, indent=2, ensure_ascii=False) + "\n"


def lines_of(pattern, head="", tail=""):
    return lambda strings: head + "".join(pattern.format(*each) for each in strings.items()) + tail


XLIFF = '<xliff xmlns="urn:oasis:names:tc:xliff:document:{0}" version="{0}"'
CATALOGUES = {
    "json": as_json,
    "yml": lines_of("  {}: {}\n", "en:\n"),
    "properties": lines_of("{} = {}\n"),
    "xml": lines_of('  <string name="{}">{}</string>\n', "<resources>\n", "</resources>\n"),
    "resx": lines_of('  <data name="{}"><value>{}</value></data>\n', "<root>\n", "</root>\n"),
    "strings": lines_of('/* No comment provided by engineer. */\n"{}" = "{}";\n\n'),
    "stringsdict": lines_of(
        "\t<key>{}</key>\n\t<dict><key>NSStringLocalizedFormatKey</key><string>{}</string></dict>\n",
        "<plist>\n<dict>\n",
        "</dict>\n</plist>\n",
    ),
    "ftl": lines_of("{} =\n    .label = {}\n"),
    "ts": lines_of(
        '  <message id="{}"><source>{}</source><translation type="unfinished"/></message>\n',
        "<TS><context>\n  <name>Main</name>\n",
        "</context></TS>\n",
    ),
    "po": lines_of('\nmsgctxt "{}"\nmsgid "{}"\nmsgstr ""\n', 'msgid ""\nmsgstr ""\n'),
    "xlf": lines_of(
        '  <trans-unit id="{}"><source>{}</source></trans-unit>\n',
        XLIFF.format("1.2") + '><file original="a" source-language="en"><body>\n',
        "</body></file></xliff>\n",
    ),
    "xliff": lines_of(
        '  <unit id="{}"><segment><source>{}</source></segment></unit>\n',
        XLIFF.format("2.0") + ' srcLang="en"><file id="a">\n',
        "</file></xliff>\n",
    ),
    "tmx": lines_of(
        '  <tu tuid="{}"><tuv xml:lang="en"><seg>{}</seg></tuv></tu>\n',
        '<tmx version="1.4"><header srclang="en"/><body>\n',
        "</body></tmx>\n",
    ),
}
FIRST = {"gone": "Print the page", "save": "Save the file", "open": "Open the door", "last": "Close the lid"}
SECOND = {"top": "Create a folder", "save": "Save the file", "open": "Open the gate", "last": "Close the lid"}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("extension", CATALOGUES)
def test_a_release_keeps_edits_and_translates_only_what_is_new_or_changed(project, extension, end, tmp_path):
    it, first, second = project(extension), *(CATALOGUES[extension](each) for each in (FIRST, SECOND))
    it.run(second.replace("\n", end))
    fresh = it.text
    it.run(first.replace("\n", end))
    it.edit("SAVE THE FILE", "Datei sichern")
    it.source.write_bytes(second.replace("\n", end).encode())
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"--update.* --overwrite"):
        it.run()
    expected = {"new": 2, "removed": 2} if extension == "po" else {"new": 1, "changed": 1, "removed": 1}
    assert (it.update(check=True), it.engine.saw, contents(tmp_path)) == (expected, [], before)

    assert it.update() == expected
    assert sorted(it.engine.saw) == ["Create a folder", "Open the gate"]
    assert it.text == fresh.replace("SAVE THE FILE", "Datei sichern") == it.done.translations[0].text

    before = contents(tmp_path)
    assert (it.update(), it.engine.saw, contents(tmp_path)) == ({}, [], before)
    with pytest.raises(InputError, match="people's work"):
        it.run()
    it.run(overwrite=True)
    assert it.text == fresh


@pytest.mark.parametrize("name", [*(f"sample.{each}" for each in EDITABLE), "strings.xml"])
def test_a_first_update_writes_what_a_plain_run_does_and_either_may_follow_the_other(project, name):
    it = project(name.partition(".")[2], "de" if name.endswith("tmx") else "pl")
    it.run((SAMPLES / name).read_text(encoding="utf-8"))
    text = it.text
    assert not it.sources.exists()
    assert (it.update(), it.engine.saw) == ({}, [])
    plain = text, it.sources.read_text()
    it.output.unlink()
    assert it.update().keys() == {"new"}
    assert (it.text, it.sources.read_text()) == plain
    it.run()
    assert it.text == plain[0]


@pytest.mark.parametrize("extension", ["json", "po"])
def test_of_5000_strings_only_the_changed_ones_reach_the_model_and_no_other_line_changes(project, extension):
    strings = {f"key{number}": f"Shelf {number} is full" for number in range(5000)}
    it = project(extension)
    it.update(CATALOGUES[extension](strings), profile="echo")
    before, sources = it.text, it.sources.read_text()
    changed = {f"key{number}": f"Shelf {number} is empty" for number in range(0, 5000, 20)}
    it.update(CATALOGUES[extension](strings | changed))
    assert (sorted(it.engine.saw), it.done.updates[0].kept) == (sorted(changed.values()), 4750)
    old, new = before.splitlines(), it.text.splitlines()
    different = [after for line, after in zip(old, new, strict=True) if line != after]
    assert len(different) == (500 if extension == "po" else 250)
    assert all("is empty" in line.lower() for line in different)
    assert len(set(it.sources.read_text().splitlines()) - set(sources.splitlines())) == 250


def test_a_first_run_keeps_every_translation_in_its_own_order_and_layout(project):
    it = project("json")
    it.write(
        '\ufeff{\n\t// Checked.\n\t"close" : "Schlie\\u00dfen", // Short.\n\t"empty": "",\n'
        '\t"save": "Sichern"\n}'
    )
    it.source.write_text(as_json({"save": "Save it", "new": "Add one", "close": "Close", "empty": "Fill it"}))
    assert (it.update(check=True), it.warnings) == ({"new": 2}, ["sources_unknown"])
    it.update()
    assert it.text == (
        '\ufeff{\n\t// Checked.\n\t"close" : "Schlie\\u00dfen", // Short.\n\t"empty": "FILL IT",\n'
        '\t"save": "Sichern",\n\t"new": "ADD ONE"\n}'
    )
    changed = it.source.read_text().replace("Save it", "Save all")
    assert (it.update(changed), it.warnings) == ({"changed": 1}, ["edit_replaced"])


@pytest.mark.parametrize(
    ("extension", "old", "source", "new"),
    [
        (
            "json",
            '{"a":"Eins","x":"Weg"}',
            '{"a": "One", "b": {"c": "Two"}}',
            '{"a":"Eins","b": {"c": "TWO"}}',
        ),
        ("json", '{"a": ["Eins"]}', '{"a": {"b": "Two"}}', '{"a": {"b": "TWO"}}'),
        ("json", "{}", '{"a": "One"}', '{"a": "ONE"}'),
        ("json", '{\n "a": "Eins",\n}', '{"a": "One", "b": "Two"}', '{\n "a": "Eins",\n "b": "TWO",\n}'),
        (
            "arb",
            '{"@@locale": "de", "@@author": "Jo", "a": "Eins", "x": "Weg", "@x": {}}',
            '{"@@locale": "en", "a": "One", "@a": {"description": "A number"}, "b": "Two", "@b": {}}',
            '{"@@locale": "de", "@@author": "Jo", "a": "Eins", "b": "TWO"}',
        ),
        (
            "json",
            '{"a": {"message": "Eins"}}',
            '{"a": {"message": "One", "description": "Why"}, "b": {"message": "Two"}}',
            '{"a": {"message": "Eins"}, "b": {"message": "TWO"}}',
        ),
        (
            "yml",
            "# Ours.\nde-DE:\n    a: Eins # Checked.\n    m:\n        x: Weg\n",
            "en:\n  a: One\n  # About b.\n  b:\n    c: |\n      Two\n      lines\n  m:\n    d: [Three]\n",
            "# Ours.\nde-DE:\n    a: Eins # Checked.\n    # About b.\n    b:\n      c: |\n        TWO\n"
            "        LINES\n    m:\n        d: [THREE]\n",
        ),
        ("yml", "de:\n", "en:\n  a: One\n", "de:\n  a: ONE\n"),
        (
            "yml",
            "cats:\n  one: Katze\n  other: Katzen\n",
            "cats: Cats\ndog: A dog\n",
            "cats:\n  one: Katze\n  other: Katzen\ndog: A DOG\n",
        ),
        (
            "properties",
            "# Numbers\na=Eins\n\n# Ours\nx=Weg\nc=Drei",
            "# Numbers\nz=Zero\na=One\nc=Three\nd=Four \\\n  more\n",
            "# Numbers\nz=ZERO\na=Eins\n\n# Ours\nc=Drei\nd=FOUR MORE",
        ),
        ("properties", "# Licence\n", "a=One\n", "# Licence\n\na=ONE\n"),
        (
            "xml",
            '<resources>\n <bool name="wide">true</bool>\n</resources>',
            '<resources xmlns:x="urn:x"><string name="id" translatable="false">Id</string>'
            '<string name="a">Hello <x:g>%s</x:g></string></resources>',
            '<resources xmlns:x="urn:x">\n <string name="a">HELLO <x:g>%s</x:g></string>\n'
            ' <bool name="wide">true</bool>\n</resources>',
        ),
    ],
)
def test_entries_fit_into_the_layout_that_they_find(project, extension, old, source, new):
    it = project(extension)
    it.write(old)
    it.update(source)
    assert (it.text, it.update()) == (new, {})


def test_a_layout_that_cannot_take_an_entry_is_left_alone(project):
    it = project("yml")
    it.write("steps:\n  - Eins\n")
    with pytest.raises(InputError, match="do not fit into its layout"):
        it.update("steps: [One, Two]\n")
    assert (it.text, it.sources.exists()) == ("steps:\n  - Eins\n", False)


def test_an_old_code_page_is_read_and_becomes_what_its_format_writes(project):
    it = project("xml")
    old = '<?xml version="1.0" encoding="iso-8859-1"?>\n' + CATALOGUES["xml"]({"a": "Tür"})
    it.output.write_bytes(old.encode("latin-1"))
    it.update(CATALOGUES["xml"]({"a": "A door", "b": "A café"}))
    assert all(each in it.text for each in ('encoding="utf-8"', ">Tür<", ">A CAFÉ<"))


def test_plural_forms_that_people_wrote_stay_until_their_source_changes(project):
    it, source = project("json", "pl"), {"cat_one": "One cat", "cat_other": "Some cats"}
    it.update(as_json(source))
    it.edit('"cat_few": "SOME CATS"', '"cat_zero": "Brak",\n  "cat_few": "Koty"')
    assert it.update(as_json(source | {"cat_one": "A cat"})) == {"changed": 1}
    assert [json.loads(it.text)[f"cat_{form}"] for form in ("zero", "one", "few")] == [
        "Brak",
        "A CAT",
        "Koty",
    ]
    assert it.update(as_json({"cat_one": "A cat", "cat_other": "Many cats"})) == {"changed": 3}
    assert [json.loads(it.text)[f"cat_{form}"] for form in ("zero", "few")] == ["Brak", "MANY CATS"]
    it.update(as_json({"dog": "A dog"}))
    assert json.loads(it.text) == {"dog": "A DOG"}


def test_a_form_that_a_language_lacks_is_not_added_to_peoples_plurals(project):
    it = project("xml", "ja")
    plurals = '<resources><plurals name="a">{}<item quantity="other">{}</item></plurals></resources>'
    it.write(plurals.format("", "猫"))
    assert it.update(plurals.format('<item quantity="one">A cat</item>', "Cats")) == {}


def test_a_translation_follows_its_source_through_a_list_and_to_a_new_key(project):
    it = project("yml")
    it.update("steps:\n  - Wash it\n  - Dry it\nold: Fold it\n")
    it.edit("DRY IT", "Trocknen")
    it.edit("FOLD IT", "Falten")
    counts = it.update("steps:\n  - Buy it\n  - Wash it\n  - Dry it\nmenu:\n  renamed: Fold it\n")
    assert (counts, it.engine.saw, it.warnings) == ({"changed": 1, "moved": 3}, ["Buy it"], [])
    assert yaml.safe_load(it.text) == {
        "steps": ["BUY IT", "WASH IT", "Trocknen"],
        "menu": {"renamed": "Falten"},
    }


def test_a_comment_goes_with_its_entry_and_a_persons_comment_is_work(project):
    it = project("properties")
    it.update("a=One\n# About b.\nb=Two\nc=Three\n")
    it.update("a=One\nc=Three\n")
    assert it.text == "a=ONE\nc=THREE\n"
    it.run()
    it.edit("c=", "# Ask the client.\nc=")
    it.update("a=One\nc=Four\n")
    assert it.text == "a=ONE\n# Ask the client.\nc=FOUR\n"
    with pytest.raises(InputError, match="people's work"):
        it.run()


GERMAN = (
    'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Last-Translator: Jo\\n"\n'
    '"Content-Type: text/plain; charset=UTF-8\\n"\n"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n'
)


def test_a_catalogue_keeps_its_header_flags_comments_and_obsolete_translations(project):
    it = project("po")
    kept = GERMAN + '\n# Agreed with sales.\n#: a.c:1\nmsgid "Save"\nmsgstr ""\n"Sich"\n"ern"\n'
    it.write(
        kept
        + '\n# Keep it short.\nmsgid "A cat"\nmsgid_plural "Cats"\nmsgstr[0] "Katze"\nmsgstr[1] "Katzen"\n'
        '\n# Later.\nmsgid "Open"\nmsgstr ""\n\n#~ msgid "Back"\n#~ msgstr "Zurück"\n'
        '\n#~ msgid "Old"\n#~ msgstr "Alt"\n'
    )
    counts = it.update(
        '#: a.c:9\nmsgid "Save"\nmsgstr ""\n\nmsgid "A cat"\nmsgid_plural "Many cats"\nmsgstr[0] ""\n'
        'msgstr[1] ""\n\nmsgid "Open"\nmsgstr ""\n\nmsgid "Back"\nmsgstr ""\n\nmsgid "%s: %d"\nmsgstr ""\n'
    )
    assert (counts, sorted(it.engine.saw)) == ({"new": 3, "changed": 1}, ["A cat", "Many cats", "Open"])
    assert it.text == (
        kept + '\n# Keep it short.\n#, fuzzy\nmsgid "A cat"\nmsgid_plural "Many cats"\nmsgstr[0] "A CAT"\n'
        'msgstr[1] "MANY CATS"\n\n# Later.\n#, fuzzy\nmsgid "Open"\nmsgstr "OPEN"\n\nmsgid "Back"\n'
        'msgstr "Zurück"\n\nmsgid "%s: %d"\nmsgstr ""\n\n#~ msgid "Old"\n#~ msgstr "Alt"\n'
    )
    assert subprocess.run(["msgfmt", "-o", os.devnull, it.output], check=False).returncode == 0
    assert it.update() == {}


def test_a_merged_catalogue_is_updated_where_it_is(project):
    it = project("po")
    it.output = it.source
    merged = '\n#, fuzzy\n#| msgid "Enable the backup"\nmsgid "Disable the backup"\nmsgstr "Einschalten"\n'
    assert it.update(GERMAN + merged) == {"changed": 1}
    assert it.text == GERMAN + '\n#, fuzzy\nmsgid "Disable the backup"\nmsgstr "DISABLE THE BACKUP"\n'
    assert it.update() == {}


def test_xliff_keeps_states_notes_and_its_tools_spelling(project):
    it = project("xlf")
    it.write(
        "<xliff version='1.2' xmlns='urn:oasis:names:tc:xliff:document:1.2'>\n"
        "<file original='b' source-language='en' target-language='de'><header /><body>\n"
        "  <trans-unit id='save' approved='yes'><source>Save the\n    file</source>"
        "<target state='final'>&quot;Sichern&quot;</target></trans-unit>\n"
        "  <trans-unit id='open'><source>Open the door</source><target state='final'>Tür auf</target>"
        "<note from='Jo'>Informal.</note></trans-unit>\n</body></file></xliff>\n"
    )
    before = it.text
    assert it.update(CATALOGUES["xlf"]({"save": "Save the file", "open": "Open the gate"})) == {"changed": 1}
    [_], [line] = differences(before, it.text)
    assert all(each in line for each in ("needs-review-translation", "OPEN THE GATE", "Informal."))
    assert "final" not in line


@pytest.mark.parametrize(
    ("extension", "place", "note"),
    [
        ("xliff", "<segment", "<notes><note>Informal.</note></notes>"),
        ("resx", "</data>", "<comment>Du.</comment>"),
    ],
)
def test_a_translators_note_outlives_a_change_of_the_source(project, extension, place, note):
    it = project(extension)
    it.update(CATALOGUES[extension]({"open": "Open the door"}))
    it.edit(place, note + place)
    it.update(CATALOGUES[extension]({"open": "Open the gate"}))
    assert (note + place in it.text, "OPEN THE GATE" in it.text) == (True, True)


def test_the_sources_file_is_sorted_and_survives_a_conflict_and_other_line_ends(project):
    it = project("json")
    it.update(as_json({"b": "Two", "a": {"c/d": "One"}}))
    header, language, *lines = it.sources.read_text().splitlines()
    assert (header, language) == ("dragoman-sources 1", "language de")
    assert [line.split()[0] for line in lines] == ['"/a/c~1d"', '"/b"', '"end"']
    clean, theirs = it.sources.read_text(), '"/b" 000000000000 000000000000'
    conflict = f"<<<<<<< ours\n{lines[1]}\n=======\n{theirs}\n>>>>>>> theirs"
    it.sources.write_bytes(clean.replace(lines[1], conflict).replace("\n", "\r\n").encode())
    it.write(it.text.replace("\n", "\r\n"))
    assert (it.update(), it.sources.read_text()) == ({}, clean)
    it.run()
    for content, cause in [(clean.replace(" 1\n", " 2\n"), "later release"), (clean + "x\n", "line 6")]:
        it.sources.write_text(content)
        with pytest.raises(InputError, match=cause):
            it.update()


def test_a_run_that_fails_or_is_overtaken_by_an_editor_loses_nothing(project, tmp_path):
    it = project("json")
    it.update(as_json(FIRST))
    it.source.write_text(as_json(SECOND))
    before = contents(tmp_path)
    it.engine.answer = lambda _: 1 / 0
    with pytest.raises(DragomanError):
        it.update()
    assert contents(tmp_path) == before
    original = it.text

    def editing(text):
        it.write(original.replace("SAVE THE FILE", "Sichern"))
        return text

    it.engine.answer = editing
    for run in (it.update, it.run):
        it.write(original)
        with pytest.raises(InputError, match="was changed during its translation"):
            run()
        assert "Sichern" in it.text


def test_a_file_too_large_for_a_line_an_entry_is_still_guarded(project, monkeypatch, home):
    monkeypatch.setattr("dragoman.documents.updating.authorship._LARGEST", 10)
    it = project("json")
    it.run(as_json(FIRST))
    it.run(as_json(SECOND))
    [recorded] = (home / "sources").iterdir()
    assert len(recorded.read_text().splitlines()) == 3
    it.edit("SAVE", "Sichere")
    with pytest.raises(InputError, match="people's work"):
        it.run()


def test_with_a_home_that_cannot_be_written_an_output_counts_as_peoples_work(project, home):
    (home / "sources").touch()
    it = project("json")
    it.run(as_json(FIRST))
    with pytest.raises(InputError, match="people's work"):
        it.run()


def test_what_cannot_be_an_update_is_refused(project, tmp_path):
    it = project("json")
    it.update(as_json({f"key{number}": f"Shelf {number}" for number in range(11)}))
    (tmp_path / ".fr.json.sources").write_text("dragoman-sources 1\nlanguage fr\n")
    (tmp_path / "fr.json").write_text("{}")
    for options, cause in [
        ({"overwrite": True}, "only one of them"),
        ({"output": None}, "name it with -o"),
        ({"output": tmp_path / "de.txt"}, r"must end in \.json"),
        ({"output": it.source}, "is the input"),
        ({"output": tmp_path / "fr.json"}, "a translation into fr"),
        ({"alternatives": 1}, "no alternatives"),
        ({"source": as_json(FIRST)}, "none of its entries is in the source"),
    ]:
        with pytest.raises(InputError, match=cause):
            it.update(**options)
    with pytest.raises(InputError, match="is md, and --update is for strings and bilingual files"):
        project("md").update("# A title\n")


def test_the_command_carries_a_folder_into_two_languages(tmp_path):
    def run(*arguments):
        common = ["--from", "en", "--to", "de,fr", "--profile", "echo", "-o", "{target}"]
        settings = {"DRAGOMAN_PROFILES__ECHO__TRANSLATOR": "echo"}
        done = forking.run(["translate", "en", *common, *arguments], {**os.environ, **settings}, cwd=tmp_path)
        return done.returncode, done.stdout, done.stderr

    (tmp_path / "en/menus").mkdir(parents=True)
    (tmp_path / "en/menus/a.json").write_text(as_json(FIRST))
    before = contents(tmp_path)
    status, printed, said = run("--update", "--check")
    assert (status, contents(tmp_path), "2 files are not up to date" in said) == (1, before, True)
    assert printed.splitlines()[1] == "fr/menus/a.json: 4 new, 0 changed, 0 removed, 0 kept"
    assert run("--update")[:2] == (0, printed)
    (tmp_path / "de/menus/a.json").write_text(as_json(FIRST | {"save": "Sichern"}))
    (tmp_path / "en/menus/a.json").write_text(as_json(SECOND))
    assert run()[0] == 2
    status, printed, _ = run("--update", "--json")
    counts = {"new": 1, "changed": 1, "moved": 0, "removed": 1, "kept": 2}
    assert json.loads(printed)["files"][0]["updates"][0] == {
        "target": "de",
        "output": "de/menus/a.json",
        **counts,
    }
    assert json.loads((tmp_path / "de/menus/a.json").read_text()) == SECOND | {"save": "Sichern"}
    assert (status, run("--check")[0]) == (0, 0)


def test_a_check_needs_no_model(tmp_path):
    (tmp_path / "en.json").write_text(as_json(FIRST))
    bare = {"DRAGOMAN_MODELS": str(tmp_path / "models"), "DRAGOMAN_CONFIG": os.devnull, "HF_HUB_OFFLINE": "1"}
    command = ["translate", "en.json", "--to", "de", "-o", "de.json", "--update", "--check"]
    done = forking.run(command, {**os.environ, **bare}, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "de.json: 4 new, 0 changed, 0 removed, 0 kept\n")
    assert "de.json is not up to date" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["en.json"]


def test_a_reworded_message_keeps_its_translators_comment(project):
    po, template = project("po"), 'msgid "{}"\nmsgstr ""\n\nmsgid "{}"\nmsgstr ""\n'.format
    po.update(template("Save the file", "Close it"))
    po.edit('#, fuzzy\nmsgid "Save', '# Say "sichern".\nmsgid "Save')
    po.edit('#, fuzzy\nmsgid "Close', '# Be brief.\nmsgid "Close')
    assert po.update(template("Save this file", "Print a page")) == {"new": 2, "removed": 2}
    assert '# Say "sichern".\n#, fuzzy\nmsgid "Save this file"\nmsgstr "SAVE THIS FILE"' in po.text
    assert "brief" not in po.text


@pytest.mark.parametrize("extension", ["json", "yaml"])
def test_an_empty_value_follows_its_sources_kind(project, extension):
    strings = project(extension)
    strings.update('{"a": "Save", "b": {}, "c": null, "d": []}')
    assert strings.update('{"a": "Save", "b": [], "c": "", "d": []}') == {"changed": 2}
    assert yaml.safe_load(strings.text) == {"a": "SAVE", "b": [], "c": "", "d": []}
    assert strings.update() == {}


def test_the_records_of_outputs_that_are_a_year_old_are_pruned(project, home):
    (home / "sources").mkdir()
    for name in ("old", "recent"):
        (home / "sources" / name).touch()
    os.utime(home / "sources" / "old", (0, 0))
    project("json").run('{"a": "Save"}')
    assert [(home / "sources" / name).exists() for name in ("old", "recent")] == [False, True]
