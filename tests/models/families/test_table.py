"""A family is one file and one row."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

from dragoman import BlockingClient
from dragoman.models.families import FAMILIES
from tests.server.running import eventually
from tests.support.paths import ROOT

SOURCE = ROOT / "src/dragoman"
FAMILY = '''
"""Translates word by word, from a list."""

import os

from dragoman.models.tasks import TranslationModel
from dragoman.text.protection.protect import Answer


class WordList(TranslationModel):
    family = "wordlist"

    @classmethod
    def recognises(cls, files):
        return bool(files.find("words.tsv"))

    @classmethod
    def install(cls, files, stage):
        files.place(files.required("words.tsv"), stage.model)

    def load(self, hardware):
        words = dict(line.split() for line in (self.path / "words.tsv").read_text().splitlines())
        words["here"] = os.environ["PLACE"]
        return lambda batch: [Answer(" ".join(words.get(w, w[::-1]) for w in s.text.split())) for s in batch]
'''
SETTINGS = """
[models.translators]
en-zu = "{model}"
[cluster]
discovery = false
"""


def test_a_made_up_family_serves_a_command_a_request_a_job_and_a_worker(tmp_path):
    package = shutil.copytree(SOURCE, tmp_path / "src/dragoman")
    (package / "models/families/wordlist.py").write_text(FAMILY)
    table = package / "models/families/__init__.py"
    table.write_text(
        table.read_text().replace("FAMILIES = {\n", 'FAMILIES = {\n    "wordlist": "WordList",\n')
    )
    (tmp_path / "words").mkdir()
    (tmp_path / "words/words.tsv").write_text("the\tlo\ncat\tikati\nsleeps\tlilala\n")
    (tmp_path / "config.toml").write_text(SETTINGS.format(model=tmp_path / "words"))
    paths = {
        "DRAGOMAN_HOME": "home",
        "DRAGOMAN_MODELS": "models",
        "DRAGOMAN_CONFIG": "config.toml",
        "PYTHONPATH": "src",
    }
    env = os.environ | {name: str(tmp_path / path) for name, path in paths.items()}
    command, text = [sys.executable, "-m", "dragoman"], "the cat sleeps here"

    def translate(**more):
        words = [*command, "translate", "--text", text, "--from", "en", "--to", "zu"]
        return subprocess.check_output(words, env=env | {"PLACE": "command", **more}, text=True).strip()

    def start(name):
        """The port on which it listens."""
        log = tmp_path / f"{name}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*command, name, "--port", "0"], env=env | {"PLACE": name}, stderr=file
            )
        stack.enter_context(process)
        stack.callback(process.terminate)
        return eventually(lambda: re.search(r"Listening on \S*:(\d+)", log.read_text()))[1]

    assert translate() == "lo ikati lilala command"
    assert '"wordlist"' in next(tmp_path.glob("models/installed/words@*/dragoman.json")).read_text()
    with ExitStack() as stack:
        with BlockingClient(f"http://127.0.0.1:{start('serve')}") as client:
            assert client.translate(text, "zu", source="en")[0].text == "lo ikati lilala serve"
            job = client.wait(client.submit(["here sleeps the cat"], "zu", source="en").id)
            assert [each.text for each in client.results(job.id)] == ["serve lilala lo ikati"]
        remote = {"DRAGOMAN_CLUSTER__WORKERS": f"127.0.0.1:{start('worker')}"}
        assert translate(**remote, DRAGOMAN_SERVICES__TRANSLATOR__WHERE="workers") == "lo ikati lilala worker"


def test_no_other_code_knows_a_family_by_name():
    # A name in OpenAI's API, the voice detector's package, an extension in a help text, and a TeX encoding.
    others = re.compile(r"whisper-1|faster_whisper|\.argosmodel|T5\|vietnam")
    names = re.compile("|".join(rf"\b{name}" for name in FAMILIES), re.IGNORECASE)
    files = [file for file in SOURCE.rglob("*.py") if "families" not in file.relative_to(SOURCE).parts]
    assert [
        file.name for file in files if names.search(others.sub("", file.read_text(encoding="utf-8")))
    ] == []
