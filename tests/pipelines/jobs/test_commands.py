import json
import os
import pty
import shutil
import subprocess
from contextlib import suppress

import pyte

from tests.audio.signals import ffmpeg
from tests.pipelines.jobs.conftest import only_on
from tests.server.running import COMMAND
from tests.support.speech import HELLO

# The commands do not know what is behind their server.
pytestmark = only_on("sqlite")


def out(server, *arguments, stdin=""):
    done = server.run(*arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_job_from_submission_to_deletion(server):
    out(server, "queues", "pause", "[red]night")
    lines = '{"text": "one", "id": 1}\n{"text": "fail two"}\n'
    job = out(
        server,
        "jobs",
        "submit",
        "-",
        "--profile",
        "model",
        "--queue",
        "[red]night",
        "--deadline",
        "2h",
        stdin=lines,
    ).strip()
    assert out(server, "jobs", "list", "--state", "queued").splitlines()[1].split()[:4] == [
        job,
        "queued",
        "[red]night",
        "1",
    ]
    assert any(
        "[red]night" in line and line.endswith("paused") for line in out(server, "queues").splitlines()
    )
    assert " day " in out(server, "jobs", "move", job, "--queue", "day", "--priority", "-1")
    watched = server.run("jobs", "watch", job)
    assert (watched.returncode, "1 of 2 items failed" in watched.stderr) == (1, True)
    assert [json.loads(line).get("text") for line in out(server, "jobs", "results", job).splitlines()] == [
        "eno",
        None,
    ]
    assert json.loads(out(server, "jobs", "show", job, "--json"))["priority"] == -1
    out(server, "jobs", "delete", job)
    missing = server.run("jobs", "retry", job)
    assert (missing.returncode, missing.stderr.count("\n")) == (2, 1)


def test_a_recording_comes_back_as_subtitles_in_one_command(server, tmp_path):
    out(server, "jobs", "submit", HELLO, "--to", "de,fr", "-o", tmp_path / "talk.{target}.vtt")
    assert "Hallo" in (tmp_path / "talk.de.vtt").read_text()
    assert (tmp_path / "talk.fr.vtt").read_text().startswith("WEBVTT")


def test_a_terminal_gets_a_live_bar(server, tmp_path):
    (tmp_path / "lines.txt").write_text("one\r\n\r\ntwo\r\n" * 40)
    ours, theirs = pty.openpty()
    command = [COMMAND, "jobs", "submit", tmp_path / "lines.txt", "--lines", "--profile", "slow", "--wait"]
    screen = pyte.Screen(100, 10)
    with subprocess.Popen(
        command, env=server.env | {"TERM": "xterm", "COLUMNS": "100"}, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            stream = pyte.ByteStream(screen)
            while data := terminal.read(4096):
                stream.feed(data)
    name, bar = (line.split() for line in screen.display if line.strip())
    assert (process.returncode, bar[0], set(bar[1]), bar[2:]) == (0, name[0], {"━"}, ["120/120", "done"])


def test_lines_come_back_as_lines_and_a_bad_output_is_refused_before_the_work(server, tmp_path):
    (given := tmp_path / "in.txt").write_text("one\n\ntwo\n")
    submit, before = (
        ("jobs", "submit", given, "--lines", "--profile", "shout", "-o"),
        out(server, "jobs", "list"),
    )
    for name, cause in (
        ("in.txt", "is the input"),
        ("out.srt", ".txt for its texts"),
        ("no/out.txt", "its folder"),
    ):
        refused = server.run(*submit, tmp_path / name)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
    assert out(server, "jobs", "list") == before
    out(server, *submit, tmp_path / "{target}.txt")
    assert (tmp_path / "fr.txt").read_text() == "ONE fr\n\nTWO fr\n"


def test_a_name_that_only_the_server_can_refuse_costs_no_wait(server, client, tmp_path):
    shutil.copy(HELLO, video := tmp_path / "talk.avi")
    client.pause("held")
    done = server.run("jobs", "submit", video, "--queue", "held", "-o", tmp_path / "out.avi")
    client.delete(done.stdout.strip())
    assert (done.returncode, "must end in .srt" in done.stderr) == (2, True), done.stderr


def test_a_reader_that_leaves_early_causes_no_traceback(server, client):
    job = client.wait(client.submit(["a"] * 5000, profile="echo"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "jobs", "results", job.id], env=server.env, **pipes) as process:
        assert json.loads(process.stdout.readline())["index"] == 0
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()


def test_a_files_warnings_are_printed(server, tmp_path):
    (given := tmp_path / "note.txt").write_text("The café is closed – sorry.\n", encoding="cp1252")
    for more in (["-o", tmp_path / "out.txt"], ["--wait"]):
        done = server.run("jobs", "submit", given, "--profile", "model", *more)
        assert (done.returncode, done.stderr.count("was read as Windows-1252")) == (0, 1), done.stderr


def test_a_job_hears_one_sound_track_and_names_the_others(server, tmp_path):
    quiet, film, output = ["-f", "lavfi", "-i", "anullsrc=d=1"], tmp_path / "film.mka", tmp_path / "film.txt"
    ffmpeg("-i", HELLO, *quiet, "-map", 0, "-map", 1, "-c:a", "flac", film)
    done = server.run("jobs", "submit", str(film), "--from", "en", "-o", str(output))
    assert ("for track 2, give" in done.stderr, "computer" in output.read_text()) == (True, True)
    done = server.run("jobs", "submit", str(film), "--track", "2", "-o", str(tmp_path / "quiet.txt"))
    assert ("Warning" in done.stderr, (tmp_path / "quiet.txt").read_text()) == (False, "")
    ffmpeg("-i", HELLO, *quiet, "-map", 1, "-map", 0, "-c:a", "flac", film)
    assert (
        "no speech was found: film.mka has 2 sound tracks" in server.run("jobs", "submit", str(film)).stderr
    )
