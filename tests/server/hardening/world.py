"""A server that can load no model, with tenants who own one of everything."""

import os
import re
from contextlib import closing, suppress
from dataclasses import dataclass

from hypothesis import HealthCheck, Phase, settings
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from dragoman.store import Database, Keys
from dragoman.store.channels import leases
from tests.server.running import Server, bearer, eventually
from tests.store.transcripts.keeping import keep, said
from tests.support.training import add_version, submit_training

# For a long campaign, set this to 20 or so.
TIMES = int(os.environ.get("FUZZ_TIMES", "1"))

SETTINGS = """
[server]
auth = "keys"
[models]
offline = true

[services.translator]
use = "echo"
[services.recognizer]
python = "tests.server.services:ear"
[services.voice]
python = "tests.server.hardening.services:hum"

[webhooks]
allow = ["127.0.0.1"]
schedule = [3600]
"""


class Bare(Server):
    def __init__(self, home, settings="", database=""):
        self.database = database or f"sqlite:///{home}/store.db"
        super().__init__(home, SETTINGS + settings, self.database)
        self.env["DRAGOMAN_MODELS"] = str(home / "no models")

    def key(self, tenant, *, revoked=False, **rights):
        """Without the command, which takes a second to start."""
        with closing(Database(self.database)) as database:
            key, secret = Keys(database).create(tenant, **rights)
            if revoked:
                Keys(database).revoke(key.id)
        return secret

    def ask(self, key, method, path, **request):
        """For a request that must succeed."""
        answer = self.http.request(method, path, headers=bearer(key) | request.pop("headers", {}), **request)
        assert answer.is_success, answer.text
        return answer

    def socket(self, path, key=None, **options):
        url = f"ws{self.url.removeprefix('http')}{path}"
        return connect(url, additional_headers=bearer(key), proxy=None, max_size=None, **options)

    def check_log(self):
        """A fault after an answer has begun, or in a job, shows only there."""
        assert self.process.poll() is None
        fault = re.search(r"(?:ERROR|\w+ was raised in).*(?:\n  .*)*", self.log)
        assert not fault, fault[0]

    def finished(self, key, job):
        return eventually(
            lambda: (seen := self.ask(key, "GET", f"/v1/jobs/{job}").json())["finished"] and seen
        )


def fuzzing(examples):
    # The server's state moves on, so a failure is shown as it was found.
    return settings(
        max_examples=examples * TIMES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )


def closed(socket):
    """The frames that come until the server closes it."""
    frames = []
    with suppress(ConnectionClosed):
        while True:
            frames.append(socket.recv(60))
    return frames


@dataclass(frozen=True)
class Belongings:
    """Each name and each text that the tenant chose has its `mark` in it."""

    key: str
    mark: str
    job: str
    waiting: str
    queue: str
    talk: str
    channel: str
    glossary: str
    dictionaries: str
    memory: str
    engine: str
    document: str
    document_key: str
    download: str


def furnish(server, tenant, hook):
    """`hook` is a URL on loopback that refuses notifications, which therefore stay."""
    key, mark = server.key(tenant), f"{tenant}mark"
    file = {"file": (f"{mark}.md", f"# The {mark} book\n".encode())}
    job = server.ask(
        key,
        "POST",
        "/v1/jobs",
        data={"source": "en", "target": "de", "reference": mark, "on_success": hook},
        files=file,
        headers={"Idempotency-Key": "first"},
    ).json()["id"]
    server.ask(key, "POST", f"/v1/queues/{mark}/pause")
    waiting = server.ask(key, "POST", "/v1/jobs", json={"text": mark, "profile": "en-de", "queue": mark})
    for kind in ("glossaries", "memories"):
        server.ask(key, "PUT", f"/v1/{kind}/{mark}", content=f"en,de\nbook,{mark}\n")
    with closing(Database(server.database)) as database:
        for _ in range(2):
            add_version(database, tenant, mark)
        submit_training(database, tenant, mark, lease=86_400)
    talk = server.ask(key, "POST", "/v1/talks", json={"source": "en", "keep": True}).json()["id"]
    with closing(Database(server.database)) as database:
        keep(database, [said(0, f"The {mark} book")], tenant, talk, "talk")
        leases.take(
            database, tenant, mark, "host", {"source": "en", "target": [], "keywords": [mark]}, 1e6, 1e6
        )
    languages = {"source_lang": "EN", "target_lang": "DE"}
    terms = {"name": mark, "entries": f"book\t{mark}", **languages}
    dictionaries = server.ask(key, "POST", "/v2/glossaries", json=terms)
    document = server.ask(key, "POST", "/v2/document", data=languages, files=file).json()
    link = server.ask(key, "POST", "/translate_file", data={"source": "en", "target": "de"}, files=file)
    for each in (job, document["document_id"]):
        server.finished(key, each)
    eventually(lambda: server.ask(key, "GET", "/v1/notifications").json()["notifications"][0]["attempts"])
    return Belongings(
        key=key,
        mark=mark,
        job=job,
        waiting=waiting.json()["id"],
        queue=mark,
        talk=talk,
        channel=mark,
        glossary=mark,
        dictionaries=dictionaries.json()["glossary_id"],
        memory=mark,
        engine=mark,
        document=document["document_id"],
        document_key=document["document_key"],
        download=link.json()["translatedFileUrl"].rpartition("/")[2],
    )
