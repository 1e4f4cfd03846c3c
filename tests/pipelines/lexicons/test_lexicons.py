import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman import BlockingDragoman, InputError
from tests.documents.kit import HOSTILE
from tests.support.fakes import FAKES, the_engine
from tests.support.paths import ROOT, SAMPLES

TERMS = {
    "invoice": "Rechnung",
    "invoice number": "Belegnummer",
    "Purchase Order": "Bestellung",
    "IT": "EDV",
    "Apple": "Apple",
    "C++": "Cpp",
    "Node.js": "NodeJS",
    "Yahoo! Mail": "Y-Post",
    "Acme®": "Akme®",
    "user's guide": "Handbuch",
    "東京": "Tokio",
}


def tmx(*pairs):
    units = "".join(
        f'<tu><tuv xml:lang="en-US"><seg>{english}</seg></tuv>'
        f'<tuv xml:lang="de-DE"><seg>{german}</seg></tuv></tu>'
        for english, german in pairs
    )
    return f'<tmx version="1.4"><header srclang="en-US"/><body>{units}</body></tmx>'


@pytest.fixture
def memory(tmp_path):
    (path := tmp_path / "memory.tmx").write_text(
        tmx(
            ("Save the file.", "Datei sichern."),
            ("Stop. Think.", "Erst denken."),
            ("Hello, {name}!", "{name}, willkommen!"),
            ("Close it.", "Alt."),
            ("Close it.", "Schließen."),
        )
    )
    return path


@pytest.fixture
def say(faked, engine):
    return lambda text, to="de", **options: faked.translate(
        text, to, **{"source": "en", "profile": "fake", **options}
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Invoice and invoice  number, not invoices.", "Rechnung AND Belegnummer, NOT Rechnungen."),
        ("a purchase order, an INVOICE", "A Bestellung, AN Rechnung"),
        ("it is for IT; an apple is not Apple", "IT IS FOR EDV; AN APPLE IS NOT Apple"),
        ("C++ or Node.js, not C", "Cpp OR NodeJS, NOT C"),
        ("Node.js", "NodeJS"),
        ("in\xadvoice, invoice\xads", "Rechnung, Rechnungen"),
        ("Use Yahoo! Mail from Acme®", "USE Y-Post FROM Akme®"),
        ("the user’s\xa0guide", "THE Handbuch"),
        ("see {invoice} at http://x.org/invoice", "SEE {INVOICE} AT HTTP://X.ORG/INVOICE"),
        ("to 東京都 with [X1X]", "TO Tokio都 WITH [X1X]"),
    ],
)
def test_terms_are_found_as_whole_words_and_an_engine_gets_masks(say, text, expected):
    assert say(text, glossary=TERMS)[0].text == expected


@settings(max_examples=60)
@given(HOSTILE, st.lists(st.sampled_from(["invoice", "old", "IT", "Next.", "<b>", "</b>"]), min_size=1))
def test_a_term_comes_out_whatever_the_engine_does(faked, answer, words):
    the_engine.answer = answer
    [result] = faked.translate(
        " ".join(words), "de", source="en", profile="fake", format="html", glossary=TERMS
    )
    assert (result.text.count("Rechnung"), result.text.count("EDV")) == (
        words.count("invoice"),
        words.count("IT"),
    )


def test_a_dropped_term_is_reported(say, engine):
    engine.answer = lambda _: "eins zwei"
    [result] = say("pay the invoice now please", glossary=TERMS)
    assert (result.text, [each.code for each in result.warnings]) == ("eins Rechnung zwei", ["term_guessed"])


def test_tags_go_around_a_term(say):
    assert (
        say("pay <b>the invoice</b> now", format="html", glossary=TERMS)[0].text
        == "PAY <b>THE Rechnung</b> NOW"
    )


