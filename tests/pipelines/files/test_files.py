import io
import json
import os
import shutil
import subprocess
import tracemalloc
import zipfile

import pytest

from dragoman import BlockingDragoman, InputError
from dragoman.documents import formats, sniffing
from tests.documents import kit
from tests.documents.office import indesign, libreoffice
from tests.documents.pdf import pdfs
from tests.documents.xml_rules.kit import rules
from tests.documents.xml_rules.kit import translate as translate_rule
from tests.server.running import COMMAND
from tests.support.fakes import FAKES
from tests.support.paths import SAMPLES

TEXTUAL = sorted(path.name for path in SAMPLES.iterdir() if not path.suffix.startswith((".fod", ".rtf")))
BILINGUAL = ("xliff", "tmx", "po", "ts", "xcstrings")


def format_of(content, name, **options):
    return sniffing.detect_format(kit.document(content, name), **options)


@pytest.fixture
def translate(faked, engine):
    def translate(file, to="de", **options):
        return faked.translate_file(file, to, **{"source": "en", "profile": "fake", **options}).translations[
            0
        ]

    return translate


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return libreoffice.made(tmp_path_factory.mktemp("office"))


def test_there_is_a_sample_of_every_format(made):
    found = {
        format_of(path.read_bytes(), path.name).name
        for path in [*map(SAMPLES.joinpath, TEXTUAL), SAMPLES / "sample.rtf", *made.values()]
    }
    found.add(format_of(indesign.BROCHURE, "sample.idml").name)
    found.add(format_of(pdfs.LEAFLET, "sample.bin").name)
    assert found == formats.FORMATS.keys() - {"txt"}


@pytest.mark.parametrize("name", TEXTUAL)
def test_echo_gives_back_what_it_got(translate, name, tmp_path):
    original = (SAMPLES / name).read_bytes()
    found = format_of(original, name)
    result = translate(SAMPLES / name, profile="echo", output=tmp_path / name)
    written = (tmp_path / name).read_bytes()
    assert (result.text, result.engine) == (written.decode("utf-8-sig"), "echo")
    assert written == kit.rewritten(found.walk, original, str, name=name)
    if found.name not in BILINGUAL:
        assert set(kit.texts(found.walk, written)) == set(kit.texts(found.walk, original))


def test_echo_gives_back_an_office_file_and_its_name_does_not_matter(translate, made, tmp_path):
    for extension, path in made.items():
        shutil.copy(path, wrong := tmp_path / "wrong.txt")
        result = translate(wrong, profile="echo", output=(output := tmp_path / f"out.{extension}"))
        before, after = (
            kit.units(formats.FORMATS[extension].walk, each.read_bytes()) for each in (path, output)
        )
        assert [(unit.text, unit.marks) for unit in after] == [(unit.text, unit.marks) for unit in before]
        assert result.text == "".join(f"{unit.plain.strip()}\n" for unit in before)
        assert zipfile.ZipFile(output).namelist() == zipfile.ZipFile(path).namelist()


def test_office_files_from_the_real_model_open_in_libreoffice(dragoman, made, tmp_path):
    for extension, path in made.items():
        [result] = dragoman.translate_file(
            path, "de", output=tmp_path / f"{extension}.{extension}"
        ).translations
        assert (result.source, " die " in result.text.lower() or " der " in result.text) == ("en", True), (
            extension
        )
    files = [tmp_path / f"{extension}.{extension}" for extension in made if extension != "epub"]
    libreoffice.convert(files, "pdf", tmp_path)
    assert all(file.with_suffix(".pdf").stat().st_size > 5000 for file in files)


def test_msgfmt_accepts_the_real_models_po(dragoman, tmp_path):
    dragoman.translate_file(SAMPLES / "sample.po", "de", output=tmp_path / "de.po")
    check = ["msgfmt", "--check", "--use-fuzzy", "--statistics", "-o", os.devnull, tmp_path / "de.po"]
    done = subprocess.run(check, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    assert (done.returncode, "fuzzy" in done.stderr, "untranslated" in done.stderr) == (0, True, False)


@pytest.mark.parametrize(
    "name", [name for name in TEXTUAL if not name.endswith(("md", "yaml", "properties", "sv"))]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_content_counts_for_more_than_a_name(translate, tmp_path, name, encoding):
    (wrong := tmp_path / "wrong.txt").write_bytes((SAMPLES / name).read_text("utf-8-sig").encode(encoding))
    assert translate(wrong).text == translate(SAMPLES / name).text


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("Dear all, hello, and welcome.\nWell, yes, we know.\n", "a.txt", "txt"),
        ("<b>Hello</b> you", "a.txt", "txt"),
        ('["Quoted"] and more', "a", "txt"),
        ("<html><p>x", "a.md", "md"),
        ('{"a": "b"}', "a.yaml", "yaml"),
        ("name;price\nTea;3\nCoffee;4\n", "a.xls", "csv"),
        ("Words", "notes.old", "txt"),
    ],
)
def test_what_only_looks_like_another_format(content, name, expected):
    assert format_of(content, name).name == expected


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "Hello")
    return file.getvalue()


