"""All that a server's users can see of its database, before and after its unfinished work has been done."""

import io
import json
import re
import threading
import wave
from contextlib import contextmanager

import docx
from standardwebhooks import Webhook

from tests.pipelines.jobs.conftest import Hooks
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
        self._server, self._headers = server, bearer(key)

    def ask(self, method, path, headers=None, **request):
        answer = self._server.http.request(
            method, f"/v1/{path}", headers=self._headers | (headers or {}), **request
        )
        assert answer.is_success, (method, path, answer.text)
        return answer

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
        }

    def outcome(self, job):
        path, files = f"jobs/{job['id']}", {}
        for target in job["target"] if job["file"] and job["state"] == "done" else ():
            files[target] = contents(self.ask("GET", f"{path}/file", params={"target": target}).content)
        return {**_without(job, _PASSING), "results": self.lines(f"{path}/results"), "files": files}


def stored(server, keys):
    usage = User(server, keys["admin"]).get("usage", since="2000-01-01")["usage"]
    return {
        "usage": {each["tenant"]: each for each in usage},
        "keys": {
            name: server.http.get("/v1/jobs", headers=bearer(key)).status_code for name, key in keys.items()
        },
        **{tenant: User(server, keys[tenant]).view() for tenant in TENANTS},
    }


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
    return {
        "jobs": {name: _without(job, {"started", "finished"}) for name, job in jobs.items()},
        "events": sorted(events.values(), key=_order),
        "translated": translated,
        "repeated": repeatable(ann),
        "above its priority": server.http.post(
            "/v1/jobs", json=above, headers=bearer(keys["bob"])
        ).status_code,
    }


def _order(event):
    return event["data"]["reference"], event["type"], *map(event["data"].get, ("done", "target"))


def _without(fields, names):
    return {name: value for name, value in fields.items() if name not in names}


def contents(content):
    """What a file says, since the bytes of an archive or a sound are for their libraries to choose."""
    if content.startswith(b"PK"):
        paragraphs = docx.Document(io.BytesIO(content)).paragraphs
        return [
            "".join(f"**{run.text}**" if run.bold else run.text for run in each.runs) for each in paragraphs
        ]
    if content.startswith(b"RIFF"):
        with wave.open(io.BytesIO(content)) as sound:
            seconds = round(sound.getnframes() / sound.getframerate(), 1)
            return {"seconds": seconds, "silent": not any(sound.readframes(sound.getnframes()))}
    # The anchor below a Markdown page's title says nothing.
    return re.sub(r'\n\n<span id="\w+"></span>', "", content.decode())
