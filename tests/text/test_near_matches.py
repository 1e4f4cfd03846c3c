"""A memory's near matches: finding them, repairing them, and what a translator makes of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.lexicons.memory import Memory
from dragoman.text.matches import NearMatch, repeated


def lexicon(*pairs, target="de"):
    return Lexicon(
        memories=[Memory({"en": [source], target: [translation]} for source, translation in pairs)]
    )


@pytest.mark.parametrize(
    ("source", "translation", "text", "target", "repaired"),
    [
        (
            "It ends in 14 days.",
            "Es endet in 14 Tagen.",
            "It ends in 30 days.",
            "de",
            "Es endet in 30 Tagen.",
        ),
        ("Page 2 of 3", "Von 3 Seite 2", "Page 3 of 7", "de", "Von 7 Seite 3"),
        ("Hello {name}", "Servus {name}", "Hello %(user)s", "de", "Servus %(user)s"),
        ("Save changes", "Änderungen sichern", " Save changes: ", "de", " Änderungen sichern: "),
        ("Save changes.", "Enregistrer.", "Save changes:", "fr", "Enregistrer\xa0:"),
        ("Save changes", "保存更改", "Save changes.", "zh", "保存更改。"),
        ("Only 14 days left", "还剩14天", "Only 30 days left", "zh", "还剩30天"),
        # Each of these would be wrong, or might be.
        ("Files left: 2", "Zostały 2 pliki", "Files left: 5", "pl", None),
        ("Files left: 2", "Noch 2 Dateien", "Files left: 1", "de", None),
        ("It ends in 14 days.", "Es endet in zwei Wochen.", "It ends in 30 days.", "de", None),
        ("Page 2 of 2", "Seite 2 von 2", "Page 2 of 3", "de", None),
        ("It costs 3 euros", "Es kostet 3 Euro", "It costs 3.5 euros", "de", None),
        ("Copy {a} to {b}", "Nach {b} kommt {a}", "Copy %s to %d", "de", None),
        ("You are ready.", "Du bist bereit.", "You are ready?", "de", None),
        ("Save changes", "Guardar cambios", "Save changes!", "es", None),
        ("Save changes", "परिवर्तन सहेजें", "Save changes.", "hi", None),
        ("Enable the backup", "Sicherung einschalten", "Disable the backup", "de", None),
    ],
)
def test_a_match_is_repaired_only_where_that_is_safe(source, translation, text, target, repaired):
    found = lexicon((source, translation), target=target).look_up(text, "en", target)
    assert found.translation == repaired
    assert 50 <= found.similarity < 100
    assert [match.target for match in found.near] == ([] if repaired else [translation])


_WORDS = st.lists(
    st.sampled_from(["open", "close", "file", "table", "index", "cannot", "the"]), min_size=3, max_size=8
)


@given(st.lists(_WORDS.map(" ".join), min_size=1, max_size=25), st.data())
def test_an_entry_is_found_with_its_latest_translation_as_soon_as_it_is_added(sources, data):
    memory = Memory()
    for number, source in enumerate(sources):
        memory.add({"en": [source], "de": [f"Nummer {number}"]})
        asked = data.draw(st.sampled_from(sources[: number + 1]))
        near = memory.near(f"{asked} now", "en", "de", 25)
        latest = max(place for place in range(number + 1) if sources[place] == asked)
        assert (asked, f"Nummer {latest}") in [(match.source, match.target) for match in near]
        assert [match.similarity for match in near] == sorted(
            (match.similarity for match in near), reverse=True
        )


def test_words_that_translate_what_the_text_lacks_are_stale():
    frames = {"open the {}": "{} öffnen", "close the {}": "{} schließen", "copy the {}": "{} kopieren"}
    nouns = {"file": "Datei", "table": "Tabelle"}
    known = lexicon(*((a.format(b), c.format(d)) for a, c in frames.items() for b, d in nouns.items()))
    near = {match.source: match.stale for match in known.look_up("close the view", "en", "de").near}
    assert (near["close the file"], near["open the file"]) == (("datei",), ("datei", "öffnen"))


@pytest.mark.parametrize(
    ("text", "translation", "hides"),
    [
        ("Disable the backup", "Sicherung einschalten", True),
        ("Do not enable the backup", "Sicherung einschalten", True),
        ("Disable the backup", "Sicherung ausschalten", False),
        ("enable the backup", "Sicherung einschalten", False),
    ],
)
def test_a_translation_that_only_repeats_a_match_is_noticed(text, translation, hides):
    match = NearMatch("Enable the backup", "Sicherung einschalten", 85)
    assert (repeated(text, translation, [match]) is match) == hides


def test_results_say_how_good_the_match_was(faked, engine):
    memory = {"Your trial ends in 14 days.": "Dein Probeabo endet in 14 Tagen."}
    texts = [*memory, "Your trial ends in 30 days.", "Your trial starts in 14 days.", "Good morning"]
    results = faked.translate(texts, "de", source="en", profile="fake", memory=memory)
    assert [(each.match, each.engine) for each in results] == [
        (100, "memory"),
        (92, "memory"),
        (85, "fake"),
        (None, "fake"),
    ]
    assert results[1].text == "Dein Probeabo endet in 30 Tagen."
    assert sorted(engine.saw) == sorted(texts[2:])


def test_a_model_takes_a_near_matchs_wording_but_not_its_meaning(dragoman):
    memory = {
        "Enable the backup of your photos": "Sicherung deiner Fotos einschalten",
        "You can delete your workspace at any time.": "Du kannst deinen Arbeitsraum jederzeit löschen.",
        "Your password was changed yesterday.": "Dein Kennwort wurde gestern geändert.",
    }
    texts = [
        "Your password was changed today.",
        "Disable the backup of your photos",
        "You cannot delete your workspace at any time.",
    ]
    [bare] = dragoman.translate(texts[0], "de", source="en")
    worded, disabled, denied = (
        each.text for each in dragoman.translate(texts, "de", source="en", memory=memory)
    )
    assert (worded, "Kennwort" in bare.text) == ("Dein Kennwort wurde heute geändert.", False)
    assert "einschalten" not in disabled
    assert "nicht" in denied or "nie" in denied


@pytest.mark.parametrize(
    ("entry", "text", "kept", "right"),
    [
        (
            {
                "The board approved the new budget on Monday.": (
                    "Der Vorstand hat am Montag das neue Budget genehmigt."
                )
            },
            "The board rejected the old budget on Monday.",
            "Vorstand",
            "alte",
        ),
        (
            {
                "Take two tablets in the morning with cold water.": (
                    "Morgens zwei Tabletten mit kaltem Wasser einnehmen."
                )
            },
            "Take two tablets in the evening with warm milk.",
            "Tabletten",
            "Abend",
        ),
        (
            {"Only the owner can open this folder.": "Nur der Eigentümer kann diesen Ordner öffnen."},
            "Only the owner can delete this file.",
            "Eigentümer",
            "Datei",
        ),
        (
            {"The first train leaves early in the summer.": "Der erste Zug fährt im Sommer früh ab."},
            "The last train leaves late in the summer.",
            "fährt",
            "spät",
        ),
    ],
)
def test_one_correction_does_not_overrule_several_changed_words(dragoman, entry, text, kept, right):
    [result] = dragoman.translate(text, "de", source="en", memory=entry)
    assert kept in result.text
    assert right in result.text
