"""Text through the real models."""

import io
import re

import pytest

from dragoman import BlockingDragoman, InputError, LanguageError
from dragoman.models.backends.guided_batch import GuidedBatch
from dragoman.pipelines.text.texts import is_bulk

PATENT = (
    "The machine has a steel frame 101 that carries a rotating drum 102, a narrow belt 103 that runs from "
    "the drum to a small motor 104, a cover 105 that keeps dust away from the belt while the motor is "
    "running, a sensor 106 that measures how fast the drum turns, a controller 107 that slows the motor "
    "whenever the measured speed rises above a stored limit, a tray 108 that collects the finished parts "
    "below the drum, and a warning lamp 109 that lights up as soon as the tray is full."
)
URL = "https://example.org/green-house/Water_Plants?page=2"


@pytest.mark.parametrize(
    ("text", "kept", "german"),
    [
        (
            "The parcel arrived this morning. 🎉 We will open it in room 417 after lunch.",
            ["🎉", "417"],
            "Mittagessen",
        ),
        ("Moved %1$d photos into the album %2$s on shelf 58.", ["%1$d", "%2$s", "58"], "Fotos"),
        (
            "Your order {{order.id}} leaves the {depot_name} depot tomorrow.",
            ["{{order.id}}", "{depot_name}"],
            "morgen",
        ),
        (f"Read the guide at {URL} before you start.", [URL], "Lesen"),
        (
            "Gate 11 opens at dawn. Bus 23 waits outside. Room 35 is closed. Shelf 47 holds the maps. "
            "Box 59 is empty. Train 61 leaves last.",
            ["11", "23", "35", "47", "59", "61"],
            "leer",
        ),
        (PATENT, [str(number) for number in range(101, 110)], "Maschine"),
        ("PLEASE CLOSE THE WINDOW IN ROOM 12", ["12"], "FENSTER"),
        ("Open the map.", [], "Öffnen"),
        ("We visited Zoë in Łódź and then went to 東京.", ["Zoë", "Łódź", "東京"], "Wir"),
    ],
    ids=["emoji", "printf", "template", "url", "sentences", "long", "capitals", "umlaut", "names"],
)
def test_what_breaks_a_bare_model(dragoman, text, kept, german):
    [result] = dragoman.translate(text, "de")
    assert re.findall("|".join(map(re.escape, kept)) or "$^", result.text) == kept
    assert german in result.text
    assert result.text.isupper() == text.isupper()
    assert (result.source, result.engine, result.warnings) == ("en", "google-t5/t5-small", ())


@pytest.mark.parametrize("text", ["14\n15\n16\n17", "", " \r\n\t", "🎉", URL])
@pytest.mark.parametrize("source", ["en", None])
def test_text_without_words_comes_back_as_it_is(dragoman, text, source):
    assert dragoman.translate(text, "de", source=source)[0].text == text


def test_short_english_into_english_is_left_alone(dragoman):
    [result] = dragoman.translate("good morning neighbour", "en")
    assert (result.source, result.text, result.engine) == ("en", "good morning neighbour", "none")


def test_a_sentence_that_the_model_would_invent_is_caught(dragoman, monkeypatch):
    outputs, real = [], GuidedBatch._answer
    monkeypatch.setattr(GuidedBatch, "_answer", lambda *given: outputs.append(real(*given)) or outputs[-1])
    text = "Sources say coach Tom Maes has announced that Kranjc will miss Friday's preseason opener, "
    [result] = dragoman.translate(text + "and the visitors never recovered.", "de", source="en")
    assert outputs[0].doubtful
    assert all(word in result.text for word in ("Maes", "Kranjc", "Besucher"))


def test_results_come_in_order_of_text_then_target(dragoman):
    results = dragoman.translate(["The book is new.", "The house is big."], ["German", "FR"], source="en-US")
    assert [(r.index, r.target, r.text) for r in results] == [
        (0, "de", "Das Buch ist neu."),
        (0, "fr", "Le livre est nouveau."),
        (1, "de", "Das Haus ist groß."),
        (1, "fr", "La maison est grande."),
    ]


def test_targets_share_the_way_through_english(dragoman, monkeypatch):
    inputs, real = [], GuidedBatch.add
    monkeypatch.setattr(GuidedBatch, "add", lambda *given: inputs.append(given) or real(*given))
    dragoman.translate("Hola.", "de,fr", source="es")
    inputs.clear()
    german, french, english = dragoman.translate("El niño tiene una casa grande.", "de,fr,en")
    assert german.source == "es"
    assert ("Haus" in german.text, "maison" in french.text, "house" in english.text) == (True, True, True)
    assert german.engine == "google/flan-t5-base + google-t5/t5-small"
    assert len(inputs) == 3


def test_of_several_texts_one_with_no_model_fails_alone(dragoman):
    amharic = "ይህ ቤት በጣም ትልቅ ነው።"
    good, bad = dragoman.translate(["The house is big.", amharic], "de")
    assert (good.text, bad.text, bad.error.code) == ("Das Haus ist groß.", None, "unsupported_language")
    with pytest.raises(LanguageError, match=r"no model .* from am to de.*detected as Amharic"):
        dragoman.translate(amharic, "de")


def test_a_text_that_crashes_the_model_fails_alone_and_unquoted(dragoman, monkeypatch):
    def crash(self, key, sentence, real=GuidedBatch.add):
        if "secret" in sentence.text:
            raise RuntimeError("cannot handle secret")
        real(self, key, sentence)

    monkeypatch.setattr(GuidedBatch, "add", crash)
    good, bad = dragoman.translate(["The house is big.", "A secret plan."], "de", source="en")
    assert (good.text, bad.error.message) == ("Das Haus ist groß.", "an engine failed with RuntimeError")


def test_a_warning_names_its_line(dragoman):
    [result] = dragoman.translate("The book is new.\r\n\r\n今日は晴れです。\r\n", "de", source="en")
    assert result.text == "Das Buch ist neu.\r\n\r\n今日は晴れです。\r\n"
    assert [(warning.code, warning.message[:7]) for warning in result.warnings] == [
        ("untranslated", "line 3:")
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(dragoman, tmp_path, encoding):
    (tmp_path / "note.log").write_bytes("  The café is closed.\r\n\r\nThank you.".encode(encoding))
    done = dragoman.translate_file(tmp_path / "note.log", "de", output=tmp_path / "out.log")
    assert (done.source, done.transcript) == ("en", None)
    assert (tmp_path / "out.log").read_bytes().decode() == "  Das Café ist geschlossen.\r\n\r\nVielen Dank."


def test_a_document_that_is_not_plain_text_is_refused_by_name(dragoman):
    with pytest.raises(InputError, match="is a damaged PDF"):
        dragoman.translate_file(io.BytesIO(b"%PDF-1.7\nsome words"), "de")


def test_only_the_offered_languages_are_taken():
    with BlockingDragoman(settings={"models": {"languages": ["English", "de"]}}) as dragoman:
        with pytest.raises(LanguageError, match="French is not offered"):
            dragoman.translate("Hello", "fr")
        assert dragoman.translate("Hotel", "en", source="auto")[0].source in ("en", "de")


def test_alternatives_count_towards_the_bulk_lane():
    assert [is_bulk(["word " * 150], 1, effort=effort) for effort in (1, 4)] == [False, True]
