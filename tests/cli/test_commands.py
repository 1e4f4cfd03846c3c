"""The command, run as a user runs it."""

import json
import os
import resource
import shlex
import signal
import socket
import subprocess
import wave

import pytest

from dragoman.cli.commands.translate import read_text
from dragoman.cli.display.terminal import Terminal
from tests.audio.signals import ffmpeg
from tests.conftest import NO_BYTECODE
from tests.models import samples
from tests.support import forking
from tests.support.forking import COMMAND
from tests.support.speech import HELLO, STORY


@pytest.fixture
def run(tmp_path):
    def run(*arguments, stdin=b"", env=None, **options):
        done = subprocess.run(
            [COMMAND, *arguments],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            timeout=600,
            **options,
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


@pytest.fixture
def forked(tmp_path):
    """As `run`, for a test of many short commands."""

    def forked(*arguments, env=None):
        done = forking.run(arguments, {**os.environ, **(env or {})}, cwd=tmp_path)
        return done.returncode, done.stdout, done.stderr

    return forked


@pytest.fixture
def no_network(tmp_path):
    """An empty folder of models, and a hub at a loopback port that nothing listens on."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "NO_PROXY": "127.0.0.1",
            "HF_HOME": str(tmp_path / "hub"),
            "DRAGOMAN_MODELS": str(tmp_path / "models"),
            "DRAGOMAN_CONFIG": os.devnull,
        }


def test_the_readmes_command_and_then_the_same_with_no_network(run, tmp_path, no_network):
    command = ("translate", HELLO, "--to", "de", "-o", "hallo.wav")
    defaults = {name: no_network[name] for name in ("DRAGOMAN_CONFIG", "DRAGOMAN_MODELS")}
    status, output, notices = run(*command, env=defaults)
    assert status == 0
    assert "[en] This computer translates my voice.\n" in output
    assert "[de] Dieser Computer übersetzt meine Stimme.\n" in output
    assert "Using openai/whisper-base" in notices
    with wave.open(str(tmp_path / "hallo.wav")) as file:
        assert file.getnframes() > 3 * file.getframerate()
    assert run(*command, env=no_network) == (0, output, "")

    assert run("models", "export", "models.zip", env=no_network)[0] == 0
    elsewhere = {**no_network, "DRAGOMAN_MODELS": str(tmp_path / "elsewhere")}
    assert run("models", "import", "models.zip", env=elsewhere)[0] == 0
    assert run(*command, env=elsewhere) == (0, output, "")


def test_text_from_a_pipe_keeps_its_line_ends(run):
    status, output, _ = run("translate", "-", "--to", "deu", stdin=b"The book is new.\r\n\r\n  Thank you.")
    assert (status, output) == (0, "Das Buch ist neu.\r\n\r\n  Vielen Dank.")


@pytest.mark.parametrize(
    "arguments", [["translate", "-", "--from", "de", "--to", "de"], ["run", "echo.toml", "--input", "-"]]
)
def test_a_guessed_encoding_is_announced_once(run, tmp_path, arguments):
    (tmp_path / "echo.toml").write_text("[nodes.echo]")
    status, said, notices = run(*arguments, stdin="Schöne Grüße.\n".encode("cp1252"))
    assert status == 0
    assert "Schöne Grüße.\n" in said
    assert notices.count("standard input is not UTF-8 and was read as Windows-1252") == 1


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["keys", "create", "acme", "--from-stdin"], ("k" * 20).encode("utf-16"), "is not UTF-8"),
        (["translate", "--to", "de", "--text", b"caf\xe9"], b"", "--text is not valid"),
    ],
)
def test_a_key_or_an_argument_is_never_guessed_at(run, arguments, stdin, cause):
    status, _, complaint = run(*arguments, stdin=stdin, env={"PYTHONUTF8": "1"})
    assert status == 2
    assert cause in complaint


def test_lines_and_speech_announce_a_guessed_encoding(tmp_path, capsys):
    (tmp_path / "lines.txt").write_bytes("Schöne Grüße.\n".encode("cp1252"))
    assert read_text(str(tmp_path / "lines.txt"), Terminal()) == "Schöne Grüße.\n"
    assert "Windows-1252" in capsys.readouterr().err


def test_translate_as_json(run):
    _, output, _ = run("translate", "--text", "The book is new.", "--to", "de", "--to", "French", "--json")
    result = {"index": 0, "id": None, "source": "en", "engine": "google-t5/t5-small", "warnings": []}
    result["confidence"] = pytest.approx(0.85, abs=0.15)
    result["match"] = None
    assert json.loads(output) == {
        "source": "en",
        "transcript": None,
        "translations": [
            {**result, "target": "de", "text": "Das Buch ist neu."},
            {**result, "target": "fr", "text": "Le livre est nouveau."},
        ],
    }


def test_what_is_spoken_can_be_transcribed(run, tmp_path):
    assert run("speak", "Please close the window.", "--language", "EN", "-o", "a.ogg")[:2] == (0, "")
    _, output, _ = run("transcribe", "-", "--json", "-o", "a.srt", stdin=(tmp_path / "a.ogg").read_bytes())
    heard = json.loads(output)
    assert (heard["source"], "window" in heard["transcript"]) == ("en", True)
    assert heard["segments"][0].keys() >= {"start", "end", "text"}
    assert (tmp_path / "a.srt").read_text().startswith("1\n00:00:00,")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("translate --text Hello --to Germn", "did you mean German"),
        ("live --speakers", "live cannot tell speakers apart"),
        ("transcribe a.wav --speakers-from rooms", "from tracks or channels"),
        ("translate --text Hello --from en --to zu", "no model for translation from en to zu"),
        ("translate missing.wav --to de", "missing.wav: No such file"),
        ("translate 'Good morning.' --to de", "put --text before them"),
        ("translate --text Hello --profile rules", "--config"),
        ("translate . --to de", "is a folder, so name one"),
        ("translate empty.wav --to de -o out.wav", "empty.wav is empty"),
        ("transcribe empty.wav", "empty.wav is empty"),
        ("translate mute.mkv --to de -o out.srt", "no sound"),
        ("translate --to de", "give one thing to translate"),
        ("translate a.wav", "--to"),
        ("translate --text Hello --to de --config none.toml", "none.toml"),
        ("--config none.toml models list", "none.toml"),
        ("speak Hello --language en -o out.txt", "must end in"),
        ("models remove nothing", "no model called nothing"),
        ("dance", "dance"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(forked, tmp_path, arguments, cause):
    (tmp_path / "empty.wav").touch()
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:d=1", tmp_path / "mute.mkv")
    status, output, errors = forked(*shlex.split(arguments))
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.wav", "mute.mkv"]


@pytest.mark.parametrize("given", [[HELLO], ["--text", "The book is new."]], ids=["speech", "text"])
def test_no_network_on_first_use(run, no_network, given):
    status, _, errors = run("translate", *given, "--to", "de", env=no_network)
    assert (status, errors.count("\n")) == (1, 1)
    assert "connect to the network, or bring the model with `dragoman models import`" in errors


def test_a_full_disk_leaves_no_half_file(run, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    status, _, errors = run(
        "speak", "Good morning. " * 9, "--language", "en", "-o", "a.wav", env=NO_BYTECODE, preexec_fn=limit
    )
    assert (status, errors) == (1, "dragoman: cannot write a.wav: File too large\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_results_come_while_the_input_is_open_and_an_interrupt_leaves_nothing(tmp_path, ending):
    # SIGTERM is tried as on a shell's background job, which ignores Ctrl-C.
    shell = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"] if ending == signal.SIGTERM else []
    command = [*shell, COMMAND, "transcribe", "-", "-o", tmp_path / "a.srt"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdin.write(ffmpeg("-i", STORY, "-t", "45", "-ar", "16000", "-f", "wav", "-"))
        process.stdin.flush()
        assert b"Every morning" in process.stdout.readline()
        process.send_signal(ending)
        assert process.wait(120) == 130
        assert b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())


def test_models_are_imported_listed_and_removed(forked, tmp_path, no_network):
    def installed():
        return json.loads(forked("models", "list", "--json", env=no_network)[1])["models"]

    assert forked("models", "import", samples.argos_file(tmp_path, samples.argos()), env=no_network)[0] == 0
    [model] = installed()
    assert model["serves"] == ["en>de"]
    assert forked("models", "pull", env=no_network)[1] == f"translation from en to de: {model['name']}\n"
    assert "Helsinki-NLP/opus-mt-en-fi " in forked("models", "list", "--all", env=no_network)[1]
    assert forked("models", "remove", model["name"], env=no_network)[0] == 0
    assert installed() == []


def test_help_imports_nothing_heavy(run):
    status, output, imports = run("translate", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert (status, "--to" in output, "typer" in imported) == (0, True, True)
    assert not imported & {"asyncio", "av", "ctranslate2", "huggingface_hub", "numpy", "onnxruntime"}


def test_the_list_of_commands_imports_none_of_them(run):
    status, output, imports = run("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert (status, "Run a graph of services." in output, "dragoman.cli.app" in imported) == (0, True, True)
    assert not imported & {"asyncio", "dragoman.cli.commands", "numpy"}


def test_a_misspelt_command_gets_a_suggestion(run):
    status, _, error = run("serv")
    assert (status, "Did you mean 'serve'" in error) == (2, True)


@pytest.mark.parametrize("command", ["transcribe", "translate --to de", "live --to de --input"])
def test_a_sound_track_that_is_not_there_is_refused(forked, command):
    status, _, errors = forked(*command.split(), str(HELLO), "--track", "2")
    assert (status, "has no sound track 2, but only track 1" in errors) == (2, True)


@pytest.mark.parametrize(("quality", "model"), [("fast", "whisper-base"), ("best", "whisper-large-v3-turbo")])
def test_the_quality_chooses_the_recogniser_of_a_transcript(forked, no_network, quality, model):
    status, _, errors = forked("transcribe", str(HELLO), "--quality", quality, env=no_network)
    assert (status != 0, f"openai/{model}" in errors) == (True, True), errors


def test_translate_with_alternatives(run, tmp_path):
    asked = "translate", "--text", "The book is new.", "--to", "de", "--alternatives", "2"
    [result] = json.loads(run(*asked, "--json")[1])["translations"]
    first, second = result["alternatives"]
    assert run(*asked)[1] == f"Das Buch ist neu.\n[or] {first}\n[or] {second}\n"
    status, _, error = run("translate", str(tmp_path), *asked[3:], "-o", str(tmp_path / "out"))
    assert (status, "not for a folder" in error) == (2, True)
