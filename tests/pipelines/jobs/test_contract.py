"""A command and a job make the same file of the same input, and give the same warnings."""

import io
import re
import zipfile
from pathlib import Path

import pytest

from dragoman import BlockingClient, BlockingDragoman, InputError
from dragoman.documents.formats import FORMATS
from tests.documents.office import indesign, libreoffice
from tests.documents.pdf import pdfs
from tests.documents.test_txt import prose
from tests.server.running import Server
from tests.support.paths import SAMPLES
from tests.support.speech import HELLO

SETTINGS = """
[services.forgetful]
python = "tests.pipelines.jobs.engines:forgetful"
[services.listener]
python = "tests.releases.engines:listener"
[services.hum]
python = "tests.releases.engines:hum"
[profiles.both]
translator = "forgetful"
recognizer = "listener"
voice = "hum"
"""
TERMS = {"roses": "Rosen", "lantern": "Laterne", "somebody": "jemand"}
TARGETS = ("de", "fr")
NAMES = {"android": "strings.xml"}


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("contract"), SETTINGS)
    key = server.key("ann")
    with (
        server.running(),
        BlockingClient(server.url, key) as client,
        BlockingDragoman(server.home / "config.toml") as local,
    ):
        client.put_glossary("terms", (terms := _terms(server.home)))
        yield local, client, terms


def _terms(folder):
    (path := folder / "terms.csv").write_text(
        "en,de,fr\n" + "".join(f"{a},{b},{b}\n" for a, b in TERMS.items())
    )
    return path


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    (folder / "sample.txt").write_bytes(prose(0, 20).encode())
    found = {name: SAMPLES / NAMES.get(name, f"sample.{name}") for name in FORMATS}
    found["idml"] = folder / "sample.idml"
    found["idml"].write_bytes(indesign.BROCHURE)
    found["pdf"] = folder / "sample.pdf"
    found["pdf"].write_bytes(pdfs.LEAFLET)
    return found | libreoffice.made(folder) | {"txt": folder / "sample.txt"}


def contents(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def unplaced(warnings):
    """A command names a warning's unit or time, which a job's result has as fields. Both name a line."""
    return {
        (each.code, each.message if each.message.startswith("line ") else each.message.rpartition(": ")[2])
        for each in warnings
    }


def same_from_both(doors, given, folder, extension, source=None):
    """The first target's warnings."""
    local, client, terms = doors
    options, extension = {"source": source, "profile": "both"}, extension or given.suffix[1:]
    here = local.translate_file(
        given, TARGETS, output=folder / f"{{target}}.{extension}", glossary=terms, **options
    )
    job = client.wait(client.submit_file(given, TARGETS, output=extension, glossary="terms", **options))
    for result in here.translations:
        client.download(job, path := folder / f"job.{extension}", target=result.target)
        assert contents(path) == contents(folder / f"{result.target}.{extension}") != contents(given)
        theirs = list(client.results(job, target=result.target))
        assert {each.source for each in theirs} == {result.source}
        assert unplaced(result.warnings) == unplaced(warning for each in theirs for warning in each.warnings)
    assert client.job(job).total == job.total
    return here.translations[0].warnings


@pytest.mark.parametrize("source", ["en", None])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format(doors, samples, name, source, tmp_path):
    same_from_both(doors, samples[name], tmp_path, None, source)


@pytest.mark.parametrize(
    ("name", "extension"),
    [("srt", "vtt"), ("ass", "srt"), ("ttml", "vtt"), ("docx", "txt"), ("pdf", "docx"), ("html", "txt")],
)
def test_a_conversion(doors, samples, name, extension, tmp_path):
    same_from_both(doors, samples[name], tmp_path, extension)


@pytest.mark.parametrize("extension", ["srt", "vtt", "txt", "wav"])
def test_a_recording_that_is_cut_short(doors, extension, tmp_path):
    (given := tmp_path / "cut.wav").write_bytes(HELLO.read_bytes()[:-20_000])
    assert len(same_from_both(doors, given, tmp_path, extension, "en")) == 2


def test_a_text_files_warnings_name_the_same_lines(doors, samples, tmp_path):
    warnings = same_from_both(doors, samples["txt"], tmp_path, None)
    assert max(int(re.match(r"line (\d+): ", each.message)[1]) for each in warnings) > 50


def test_an_encoding_that_was_guessed_is_named(doors, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The warning has the file's name as it was given.
    text = "The café on the corner sells crème brûlée, and the “naïve” piñata is déjà vu.\n"
    (given := Path("old.txt")).write_bytes(text.encode("cp1252"))
    assert len(same_from_both(doors, given, tmp_path, None, "en")) == 1


def test_an_unknown_format_is_refused_by_both(doors, tmp_path):
    local, client, _ = doors
    (given := tmp_path / "note.xml").write_text("<note>Water the plants before you leave.</note>\n")
    for send in (local.translate_file, client.submit_file):
        with pytest.raises(InputError, match="XML of an unknown kind"):
            send(given, "de", profile="both")


def test_a_scan_is_read_once_and_its_job_gives_any_output(doors, tmp_path):
    _, client, _ = doors
    scan = pdfs.of_picture(pdfs.picture(pdfs.LEAFLET, 2).crop((0, 0, 400, 110)))
    job = client.wait(client.submit_file(io.BytesIO(scan), "de", source="en", profile="both"))
    [result] = client.results(job)
    for name in ("a.pdf", "a.txt", "a.docx"):
        client.download(job, tmp_path / name)
    assert (result.id, (tmp_path / "a.txt").read_text()) == ("page 1", f"{result.text}\n")
    assert pdfs.poppler((tmp_path / "a.pdf").read_bytes()).split() == result.text.split()
    assert result.text.encode() in dict(contents(tmp_path / "a.docx"))["word/document.xml"]
