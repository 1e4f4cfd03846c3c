import subprocess
import sys
from importlib.resources import files

import pytest
from faster_whisper.tokenizer import _LANGUAGE_CODES as WHISPER_CODES
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.errors import LanguageError
from dragoman.languages import base, name, normalize, normalize_all

SPELLINGS = {
    "en": ["en", "EN", "en-US", "EN-GB", "en_US.UTF-8", "eng", "English"],
    "de": ["deu", "ger", "German", " german ", "Deutsch", "de_DE@euro", "de-CH-1996", "deu_Latn", "de\r\n"],
    "es": ["español", "espanol", "ESPAÑOL", "espan\u0303ol", "es-419", "Castilian"],
    "he": ["iw", "heb", "עברית"],
    "no": ["nb", "nb_NO", "nob", "nor", "Norwegian", "Bokmål"],
    "nn": ["nno", "Norwegian Nynorsk"],
    "tl": ["fil", "tgl", "tl-PH", "Filipino", "Tagalog"],
    "jv": ["jw"],
    "ar": ["arb", "ar-EG"],
    "sr": ["sr-Latn", "sr_RS@latin"],
    "zh": ["cmn", "zh-CN", "zh-Hans", "ZH-HANS", "zh-Hans-HK", "Chinese", "Chinese (Simplified)", "中文"],
    "zh-Hant": ["zt", "zh-TW", "zh_HK", "ZH-HANT", "cmn-Hant", "Chinese (Traditional)", "繁體中文"],
    "yue": ["zh-yue", "yue-HK", "Cantonese"],
    "pt": ["pt", "PT-PT", "português"],
    "pt-BR": ["pb", "PT-BR", "pt_BR.UTF-8", "Brazilian Portuguese", "Portuguese (Brazil)"],
    "lad": ["lad", "LAD"],
}


@pytest.mark.parametrize(("code", "spelling"), [(c, s) for c, known in SPELLINGS.items() for s in known])
def test_a_spelling_gives_the_canonical_code(code, spelling):
    assert normalize(spelling) == code


def test_every_language_of_whisper_has_a_code_and_a_name():
    for whisper_code in WHISPER_CODES:
        code = normalize(whisper_code)
        assert code == {"jw": "jv"}.get(whisper_code, whisper_code)
        assert name(code) != code


def test_every_listed_name_and_locale_leads_to_its_own_code():
    table = files("dragoman").joinpath("languages.tsv").read_text(encoding="utf-8")
    for code, *names in (line.split("\t") for line in table.splitlines() if not line.startswith("#")):
        assert {normalize(spelling) for spelling in [code, f"{code}.UTF-8", *names]} == {code}


@pytest.mark.parametrize(
    "spelling",
    [
        *["xx", "Klingonish", "Germn", "German please", "no-idea", "en-", "../en", "C.UTF-8"],
        *["", " ", "auto", "und", "mul", "qaa", "x-private"],
        *["e\x00n", "de\nfr", "\x1b[31m", "\ud800", "Brazilian\nPortuguese"],
        pytest.param("x" * 10_000, id="long"),
        pytest.param("\U000e0001" * 10_000, id="long when escaped"),
    ],
    ids=ascii,
)
def test_anything_else_is_refused_in_one_short_line(spelling):
    with pytest.raises(LanguageError, match="use a code such as") as refusal:
        normalize(spelling)
    assert str(refusal.value).isprintable()
    assert len(str(refusal.value)) < 160


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("Germn", "'Germn' (did you mean German, de?)"),
        ("portugese", "'portugese' (did you mean Portuguese, pt?)"),
        ("jp", "'jp' (did you mean Japanese, ja?)"),
        ("xx", "unknown language 'xx'; use"),
    ],
)
def test_a_refusal_names_the_input_and_what_is_close(spelling, message):
    with pytest.raises(LanguageError) as refusal:
        normalize(spelling)
    assert message in str(refusal.value)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.from_regex(r"[a-zA-Z]{2,3}([-_][a-zA-Z0-9]{1,5}){0,3}", fullmatch=True))
def test_any_string_is_refused_or_gives_a_code_that_stays_as_it_is(spelling):
    try:
        code = normalize(spelling)
    except LanguageError:
        return
    assert normalize(code) == code
    assert code in {"pt-BR", "zh-Hant"} or (code.isalpha() and code.islower() and len(code) <= 3)


@pytest.mark.parametrize("names", ["fr,de", " French, de ,fra,", ["fr", "DE", "German"], ("fr,de", "fr")])
def test_several_languages_keep_their_order_without_duplicates(names):
    assert normalize_all(names) == ["fr", "de"]


@pytest.mark.parametrize("names", ["", " , ", [], [""], "de,xx"])
def test_a_list_needs_a_language_and_only_known_ones(names):
    with pytest.raises(LanguageError):
        normalize_all(names)


def test_base_drops_the_variant():
    assert [base(code) for code in ("pt-BR", "zh-Hant", "de")] == ["pt", "zh", "de"]


def test_name_is_english_or_else_the_code():
    assert [name(code) for code in ("de", "pt-BR", "lad")] == ["German", "Brazilian Portuguese", "lad"]


def test_plain_codes_and_names_do_not_import_the_tag_parser():
    program = (
        "import sys; from dragoman.languages import normalize_all;"
        "normalize_all('en,DE,French'); sys.exit('langcodes' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
