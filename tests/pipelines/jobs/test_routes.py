import json
import socket
from contextlib import closing
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from sqlalchemy import func, select

from dragoman import BlockingClient, DragomanError, InputError
from dragoman.store import Database, schema
from tests.server.running import bearer, eventually, refusal

LINES = {"content-type": "application/x-ndjson"}


def texts(client, job, **chosen):
    return [result.text or result.error.code for result in client.results(client.wait(job), **chosen)]


def stored(server):
    with (
        closing(Database(server.env["DRAGOMAN_SERVER__DATABASE"])) as database,
        database.reading() as connection,
    ):
        return [
            connection.scalar(select(func.count()).select_from(each)) for each in (schema.jobs, schema.inputs)
        ]


def test_a_job_of_texts_with_ids_in_two_languages_on_a_real_model(server, client):
    given = [{"text": "The book is new.", "id": "a"}, "", {"text": "Where is the station?\n", "id": 7}]
    answer = server.http.post("/v1/jobs", json={"text": given, "target": "de,fr", "reference": "mine"})
    assert (answer.status_code, answer.json()["total"], answer.json()["queue"]) == (202, 6, "default")
    job = client.wait(answer.json()["id"])
    assert (job.state, job.done, job.failed, job.eta_seconds, job.reference) == ("done", 6, 0, 0, "mine")
    results = list(client.results(job))
    assert [(r.index, r.id, r.target) for r in results] == [
        (index, name, target) for index, name in enumerate(["a", None, 7]) for target in ("de", "fr")
    ]
    assert [r.text for r in results[::2]] == ["Das Buch ist neu.", "", "Wo ist der Bahnhof?\n"]
    assert (results[0].source, results[0].engine) == ("en", "google-t5/t5-small")
    assert texts(client, job, start=2, target="German") == ["Wo ist der Bahnhof?\n"]
    assert "Bahnhof" not in server.log


def test_even_a_short_job_takes_the_bulk_lane(client):
    assert texts(client, client.submit("who", profile="model"))[0].split()[1] == "19"


def test_a_stream_of_many_transactions_comes_back_whole_and_in_order(client):
    given = [f"{number} \0\u2028'; --\U0001f600" for number in range(12_000)]
    assert texts(client, client.submit(iter(given), profile="echo")) == given


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        (b'{"text": "cut', 400, "not valid JSON"),
        (b'{"txt": "a"}', 400, "did you mean text"),
        (b'{"text": "a", "id": 1.5}', 400, "id must be"),
        (b"[1]", 400, "must be a string"),
        (b'{"text": "\xff"}', 400, "not valid UTF-8"),
        (b'{"text": "\\ud800"}', 400, "lone surrogate"),
        (b'"%s"' % (b"a" * 5001), 413, "limits.characters"),
        (b"a" * 400_000, 413, "limits.characters"),
    ],
    ids=range(8),
)
def test_one_bad_line_refuses_all_and_leaves_nothing_or_fails_alone(server, client, line, status, cause):
    before, body = stored(server), b'{"text": "a"}\n' * 6000 + b"\n" + line + b'\n{"text": "z"}'
    found = refusal(server.http.post("/v1/jobs?profile=echo", content=body, headers=LINES))
    assert (found[0], found[2].partition(":")[0], cause in found[2]) == (status, "line 6002", True), found
    assert stored(server) == before
    job = server.http.post(
        "/v1/jobs?profile=echo&on_invalid=fail_item", content=body[-len(line) - 30 :], headers=LINES
    )
    assert texts(client, job.json()["id"]) == ["a", found[1], "z"]


