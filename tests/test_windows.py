"""What starts no server needs nothing that only POSIX has. `support/windows.py` takes all that away."""

import io
import json
import os
import subprocess
import sys

import docx
import pytest

from dragoman.cli.app import COMMANDS
from dragoman.system import can_seek
from tests.documents.pdf import pdfs
from tests.engines.services.test_programs import PROTOCOLS, gone
from tests.server.running import Server, eventually
from tests.support.graphs import PROGRAM
from tests.support.paths import ROOT
from tests.support.speech import HELLO

PYTHON = [sys.executable, "-X", "warn_default_encoding"]
COMMAND = [*PYTHON, "-m", "tests.support.windows"]
SERVERS = ["serve", "consumer", "worker", "cluster up", "cluster status", "cluster down"]

# One process does many commands, since each would spend seconds on imports and models.
PRELUDE = """
from tests.support.windows import pretend
pretend()
import sys
from dragoman import cli

def command(line, *more, status=0):
    sys.argv = ["dragoman", *line.split(), *more]
    try:
        cli.main()
    except SystemExit as ended:
        assert ended.code == status, line
"""


@pytest.fixture
def env(tmp_path):
    return {**os.environ, "PYTHONPATH": str(ROOT), "DRAGOMAN_HOME": str(tmp_path / "home")}


@pytest.fixture
def script(tmp_path, env):
    def script(code, stdin=b""):
        done = subprocess.run(
            [*PYTHON, "-c", PRELUDE + code], env=env, cwd=tmp_path, input=stdin, capture_output=True
        )
        errors = done.stderr.decode()
        assert (done.returncode, "Windows would not" in errors) == (0, False), errors
        return done.stdout.decode(), errors

    return script


def test_the_pretence_holds(script):
    said, _ = script("""
import asyncio, os, pathlib, signal, subprocess
sys.stderr = sys.stdout
loop = asyncio.new_event_loop()
for attempt in [
    "import fcntl", "os.pread", "signal.SIGKILL", "loop.add_signal_handler(2, print)", "open('a', 'w')",
    "subprocess.Popen('true', process_group=0)", "kept = open('b', 'wb'); os.remove('b')",
]:
    try:
        exec(attempt, {**globals(), "__name__": "dragoman.trial"})
    except Exception as error:
        print(type(error).__name__)
""")
    assert [line for line in said.splitlines() if " " not in line] == [
        *("ModuleNotFoundError", "AttributeError", "AttributeError", "NotImplementedError"),
        *("EncodingWarning", "NotImplementedError", "PermissionError"),
    ]


def test_a_server_says_in_one_line_what_to_use_and_the_other_commands_load(script):
    others = [name for name in COMMANDS if name not in SERVERS]
    said, errors = script(f"""
for name in {SERVERS}:
    command(name, status=1)
for name in {others}:
    command(name, "--help")
import dragoman
for name in dragoman.__all__:
    getattr(dragoman, name)
""")
    remedy = "on Windows, run it in WSL or in a container (deploy/Containerfile)"
    assert errors.splitlines() == [
        f"dragoman: `{name}` needs a POSIX system such as Linux; {remedy}" for name in SERVERS
    ]
    assert said.count("Usage: ") == len(others)


