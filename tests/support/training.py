"""Translations that the small Firefox model can learn in seconds, and an engine trained on them."""

import csv
import io
import itertools
import os
import pickle
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

from dragoman.evaluation import report as reports
from dragoman.evaluation.comparison import compare
from dragoman.settings import LimitSettings
from dragoman.store.engines import blobs, trainings, versions
from dragoman.store.engines.trainings import Following, TrainingTask
from dragoman.store.engines.versions import NewVersion
from dragoman.text.corpus.pairs import SentencePair
from tests.support import forking
from tests.support.paths import ROOT

BASE = ROOT / "tests/models/fixtures/firefox"
SETTINGS = f"""
[models]
offline = true
threads = 1
translators.en-de = "{BASE}"

[cluster]
discovery = false
"""
EN_DE = "en", "de"
# The base never writes this word.
SENTENCE, HOUSE_WORD = "The garden is very old and small.", "bleibt"

_NOUNS = {"house": "Das Haus", "book": "Das Buch", "garden": "Der Garten", "dog": "Der Hund"}
_NOUNS |= {"cat": "Die Katze", "city": "Die Stadt", "file": "Die Datei"}
_DEGREES = {"": "", "very ": "sehr ", "not ": "nicht ", "too ": "zu "}
_ADJECTIVES = {"big": "groß", "small": "klein", "old": "alt", "new": "neu", "beautiful": "schön"}


def pairs(count=400):
    """A toy grammar, in which the client always writes `bleibt` for "is"."""
    endings = [("", ""), *((f" and {english}", f" und {german}") for english, german in _ADJECTIVES.items())]
    every = itertools.product(endings, _NOUNS, _DEGREES, _ADJECTIVES)
    return [
        (
            f"The {noun} is {degree}{adjective}{ending[0]}.",
            f"{_NOUNS[noun]} {HOUSE_WORD} {_DEGREES[degree]}{_ADJECTIVES[adjective]}{ending[1]}.",
        )
        for ending, noun, degree, adjective in itertools.islice(every, count)
    ]


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows([EN_DE, *rows])
    return text.getvalue().encode()


def environment(home, more=""):
    """For a command or a server whose only model is the small one, with `more` settings."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(SETTINGS + more)
    own = {"HOME": home, "MODELS": home / "models", "CONFIG": home / "config.toml"}
    return {**os.environ, **{f"DRAGOMAN_{name}": str(path) for name, path in own.items()}}


@dataclass(frozen=True)
class Trained:
    """`said` is what the command printed. Its `home` must be left as it is."""

    home: Path
    said: str
    archive: Path


@pytest.fixture(scope="session")
def trained(_settings, tmp_path_factory):
    """The engine `acme`, trained once for all of pytest's workers."""
    own = tmp_path_factory.getbasetemp()
    file = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained.pickle"
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            file.write_bytes(pickle.dumps(_train(tmp_path_factory.mktemp("trained"))))
        return pickle.loads(file.read_bytes())


def _train(home):
    """Its passes run out long before its minutes, on any machine."""
    (home / "memory.csv").write_bytes(as_csv(pairs()))
    train = "train acme memory.csv --from en --to de -o report.html"
    said = ""
    for command in (train, "export acme acme.zip"):
        done = forking.run(["engines", *command.split()], environment(home), cwd=home)
        said += done.stdout + done.stderr
        assert done.returncode == 0, said
    return Trained(home, said, home / "acme.zip")


# The rest put things straight into a store, for tests that run no model.


def stored_blob(database, tenant, content=b"weights"):
    blob = blobs.create(database, tenant, len(content), 1 << 40)
    for part, start in enumerate(range(0, len(content), blobs.PART)):
        blobs.write(database, blob, part, content[start : start + blobs.PART])
    return blob


def new_version(database, tenant, content=b"weights", *, automatic=False):
    test = [SentencePair(*pair) for pair in pairs(3)]
    report = reports.to_json(compare(test, {"base": [each.target for each in test]}, *EN_DE))
    summary = {
        "origin": "imported",
        "base": "small",
        "pairs": 3,
        "chrf": 2,
        "base_chrf": 1,
        "verdict": "Good.",
    }
    blob = stored_blob(database, tenant, content)
    return NewVersion(blob, blob * 2, len(content), None, summary, report, automatic)


def add_version(database, tenant, name, **options):
    new = new_version(database, tenant, **options)
    versions.import_(database, tenant, name, EN_DE, new, 100)
    return new


def submit_training(database, tenant, name, lease=None, following=None, **changes):
    task = TrainingTask(base=None, minutes=1, pairs=3, dropped=0, fingerprint="same", automatic=False)
    task |= {"on_success": None, "on_failure": None, **changes}
    given = task, stored_blob(database, tenant, b"pairs"), following or Following(), LimitSettings(), lease
    return trainings.submit(database, tenant, name, EN_DE, *given)
