"""Engines in a home folder, through the commands and the Python API."""

import io
import json
import signal
import subprocess
import sys
import zipfile
from contextlib import closing

import psutil
import pytest

from dragoman import BlockingDragoman
from dragoman.errors import (
    Conflict,
    DragomanError,
    InputError,
    LanguageError,
    NotFound,
    StorageFull,
    TooLarge,
)
from dragoman.pipelines.training import extra
from dragoman.store import Database, disk, storage
from dragoman.store.engines import versions
from tests.cluster.running import Fleet
from tests.server.running import eventually
from tests.support import forking
from tests.support.training import HOUSE_WORD, SENTENCE, SETTINGS, as_csv, environment, pairs

EN_DE = {"source": "en", "target": "de"}


@pytest.fixture
def env(tmp_path, monkeypatch):
    variables = environment(tmp_path, "[queues]\nlease = 2")
    for name in ("DRAGOMAN_HOME", "DRAGOMAN_MODELS", "DRAGOMAN_CONFIG"):
        monkeypatch.setenv(name, variables[name])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "memory.csv").write_bytes(as_csv(pairs()))
    return variables


@pytest.fixture
def here(env):
    with BlockingDragoman() as instance:
        yield instance


@pytest.fixture
def store(env):
    with closing(Database()) as opened:
        yield opened


def assert_nothing_is_left(store, home):
    assert versions.every(store, "default") == []
    assert (sum(storage.held(store).values()), list(home.glob("engines/*"))) == (0, [])


def test_a_training_reports_and_goes_live(trained):
    assert "Training helped" in trained.said
    assert "acme@1 is live" in trained.said
    assert "acme@1" in (trained.home / "report.html").read_text()
    assert list(trained.home.glob("engines/work-*")) == []


