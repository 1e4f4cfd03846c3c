import gettext
import io
import subprocess

import pytest
from hypothesis import given, settings

from dragoman import InputError
from dragoman.documents import extraction
from dragoman.documents.bilingual import po
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.po").read_text(encoding="utf-8")
GERMAN = """msgid ""
msgstr ""
"Language: de_AT\\n"
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: nplurals=2; plural=n != 1;\\n"

"""
MESSAGES = [
    ("c", "Copied %s to %s in %5.1f seconds.", None),
    ("c", "\\nAbout %d%% of %lu blocks are in %s.\\n", None),
    ("c", "Move %2$s before %1$d others", None),
    ("c", "Read %<PRIu64> bytes of %ju or %Zd from %.*s", None),
    ("c", "Nothing to format", None),
    ("c", "One file", "%d files"),
    ("c", "%d file in %s\\n", "%d files in %s\\n"),
    ("c", "One file in %s", "%d files in %s"),
    ("c", "One file in %2$s", "%1$d files in %2$s"),
    ("python", "Hello %(name)s, you owe %(sum).2f now", None),
    ("python", "Show %r or %s", None),
    ("python", "One row", "%d rows"),
    ("python", "One row of %(table)s", "%(count)d rows of %(table)s"),
    ("python-brace", "Hello {name}, see {0} and {{this}} at {when:>10}", None),
    ("python-brace", "One page of {book}", "{count} pages of {book}"),
    ("no-c", 'Say \\"100% sure\\"\\tto C:\\\\ now.\\nThen go.', None),
]
FORMATS = "\n".join(
    f'#, {flag}-format\nmsgid "{one}"\n'
    + (f'msgid_plural "{many}"\nmsgstr[0] ""\nmsgstr[1] ""\n' if many else 'msgstr ""\n')
    for flag, one, many in MESSAGES
)
LANGUAGES = ["de", "fr", "pl", "ar", "ja", "ru"]


def compiled(catalogue):
    """As a program would see it, were the translations accepted. The check must have nothing to say."""
    for options in (["--check"], ["--check", "--use-fuzzy"]):
        done = subprocess.run(["msgfmt", *options, "-o-", "-"], input=catalogue.encode(), capture_output=True)
        assert (done.returncode, done.stderr.decode()) == (0, ""), catalogue
    return gettext.GNUTranslations(io.BytesIO(done.stdout))


def test_a_template_becomes_a_catalogue():
    written = kit.rewritten(po.walk, SAMPLE, to="pt-BR")
    catalogue = compiled(written)
    assert catalogue.info()["language"] == "pt_BR"
    assert catalogue.pgettext("menu", "Open a folder") == "OPEN A FOLDER"
    assert '#: src/menu.c:12\n#, fuzzy\nmsgctxt "menu"' in written
    assert written.count("#, fuzzy") == 4
    assert written.startswith('# Messages of the file manager.\n#\nmsgid ""')
    assert written.endswith('#~ msgid "Close the window"\n#~ msgstr ""\n')
    assert kit.units(po.walk, SAMPLE)[0].id == "menu"
    assert kit.rewritten(po.walk, written, to="pt-BR") == written


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_the_new_translations_change_the_file(end):
    before = GERMAN + (
        'msgid   "Done"\nmsgstr ""\n  "Fer" "tig"\n\n\n'
        '#, fuzzy\n#| msgctxt "menu"\n#| msgid "Save"\nmsgid "Save"\nmsgstr "Sichern"\n'
        'msgid "A cat"\nmsgid_plural "Cats"\nmsgstr[0] "Katze"\nmsgstr[1] ""\n\n'
        'msgid "translator-credits"\nmsgstr ""\n\nmsgid "%s: %d"\nmsgstr ""\n\n'
        '#, c-format\n#~ msgid "Old"\n#~ msgstr "Alt"\n\n'
        '# Keep it short.\nFLAGmsgid "New\\nline"\nmsgstr TEXT'
    )
    before = before.replace("\n", end)
    empty = before.replace("FLAG", f'#| msgid "Nw"{end}').replace("TEXT", '""')
    full = before.replace("FLAG", f"#, fuzzy{end}").replace("TEXT", f'""{end}"NEW\\n"{end}"LINE"')
    assert kit.rewritten(po.walk, empty, None) == empty
    assert kit.rewritten(po.walk, empty) == full


def test_a_guess_from_another_message_is_translated_again_unless_a_person_has_accepted_it():
    previous = '#| msgid ""\n#| "Enable it"\n'
    entry = 'msgid "Disable it"\nmsgstr "Einschalten"\n'
    guessed = f"{GERMAN}# Mind the verb.\n#, fuzzy\n{previous}{entry}"
    assert kit.rewritten(po.walk, guessed) == guessed.replace(previous, "").replace(
        "Einschalten", "DISABLE IT"
    )
    assert kit.rewritten(po.walk, guessed, None) == guessed
    assert kit.texts(po.walk, GERMAN + previous + entry) == []


