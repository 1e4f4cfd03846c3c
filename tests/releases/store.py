"""Store this release's databases, for every later one to open: `python -m tests.releases.store`.

A real server fills each, and is killed at work. They go into a folder named after the version, with a record
of what its users saw, and of how this release finished the work. That folder is never changed again.
"""

import io
import json
import os
import sys
import wave
import zipfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import docx

from tests.releases import copies, viewing
from tests.releases.engines import SETTINGS
from tests.server.running import Server, eventually
from tests.support import postgres as postgresql
from tests.support.speech import HELLO

PAGE = '<p title="A hint">Read <a href="/terms">the <b>terms</b></a> first.</p>'
FILES = {
    "notes.md": b"# Notes\n\nSend the *invoice* to `billing`.\n\n- Good morning.\n",
    "table.csv": b"id,text\n1,First row.\n2,Second row.\n",
    "plain.txt": b"One paragraph.\n\nAnd another.\n",
}


def letter():
    document, whole, small = docx.Document(), io.BytesIO(), io.BytesIO()
    paragraph = document.add_paragraph("Send the invoice ")
    paragraph.add_run("today").bold = True
    paragraph.add_run(", please.")
    document.add_paragraph("Good morning.")
    for relation in list(document.part.rels.values()):  # The template's styles would be most of the database.
        del document.part.rels[relation.rId]
    document.save(whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(small, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, b"" if "thumbnail" in name else source.read(name))
    return small.getvalue()


def greeting():
    file = io.BytesIO()
    with wave.open(str(HELLO)) as whole, wave.open(file, "wb") as part:
        part.setparams(whole.getparams())
        part.writeframes(whole.readframes(whole.getframerate() * 3 // 4))
    return file.getvalue()


def make_keys(server):
    keys = {
        "ann": server.key("ann"),
        "bob": server.key("bob", "--priority", "3", "--rate", "100000"),
        "admin": server.key("boss", "--admin"),
        "revoked": server.key("ann"),
    }
    revoking = server.run("keys", "revoke", keys["revoked"])
    assert revoking.returncode == 0, revoking.stderr
    return keys


def fill(server, keys, hooks):
    ann, bob = (viewing.User(server, keys[tenant]) for tenant in viewing.TENANTS)
    files = {**FILES, "letter.docx": letter(), "greeting.wav": greeting()}

    def submit(reference, what, user=ann, **options):
        fields = {"profile": "stored", "target": "de", "reference": reference, **options}
        if isinstance(what, list):
            return user.ask("POST", "jobs", json={**fields, "text": what}).json()["id"]
        return user.ask("POST", "jobs", data=fields, files={"file": (what, files[what])}).json()["id"]

    def one_of_each(state, **options):
        lexicons = {"glossary": "terms", "memory": "earlier"}
        texts = [{"text": "Send the invoice.", "id": 7}, {"text": "Good morning.", "id": "b"}, "Grüße 🎉"]
        submit(f"{state} texts", texts, target="de,fr", **lexicons, **options)
        submit(f"{state} page", [PAGE], format="html", **options)
        submit(f"{state} letter", "letter.docx", target="de,fr", **lexicons, **options)
        submit(f"{state} notes", "notes.md", glossary="terms", **options)
        submit(f"{state} table", "table.csv", column="text", id_column="id", **options)
        submit(f"{state} plain text", "plain.txt", **options)
        submit(f"{state} subtitles", "greeting.wav", output="srt", **options)
        submit(f"{state} speech", "greeting.wav", output="wav", **options)

    ann.ask("PUT", "glossaries/terms", content=b"en,de,fr\ninvoice,Faktura,facture\n")
    ann.ask("PUT", "memories/earlier", content=b"en,de,fr\nGood morning.,Guten Morgen.,Bonjour.\n")
    ann.ask("POST", "notifications/secret")
    ann.ask("POST", "translate", json={"text": "This counts.", "target": "de", "profile": "stored"})
    busy, gone = f"{hooks.url}/busy", f"{hooks.url}/gone"

    one_of_each("done")
    viewing.repeatable(ann)
    submit("done with failures", ["Take this.", "But refuse that."], on_success=busy, on_failure=busy)
    submit("failed", ["Just refuse."], on_failure=gone)
    submit("another's", ["Mine."], bob, priority=3)
    eventually(lambda: all(job["finished"] for user in (ann, bob) for job in user.jobs()))

    submit("in a queue of its own", ["Before the pause."], queue="later")
    eventually(lambda: ann.jobs()[0]["finished"])
    ann.ask("POST", "queues/later/pause")
    one_of_each("queued", queue="later")
    submit("overdue", ["Soon."], queue="later", priority=5, deadline="2000-01-01T00:00:00Z", on_success=busy)
    ann.ask("POST", f"jobs/{submit('cancelled', ['Never mind.'], queue='later')}/cancel")
    # The jobs that wait must keep to the terms that they were given.
    ann.ask("PUT", "glossaries/terms", content=b"en,de,fr\ninvoice,Rechnung,note\n")

    submit("running", ["Hold on."], target="de,fr", notify="item", on_success=busy)
    eventually(lambda: ann.jobs()[0]["done"] == 1)
    eventually(lambda: any(queue["running"] for queue in ann.get("queues")["queues"]))
    eventually(lambda: all(each["error"] for each in ann.get("notifications")["notifications"]))


def make(kind, scratch, postgres):
    """The database's file, and its record."""
    home = Path(mkdtemp(dir=scratch))
    url = postgres.new_database() if kind == "postgres" else f"sqlite:///{home}/dragoman.db"
    server = Server(home, SETTINGS, url)
    keys = make_keys(server)
    with viewing.listening() as hooks, server.running():
        fill(server, keys, hooks)
        seen = viewing.stored(server, keys)
        server.process.kill()
        server.process.wait()
        file = copies.packed(url, hooks)
    home = Path(mkdtemp(dir=scratch))
    with viewing.listening() as hooks:
        url = copies.unpacked(kind, file, home, postgres, hooks)
        with Server(home, SETTINGS, url).running() as server:
            assert viewing.stored(server, keys) == seen
            return file, {"keys": keys, "stored": seen, "carried on": viewing.carry_on(server, keys, hooks)}


def main():
    folder = Path(__file__).with_name(version("dragoman"))
    if folder.exists():
        sys.exit(f"{folder} is a record of its release, and must stay as it is")
    for name in [name for name in os.environ if name.startswith("DRAGOMAN_")]:
        del os.environ[name]
    os.environ["DRAGOMAN_MODELS__MIRROR"] = "none"
    with TemporaryDirectory() as scratch, postgresql.running() as postgres:
        made = {kind: make(kind, scratch, postgres) for kind in copies.FILES}
    folder.mkdir()
    for kind, (file, record) in made.items():
        (folder / copies.FILES[kind]).write_bytes(file)
        (folder / f"{kind}.json").write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