def test_a_submission_that_breaks_off_leaves_nothing(server):
    before, url, body = stored(server), urlsplit(server.url), b'{"text": "a"}\n' * 20_000
    with socket.create_connection((url.hostname, url.port)) as caller:
        head = f"POST /v1/jobs?profile=echo HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {server.ann}\r\n"
        caller.sendall(
            f"{head}Content-Type: {LINES['content-type']}\r\nContent-Length: {len(body) + 1}\r\n\r\n".encode()
            + body
        )
        eventually(lambda: stored(server)[1] > before[1])
    eventually(lambda: stored(server) == before)


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"text": []}, 400, "text is missing"),
        ({"text": ["a", 5]}, 400, "text 1: it must be"),
        ({"priority": 0}, 400, "priority must be an integer from 1 to 1000, or -1"),
        ({"priority": True}, 400, "priority must be"),
        ({"priority": 11}, 403, "highest priority is 10"),
        ({"priorty": 1}, 400, "did you mean priority"),
        ({"queue": "a\0b"}, 400, "queue must be"),
        ({"queue": "a\n"}, 400, "queue must be"),
        ({"reference": "\ud800"}, 400, "reference must be"),
        ({"deadline": "2030-01-01T10:00:00"}, 400, "with its zone"),
        ({"notify": "all"}, 400, "notify must be"),
        ({"output": "srt"}, 400, "only an uploaded file"),
        ({"on_success": "mailto:a@b"}, 400, "on_success: it must be an http"),
        ({"profile": "none"}, 404, "unknown profile"),
        ({"profile": None, "source": "en", "target": "zu"}, 400, "no model from English to Zulu"),
        ({"text": ["a" * 4000] * 800}, 413, "limits.job"),
    ],
)
def test_a_bad_submission_names_its_cause(server, fields, status, cause):
    found = refusal(
        server.http.post("/v1/jobs", content=json.dumps({"text": "a", "profile": "echo", **fields}))
    )
    assert (found[0], cause in found[2]) == (status, True), found


def test_a_repeat_with_the_same_key_is_the_same_job(server, client):
    given, options = ["a"] * 6000, {"profile": "echo", "idempotency_key": "once"}
    job, before = client.wait(client.submit(given, **options)), stored(server)
    assert client.submit(given, **options, deadline=timedelta(hours=1)).id == job.id
    with pytest.raises(InputError, match="different job"):
        client.submit([*given[1:], "b"], **options)
    assert stored(server) == before


def test_a_tenant_sees_only_its_own(server, client):
    job, bob = client.submit("a", profile="echo", queue="anns"), bearer(server.bob)
    for method, path in [
        ("GET", ""),
        ("GET", "/results"),
        ("GET", "/file"),
        ("PATCH", "?priority=2"),
        ("POST", "/cancel"),
        ("POST", "/retry"),
        ("DELETE", ""),
    ]:
        assert server.http.request(method, f"/v1/jobs/{job.id}{path}", headers=bob).status_code == 404
        assert (
            server.http.request(method, f"/v1/jobs/{job.id}{path}", headers=bearer("wrong")).status_code
            == 401
        )
    assert server.http.get(f"/v1/notifications?job={job.id}", headers=bob).status_code == 404
    assert server.http.post("/v1/queues/anns/pause?tenant=ann", headers=bob).status_code == 403
    for path in ("/v1/jobs", "/v1/queues", "/metrics"):
        assert [
            "anns" in server.http.get(path, headers=bearer(key)).text for key in (server.ann, server.bob)
        ] == [True, False]
    assert "anns" in server.http.get("/v1/queues", headers=bearer(server.boss)).text


def test_pausing_moving_cancelling_and_deleting(server, client):
    name = '<b>../"a b"/pause'
    client.pause(name)
    first, second, third = (
        client.submit(["a", "b"], profile="echo", queue=name, priority=3) for _ in range(3)
    )
    assert (first.state, first.eta_seconds, first.waiting.code) == ("queued", None, "paused")
    assert client.wait(client.move(first, queue="free", priority=-1)).done == 2
    assert client.cancel(second).state == "cancelled"
    assert [job.id for job in client.jobs(queue=name, state="queued")] == [third.id]
    assert [
        (q["jobs"], q["waiting"]) for q in client.queues() if (q["name"], q["priority"]) == (name, 3)
    ] == [(1, 2)]
    assert (
        server.metric('queue_items{priority="3",queue="<b>../\\"a b\\"/pause",state="waiting"', server.ann)
        == 2
    )
    client.resume(name)
    assert (texts(client, third), texts(client, second)) == (["a", "b"], [])
    assert refusal(server.http.post(f"/v1/jobs/{third.id}/cancel"))[:2] == (409, "conflict")
    client.delete(third)
    with pytest.raises(DragomanError, match="no such job"):
        client.job(third)


