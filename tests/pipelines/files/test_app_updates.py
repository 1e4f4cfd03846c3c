"""What is particular to updating Apple's, Android's, Qt's and Fluent's files."""

import json

import pytest

from dragoman import InputError
from tests.documents.bilingual import test_qt as qt
from tests.documents.bilingual.test_xcstrings import catalog, in_language, unit
from tests.pipelines.files.test_updates import contents, home, project  # noqa: F401 - fixtures
from tests.support.paths import SAMPLES


@pytest.fixture
def update_in_place(faked, engine, tmp_path):
    def update(to, **options):
        engine.saw.clear()
        path = tmp_path / "a.xcstrings"
        done = faked.translate_file(
            path, to, **{"profile": "fake", "output": path, "update": True, **options}
        )
        warnings = [each.code for result in done.translations for each in result.warnings]
        return [(each.new, each.changed, each.kept) for each in done.updates], warnings

    return update


def test_a_catalogue_takes_several_languages_where_it_is(update_in_place, engine, tmp_path):
    path = tmp_path / "a.xcstrings"
    path.write_text(catalog({"Close": {"fr": unit("Fermer")}, "open": {"en": unit("Open the door")}}))
    with pytest.raises(InputError, match="give --update"):
        update_in_place("de,fr", update=False)
    assert update_in_place("de,fr") == ([(2, 0, 0), (1, 0, 1)], [])
    door = unit("OPEN THE DOOR", "needs_review")
    assert in_language(path.read_text(), "de") == {"Close": unit("CLOSE", "needs_review"), "open": door}
    assert in_language(path.read_text(), "fr") == {"Close": unit("Fermer"), "open": door}
    before = contents(tmp_path)
    assert (update_in_place("de,fr")[0], engine.saw, contents(tmp_path)) == ([(0, 0, 2)] * 2, [], before)

    path.write_text(
        path.read_text().replace("Open the door", "Open the gate").replace("OPEN THE DOOR", "Auf", 1)
    )
    assert update_in_place("de,fr", check=True) == ([(0, 1, 1)] * 2, ["edit_replaced"])
    assert update_in_place("de") == ([(0, 1, 1)], ["edit_replaced"])
    assert update_in_place("fr") == ([(0, 1, 1)], [])
    assert path.read_text().count("OPEN THE GATE") == 2


def test_a_catalogue_elsewhere_follows_its_source_and_keeps_its_languages(project):  # noqa: F811
    it = project("xcstrings")
    it.run(catalog({"Close": {}, "Print": {}, "open": {"en": unit("Open the door")}}))
    edited = json.loads(it.text)
    edited["strings"]["Close"]["localizations"] = {"de": unit("Zu"), "it": unit("Chiudi")}
    it.write(json.dumps(edited))
    with pytest.raises(InputError, match="people's work"):
        it.run()
    second = catalog({"Close": {}, "Save": {}, "open": {"en": unit("Open the gate")}})
    assert it.update(second) == {"new": 1, "changed": 1, "removed": 1}
    assert it.text == catalog(
        {
            "Close": {"de": unit("Zu"), "it": unit("Chiudi")},
            "Save": {"de": unit("SAVE", "needs_review")},
            "open": {"de": unit("OPEN THE GATE", "needs_review"), "en": unit("Open the gate")},
        }
    )


@pytest.mark.parametrize("extension", ["strings", "stringsdict", "ftl"])
def test_a_translation_in_utf16_keeps_its_own_forms(project, extension):  # noqa: F811
    it = project(extension, "ru")
    it.run(source := (SAMPLES / f"sample.{extension}").read_text("utf-8"), overwrite=True)
    it.output.write_bytes(saved := it.text.replace("%lld BOOKS", "книга", 1).encode("utf-16"))
    assert (it.update(source), it.output.read_bytes()) == ({}, saved)


def test_a_strings_files_header_stays_on_top(project):  # noqa: F811
    it, header = project("strings"), "/* The app's strings */\n\n"
    it.update(f'{header}/* A verb */\n"a" = "Open";\n\n"b" = "Close";\n')
    it.update(f'{header}/* A noun */\n"c" = "Door";\n\n"b" = "Close";\n')
    assert it.text.split() == f'{header}/* A noun */ "c" = "DOOR"; "b" = "CLOSE";'.split()


