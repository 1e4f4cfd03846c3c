"""What the page asks about files: which jobs have one, what is wrong in them, and that a cancel holds."""

import socket
from urllib.parse import urlsplit

import httpx2
import psutil

from tests.pipelines.jobs.conftest import only_on
from tests.server.running import bearer, eventually


def upload(server, name, content, **fields):
    return server.http.post("/v1/jobs", files={"file": (name, content)}, data=fields).json()["id"]


def problems(server, client, job):
    return server.http.get(f"/v1/jobs/{client.wait(job).id}/problems").json()["problems"]


def test_jobs_are_listed_by_whether_they_have_a_file(server, client):
    file = upload(server, "null", b"A book.", profile="echo", format="txt", reference="sorted")
    texts = client.submit("A book.", profile="echo", reference="sorted").id
    for query, expected in (("&file=true", [file]), ("&file=false", [texts]), ("", [texts, file])):
        listed = server.http.get(f"/v1/jobs?reference=sorted{query}").json()["jobs"]
        assert [job["id"] for job in listed] == expected


def test_problems_are_counted_over_all_results_with_a_few_examples(server, client):
    lines = '"Fine \\"warnings\\": []"\n7\n' * 600
    answer = server.http.post(
        "/v1/jobs?profile=echo&on_invalid=fail_item",
        content=lines,
        headers={"content-type": "application/x-ndjson"},
    )
    [kind] = problems(server, client, answer.json()["id"])
    assert (kind["severity"], kind["code"], kind["count"]) == ("error", "bad_input", 600)
    assert [(each["index"], each["excerpt"]) for each in kind["examples"]] == [
        (1, None),
        (3, None),
        (5, None),
    ]


def test_a_warning_about_a_whole_file_is_found_at_its_end(server, client):
    text = "Le café est très bon, chère amie.\n\n" * 700
    assert problems(server, client, upload(server, "a.md", text.encode(), profile="echo")) == []
    [kind] = problems(server, client, upload(server, "a.md", text.encode("cp1252"), profile="echo"))
    assert (kind["severity"], kind["code"], kind["count"]) == ("warning", "encoding_guessed", 1)
    assert kind["examples"][0]["index"] == 699


@only_on("sqlite")
def test_a_key_says_whose_it_is(server):
    ann, boss = (server.http.get("/v1/key", headers=bearer(key)).json() for key in (server.ann, server.boss))
    assert [(each["tenant"], each["admin"]) for each in (ann, boss)] == [("ann", False), ("boss", True)]
    assert ann["id"] in server.run("keys", "list").stdout


def test_an_upload_whose_sender_hangs_up_after_its_last_byte_leaves_no_job(server):
    form = httpx2.Request(
        "POST",
        server.url,
        files={"file": ("a.md", b"A book.\n\n" * 100_000)},
        data={"profile": "echo", "reference": "abandoned"},
    )
    headers = {**form.headers, **bearer(server.ann)}
    head = "POST /v1/jobs HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    before = server.log.count("POST /v1/jobs 499")

    def readers():
        return {each for child in psutil.Process(server.process.pid).children() for each in child.children()}

    earlier = readers()
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as sender:
        sender.sendall(f"{head}\r\n".encode() + form.read())
        # Only a file that has come whole gets a reader.
        eventually(lambda: readers() - earlier)
    eventually(lambda: server.log.count("POST /v1/jobs 499") > before)
    assert server.http.get("/v1/jobs?reference=abandoned").json()["jobs"] == []