def test_jobs_come_in_pages(server, client):
    made = [client.submit("a", profile="echo", reference="paged").id for _ in range(5)]
    seen, after = [], ""
    for _ in range(3):
        page = server.http.get(f"/v1/jobs?reference=paged&limit=2{after}").json()
        seen, after = seen + [job["id"] for job in page["jobs"]], f"&after={page['next']}"
    assert (seen, page["next"]) == (made[::-1], None)


def test_an_urgent_job_overtakes_a_backlog_and_a_deadline_raises_its_queue(server, client):
    with BlockingClient(server.url, server.bob) as bob:
        bulk = bob.submit(["bulk"] * 100_000, profile="slow", priority=2)
        eventually(lambda: bob.job(bulk).done > 10)
        assert 300 < bob.job(bulk).eta_seconds < 30_000
        assert texts(client, client.submit("urgent", profile="slow")) == ["urgent"]
        hurried = client.submit(["a"] * 9000, profile="slow", queue="hurried", deadline=timedelta(seconds=30))
        eventually(lambda: client.job(hurried).raised_to == 10)
        assert client.move(hurried, deadline=None).deadline is None
        eventually(lambda: client.job(hurried).raised_to is None)
        assert bob.job(bulk).state == "running"
        client.delete(hurried)
        bob.cancel(bulk)


def test_failed_items_are_listed_and_retried(server, client):
    (server.home / "broken").touch()
    job = client.wait(client.submit(["good", {"text": "bad", "id": 5}], profile="fragile"))
    (server.home / "broken").unlink()
    assert (job.state, job.done, job.failed, next(client.jobs(failed=True)).id) == ("done", 1, 1, job.id)
    assert [(r.index, r.id, r.error.code) for r in client.results(job, state="failed")] == [(1, 5, "failed")]
    assert texts(client, client.retry(job)) == ["GOOD", "BAD"]


def test_a_large_json_body_gives_the_same_and_small_jobs_pass_stalled_large_ones(server, client, stack):
    url, body = urlsplit(server.url), b'"%s"\n' % (b"a" * 4000) * 300
    for _ in range(5):
        caller = stack.enter_context(socket.create_connection((url.hostname, url.port)))
        head = f"POST /v1/jobs?profile=echo HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {server.ann}\r\n"
        caller.sendall(
            f"{head}Content-Type: {LINES['content-type']}\r\nContent-Length: 9999999\r\n\r\n".encode() + body
        )
    assert texts(client, client.submit(["urgent"], profile="echo")) == ["urgent"]
    stack.close()
    given = [{"text": "é" * 600, "id": -number} for number in range(700)]
    job = server.http.post("/v1/jobs", content=json.dumps({"text": given, "profile": "echo"})).json()
    assert [{"text": r.text, "id": r.id} for r in client.results(client.wait(job["id"]))] == given


def test_html_is_the_same_in_a_request_and_in_a_job_and_a_bad_page_fails_alone(client):
    pages = ['<p>a <a href="/x">red</a> <code>door</code></p>', "<b>" * 201 + "deep"]
    job = client.wait(client.submit(pages, profile="fragile", format="html"))
    for good, bad in (client.results(job), client.translate(pages, profile="fragile", format="html")):
        assert (good.text, bad.error.code) == ('<p>A <a href="/x">RED</a> <code>door</code></p>', "too_large")
