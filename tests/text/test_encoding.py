import io
import subprocess
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.documents.sniffing import is_document
from dragoman.errors import InputError, Problem
from dragoman.text import encoding as encodings
from dragoman.text.encoding import is_text

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
MIXED = "Grüße aus Köln\r\nПривет, 世界 🌍\nlast line\r"
RUSSIAN = "Завтра мы поедем с детьми на море, потому что в городе слишком жарко.\n"
JAPANESE = "明日は子供たちと海へ行きます。町はとても暑いからです。\n"
POLISH = "Jutro pojedziemy z dziećmi nad morze, bo w mieście jest zbyt gorąco i głośno.\n"
LEGACY = [
    ("cp1250", POLISH),
    ("iso8859_2", POLISH),
    ("cp1250", "Zítra pojedeme s dětmi k moři, protože ve městě je příliš horko.\n"),
    ("cp1250", "Holnap a gyerekekkel a tengerhez megyünk, mert túl meleg az idő.\n"),
    ("cp1251", RUSSIAN),
    ("cp1253", "Αύριο θα πάμε με τα παιδιά στη θάλασσα, γιατί κάνει πολλή ζέστη.\n"),
    ("cp1254", "Yarın çocuklarla denize gideceğiz, çünkü şehir çok sıcak.\n"),
    ("cp1257", "Rīt mēs ar bērniem brauksim uz jūru, jo pilsētā ir pārāk karsts.\n"),
    ("mac_roman", "Demain, nous irons à la mer, car l'été est déjà très chaud.\n"),
    ("shift_jis", JAPANESE + "C:\\temp"),
    ("euc_jp", JAPANESE),
    ("cp866", RUSSIAN),
    ("cp1251", "ясно, что " + RUSSIAN),
    ("iso2022_jp", JAPANESE),
    ("gbk", "我们明天带孩子们去海边，因为城里的天气实在太热了。\n"),
    ("euc_kr", "내일은 아이들과 함께 바다에 갑니다. 도시가 너무 덥기 때문입니다.\n"),
]


def read(data):
    """The text and the warnings, which are the same whether a file is read whole or line by line."""
    whole, streamed, file = [], [], io.BytesIO(data)
    text = encodings.decode(data, "notes.txt", whole)
    codec = encodings.codec_of(file, "notes.txt", streamed)
    assert list(encodings.lines(file, codec, "notes.txt", int)) == list(io.StringIO(text, newline=""))
    assert whole == streamed
    return text, whole


@pytest.mark.parametrize("marks", [0, 1, 2])
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
def test_unicode_however_it_is_saved(encoding, marks):
    data = ("\ufeff" * marks + MIXED).encode(encoding)
    text, warnings = read(data)
    assert (text, len(warnings)) == (MIXED, encoding in WIDE and not marks)
    assert is_text(data)


@pytest.mark.parametrize(
    "text",
    [
        *[
            "",
            "é",
            "a\nb\nc\n",
            "one\ftwo 5%",
            "\x1b[1mGrüße\f",
            "1+AGE-2 a+ZeVnLIqe-",
            "+/v8 x",
            "Hello \x1b[1mbold\x1b[0m text.\n",
            "The cat sleeps.\r\n" + "\x1a" * 90,
            "~{<:Ky2;S{#~}",
        ],
        *['<meta charset="shift_jis">é', "# coding: latin-1\né", "OTTO is a name", "ID3 tags"],
        *["plain\n" * 60_000 + "é", "x" * 4095 + "é" * 200_000, "x" * 4095 + "\r\n" + "x" * 4094 + "\rx"],
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_utf8_is_never_taken_for_anything_else(text):
    assert read(text.encode()) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        *[
            "é",
            "café",
            "Grüße",
            "¿Qué?",
            "£3",
            "„Spaß“",
            "ação",
            "così",
            "20 m²",
            "Þýðing",
            "It is 20 °C outside.",
        ],
        *["«\xa0déjà été\xa0»", "José Müller left São Paulo in a Škoda à deux.", "ÉCOLE…", "hyvää päivää"],
        *["It’s closed – sorry.", "The price is 5 €.", "© 2020 Acme Ltd", "Then add ½ cup of milk."],
    ],
)
def test_a_word_or_two_of_windows_1252_is_enough(text):
    assert read(text.encode("cp1252"))[0] == text