def test_the_commands_from_an_import_to_a_removal(env, store, trained, tmp_path):
    def run(*arguments, status=0):
        done = forking.run(arguments, env, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def translated(engine):
        return run("translate", "--text", SENTENCE, "--engine", engine)

    assert "There are none" in run("engines", "list")
    assert "own@1, which is live" in run("engines", "import", "own", trained.archive)
    assert HOUSE_WORD in translated("own")
    assert "Training helped" in run("engines", "show", "own")
    assert "its base model" in run("engines", "rollback", "own")
    assert HOUSE_WORD not in translated("own")
    assert "only its base model" in run("engines", "export", "own", "base.zip", status=2)
    assert not (tmp_path / "base.zip").exists()
    run("engines", "export", "own@1", "-o", "own.zip")
    assert (tmp_path / "own.zip").read_bytes() == trained.archive.read_bytes()
    assert "own@1 is live" in run("engines", "promote", "own")
    assert json.loads(run("engines", "list", "--json"))["engines"][0]["live"] == 1
    assert "not being trained" in run("engines", "cancel", "own", status=2)
    run("engines", "remove", "own")
    assert "no engine named 'own'" in run("engines", "show", "own", status=2)
    assert_nothing_is_left(store, tmp_path)


def test_whose_languages_count(env, trained, tmp_path):
    (tmp_path / "test.csv").write_bytes(as_csv(pairs(500)[-40:]))
    with BlockingDragoman(settings={"profiles": {"house": {"engine": "own"}}}) as here:
        here.import_engine("own", trained.archive)
        for asked in ({"engine": "own"}, {"profile": "house"}):
            result = here.translate(SENTENCE, **asked)[0]
            assert (result.source, result.target, result.engine) == ("en", "de", "own@1")
        with pytest.raises(LanguageError, match="only English into German"):
            here.translate(SENTENCE, target="fr", engine="own")
        # A profile's engine does not make this English, which would need no translation into English.
        with pytest.raises(DragomanError, match=r"German|\bde\b"):
            here.translate(
                "Das ist ein Satz, der ohne jeden Zweifel deutsch ist.", target="en", profile="house"
            )
        with pytest.raises(NotFound, match="no version 2"):
            here.translate(SENTENCE, engine="own@2")
        with pytest.raises(InputError, match="NAME@VERSION"):
            here.translate(SENTENCE, engine="own@new")
        base, own = here.evaluate("test.csv", **EN_DE, engines=["own@0", "own"]).systems[-2:]
        assert own.chrf > base.chrf


def test_a_worker_fetches_the_version_from_its_caller(here, trained, tmp_path):
    here.import_engine("own", trained.archive)
    (elsewhere := tmp_path / "worker").mkdir()
    with Fleet(elsewhere) as fleet:
        worker = fleet.worker("one", "translator", settings=SETTINGS)
        caller = fleet.caller(worker, services={"translator": {"use": "translator", "where": "workers"}})
        assert HOUSE_WORD in caller.translate(SENTENCE, engine="own")[0].text
    assert [len(list(home.glob("engines/*"))) for home in (tmp_path, elsewhere)] == [0, 1]


def rewritten(archive, change):
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return file.getvalue()


DAMAGE = {
    "truncated": lambda archive: archive.read_bytes()[:100_000],
    "text": lambda _: b"No archive at all.",
    "foreign": lambda archive: rewritten(archive, lambda name, data: (f"other/{name}", data)),
    "weights": lambda archive: rewritten(archive, lambda name, data: (name, data[:500_000])),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_archive_is_refused(here, store, trained, tmp_path, damage):
    (tmp_path / "bad.zip").write_bytes(DAMAGE[damage](trained.archive))
    with pytest.raises(InputError, match="cannot import the engine"):
        here.import_engine("own", "bad.zip")
    assert_nothing_is_left(store, tmp_path)


def test_bad_input_is_refused_before_the_long_work(here, store, tmp_path, monkeypatch):
    def refused(kind, words, files="memory.csv", name="own", **changes):
        with pytest.raises(kind, match=words):
            here.train(name, files, **EN_DE | changes)

    sources, targets = zip(*pairs(), strict=True)
    (tmp_path / "few.csv").write_bytes(as_csv(pairs(20)))
    for name, lines in {"a.txt": sources, "b.txt": targets, "short.txt": targets[5:]}.items():
        (tmp_path / name).write_text("\n".join(lines))
    refused(InputError, "at least", "few.csv")
    refused(InputError, "swap|other way", ["b.txt", "a.txt"])
    refused(InputError, "German", ["a.txt", "b.txt"], target="fr")
    refused(InputError, "lines", ["a.txt", "short.txt"])
    refused(InputError, "something to train on", [])
    refused(InputError, "ASCII letters", name="../own")
    refused(InputError, "source and its target", source=None)
    for minutes in (0, 1441):
        refused(InputError, r"limits\.minutes", minutes=minutes)
    refused(InputError, "stored memory as the only data", retrain_after=5)
    refused(NotFound, "memory", memory="none")
    monkeypatch.setattr(disk, "room", lambda _: 1000)
    refused(StorageFull, "MB of disk")
    monkeypatch.setattr(extra, "can_be_had", lambda _: False)
    refused(extra.NoTrainer, "extra `train`")
    assert_nothing_is_left(store, tmp_path)


@pytest.mark.parametrize(("limit", "kind"), [("storage", StorageFull), ("training", TooLarge)])
def test_so_is_a_training_that_would_pass_a_limit(env, store, tmp_path, limit, kind):
    limits = {limit: {"storage": "100 kB", "training": "500 MB"}[limit]}
    with BlockingDragoman(settings={"limits": limits}) as here, pytest.raises(kind, match=f"limits.{limit}"):
        here.train("own", "memory.csv", **EN_DE)
    assert_nothing_is_left(store, tmp_path)


TRAIN = ["engines", "train", "own", "--from", "en", "--to", "de"]


def test_ctrl_c_leaves_nothing_behind(env, store, tmp_path):
    with forking.start([*TRAIN, tmp_path / "memory.csv"], env, tmp_path / "log") as command:
        [child] = eventually(psutil.Process(command.pid).children)
        command.send_signal(signal.SIGINT)
        assert command.wait(120) in (130, -signal.SIGINT)
    assert (child.is_running(), "Traceback" in (tmp_path / "log").read_text()) == (False, False)
    assert_nothing_is_left(store, tmp_path)


def test_a_killed_command_goes_on_when_it_is_run_again(env, here, store, tmp_path):
    def checkpoint():
        return (found := versions.every(store, "default")) and found[0].training.checkpoint

    arguments = [*TRAIN, tmp_path / "memory.csv", "--minutes", "0.05"]
    with forking.start(arguments, env, tmp_path / "log") as command:
        eventually(checkpoint, 300)
        command.kill()
    eventually(lambda: not list(tmp_path.glob("engines/work-*")))
    first, kept = here.engine("own").training.id, checkpoint()
    with forking.start(arguments, env, tmp_path / "log") as command:
        eventually(lambda: here.engine("own").training.id != first)
        assert checkpoint() == kept
        with pytest.raises(Conflict, match="being trained already"):
            here.train("own", "memory.csv")
        assert command.wait(600) == 0
    assert here.engine("own").training.version == 1


def test_only_a_trainings_own_process_imports_torch():
    modules = "server.app", "pipelines.api", "cli.commands.engines", "pipelines.training.work"
    code = f"import sys, {', '.join(f'dragoman.{name}' for name in modules)}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