BOMB = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "ha"><!ENTITY c "&b;&b;">]>'


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.docx", b"%PDF-1.7", {}, "is a damaged PDF"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), {}, "it is encrypted"),
        ("a.doc", b"\xd0\xcf\x11\xe0" + bytes(99), {}, "an old or encrypted office document"),
        ("a.docx", zipped(), {}, "a zip archive, but no document"),
        ("a.docx", zipped()[:30], {}, "damaged|cut|corrupt"),
        ("a.docx", b"Only words.", {}, "it is text, not docx"),
        ("a.xml", f"{BOMB}<a>&c;</a>".encode(), {}, "XML of an unknown kind"),
        ("a.xml", f"{BOMB}<resources>&c;</resources>".encode(), {}, "declares XML entities"),
        ("a.json", b"[" * 100_000, {}, r"limits\.depth"),
        ("a.json", b'["' + b"word " * 30_000 + b'"]', {}, r"limits\.characters"),
        ("a.html", b"<p>Hello", {"columns": ["x"]}, "only a table has columns"),
        ("a.csv", b"", {}, "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name_and_leaves_nothing(
    translate, engine, tmp_path, name, content, options, cause
):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as refusal:
        translate(path, output=tmp_path / f"out{path.suffix}", **options)
    assert (name in str(refusal.value), list(tmp_path.iterdir()), engine.saw) == (True, [path], [])


def test_the_outputs_extension_picks_the_result(translate, tmp_path):
    translate(SAMPLES / "sample.html", output=tmp_path / "a.txt")
    assert "\nWATER THE ROSES EVERY DAY, AND READ THE GUIDE FIRST.\n" in (tmp_path / "a.txt").read_text()
    assert translate(SAMPLES / "sample.srt", output=tmp_path / "a.vtt").text.startswith("WEBVTT")
    with pytest.raises(InputError, match=r"must end in one of \.html, \.wav"):
        translate(SAMPLES / "sample.html", output=tmp_path / "a.docx")
    with pytest.raises(InputError, match="is the input"):
        translate(tmp_path / "a.vtt", output=tmp_path / "a.vtt")


def test_a_format_may_be_given_and_a_pipe_may_be_read(translate):
    assert translate(io.BytesIO(b"key: some words"), format="yml").text == "key: SOME WORDS"
    assert translate(io.BytesIO(b'{"key": "some words"}'), format="txt").text == '{"KEY": "SOME WORDS"}'
    with subprocess.Popen(["cat", SAMPLES / "sample.json"], stdout=subprocess.PIPE) as cat:
        assert translate(cat.stdout).text == translate(SAMPLES / "sample.json").text


def test_warnings_name_their_rows_up_to_a_point(translate, engine):
    engine.answer = lambda _: "nichts"
    table = "sku,text\n" + "".join(f"A{number},pay the invoice {number}\n" for number in range(14))
    result = translate(
        io.BytesIO(table.encode()), columns=["text"], id_column="sku", glossary={"invoice": "R"}
    )
    assert [each.message.partition(":")[0] for each in result.warnings] == [
        *(f"A{n}" for n in range(10)),
        "4 more texts",
    ]


def test_a_long_table_is_never_in_memory(tmp_path):
    def peak(rows):
        with (path := tmp_path / "in.csv").open("w") as file:
            file.writelines(f"{number},{'some words ' * 100}\n" for number in range(rows))
        tracemalloc.reset_peak()
        [result] = dragoman.translate_file(
            path, "de", source="en", profile="echo", output=tmp_path / "out.csv"
        ).translations
        most = tracemalloc.get_traced_memory()[1]
        assert (result.text, (tmp_path / "out.csv").read_bytes() == path.read_bytes()) == (None, True)
        return most

    with BlockingDragoman(settings={**FAKES, "limits": {"job": "1MB"}}) as dragoman:
        tracemalloc.start()
        try:
            assert peak(20_000) < 1.5 * peak(5_000)
        finally:
            tracemalloc.stop()


