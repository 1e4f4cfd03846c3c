"""All that a server's users can see of its database, before and after its unfinished work has been done."""

import io
import json
import re
import threading
import wave
from contextlib import contextmanager

import docx
from standardwebhooks import Webhook

from tests.documents.pdf import pdfs
from tests.pipelines.jobs.conftest import Hooks
from tests.releases import spoken, trained
from tests.releases.engines import MENDED
from tests.server.running import bearer, eventually

TENANTS = ("ann", "bob")
# These tell of the moment, and not of what is stored.
_PASSING = {"eta_seconds", "waiting", "raised_to", "attempts", "next_attempt"}


@contextmanager
def listening():
    """It takes no notification until `carry_on`."""
    with Hooks() as hooks:
        hooks.answers = {"/busy": (500, {}), "/gone": (410, {})}
        threading.Thread(target=hooks.serve_forever, args=(0.02,)).start()
        try:
            yield hooks
        finally:
            hooks.shutdown()


class User:
    def __init__(self, server, key):
        self._server, self._key, self._headers = server, key, bearer(key)

    def ask(self, method, path, headers=None, **request):
        answer = self._server.http.request(
            method, f"/v1/{path}", headers=self._headers | (headers or {}), **request
        )
        assert answer.is_success, (method, path, answer.text)
        return answer

    def live(self, query):
        return self._server.live(query, self._key)

    def get(self, path, **query):
        return self.ask("GET", path, params=query).json()

    def lines(self, path):
        return [json.loads(line) for line in self.ask("GET", path).content.splitlines()]

    def jobs(self):
        return self.get("jobs", limit=100)["jobs"]

    def view(self):
        lexicons = {
            f"{kind}/{each['name']}": {**each, "lines": self.lines(f"{kind}/{each['name']}/entries")}
            for kind in ("glossaries", "memories")
            for each in self.get(kind)[kind]
        }
        return {
            "jobs": {job["reference"]: self.outcome(job) for job in self.jobs()},
            "paused": [queue["name"] for queue in self.get("queues")["queues"] if queue["paused"]],
            "notifications": [
                _without(each, {"url", *_PASSING}) for each in self.get("notifications")["notifications"]
            ],
            "secret": self.get("notifications/secret")["secret"],
            **lexicons,
            **spoken.view(self),
        }

    def outcome(self, job):
        path, files = f"jobs/{job['id']}", {}
        for target in job["target"] if job["file"] and job["state"] == "done" else ():
            files[target] = contents(self.ask("GET", f"{path}/file", params={"target": target}).content)
        return {**_without(job, _PASSING), "results": self.lines(f"{path}/results"), "files": files}


def stored(server, keys):
    usage = User(server, keys["admin"]).get("usage", since="2000-01-01")["usage"]
    seen = {
        "usage": {each["tenant"]: each for each in usage},
        "keys": {
            name: server.http.get("/v1/jobs", headers=bearer(key)).status_code for name, key in keys.items()
        },
        **{tenant: User(server, keys[tenant]).view() for tenant in TENANTS},
    }
    if trained.TENANT in keys:
        seen[trained.TENANT] = trained.view(User(server, keys[trained.TENANT]))
    return seen


def repeatable(user):
    headers = {"Idempotency-Key": "once"}
    body = {"text": "Only once.", "target": "de", "profile": "stored", "reference": "repeatable"}
    return user.ask("POST", "jobs", headers, json=body).json()["id"]


def carry_on(server, keys, hooks):
    """Let all that waits go ahead, and say what came of it."""
    ann = User(server, keys["ann"])
    settled = {job["id"] for job in ann.jobs() if job["state"] == "done" and not job["failed"]}
    (server.home / MENDED).touch()
    hooks.answers.clear()
    ann.ask("POST", "queues/later/resume")
    for job in ann.jobs():
        if job["failed"]:
            ann.ask("POST", f"jobs/{job['id']}/retry")
    eventually(lambda: all(job["finished"] for job in ann.jobs()))
    eventually(lambda: not ann.get("notifications", state="pending")["notifications"])
    ann.ask("POST", "notifications/retry")
    eventually(lambda: not ann.get("notifications")["notifications"])

    verify = Webhook(ann.get("notifications/secret")["secret"]).verify
    events = {
        each.headers["webhook-id"]: _without(verify(each.body, each.headers), {"timestamp"})
        for each in hooks.received
        if each.status == 200
    }
    asked = {"text": ["Send the invoice.", "Good morning."], "glossary": "terms", "memory": "earlier"}
    translated = ann.ask("POST", "translate", json={**asked, "target": "de", "profile": "stored"}).json()
    above = {"text": "Me first.", "target": "de", "profile": "stored", "priority": 4}
    jobs = {job["reference"]: ann.outcome(job) for job in ann.jobs() if job["id"] not in settled}
    outcome = {
        "jobs": {name: _without(job, {"started", "finished"}) for name, job in jobs.items()},
        "events": sorted(events.values(), key=_order),
        "translated": translated,
        "repeated": repeatable(ann),
        "above its priority": server.http.post(
            "/v1/jobs", json=above, headers=bearer(keys["bob"])
        ).status_code,
        **spoken.carry_on(ann),
    }
    # The keys tell what a release could store.
    if "with a profile" in keys:
        outcome["with a profile"] = _by_default(User(server, keys["with a profile"]))
    if trained.TENANT in keys:
        outcome[trained.TENANT] = trained.carry_on(User(server, keys[trained.TENANT]))
    return outcome


def _by_default(user):
    """The key's profile has the glossary and the memories that were edited. One of them is edited again."""
    user.ask("POST", "memories/edited/entries", json={"en": "Added later.", "de": "Später ergänzt."})
    texts = [
        "Open",
        "The street.",
        "Good night.",
        "Dropped.",
        "Added later.",
        "Mend this.",
        "A bike, a car, a bus.",
    ]
    return {
        context: [
            [each["target"], each["text"]]
            for each in user.ask("POST", "translate", json={"text": texts, "context": context}).json()[
                "translations"
            ]
        ]
        for context in ("button", "state")
    }


def _order(event):
    return event["data"]["reference"], event["type"], *map(event["data"].get, ("done", "target"))


def _without(fields, names):
    return {name: value for name, value in fields.items() if name not in names}


def contents(content):
    """What a file says, since the bytes of an archive, a PDF or a sound are for their libraries to choose."""
    if content.startswith(b"PK"):
        paragraphs = docx.Document(io.BytesIO(content)).paragraphs
        return [
            "".join(f"**{run.text}**" if run.bold else run.text for run in each.runs) for each in paragraphs
        ]
    if content.startswith(b"%PDF"):
        return " ".join(pdfs.poppler(content).split())  # The machine's fonts decide where lines end.
    if content.startswith(b"RIFF"):
        with wave.open(io.BytesIO(content)) as sound:
            seconds = round(sound.getnframes() / sound.getframerate(), 1)
            return {"seconds": seconds, "silent": not any(sound.readframes(sound.getnframes()))}
    # The anchor below a Markdown page's title says nothing.
    return re.sub(r'\n\n<span id="\w+"></span>', "", content.decode())
