"""What users keep outside the database: a translation with its sources file, a review file and an export."""

import json

from tests.releases.engines import SETTINGS
from tests.server.running import Server
from tests.support import forking
from tests.support.training import HOUSE_WORD, SENTENCE

RECORD = "files.json"
_STRINGS = {
    "open": "Open it",
    "save": "Save {name}",
    "quit": "Quit now",
    "help": "Get help",
    "old": "Go away",
}
_PARAGRAPHS = ("Press <b>Save</b> first.", "Good morning.", "One more.", "And another.", "The last.")
_UPDATE = "translate en.json --to de -o de.json --update"


class _Folder:
    """Each has a home of its own, as on another machine."""

    def __init__(self, scratch):
        self.path, home = scratch / "work", scratch / "home"
        self.path.mkdir(parents=True)
        home.mkdir()
        self._env = Server(home, SETTINGS).env

    def run(self, command):
        done = forking.run(command.split(), self._env, cwd=self.path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, files):
        for name, text in files.items():
            (self.path / name).write_bytes(text.encode())

    def read(self):
        return {file.name: file.read_bytes().decode() for file in sorted(self.path.iterdir())}


def made(scratch):
    """Texts by their files' names, after people have worked on them."""
    folder, page = _Folder(scratch), [f"<p>{each}</p>\n" for each in _PARAGRAPHS]
    folder.write(
        {"en.json": json.dumps(_STRINGS), "page.html": "".join(page), "other.html": "".join(page[:2])}
    )
    folder.run(f"{_UPDATE} --profile stored")
    folder.run("translate page.html --to de -o review.xlf --profile stored")
    files = folder.read()
    revised = {**_STRINGS, "save": "Save {name} again", "new": "Something new", "leave": _STRINGS["quit"]}
    del revised["old"], revised["quit"]
    return files | {
        "en.json": json.dumps(revised),
        "de.json": _edited(files["de.json"], "OPEN IT de", "Öffnen"),
        "review.xlf": _edited(files["review.xlf"], "PRESS", "Drücke"),
    }


def used(files, scratch):
    """The translator now changes nothing, so whatever is not English has come from the files.

    The other page gets only the segment that was reviewed, which its checksum alone tells.
    """
    (folder := _Folder(scratch)).write(files)
    folder.run(f"{_UPDATE} --profile unchanged")
    for page in ("page", "other"):
        folder.run(f"translate {page}.html --to de -o {page}.de.html --memory review.xlf --profile unchanged")
    found = folder.read()
    return {name: found[name] for name in ("de.json", "page.de.html", "other.de.html")}


def check_export(export, scratch):
    folder = _Folder(scratch)
    (folder.path / "acme.zip").write_bytes(export)
    folder.write({"sentence.txt": SENTENCE})
    folder.run("engines import acme acme.zip")
    folder.run("translate sentence.txt --engine acme --to de -o satz.txt")
    assert HOUSE_WORD in (folder.path / "satz.txt").read_text("utf-8")


def _edited(text, old, new):
    assert old in text, text
    return text.replace(old, new)