def test_a_translation_that_equals_its_source_is_one():
    written = kit.rewritten(po.walk, GERMAN + '#, fuzzy\nmsgid "Name: %s"\nmsgstr ""\n', str)
    assert written == GERMAN + '#, fuzzy\nmsgid "Name: %s"\nmsgstr "Name: %s"\n'


@pytest.mark.parametrize(
    ("language", "plain", "counted"),
    [
        ("de", ["%d FILES", "ONE FILE", "%d FILES"], ["FILES", "FILE", "FILES"]),
        ("pl", ["%d FILES", "ONE FILE", "%d FILES"], ["FILES", "FILE", "FILES"]),
        ("ar", ["%d FILES", "ONE FILE", "%d FILES"], ["FILES", "FILE", "FILES"]),
        ("fr", ["%d FILES"] * 3, ["FILE", "FILE", "FILES"]),
        ("ru", ["%d FILES"] * 3, ["FILES", "FILE", "FILE"]),
        ("ja", ["%d FILES"] * 3, ["FILES"] * 3),
    ],
)
def test_the_singular_goes_where_it_is_true(language, plain, counted):
    catalogue = compiled(written := kit.rewritten(po.walk, FORMATS, to=language))
    assert written.count("#, fuzzy") == len(MESSAGES)
    assert [catalogue.ngettext("One file", "", n) for n in (0, 1, 21)] == plain
    assert [catalogue.ngettext("%d file in %s\n", "", n).split()[1] for n in (0, 1, 21)] == counted


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=15)
@given(kit.HOSTILE)
def test_no_translation_fails_the_check(language, engine):
    compiled(written := kit.rewritten(po.walk, FORMATS, engine, to=language))
    assert [line for line in written.split("\n") if line.startswith("msgid")][1:] == [
        line for line in FORMATS.split("\n") if line.startswith("msgid")
    ]


def test_a_percent_sign_of_the_translators_is_doubled():
    written = kit.rewritten(po.walk, '#, c-format\nmsgid "Half of it"\nmsgstr ""\n', lambda _: "50 % davon")
    assert compiled(written).gettext("Half of it") == "50 %% davon"


def test_an_untranslated_plural_gets_the_languages_forms():
    template = SAMPLE.replace("nplurals=INTEGER; plural=EXPRESSION;", "nplurals=2; plural=(n != 1);")
    written = kit.rewritten(po.walk, template, None, to="pl")
    assert 'msgstr[2] ""\n' in written
    assert "nplurals=3" in written
    assert "fuzzy" not in written


def test_a_catalogue_holds_one_language():
    assert "Language: fr\\n" in kit.rewritten(po.walk, GERMAN + 'msgid "Go"\nmsgstr ""\n', to="fr")
    translated = GERMAN + 'msgid "Go"\nmsgstr "Los"\n'
    with pytest.raises(InputError, match=r"into German \(de\).*into French \(fr\)"):
        kit.units(po.walk, translated, targets=("de", "fr"))
    with pytest.raises(InputError, match="does not say in which language"):
        kit.units(po.walk, translated.replace("de_AT", ""), targets=("de", "fr"))


def test_the_source_language_is_declared():
    document = kit.document(GERMAN.replace("Language: de_AT", "X-Source-Language: es_MX"))
    assert not list(extraction.units(po.walk, document))
    assert document.declared == "es"


@pytest.mark.parametrize(
    ("charset", "language", "word"),
    [("KOI8-R", "ru", "Да"), ("Shift_JIS", "ja", "表"), ("ISO-8859-2", "pl", "Idź")],
)
def test_a_declared_charset_is_read_and_replaced(charset, language, word):
    source = GERMAN.replace("utf-8", charset).replace("de_AT", language) + f'msgid "Go"\nmsgstr "{word}"\n'
    written = kit.rewritten(po.walk, source.encode(charset), to=language)
    assert written.decode() == source.replace(charset, "UTF-8")


def test_escapes_are_read():
    assert kit.texts(po.walk, r'msgid "Caf\303\251 \"\x41\"\t\\n"' + '\nmsgstr ""') == ['Café "A"\t\\n']


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ('msgid "secret\nmsgstr ""', 1),
        ('msgid "secret"\nmsgid "b"\nmsgstr ""', 2),
        ('\n"secret"', 2),
        ('msgid "a"\nmsgstr ""\n\nmsgid "secret"\n', 4),
        ('msgid "secret"\nmsgid_plural "b"\nmsgstr[1] ""', 3),
        ("<secret/>", 1),
    ],
)
def test_a_broken_catalogue_is_refused_by_line(source, line):
    with pytest.raises(InputError, match=f"line {line}: not valid PO") as refusal:
        kit.units(po.walk, source)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(("flag", "expected"), [("c-format", "%2$s from %1$d"), ("python-format", "")])
def test_directives_that_change_places_get_numbers_where_the_language_has_them(flag, expected):
    written = kit.rewritten(po.walk, f'#, {flag}\nmsgid "%d from %s"\nmsgstr ""\n', kit.backwards)
    assert written.endswith(f'msgstr "{expected}"\n')
