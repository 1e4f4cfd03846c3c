"""Sentence pairs from bilingual files, and from files that come in twos."""

import pytest

from dragoman.documents.bitext import pairs_of, read_pairs
from dragoman.errors import InputError, LanguageError
from tests.documents import kit
from tests.documents.test_entries import DOOR, FIRST, PO, workbook

ENGLISH, GERMAN = "Open the door.\nWine, please.\n", "Öffne die Tür.\nWein, bitte.\n"
BOTH = [DOOR, ("Wine, please.", "Wein, bitte.")]


def read(*files, source="en", target="de"):
    return read_pairs([kit.document(content, name) for name, content in files], source, target)


def android(*strings):
    written = "".join(f'<string name="{name}">{text}</string>' for name, text in strings)
    return f"<resources>{written}</resources>"


def resx(*strings):
    written = "".join(f'<data name="{name}"><value>{text}</value></data>' for name, text in strings)
    return f"<root>{written}</root>"


def test_any_mix_of_files():
    files = [
        ("news.de", GERMAN),
        ("upload", FIRST),
        ("upload", 'de,en\n"Ja, gern.","Yes, gladly."\n'),
        ("book", workbook([["key", "Taste"]])),
        ("deck.txt", "Go.\tGeh.\nRun, now!\tLauf, sofort!\n"),
        ("news.en", ENGLISH),
    ]
    assert read(*files) == [
        *[DOOR, ("Red wine", "Rotwein"), ("Yes, gladly.", "Ja, gern."), ("key", "Taste")],
        *[("Go.", "Geh."), ("Run, now!", "Lauf, sofort!"), *BOTH],
    ]


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("news.en", "news.de"),
        ("train.en-de.en", "train.en-de.de"),
        ("news_en.txt", "news_de_AT.txt"),
        ("English.txt", "German.txt"),
        ("texts/en/a.txt", "texts\\de\\a.txt"),
        ("values/a", "values-de-rCH/a"),
        ("en.lproj/a.txt", "other.txt"),
    ],
)
def test_names_tell_which_file_is_the_source(english, german):
    assert read((german, GERMAN), (english, ENGLISH)) == read((english, ENGLISH), (german, GERMAN)) == BOTH


@pytest.mark.parametrize(
    "names", [("a.txt", "b.txt"), ("c.src", "c.tgt"), ("x", "x"), ("en-de.1", "en-de.2"), ("do-it.txt", "b")]
)
def test_otherwise_the_source_comes_first(names):
    assert read(*zip(names, (ENGLISH, GERMAN), strict=True)) == BOTH


def test_an_extension_that_is_also_a_programming_language_s():
    assert read(("a.pl", "Drzwi.\n"), ("a.cs", "Dveře.\n"), source="cs", target="pl") == [
        ("Dveře.", "Drzwi.")
    ]


def test_several_pairs_of_files_find_their_partners():
    files = [("a.en", "One\n"), ("b.en", "Two\n"), ("b.de", "Zwei\n"), ("a.de", "Eins\n")]
    assert read(*files, ("in", "Three"), ("out", "Drei")) == [
        ("One", "Eins"),
        ("Two", "Zwei"),
        ("Three", "Drei"),
    ]


@pytest.mark.parametrize(
    "german",
    [
        GERMAN.replace("\n", "\r\n").encode("utf-16"),
        GERMAN.replace("\n", "\r"),
        GERMAN.rstrip(),
        f"\ufeff{GERMAN}\n \n",
    ],
)
def test_text_however_it_was_saved(german):
    assert read(("a.en", ENGLISH), ("a.de", german)) == BOTH


def test_only_a_line_s_end_ends_a_line():
    assert read(("a.en", "A\u2028b\rc\n\nEnd\n"), ("a.de", "Abc\n\n\n")) == [
        ("A\u2028b\rc", "Abc"),
        ("End", ""),
    ]