@pytest.fixture
def folder(tmp_path):
    files = {
        "a.txt": "Some words.",
        "broken/b.json": '{"a": ',
        "deep/er/{target}.html": "<p>More <b>words</b></p>",
        "style.css": "p { color: red }",
        "t.csv": "sku,text\nabc,the words\n",
        ".git/config": "hidden",
        "~$a.docx": "a lock",
    }
    for name, content in files.items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    os.mkfifo(tmp_path / "in" / "pipe.txt")
    return tmp_path / "in"


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_a_folder_comes_back_with_its_names_and_a_bad_file_fails_alone(faked, engine, folder):
    before = contents(folder)
    for _ in range(2):  # The second time, the output lies within the input.
        outcomes = faked.translate_folder(
            folder, "de,fr", source="en", profile="fake", output=folder / "{target}", columns=["text"]
        )
        assert [path.name for path, each in outcomes if isinstance(each, InputError)] == [
            "b.json",
            "pipe.txt",
            "style.css",
        ]
    assert (
        contents(folder / "fr")
        == contents(folder / "de")
        == {
            ".dragoman-output": "",
            "a.txt": "SOME WORDS.",
            "deep": False,
            "deep/er": False,
            "deep/er/{target}.html": "<p>MORE <b>WORDS</b></p>",
            "t.csv": "sku,text\nabc,THE WORDS\n",
        }
    )
    assert contents(folder).items() >= before.items()


def test_no_input_is_overwritten(faked, engine, folder):
    with pytest.raises(InputError, match="is the input"):
        list(faked.translate_folder(folder, "de", profile="fake", output=folder / "deep/.."))
    with pytest.raises(InputError, match="is part of the input"):
        list(faked.translate_folder(folder, "de", profile="fake", output=folder / "deep"))
    (folder / "in").mkdir()
    (folder / "in/a.txt").write_text("Other words.")
    outcomes = dict(faked.translate_folder(folder, "de", source="en", profile="fake", output=folder.parent))
    assert ("is an input" in str(outcomes[folder / "in/a.txt"]), (folder / "a.txt").read_text()) == (
        True,
        "Some words.",
    )


def test_the_command_names_each_failure_and_ends_with_2(folder, tmp_path):
    (config := tmp_path / "config.toml").write_text(
        '[profiles.echo]\nsource = "en"\ntarget = "de"\ntranslator = "echo"'
    )
    (tmp_path / "terms.tsv").write_text("words\tWörter\n")
    command = [
        COMMAND,
        "translate",
        folder,
        "--profile",
        "echo",
        "--config",
        config,
        "--glossary",
        tmp_path / "terms.tsv",
    ]
    done = subprocess.run([*command, "-o", tmp_path / "out", "--json"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        2,
        "dragoman: 3 of 6 files could not be translated",
    )
    assert "style.css: it is a .css file, which is not supported" in done.stderr
    assert json.loads(done.stdout)["files"][0]["translations"][0]["text"] == "Some Wörter."
    assert "-o" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_short_string_keeps_its_words_and_its_access_key(dragoman):
    messages = ("Sent to %s", "&Open the door", "Close the _window")
    catalogue = "".join(f'msgid "{each}"\nmsgstr ""\n\n' for each in messages)
    [result] = dragoman.translate_file(io.BytesIO(catalogue.encode()), "de", source="en").translations
    sent, door, window = [line for line in result.text.splitlines() if line.startswith("msgstr")][1:]
    assert (len(sent.split()) > 2, door.count("&"), "Tür" in door, window.count("_")) == (True, 1, True, 1)
    assert "Fenster" in window.replace("_", "")


def test_xml_by_rules_or_elements(translate, tmp_path):
    (given := tmp_path / "a.xml").write_text("<a><b>one</b><c>two</c></a>")
    (its := tmp_path / "a.its").write_text(rules(translate_rule("//b", "no")))
    assert translate(given, its=its).text == "<a><b>one</b><c>TWO</c></a>"
    assert translate(given, elements=["b"]).text == "<a><b>ONE</b><c>two</c></a>"
    with pytest.raises(InputError, match="cannot read the ITS rules"):
        translate(given, its=tmp_path / "missing.its")