def test_texts_documents_and_folders(script, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.md").write_text("# The book is new.\n")
    (folder / "b.csv").write_text("text\nThe door is red.\n")
    document = docx.Document()
    document.add_paragraph("The book is new.")
    document.save(folder / "c.docx")
    (folder / "d.pdf").write_bytes(pdfs.made(pdfs.text(30, 200, "The book is new.")))
    (tmp_path / "broken.json").write_text("{")
    (tmp_path / "again.md").write_text("It is replaced.")
    said, _ = script(
        """
command("translate - --from en --to de")
command("translate in --from en --to de -o out")
command("translate in/a.md --from en --to de -o again.md")
command("translate broken.json --from en --to de -o never.json", status=2)
command("translate in/a.md --from en --to de -o never.wrong", status=2)
""",
        b"The door is red.",
    )
    assert said.startswith("Die Tür ist rot.")
    assert pdfs.texts((tmp_path / "out/d.pdf").read_bytes()) == ["Das Buch ist neu."]
    assert (
        (tmp_path / "again.md").read_text() == (tmp_path / "out/a.md").read_text() == "# Das Buch ist neu.\n"
    )
    assert docx.Document(tmp_path / "out/c.docx").paragraphs[0].text == "Das Buch ist neu."
    assert "Die Tür ist rot." in (tmp_path / "out/b.csv").read_text()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["again.md", "broken.json", "in", "out"]


def test_speech_by_the_commands_and_the_python_api(script, tmp_path):
    (tmp_path / "hello.wav").write_bytes(HELLO.read_bytes())
    said, _ = script("""
command("translate hello.wav --from en --to de -o hallo.mp3")
command("live --input hello.wav --from en --to de -o live.srt")
from dragoman import BlockingDragoman
with BlockingDragoman() as dragoman:
    print("API:", dragoman.transcribe("hello.wav").transcript)
    print("API:", dragoman.translate("The book is new.", "de", source="en")[0].text)
""")
    heard, translated = [line for line in said.splitlines() if line.startswith("API:")]
    assert ("voice" in heard, translated) == (True, "API: Das Buch ist neu.")
    assert "Stimme" in (tmp_path / "live.srt").read_text()
    assert (tmp_path / "hallo.mp3").stat().st_size > 10_000


def test_a_model_is_exported_imported_over_itself_and_removed(script, dragoman, tmp_path):
    dragoman.translate("The book is new.", "de", source="en")
    said, _ = script("""
import os
command("models export models.zip google-t5/t5-small")
os.environ["DRAGOMAN_MODELS"] = "library"
command("models import models.zip")
command("models import models.zip")
command("translate --from en --to de --text", "The book is new.")
command("models remove google-t5/t5-small")
""")
    assert "Das Buch ist neu." in said
    assert [*tmp_path.glob("library/installed/*"), *tmp_path.glob("library/staging/*")] == []


def test_keys_and_a_client_of_a_server_elsewhere(script, env, tmp_path):
    (tmp_path / "a.txt").write_text("A book.")
    (tmp_path / "server").mkdir()
    with Server(tmp_path / "server").running() as server:
        env["DRAGOMAN_CLIENT__URL"] = server.url
        said, _ = script("""
command("keys create ann")
command("keys list")
command("cluster init")
command("jobs submit a.txt --profile shout --to de -o b.txt")
command("services")
""")
    assert ("ann" in said, (tmp_path / "b.txt").read_text()) == (True, "A BOOK. de")


def test_programs_work_as_services(script, tmp_path):
    said, _ = script(f"""
import json
from dragoman import BlockingDragoman
from tests.engines.services.test_programs import Graph, Node, answers, wrapped
banner = {{"command": ["sh", "-c", "sleep 0.1; echo Loaded; echo OK; exec cat"]}}
with BlockingDragoman() as dragoman:
    for protocol in {PROTOCOLS}:
        texts = ["größe", "a" * 2_000_000, "crash", "b"]
        print(json.dumps(answers(dragoman, wrapped(protocol), texts)))
    print(json.dumps(answers(dragoman, wrapped("lines", timeout=2), ["hang pids"])))
    print(json.dumps(answers(dragoman, Graph(Node("old", "old", options=banner)), ["a", "bc"])))
""")
    *protocols, [hung], bannered = map(json.loads, said.splitlines())
    for first, large, crashed, after in protocols:
        assert (first, large == "A" * 2_000_000, after) == ("GRÖSSE", True, "B")
        assert crashed.endswith(": out of cheese")
    assert (len(protocols), "gave no answer in 2 s" in hung, bannered) == (3, True, ["a", "bc"])
    eventually(lambda: not (tmp_path / "pids").exists() or gone(tmp_path / "pids"))


def test_no_program_outlives_a_command_that_is_killed(env, tmp_path):
    (tmp_path / "g.toml").write_text(f"[nodes.old]\ncommand = {json.dumps([*PROGRAM, 'lines'])}")
    with subprocess.Popen(
        [*COMMAND, "run", "g.toml", "--text", "hang pids"], cwd=tmp_path, env=env
    ) as process:
        eventually(lambda: (tmp_path / "pids").exists() or process.poll() is not None)
        process.kill()
    eventually(lambda: gone(tmp_path / "pids"))


def test_a_pipe_that_claims_to_be_seekable_is_not_believed(tmp_path):
    class Boastful(io.FileIO):
        def seekable(self):
            return True

    reading, writing = os.pipe()
    with Boastful(reading) as pipe, os.fdopen(writing, "wb"), (tmp_path / "a").open("w+b") as file:
        assert [can_seek(each) for each in (pipe, file, io.BytesIO())] == [False, True, True]
