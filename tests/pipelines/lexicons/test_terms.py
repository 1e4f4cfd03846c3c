"""Terms in the form that their place needs."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import InputError
from dragoman.models.backends.term_guide import is_substitution
from dragoman.text.lexicons import inflection
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.lexicons.joining import joined
from dragoman.text.lexicons.terms import occurrences, term_for
from dragoman.text.terms import has_only_singular, missing

TERMS = {
    "Save": "Sichern",
    "Share": "Teilen",
    "workspace": "Arbeitsbereich",
    "Acme Cloud": "Acme Cloud",
    "sign in": "anmelden",
    "key": "Schlüssel",
    "file": "Dokument",
    "gate": "Tor",
    "settings": "Optionen",
    "Car": "Wagen",
    "delete": "entfernen",
    "download": "abrufen",
    "meeting": "Termin",
    "webhook": "Rückruf",
}


def terms_of(text, pairs=TERMS, source="en", target="de", **notes):
    glossary = Glossary({source: [term], target: [given], **notes} for term, given in pairs.items())
    return [term_for(text, each, source, target) for each in occurrences(text, [glossary], source, target)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Open your workspaces.", ["Arbeitsbereiche"]),
        ("Both webhooks failed.", ["Rückrufe"]),
        ("Please save your work.", []),
        ("Save your work.", []),
        ("It saves time.", []),
        ("Your share is small.", []),
        ("Share of the cost", []),
        ("Then click Save or Sign in, as you like.", ["Sichern", "Anmelden"]),
        ("Please file a report.", []),
        ("They filed it.", []),
        ("IT files are kept.", ["Dokumente"]),
        ("Open the file.", ["Dokument"]),
        ("It was deleted.", ["entfernen"]),
        ("The download failed.", []),
        ("She works with Bill Gates.", []),
        ("Change this setting.", []),
        ("He sold the car.", ["Wagen"]),
        ("We use Acme-Cloud and acme cloud.", ["Acme Cloud"]),
        ("SIGN IN", ["ANMELDEN"]),
    ],
)
def test_a_word_finds_its_term_only_if_it_means_it(text, expected):
    assert [term.translation for term in terms_of(text)] == expected


@pytest.mark.parametrize(
    ("text", "pairs", "source", "target", "expected"),
    [
        ("Нет рабочих областей.", {"рабочая область": "workspace"}, "ru", "en", "workspace"),
        ("Mit den Rechnungen.", {"Rechnung": "invoice"}, "de", "en", "invoices"),
        ("Deux cartes graphiques.", {"carte graphique": "GPU"}, "fr", "en", "GPU"),
        ("All workspaces are full.", {"workspace": "espace de travail"}, "en", "fr", "espaces de travail"),
        ("Pay the invoice.", {"Invoice": "Facture"}, "en", "fr", "facture"),
        ("Pay the invoice.", {"invoice": "請求書"}, "en", "ja", "請求書"),
    ],
)
def test_other_languages(text, pairs, source, target, expected):
    assert [term.translation for term in terms_of(text, pairs, source, target)] == [expected]


CAPITALISED = [
    ("Invoice", "Rechnung", "Facture"),
    ("Ticket", "Ticket", "Ticket"),
    ("Apple", "Apple", "Apple"),
    ("API Key", "API-Schlüssel", "Clé API"),
    ("IT Service", "EDV-Dienst", "Service informatique"),
    ("SLA", "SLA", "SLA"),
    ("Custom Field", "Benutzerdefiniertes Feld", "Champ personnalisé"),
    ("E-Mail Address", "E-Mail-Adresse", "Adresse e-mail"),
    ("Terms & Conditions", "AGB", "Conditions générales"),
    ("Account", "Konto", "Compte"),
    ("Backup", "Sicherung", "Sauvegarde"),
    ("Order", "Auftrag", "Commande"),
    ("Report", "Bericht", "Rapport"),
    ("Sign Up", "Registrieren", "S'inscrire"),
]


@pytest.mark.parametrize(
    ("text", "german", "french"),
    [
        ("Close the tickets.", ["Tickets"], ["tickets"]),
        ("Eat the apples.", [], []),
        ("Create two API keys.", ["API-Schlüssel"], ["clés API"]),
        ("Is it service or support?", [], []),
        ("Read both SLAs.", ["SLA"], ["SLA"]),
        ("Add custom fields.", ["benutzerdefinierte Felder"], ["champs personnalisés"]),
        ("Custom Field", ["Benutzerdefiniertes Feld"], ["Champ personnalisé"]),
        ("Enter your email addresses.", ["E-Mail-Adressen"], ["adresses e-mail"]),
        ("Read the terms and conditions.", ["AGB"], ["conditions générales"]),
        ("Accounts have backups.", ["Konten", "Sicherungen"], ["comptes", "sauvegardes"]),
        ("In order to pay, open the order.", ["Auftrag"], ["commande"]),
        ("If you order now, it is free.", [], []),
        ("The server reports errors.", [], []),
        ("The error reports show why.", ["Berichte"], ["rapports"]),
        ("Pay before you sign up.", [], []),
    ],
)
def test_a_glossary_with_capitals_throughout(text, german, french):
    for column, target, expected in ((1, "de", german), (2, "fr", french)):
        pairs = {row[0]: row[column] for row in CAPITALISED}
        assert [term.translation for term in terms_of(text, pairs, target=target)] == expected


@pytest.mark.parametrize(
    ("text", "pairs", "source", "target", "expected"),
    [
        ("Der Weg ist weg.", {"Weg": "path"}, "de", "en", ["path"]),
        ("der weg", {"Weg": "path"}, "de", "en", ["path"]),
        ("Zwei Bestellungen.", {"Bestellung": "Purchase Order"}, "de", "en", ["purchase orders"]),
        ("In der Türkei.", {"Türkei": "Turkey"}, "de", "en", ["Turkey"]),
        ("Ils ont des avoirs.", {"avoir": "Gutschrift"}, "fr", "de", ["Gutschriften"]),
        ("Ses journaux.", {"son": "Ton", "journal": "Protokoll"}, "fr", "de", ["Protokolle"]),
    ],
)
def test_a_word_of_another_source_language_must_mean_its_term(text, pairs, source, target, expected):
    assert [term.translation for term in terms_of(text, pairs, source, target)] == expected


def test_a_french_word_is_elided_only_before_a_term():
    [term] = terms_of("the workspace", {"workspace": "espace"}, target="fr")
    before, after = (
        "Le espace du espace, prends-le espace, le onze",
        "L'espace de l'espace, prends-le espace, le onze",
    )
    assert joined(before, "the [X1]", {"[X1]": term}, "fr") == after


def test_a_term_as_written_goes_before_another_terms_spelling():
    pairs = {"e-mail": "E-Mail", "email": "Emaille"}
    assert [term.translation for term in terms_of("e-mail or email", pairs)] == ["E-Mail", "Emaille"]


def test_a_plural_that_comes_out_as_a_singular_is_noticed():
    [term] = terms_of("Open your workspaces.")
    assert has_only_singular(term, "Öffnen Sie Ihren Arbeitsbereich.")
    assert not has_only_singular(term, "in Ihren Arbeitsbereichen")


@pytest.mark.parametrize(
    "pair",
    ["Haus Häuser", "Kind Kinder", "Regel Regeln", "Schlüssel Schlüssel", "Ticket Tickets", "Thema Themen"],
)
def test_german_plurals(pair):
    noun, plural = pair.split()
    assert inflection.plural(noun, "de") == plural


@pytest.mark.parametrize(
    ("text", "translation", "is_there"),
    [
        ("Everyone was at the meeting", "bei den Terminen", True),
        ("New meeting", "Neue Termine", False),
        ("the meeting", "der Arzttermin", True),
        ("the meeting", "das Terminal", False),
        ("the meeting, another meeting", "der Termin", False),
        ("You must sign in", "Sie sind angemeldet", True),
        ("You must sign in", "Melden Sie sich an", True),
        ("You must sign in", "Melden Sie sich ab", False),
        ("Try Acme Cloud", "Acme Clouds Preise", False),
        ("Try Acme Cloud", "die Acme Cloud-Preise", True),
    ],
)
def test_a_term_is_recognised_in_its_forms(text, translation, is_there):
    assert (terms := terms_of(text))
    assert (not missing(terms, translation)) == is_there


@given(st.text(min_size=1, max_size=12).filter(str.strip), st.sampled_from(["de", "fr", "tr", "ru", "ja"]))
def test_a_terms_own_translation_always_counts(given, target):
    [term] = terms_of("two widgets here", {"widget": " ".join(given.split())}, target=target)
    assert not term.forms or not missing([term], f"({term.translation})")


def test_a_term_must_take_another_words_place():
    terms, before = terms_of("The meeting starts."), "Die Sitzung beginnt."
    assert is_substitution(before, "Der Termin beginnt.", terms)
    assert not is_substitution(before, "Die Sitzung beginnt Termin.", terms)
    assert not is_substitution(before, "Die Termine beginnen.", terms)


def test_with_masks(faked, engine):
    def said(text, glossary=TERMS):
        [result] = faked.translate(text, "de", source="en", profile="fake", glossary=glossary)
        return result.text, [each.code for each in result.warnings]

    assert said("Sign in") == ("Anmelden", [])
    assert said("two workspaces") == ("TWO Arbeitsbereiche", [])
    assert said("a workspace key") == ("A Arbeitsbereich-Schlüssel", [])
    assert said("it was deleted") == ("IT WAS entfernen", ["term_uninflected"])
    assert said("Fast cars", {"fast": "flott"}) == ("Flott CARS", [])
    assert said("with VAT.", {"VAT": "MwSt."}) == ("WITH MwSt.", [])
    assert said("Phones ring", {"phone": "iFon"}) == ("iFon RING", [])


def test_with_the_real_model(dragoman):
    expected = {
        "Save": "Sichern",
        "Workspace settings": "Arbeitsbereich",
        "{n} workspace": "{n} Arbeitsbereich",
        "New workspace": "Neuer Arbeitsbereich",
        "Delete {n} workspaces?": "{n} Arbeitsbereiche",
        "Open your workspaces.": "Öffnen Sie Ihre Arbeitsbereiche.",
        "Please save your work before you leave.": "Bitte speichern Sie Ihre Arbeit",
        "Your share of the cost is small.": "Ihr Anteil an den Kosten",
        "You must sign in to continue.": "Sie müssen sich anmelden",
        "Acme Cloud's prices are low.": "Preise von Acme Cloud sind",
        "The meeting starts at nine.": "Der Termin beginnt",
        "I could not attend the last two meetings.": "beiden Termine",
        "Please download the report.": "rufen Sie den Bericht ab",
        "The message was deleted yesterday.": "gestern entfernt",
        "Although many people had come from afar to hear her, she left the meeting before noon.": "Termin",
    }
    results = dragoman.translate(list(expected), "de", source="en", glossary=TERMS)
    assert [
        each.text for each, part in zip(results, expected.values(), strict=True) if part not in each.text
    ] == []
    assert not any(each.warnings for each in results)


def test_every_alternative_has_the_term_and_other_glossaries_are_not_cached(dragoman):
    for term in ("Termin", "Konferenz"):
        asked = {"source": "en", "glossary": {"meeting": term}, "alternatives": 3}
        [result] = dragoman.translate("The meeting was very long.", "de", **asked)
        assert result.alternatives
        assert all(term in each for each in (result.text, *result.alternatives))


def test_a_term_outranks_a_near_match(dragoman):
    memory = {"The meeting starts at noon.": "Die Besprechung beginnt mittags."}
    [result] = dragoman.translate(
        "The meeting starts at night.", "de", source="en", glossary=TERMS, memory=memory
    )
    assert "Termin" in result.text
    assert "Besprechung" not in result.text


@pytest.mark.parametrize(
    "saved",
    [
        "en,de,Exact\nworkspace,Arbeitsbereich,x\nfile,Dokument,\n",
        '<tbx><conceptEntry><langSec xml:lang="en"><term>workspace</term></langSec><langSec xml:lang="de">'
        '<term>Arbeitsbereich</term><termNote type="partOfSpeech">properNoun</termNote></langSec>'
        '</conceptEntry><conceptEntry><langSec xml:lang="en"><term>file</term></langSec>'
        '<langSec xml:lang="de"><term>Dokument</term></langSec></conceptEntry></tbx>',
    ],
)
def test_an_exact_term_stays_as_it_is(dragoman, tmp_path, saved):
    (path := tmp_path / "terms").write_text(saved)
    [result] = dragoman.translate("Your workspaces contain two files.", "de", source="en", glossary=path)
    assert {"Arbeitsbereich", "Dokumente"} <= set(result.text.strip(".").split())


def test_a_mark_that_is_neither_yes_nor_no_is_refused(dragoman, tmp_path):
    (path := tmp_path / "terms.csv").write_text("en,de,exact\nfile,Dokument,perhaps\n")
    with pytest.raises(InputError, match=r"line 2.* yes, no or nothing"):
        dragoman.translate("A file", "de", source="en", glossary=path)


def test_a_short_text_keeps_its_other_words(dragoman):
    terms = {"Plan": "Tarif", "Report": "Bericht", "Workspace": "Arbeitsbereich"}
    plan, workspace = dragoman.translate(["New plan", "No workspace"], "de", source="en", glossary=terms)
    assert re.fullmatch(r"Neue\w? Tarif", plan.text)
    assert re.fullmatch(r"Kein\w? Arbeitsbereich", workspace.text)


def test_a_longer_word_is_the_term_only_where_the_original_has_a_compound():
    pairs = {"user": "Benutzer"}
    assert missing(terms_of("Delete the user?", pairs), "Die Benutzeroberfläche löschen?")
    assert not missing(terms_of("Open the user interface", pairs), "Die Benutzeroberfläche öffnen")
