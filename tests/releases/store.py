"""Store this release's databases, for every later one to open: `python -m tests.releases.store [FOLDER]`.

A real server fills each, and is killed at work. They go into a folder named after the version, with a record
of what its users saw, of how this release finished the work, and of the files that users keep. That folder is
never changed again. For a trial, name another: the tests replay any that is beside this file.
"""

import gzip
import json
import os
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from tests.releases import copies, samples, spoken, trained, user_files, viewing
from tests.releases.engines import SETTINGS
from tests.server.running import Server, eventually
from tests.support import postgres as postgresql
from tests.support.training import BASE

PAGE = '<p title="A hint">Read <a href="/terms">the <b>terms</b></a> first.</p>'


def make_keys(server):
    keys = {
        "ann": server.key("ann"),
        "bob": server.key("bob", "--priority", "3", "--rate", "100000"),
        "admin": server.key("boss", "--admin"),
        "revoked": server.key("ann"),
        "with a profile": server.key("ann", "--profile", "house"),
        trained.TENANT: server.key(trained.TENANT),
    }
    revoking = server.run("keys", "revoke", keys["revoked"])
    assert revoking.returncode == 0, revoking.stderr
    return keys


def edit_lexicons(user):
    """One entry at a time. Deleting one rewrites a memory, so those that follow are in its log of changes."""
    for method, kind, entry in [
        ("POST", "glossaries", {"en": "car", "de": "Auto"}),
        ("POST", "glossaries", {"en": "bus", "de": "Omnibus"}),
        ("POST", "glossaries", {"en": "bike", "de-DE": "Fahrrad", "de-CH": "Velo"}),
        ("DELETE", "glossaries", {"en": "bus"}),
        ("POST", "glossaries", {"en": "car", "de": ["Wagen", "Auto"], "exact": True}),
        ("POST", "memories", {"en": "Good night.", "de": "Gute Macht.", "fr": "Bonne nuit."}),
        ("POST", "memories", {"en": "Dropped.", "de": "Verworfen."}),
        ("POST", "memories", {"en": "Open", "de": "Öffnen", "context": "button"}),
        ("DELETE", "memories", {"en": "Dropped."}),
        ("POST", "memories", {"en": "Open", "de": "Offen", "context": "state"}),
        ("POST", "memories", {"en": "The street.", "de-DE": "Die Straße."}),
        ("POST", "memories", {"en": "The street.", "de-CH": "Die Gasse."}),
        ("POST", "memories", {"en": "Good night.", "de": "Gute Nacht."}),
    ]:
        user.ask(method, f"{kind}/edited/entries", json=entry)


def correct(user):
    def put(reference, index, text, **options):
        [job] = user.get("jobs", reference=reference)["jobs"]
        user.ask("PUT", f"jobs/{job['id']}/results/{index}", json={"text": text, "target": "de", **options})

    put("corrected", 0, "Bessere das aus.", memory="corrections")
    put("done letter", 0, "Bitte <1>heute</1> die Faktura senden.", tagged=True, memory="corrections")
    put("done leaflet", 0, "Der Leuchtturm")
    put("done speakers", 0, "Jemand sprach von den Wahlen.")
    put("done dub of subtitles", 1, "Tschüss.")


