"""The documents in 0.1.0's databases, in the hands of a server whose formats yield other units."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from dragoman import BlockingClient
from tests.releases import copies, viewing
from tests.releases.engines import CHANGED, IMPATIENT, SETTINGS
from tests.server.running import Server, eventually, refusal

RELEASE = Path(__file__).with_name("0.1.0")
NOTES = "# Notes\n\nSEND THE *Faktura* TO `billing`. de\n\n- GOOD MORNING. de\n"
# For each job: its files by target, and its items before and after.
EXPECTED = {
    "plain text": ({"de": "ONE PARAGRAPH. de\n\nAND ANOTHER. de\n"}, 1, 3),
    "table": ({"de": "TEXT de\nFIRST ROW. de SECOND ROW. de\n"}, 2, 4),
    "notes": ({"de": NOTES}, 3, 3),
    "letter": (
        {
            "de": ["SEND THE Faktura TODAY, PLEASE. de", "Guten Morgen."],
            "fr": ["SEND THE facture TODAY, PLEASE. fr", "Bonjour."],
        },
        4,
        6,
    ),
}


@pytest.fixture(scope="module", params=copies.FILES)
def server(request, tmp_path_factory):
    kind, home = request.param, tmp_path_factory.mktemp("changed")
    postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
    keys = json.loads((RELEASE / f"{kind}.json").read_bytes())["keys"]
    (home / CHANGED).touch()
    with viewing.listening() as hooks:
        url = copies.unpacked(kind, (RELEASE / copies.FILES[kind]).read_bytes(), home, postgres, hooks)
        settings = SETTINGS.replace("engines:capitals", "changed_formats:capitals") + "[server]\ndrain = 1\n"
        with Server(home, settings, url).running() as server:
            server.key, server.ann = keys["ann"], viewing.User(server, keys["ann"])
            server.http.headers["Authorization"] = f"Bearer {server.key}"
            server.env |= {"DRAGOMAN_CLIENT__URL": server.url, "DRAGOMAN_CLIENT__KEY": server.key}
            yield server
    assert "Traceback" not in server.log


def job_of(server, reference):
    [job] = server.ann.get("jobs", reference=reference)["jobs"]
    return job


def charged(server):
    return server.ann.get("usage", since="2000-01-01")["usage"][0]["characters"]


def file_of(server, job, target, **query):
    answer = server.ann.ask("GET", f"jobs/{job['id']}/file", params={"target": target, **query})
    return viewing.contents(answer.content)


def check_files(server, reference, name):
    """Each is asked for three times at once."""
    (files, before, after), job = EXPECTED[name], job_of(server, reference)
    results, characters = server.ann.lines(f"jobs/{job['id']}/results"), charged(server)
    assert (job["state"], job["total"]) == ("done", before)
    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda target: file_of(server, job, target), [*files] * 3))
    assert found == [*files.values()] * 3
    job, now = job_of(server, reference), server.ann.lines(f"jobs/{job['id']}/results")
    assert (job["state"], job["total"], job["done"], job["failed"]) == ("done", after, after, 0)
    assert now[:before] == results
    items = [(index, target) for index in range(after // len(files)) for target in files]
    assert [(each["index"], each["target"]) for each in now] == items
    assert charged(server) == characters


@pytest.mark.parametrize("name", EXPECTED)
def test_a_finished_job_gives_its_whole_file_at_no_charge(server, name):
    check_files(server, f"done {name}", name)


def test_a_queued_job_gives_what_it_has_and_later_its_whole_file(server):
    job = job_of(server, "queued plain text")
    assert refusal(server.http.get(f"/v1/jobs/{job['id']}/file"))[:2] == (409, "conflict")
    assert file_of(server, job, "de", partial=True) == "One paragraph.\n\nAnd another.\n"
    assert job_of(server, "queued plain text")["total"] == 1
    server.ann.ask("POST", "queues/later/resume")
    eventually(lambda: all(job["finished"] for job in server.ann.get("jobs", queue="later")["jobs"]))
    for name in EXPECTED:
        check_files(server, f"queued {name}", name)


@pytest.fixture
def before_the_change(server):
    def call(work):
        (server.home / CHANGED).unlink()
        try:
            return work()
        finally:
            (server.home / CHANGED).touch()

    return call


def test_the_client_and_the_command_wait_for_longer_than_the_server(server, before_the_change, tmp_path):
    (given := tmp_path / "in.txt").write_text("One.\nTwo.\n")
    with BlockingClient(server.url, server.key) as client, ThreadPoolExecutor(2) as threads:
        submit = partial(client.submit_file, given, "de", profile="stored", queue="held")
        first, second = before_the_change(lambda: [client.wait(submit()) for _ in range(2)])
        client.pause("held")
        (server.home / IMPATIENT).touch()
        try:
            by_client = threads.submit(client.download, first, tmp_path / "client.txt")
            by_command = threads.submit(
                server.run, "jobs", "results", second.id, "-o", tmp_path / "command.txt"
            )
            eventually(lambda: client.job(first).total == client.job(second).total == 3)
            assert refusal(server.http.get(f"/v1/jobs/{first.id}/file"))[:2] == (503, "not_ready")
        finally:
            (server.home / IMPATIENT).unlink()
            client.resume("held")
        assert (by_client.result(), by_command.result().returncode) == ([], 0)
    assert {(tmp_path / name).read_text() for name in ("client.txt", "command.txt")} == {"ONE. de\nTWO. de\n"}


def test_the_dialects_give_their_documents(server, before_the_change):
    file, http = {"file": ("a.txt", b"One.\nTwo.\n")}, server.http
    deepl = {"Authorization": f"DeepL-Auth-Key {server.key}"}

    def submit():
        fields = {"source": "en", "target": "de", "profile": "stored", "api_key": server.key}
        link = http.post("/translate_file", data=fields, files=file).json()["translatedFileUrl"]
        fields = {"target_lang": "DE", "profile": "stored"}
        return link, http.post("/v2/document", data=fields, files=file, headers=deepl).json()

    def ask(path=""):
        return http.post(f"/v2/document/{handle['document_id']}{path}", data=handle, headers=deepl)

    link, handle = before_the_change(submit)
    eventually(lambda: ask().json()["status"] == "done")
    assert http.get(link).text == ask("/result").text == "ONE. de\nTWO. de\n"
    total = server.ann.get(f"jobs/{handle['document_id']}")["total"]
    assert (total, ask().json()["status"], ask().json()["billed_characters"]) == (3, "done", 10)
