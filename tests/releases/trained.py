"""A tenant's trained engines. A model's output may vary with the processor, so only a word of it counts."""

import time

from tests.server.running import eventually
from tests.support.training import HOUSE_WORD, SENTENCE, as_csv, pairs

TENANT = "cleo"
EXPORT = "engine.zip.gz"


def fill(user, export):
    """Every version is the same export, which is returned. Without one, the first is trained."""

    def train(name):
        asked = {"source": "en", "target": "de", "memory": "house", "retrain_after": 1000}
        user.ask("POST", f"engines/{name}/train", json=asked)

    def has_ended():
        time.sleep(1)
        return user.get("engines/acme")["training"]["finished"]

    def add_version():
        user.ask("POST", "engines/acme/import", files={"file": ("acme.zip", export)})

    user.ask("PUT", "memories/house", content=as_csv(pairs()))
    if export:
        add_version()
    else:
        train("acme")
        eventually(has_ended, 30)
        export = user.ask("GET", "engines/acme/export").content
    add_version()
    user.ask("POST", "engines/acme/promote", json={"version": 2})
    user.ask("POST", "queues/later/pause")
    user.ask("POST", "jobs", json={"text": SENTENCE, "engine": "acme", "queue": "later"})
    user.ask("POST", "engines/acme/rollback")
    train("abandoned")
    user.ask("POST", "engines/abandoned/cancel")
    return export


def view(user):
    return {
        "engines": {each["name"]: each for each in user.get("engines")["engines"]},
        "report": user.get("engines/acme/report", version=1, format="json"),
    }


def carry_on(user):
    """The job was submitted before the rollback, and keeps its version."""
    user.ask("POST", "queues/later/resume")
    [job] = eventually(lambda: [job for job in user.jobs() if job["finished"]])
    [queued] = user.lines(f"jobs/{job['id']}/results")
    [live] = user.ask("POST", "translate", json={"text": SENTENCE, "engine": "acme"}).json()["translations"]
    assert HOUSE_WORD in queued["text"]
    assert HOUSE_WORD in live["text"]
    before_the_first = user.ask("POST", "engines/acme/rollback").json()["live"]
    return {"queued": queued["engine"], "live": live["engine"], "rolled back": before_the_first}