def fill(server, keys, hooks):
    ann, bob = (viewing.User(server, keys[tenant]) for tenant in viewing.TENANTS)
    files = samples.files()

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
        submit(f"{state} strings", "menu.json", target="de-DE,de-CH", memory=["edited", "earlier"], **options)
        submit(f"{state} review", "notes.md", output="xlf", **options)
        submit(f"{state} leaflet", "leaflet.pdf", **options)
        submit(f"{state} XML by rules", "shop.xml", its=samples.RULES, **options)
        submit(f"{state} XML by elements", "shop.xml", element=["name"], **options)
        # With a channel for each speaker, no model has a say in who spoke.
        submit(f"{state} speakers", "call.wav", speakers_from="channels", keep="true", **options)
        submit(f"{state} dub", "call.wav", speakers_from="channels", output="wav", timed="true", **options)
        submit(f"{state} dub of subtitles", "cues.vtt", output="wav", timed="true", **options)

    ann.ask("PUT", "glossaries/terms", content=b"en,de,fr\ninvoice,Faktura,facture\n")
    ann.ask("PUT", "memories/earlier", content=b"en,de,fr\nGood morning.,Guten Morgen.,Bonjour.\n")
    edit_lexicons(ann)
    spoken.give_talk(ann)
    ann.ask("POST", "notifications/secret")
    ann.ask("POST", "translate", json={"text": "This counts.", "target": "de", "profile": "stored"})
    busy, gone = f"{hooks.url}/busy", f"{hooks.url}/gone"

    one_of_each("done")
    viewing.repeatable(ann)
    submit("corrected", ["Mend this.", "Leave that."])
    submit("done with failures", ["Take this.", "But refuse that."], on_success=busy, on_failure=busy)
    submit("failed", ["Just refuse."], on_failure=gone)
    submit("another's", ["Mine."], bob, priority=3)
    eventually(lambda: all(job["finished"] for user in (ann, bob) for job in user.jobs()))
    correct(ann)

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


def fill_earlier(home, url, keys, export):
    """This server alone has a channel, and a base to train, in its settings. It returns the export."""
    with spoken.channel() as (settings, station):
        server = Server(home, SETTINGS + settings, url)
        config = home / "config.toml"
        config.write_text(config.read_text().replace('en-de = "google-t5/t5-small"', f'en-de = "{BASE}"'))
        server.env["DRAGOMAN_MODELS"] = str(home / "models")
        with server.running():
            spoken.broadcast(viewing.User(server, keys["ann"]), station)
            return trained.fill(viewing.User(server, keys[trained.TENANT]), export)


def make(kind, scratch, postgres, export):
    """The database's file, its record, and the export of its engine."""
    home = Path(mkdtemp(dir=scratch))
    url = postgres.new_database() if kind == "postgres" else f"sqlite:///{home}/dragoman.db"
    server = Server(home, SETTINGS, url)
    keys = make_keys(server)
    export = fill_earlier(Path(mkdtemp(dir=scratch)), url, keys, export)
    with viewing.listening() as hooks, server.running():
        fill(server, keys, hooks)
        seen = viewing.stored(server, keys)
        server.process.kill()
        server.process.wait()
        copies.take_out(url, export)
        file = copies.packed(url, hooks)
    assert len(file) < 500_000, "it still has a training's checkpoint, or something else that is large"
    home = Path(mkdtemp(dir=scratch))
    with viewing.listening() as hooks:
        url = copies.unpacked(kind, file, home, postgres, hooks)
        copies.put_back(url, export)
        with Server(home, SETTINGS, url).running() as server:
            assert viewing.stored(server, keys) == seen
            record = {"keys": keys, "stored": seen, "carried on": viewing.carry_on(server, keys, hooks)}
    return file, record, export


def as_json(record):
    return (json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode()


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name(version("dragoman"))
    if folder.exists():
        sys.exit(f"{folder} is a record of its release, and must stay as it is")
    for name in [name for name in os.environ if name.startswith("DRAGOMAN_")]:
        del os.environ[name]
    os.environ["DRAGOMAN_MODELS__MIRROR"] = "none"
    files, export = {}, None
    with TemporaryDirectory() as scratch, postgresql.running() as postgres:
        kept = user_files.made(Path(scratch, "made"))
        files[user_files.RECORD] = as_json(
            {"kept": kept, "used": user_files.used(kept, Path(scratch, "used"))}
        )
        for kind, name in copies.FILES.items():
            files[name], record, export = make(kind, scratch, postgres, export)
            files[f"{kind}.json"] = as_json(record)
    files[trained.EXPORT] = gzip.compress(export, mtime=0)
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    main()