@pytest.mark.parametrize(
    ("extension", "english", "german"),
    [
        (
            "json",
            '{"a": {"hi": "Hello, <b>{name}</b>!"}, "new": "Not yet", "bye": "Goodbye"}',
            '{"bye": "Tschüss", "old": "Alt", "a.hi": "Hallo, <b>{name}</b>!"}',
        ),
        (
            "json",
            '{"en": {"hi": "Hello, {name}!", "bye": "Goodbye"}}',
            '{"de": {"bye": "Tschüss", "hi": "Hallo, {name}!"}}',
        ),
        ("yml", "en:\n  hi: Hello, {name}!\n  bye: Goodbye\n", "de:\n  bye: Tschüss\n  hi: Hallo, {name}!\n"),
        ("properties", "hi=Hello, {name}!\nbye=Goodbye\n", "bye = Tsch\\u00fcss\nhi = Hallo, {name}!\n"),
        (
            "xml",
            android(("hi", "Hello, <b>{name}</b>!"), ("bye", "Goodbye")),
            android(("bye", "Tschüss"), ("hi", "Hallo, <b>{name}</b>!")),
        ),
        (
            "resx",
            resx(("hi", "Hello, {name}!"), ("bye", "&amp;Goodbye")),
            resx(("bye", "&amp;Tschüss"), ("hi", "Hallo, {name}!")),
        ),
    ],
)
def test_strings_are_matched_by_key(extension, english, german):
    pairs = read((f"a.{extension}", english), (f"b.{extension}", german))
    assert pairs == [("Hello, {name}!", "Hallo, {name}!"), ("Goodbye", "Tschüss")]


def test_a_list_of_languages_in_a_strings_file_is_no_header():
    files = [(f"{name}.properties", f"offered=fr,en,de\nbye={bye},x,y\n") for name, bye in ("aB", "bT")]
    assert ("B,x,y", "T,x,y") in read(*files)


def test_a_string_s_parts_pair_up_only_if_they_are_as_many():
    english = '{"@@locale": "en", "a": "<p>First</p><p>Second</p>", "b": "Up<br>Down"}'
    german = '{"@@locale": "de", "a": "<p>Erstens</p><p>Zweitens</p>", "b": "Auf und ab"}'
    assert read(("1.arb", german), ("2.arb", english)) == [("First", "Erstens"), ("Second", "Zweitens")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([("a.en", ENGLISH)], "a.en is in one language only; give it with its translation"),
        ([("a.en", ENGLISH), ("b.en", ENGLISH), ("b.de", GERMAN)], "a.en is in one language only"),
        ([("a.json", '{"a": "Door"}'), ("a.de", GERMAN)], "a.de is in one language only"),
        ([("a.en", ENGLISH), ("a.de", "Tür\n")], "a.en has 2 lines and a.de has 1;"),
        ([("a.en", ENGLISH), ("a.de", "")], "a.de: it is empty"),
        ([("a.en", " \n"), ("a.de", "\n")], "a.en is empty"),
        (
            [("a.json", '{"a": "Door"}'), ("b.json", '{"b": "Tür"}')],
            "a.json and b.json have no keys in common",
        ),
        ([("a.json", '{"a": "Door"}'), ("b.json", '{"a": ')], "b.json, line 1: not valid JSON"),
        ([("a.md", ENGLISH), ("b.md", GERMAN)], "a.md: it is md, whose sentences cannot be paired"),
        ([("a.pdf", "%PDF-1.4")], "a.pdf: it is not TMX, XLIFF"),
        ([("a.ui", '<?xml version="1.0"?><ui></ui>')], "a.ui: this XML is not TMX"),
        ([("a.csv", "Door\nWine\n")], "a.csv: nothing in it is in two languages"),
    ],
)
def test_files_that_give_no_pairs(files, cause):
    with pytest.raises(InputError, match=cause):
        read(*files)


@pytest.mark.parametrize(
    ("files", "source", "target", "cause"),
    [
        (
            [("m", FIRST)],
            "en",
            "fr",
            r"m has no .* into French; it has English \(en\), German \(de\); correct",
        ),
        ([("m", PO)], "de", "en", r"it has translations into German \(de\); swap --from and --to"),
        ([("m", PO)], "en", "fr", r"it has translations into German \(de\); correct"),
        (
            [("a.en", ENGLISH), ("a.de", GERMAN)],
            "en",
            "fr",
            "a.en and a.de are labelled as English and German",
        ),
    ],
)
def test_files_in_other_languages(files, source, target, cause):
    with pytest.raises(LanguageError, match=cause):
        read(*files, source=source, target=target)


def test_a_memory_s_entries_serve_as_they_do_in_a_translation():
    entries = [
        {"en": ["bus", "coach"], "pt": ["autocarro"], "pt-BR": ["ônibus"]},
        {"en": ["train"], "pt-BR": ["trem"]},
        {"source": ["car"], "target": ["carro"]},
        {"en": ["ship"], "fr": ["navire"]},
    ]
    assert list(pairs_of(entries, "en", "pt", "m")) == [
        ("bus", "autocarro"),
        ("train", "trem"),
        ("car", "carro"),
    ]
    assert list(pairs_of(entries[:2], "pt", "pt-BR", "m")) == [("autocarro", "ônibus")]
    with pytest.raises(InputError, match="the memory m has no entries"):
        list(pairs_of([], "en", "pt", "the memory m"))