def test_a_file_that_loses_all_its_entries_keeps_its_header_once(project):  # noqa: F811
    it, header = project("strings"), "/* The app's strings */\n"
    it.update(f'{header}\n"a" = "Open";\n')
    assert (it.update(header), it.text) == ({"removed": 1}, header)
    it.update(f'{header}\n"b" = "Close";\n')
    assert it.text == f'{header}\n"b" = "CLOSE";\n'


@pytest.mark.parametrize(("extension", "line"), [("strings", '"{}" = "{}";\n'), ("properties", "{}={}\n")])
def test_of_a_repeated_key_the_last_counts(project, extension, line):  # noqa: F811
    it = project(extension)
    shut, close, save = line.format("a", "Shut"), line.format("a", "Close"), line.format("b", "Save")
    it.update(shut + save + close)
    assert "Shut" not in it.text
    it.write(theirs := line.format("b", "Sichern") + line.format("a", "Zu"))
    assert (it.update(), it.text) == ({}, theirs)
    it.write(theirs := line.format("a", "Alt") + theirs)
    assert (it.update(save + close), "Zu" in it.text) == ({}, True)
    it.write(theirs)
    assert (it.update(save), it.text) == ({"removed": 1}, line.format("b", "Sichern"))


def test_androids_singular_keeps_its_number_through_updates(project):  # noqa: F811
    it = project("xml", "ru")
    items = '<item quantity="one">{}</item><item quantity="other">{}</item>'
    source = f'<resources><plurals name="a">{items}</plurals></resources>'.format
    it.update(source("One door", "%d doors"))
    assert (it.update(source("A door", "%d doors")), '"one">%d DOOR<' in it.text) == ({}, True)
    assert it.update(source("This door", "%d doors")) == {"changed": 1}
    assert '"one">%d DOORS<' in it.text
    assert it.update(source("This door", "%d gates")) == {"changed": 4}
    assert it.text.count("%d GATES") == 4


def test_a_term_that_translators_have_added_stays_while_it_is_used(project):  # noqa: F811
    it = project("ftl")
    it.update("a = Open the door\n")
    it.write("-door = Tür\na = { -door } öffnen\n")
    assert it.update("a = Open the door\nb = Close\n") == {"new": 1}
    assert it.text == "-door = Tür\na = { -door } öffnen\nb = CLOSE\n"
    assert it.update("a = Open the gate\nb = Close\n") == {"changed": 1, "removed": 1}
    assert it.text == "a = OPEN THE GATE\nb = CLOSE\n"


@pytest.mark.parametrize(
    ("extension", "empty"),
    [
        ("ts", '<TS language="de">\n</TS>\n'),
        ("stringsdict", "<plist><dict/></plist>"),
        ("strings", "/* a */\n"),
    ],
)
def test_a_file_with_no_entries_yet_is_filled(project, extension, empty):  # noqa: F811
    it = project(extension)
    it.write(empty)
    assert it.update((SAMPLES / f"sample.{extension}").read_text("utf-8")).keys() == {"new"}
    assert ("YOU HAVE BORROWED" in it.text or "YOUR LIBRARY" in it.text, it.update()) == (True, {})


def test_qts_comments_and_vanished_translations_come_back(project):  # noqa: F811
    it, comment = project("ts"), "<translatorcomment>Du.</translatorcomment>"
    old = qt.message("Open the red door", f"{comment}<translation>Auf</translation>")
    it.write(qt.file(old, qt.message("Print", '<translation type="vanished">Drucken</translation>')))
    children = qt.plural("%n child(ren)", "one child", "%n children")
    english = qt.file(qt.message("Open the red doors"), qt.message("Print"), children, language="en")
    assert it.update(english) == {"new": 3, "removed": 1}
    assert qt.translations(it.text) == ["OPEN THE RED DOORS", "Drucken", ["ONE CHILD", "%n CHILDREN"]]
    assert (comment in it.text, "vanished" in it.text, "<!--" in it.text) == (True, False, False)
    assert it.update(english) == {}


def test_a_qt_translation_that_is_labelled_as_english_is_not_replaced(project):  # noqa: F811
    it = project("ts")
    it.write(before := qt.file(qt.message("Open", "<translation>Auf</translation>"), language="en_US"))
    with pytest.raises(InputError, match="holds translations into English"):
        it.update(qt.file(qt.message("Open"), language=""))
    assert it.text == before