@pytest.mark.parametrize(
    "saved",
    [
        b"invoice,Rechnung\nbill,Rechnung\n",
        "Our terms\r\n\r\nEnglish;German;Note\r\n invoice ;Rechnung;café\r\n;;\r\nlater;;\r\n".encode(
            "cp1252"
        ),
        "de-DE\ten-US\nRechnung\tinvoice\n".encode("utf-16"),
        b"German term,English (US),Comment\nRechnung,invoice,\n",
        b"ID,en,de\n1,invoice,Rechnung\n",
        b"Target,Source\nRechnung,invoice\n",
        b"cat,Kat,EN,NL\ninvoice,Rechnung,EN,DE\n",
        b'<martif><text><body><termEntry><langSet xml:lang="en"><tig><term>invoice</term></tig></langSet>'
        b'<langSet xml:lang="de"><tig><term>Rechnung</term></tig></langSet>'
        b"</termEntry></body></text></martif>",
    ],
)
def test_a_glossary_as_people_save_it(say, tmp_path, saved):
    (path := tmp_path / "terms.txt").write_bytes(saved)
    assert say("an invoice in English, later", glossary=path)[0].text == "AN Rechnung IN ENGLISH, LATER"


@pytest.mark.parametrize(
    ("saved", "to", "cause"),
    [
        ("a,b\nc,d\na,e\n", "de", "line 3: its term has another translation on line 1"),
        ("one,two,three\n", "de", "line 1: it has more than two columns; name their languages"),
        ("en,de,German\na,b,c\n", "de", "two of its columns are for one language"),
        ("just\nwords\n", "de", "nothing in it is in two languages"),
        ("<html><p>a</p></html>", "de", "not TMX, XLIFF or TBX"),
        ("%PDF-1.4", "de", "not TMX, XLIFF, TBX, PO, MO, XLSX, CSV or TSV"),
        ("a,b\n", "de,fr", "can serve only one target"),
        ("en,de\nnuts, bolts,Teile\n", "de", "line 2: it has more cells than the header"),
        ("it,es\na,b\n", "de", "nothing in English, only in Italian, Spanish"),
        ("en,fr\na,b\n", "de", "nothing in German, only in English, French"),
    ],
)
def test_a_glossary_that_cannot_be_used_is_refused(say, tmp_path, saved, to, cause):
    (path := tmp_path / "terms.csv").write_text(saved)
    with pytest.raises(InputError, match=cause):
        say("text", to, glossary=path)


def test_each_target_has_its_own_terms_and_an_edit_is_seen(say, tmp_path):
    (path := tmp_path / "terms.csv").write_text("en,de,fr\ncar,Wagen,\nred,rot,rouge\n")
    assert [each.text for each in say("red car", "de,fr,en", glossary=path)] == [
        "rot Wagen",
        "rouge CAR",
        "red car",
    ]
    path.write_text("en,de\ncar,Auto\n")
    assert say("red car", glossary=path)[0].text == "RED Auto"


def test_an_exact_match_is_used_in_place_of_the_engine_and_says_so(say, engine, memory):
    texts = [" Save  the file.\n", "Stop. Think.", "Close it. Then go.", "save the file."]
    assert [(each.text, each.engine) for each in say(texts, memory=memory)] == [
        (" Datei sichern.\n", "memory"),
        ("Erst denken.", "memory"),
        ("Schließen. THEN GO.", "memory + fake"),
        ("SAVE THE FILE.", "fake"),
    ]
    assert sorted(engine.saw) == ["Then go.", "save the file."]


def test_a_memory_serves_documents_with_their_tags_and_placeholders(faked, say, memory, tmp_path):
    assert re.fullmatch(
        r"<p>.*<b>.+</b>.*</p>",
        (page := say("<p>Save the <b>file</b>.</p>", format="html", memory=memory)[0].text),
    )
    assert re.sub("<.*?>", "", page) == "Datei sichern."
    (path := tmp_path / "en.json").write_text('{"a": "Hello, {name}!"}')
    [result] = faked.translate_file(path, "de", source="en", profile="fake", memory=memory).translations
    assert (result.text, result.engine) == ('{"a": "{name}, willkommen!"}', "memory")