def test_a_guess_is_named_in_a_warning():
    text = "Schöne Grüße – „aus Köln“"
    message = "notes.txt is not UTF-8 and was read as Windows-1252; if that is wrong, save it as UTF-8"
    assert read(text.encode("cp1252")) == (text, [Problem("encoding_guessed", message)])


@pytest.mark.parametrize(("encoding", "text"), LEGACY, ids=[encoding for encoding, _ in LEGACY])
def test_other_code_pages_are_guessed_too(encoding, text):
    found, [warning] = read(text.encode(encoding))
    assert (found, warning.code) == (text, "encoding_guessed")
    assert is_document((text * 200).encode(encoding)[:4095])


@pytest.mark.parametrize(
    ("head", "encoding", "text"),
    [
        ('<meta charset="windows-1251">', "cp1251", "Да"),
        ('<meta charset="iso-8859-1">', "cp1252", "“é”"),
        ('<?xml version="1.0" encoding="Shift_JIS"?>', "cp932", "海\\"),
    ],
)
def test_a_declaration_is_no_guess(head, encoding, text):
    assert read((head + text).encode(encoding)) == (head + text, [])


def test_a_declaration_that_prose_only_mentions_is_a_guess():
    _, [warning] = read('At the café we write <meta charset="koi8-r">.'.encode("cp1252"))
    assert warning.code == "encoding_guessed"


def test_a_byte_order_mark_is_believed():
    with pytest.raises(InputError, match="not valid UTF-8"):
        read("\ufeffThe café.\n".encode() + "It’s closed.\n".encode("cp1252"))


def test_utf8_that_was_cut_short_is_refused_without_quoting_it():
    with pytest.raises(InputError, match=r"^notes\.txt is not valid UTF-8 throughout; save it as UTF-8$"):
        read("Schöne Grüße, secret caf".encode() + b"\xc3")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32"])
def test_a_head_may_be_cut_anywhere(encoding):
    data = (MIXED * 200).encode(encoding)
    assert all(is_text(data[:cut]) for cut in range(4000, 4100))


SILENCE_FIRST = "sine=duration=4,adelay=1000"


@pytest.mark.parametrize(
    ("name", "source", "options", "skipped"),
    [
        ("pcm.wav", SILENCE_FIRST, [], 0),
        ("mu-law.wav", SILENCE_FIRST, ["-c:a", "pcm_mulaw"], 0),
        ("tagged.mp3", SILENCE_FIRST, ["-metadata", "lyrics=" + "la " * 2000], 0),
        ("bare.mp3", SILENCE_FIRST, ["-id3v2_version", "0", "-write_xing", "0"], 0),
        ("bare.mp2", SILENCE_FIRST, [], 0),
        ("mu-law.au", SILENCE_FIRST, ["-c:a", "pcm_mulaw"], 0),
        ("a-law.caf", SILENCE_FIRST, ["-c:a", "pcm_alaw"], 0),
        ("sound.flac", SILENCE_FIRST, [], 0),
        ("sound.ogg", SILENCE_FIRST, [], 0),
        ("sound.m4a", SILENCE_FIRST, [], 0),
        ("sound.webm", SILENCE_FIRST, [], 0),
        ("headless.webm", SILENCE_FIRST, [], 5000),
        ("picture.png", "testsrc", ["-frames:v", "1"], 0),
    ],
    ids=lambda value: value if "." in str(value) else "",
)
def test_media_is_not_text(name, source, options, skipped, tmp_path):
    path = tmp_path / name
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, *options, path], check=True)
    assert not is_document(path.read_bytes()[skipped : skipped + 4096])


def test_other_binary_formats_are_not_text():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("notes.txt", "Stored, not compressed.\n" * 500)
    assert not is_text(archive.getvalue()[:4096])
    assert not is_text(b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n")
    assert not is_document(b"#!AMR\n" + b"\x7c" * 500)  # Frames of silence.
    assert not is_text(bytes(4096))
    with pytest.raises(InputError, match=r"notes\.txt is not a text file"):
        read(archive.getvalue())


TEXTS = st.text(st.characters(exclude_categories=["C"]) | st.sampled_from("\r\n\t"))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_any_text_survives_being_saved(text, encoding):
    assert read(text.encode(encoding)) == (text, [])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.binary())
def test_any_bytes_give_sound_text_or_an_input_error(data):
    try:
        text, _ = read(data)
    except InputError:
        return
    assert not any("\ud800" <= character <= "\udfff" for character in text)