def test_a_matchs_kept_things_are_found_as_whole_words(say):
    page = "Set <code>i</code> to <code>1</code>."
    [result] = say(page, format="html", memory={"Set i to 1.": "Die 1 wird i."})
    assert result.text == "Die <code>1</code> wird <code>i</code>."
    assert say(page, format="html", memory={"Set i to 1.": "Setze j auf 1."})[0].engine == "fake"


def test_a_glossary_is_not_overwritten(faked, tmp_path):
    (path := tmp_path / "terms.csv").write_text("en,de\ncar,Wagen\n")
    with pytest.raises(InputError, match="is the input"):
        faked.translate_file(SAMPLES / "sample.csv", "de", profile="echo", glossary=path, output=path)


def test_a_profiles_glossary_with_no_languages_needs_one_target(tmp_path):
    (tmp_path / "terms.csv").write_text("house,Haus\n")
    own = {"profiles": {"any": {"translator": "echo", "glossary": str(tmp_path / "terms.csv")}}}
    with BlockingDragoman(settings=own) as dragoman, pytest.raises(InputError, match="must have one target"):
        dragoman.translate("A house", "fr", profile="any")


def test_a_profile_with_both_is_a_custom_engine_and_a_request_may_add_to_it(engine, memory, tmp_path):
    (tmp_path / "terms.csv").write_text("en,de\ncar,Wagen\nred,rot\n")
    (config := tmp_path / "config.toml").write_text(
        '[profiles.acme]\nsource = "en"\ntarget = "de"\ntranslator = "fake"\n'
        'glossary = "terms.csv"\nmemory = "memory.tmx"\n[profiles.stored]\nglossary = "legal"'
    )
    with BlockingDragoman(config, settings=FAKES) as dragoman:
        [result] = dragoman.translate("A red car. Close it.", profile="acme", glossary={"car": "Auto"})
        assert result.text == "A rot Auto. Schließen."
        with pytest.raises(InputError, match="only a server has"):
            dragoman.translate("A car", "de", profile="stored")
    memory.unlink()
    with pytest.raises(InputError, match=r"profiles\.acme: there is no file .*memory\.tmx for its memory"):
        BlockingDragoman(config, settings=FAKES)


def test_with_the_real_models(dragoman):
    [result] = dragoman.translate(
        "Please send the invoice to our help desk by Friday.",
        "de",
        glossary={"invoice": "Faktura", "help desk": "Servicetheke"},
    )
    assert re.fullmatch("Bitte .* Faktura .*Servicetheke.*", result.text)
    assert ("Freitag" in result.text, result.warnings) == (True, ())


def test_speech_is_given_its_terms_and_its_matches(dragoman, tmp_path):
    sample = ROOT / "samples" / "hello.wav"
    first, *_, last = dragoman.transcribe(sample).segments
    term = max(re.findall(r"\w+", last.text), key=len)
    done = dragoman.translate_file(
        sample,
        "de",
        glossary={term: "Fachwort"},
        memory={first.text: "Wie gehabt."},
        output=tmp_path / "out.srt",
    )
    for text in (done.translations[0].text, (tmp_path / "out.srt").read_text()):
        assert ("Wie gehabt." in text, "Fachwort" in text, "[X" in text) == (True, True, False)
    assert "memory" in done.translations[0].engine


@pytest.mark.parametrize("header", ['msgid ""\nmsgstr "Language: de\\n"\n\n', ""])
def test_a_catalogue_is_a_memory_whether_or_not_it_names_its_language(say, tmp_path, header):
    (path := tmp_path / "app.po").write_text(f'{header}msgid "Save the file."\nmsgstr "Datei sichern."\n')
    assert say("Save the file. Go.", memory=path)[0].text == "Datei sichern. GO."
    if header:
        with pytest.raises(InputError, match=r"nothing in French, only in German$"):
            say("Save the file.", "fr", memory=path)
