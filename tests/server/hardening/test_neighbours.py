"""What one tenant, or a stranger, can take from the others. `benchmarks/neighbours.py` has the timings."""

import json
import random
import resource
import select
import signal
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from dragoman.errors import InputError
from dragoman.server.http.schemas import TranslateRequest
from tests.server.hardening.world import Bare, closed
from tests.server.running import Server, bearer, eventually, refusal

PLAN = {"source": "en", "target": "de"}


def dial(server):
    address = urlsplit(server.url)
    return socket.create_connection((address.hostname, address.port), timeout=60)


def submit(server, key, texts, **options):
    return server.http.post("/v1/jobs", json={**PLAN, "text": texts, **options}, headers=bearer(key))


def test_strangers_who_are_slow_are_cut_off(server):
    form = b"POST /translate HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\nq="
    with ExitStack() as stack:
        silent, in_head, in_body, again = (stack.enter_context(dial(server)) for _ in range(4))
        in_head.sendall(b"GET /health HTTP/1.1\r\nHost:")
        in_body.sendall(form)
        again.sendall(b"GET /health HTTP/1.1\r\nHost: a\r\n\r\n")
        assert again.recv(12) == b"HTTP/1.1 200"
        again.sendall(b"GET /hea")
        for each in (silent, in_head, again):
            with suppress(ConnectionResetError):
                while each.recv(1000):
                    pass
        assert in_body.recv(12) == b"HTTP/1.1 400"


def test_long_urls_wait_for_room_and_short_ones_do_not(server):
    key = server.key("long")
    query = f"source=en&target=de&text={'a+' * 45_000}"
    head = f"GET /v1/translate?{query} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\n\r\n"
    with dial(server) as waiting:
        with ExitStack() as stack:
            for _ in range(20):
                stack.enter_context(dial(server)).sendall(b"GET /" + b"a" * 50_000)
            assert server.ask(key, "GET", "/v1/translate", params={**PLAN, "text": "Hello"})
            waiting.sendall(head.encode())
            assert not select.select([waiting], [], [], 0.3)[0]
        assert waiting.recv(12) == b"HTTP/1.1 200"


def test_a_listener_who_sends_much_is_dropped(server):
    talk = server.ask(server.key("host"), "POST", "/v1/talks", json={"source": "en"}).json()["id"]
    with server.socket(f"/v1/talks/{talk}/listen") as listener:
        listener.recv(60)
        with suppress(ConnectionClosed):
            listener.send(bytes(1 << 20))
        closed(listener)
        assert listener.close_code == 1006


def test_a_stream_may_send_its_sound_right_behind_its_key(server):
    with server.socket("/v1/live?profile=en-de") as stream:
        for frame in (
            json.dumps({"type": "auth", "key": server.key("eager")}),
            bytes(1 << 20),
            '{"type": "end"}',
        ):
            stream.send(frame)
        assert json.loads(closed(stream)[-1]) == {"type": "done"}


def test_a_tenant_with_all_its_streams_leaves_some_for_another(server):
    ann, bob = server.key("streaming"), server.key("late")
    with ExitStack() as stack:
        for _ in range(64):
            stack.enter_context(server.socket("/v1/live?profile=en-de", ann))
        with pytest.raises(InvalidStatus, match="429"):
            server.socket("/v1/live?profile=en-de", ann)
        assert (
            json.loads(stack.enter_context(server.socket("/v1/live?profile=en-de", bob)).recv(60))["type"]
            == "ready"
        )


def test_the_open_file_limit_is_raised_and_the_loop_is_watched(server):
    soft, hard = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    assert soft >= min(hard, 65_536)
    key = server.key("watcher")
    eventually(lambda: server.metric("loop_lag_seconds_count", key))


def test_a_long_term_is_refused_and_a_text_that_grows_fails_alone(server):
    key = server.key("terms")
    long = server.post(key, **PLAN, text="a", glossary={"a": "b" * 501})
    assert refusal(long)[:2] == (413, "too_large")
    assert (
        server.http.put("/v1/glossaries/g", content=f"a,{'b' * 501}", headers=bearer(key)).status_code == 413
    )
    server.ask(key, "PUT", "/v1/memories/m", json={"Hi.": "b" * 900})
    texts = ["a " * 1000, "Hi. " * 100, "a c"]
    *grown, good = server.texts(
        key, profile="shout", target="de", text=texts, glossary={"a": "b" * 500}, memory="m"
    )
    assert ([each["code"] for each in grown], good) == (["too_large"] * 2, f"{'b' * 500} C de")


def test_storage_is_charged_and_refunded(either):
    key = either.key("thrifty")
    either.ask(key, "POST", "/v1/queues/default/pause")
    job = submit(either, key, ["x" * 10_000] * 10, target="de,fr").json()["id"]
    assert 500_000 < either.metric("tenant_storage_bytes", key) < 600_000
    either.ask(key, "DELETE", f"/v1/jobs/{job}")
    assert either.metric("tenant_storage_bytes", key) == 0


def test_a_deleted_jobs_text_leaves_sqlites_files(server):
    key, chance = server.key("private"), random.Random(1)
    jobs = {}
    for number in range(30):
        texts = [f"mark{number}z " * chance.choice((1, 5, 30, 900)) for _ in range(chance.randint(1, 80))]
        jobs[f"mark{number}z".encode()] = submit(server, key, texts).json()["id"]
    for job in jobs.values():
        server.finished(key, job)

    def stored():
        return b"".join(
            file.read_bytes() for file in server.home.glob("store.db*") if file.suffix != ".reserve"
        )

    for mark in chance.sample(sorted(jobs), 25):
        assert mark in stored()
        server.ask(key, "DELETE", f"/v1/jobs/{jobs[mark]}")
        eventually(lambda mark=mark: mark not in stored(), 20)


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.usefixtures("as_root")
def test_a_tenant_cannot_fill_the_disk_and_a_full_one_can_be_cleared(tmp_path):
    with (
        small_disk(tmp_path / "disk") as disk,
        Bare(tmp_path, database=f"sqlite:///{disk}/db").running() as server,
    ):
        ann, bob = server.key("ann"), server.key("bob")
        server.ask(ann, "POST", "/v1/queues/default/pause")
        eventually(lambda: (disk / "db.reserve").exists())
        answers = [submit(server, ann, ["x" * 90_000] * 10) for _ in range(30)]
        assert (answers[0].status_code, *refusal(answers[-1])[:2]) == (202, 507, "storage_full")
        assert server.finished(bob, submit(server, bob, ["y" * 90_000] * 10).json()["id"])["done"] == 10

        with suppress(OSError), (disk / "another program's").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 16))
        assert refusal(submit(server, bob, "Hello"))[0] == 507
        first, second = (answer.json()["id"] for answer in answers[:2])
        assert server.run("keys", "revoke", bob).returncode == 0
        server.ask(ann, "POST", f"/v1/jobs/{first}/cancel")
        server.ask(ann, "DELETE", f"/v1/jobs/{second}")
        assert server.post(bob, **PLAN, text="Hello").status_code == 401


def test_a_locked_sqlite_gives_a_503_and_translation_goes_on(server):
    key = server.key("locked")
    with closing(sqlite3.connect(server.home / "store.db", timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        # The server would wait for 20 s, and then say that it cannot use the database.
        assert refusal(submit(server, key, "Hello")) == (
            503,
            "store_unavailable",
            "the database does not answer",
        )
        assert server.texts(key, **PLAN, text="Hello") == ["Hello"]
    assert submit(server, key, "Hello").status_code == 202


def test_a_frozen_postgresql_gives_a_503(on_postgres, postgres):
    key = on_postgres.key("frozen")
    first = psutil.Process(postgres.pid)
    frozen = [first, *first.children()]
    try:
        for process in frozen:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGSTOP)
        answer = on_postgres.http.get("/v1/jobs", headers=bearer(key), timeout=60)
    finally:
        for process in frozen:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGCONT)
    assert refusal(answer) == (503, "store_unavailable", "the database does not answer")
    assert submit(on_postgres, key, "Hello").status_code == 202


def test_errors_show_no_paths(tmp_path):
    folder = tmp_path / "my models"
    server = Server(tmp_path)
    (tmp_path / "config.toml").write_text(f'[models.translators]\nen-de = "{folder}/gone"')
    with server.running():
        job = submit(server, None, "Hello").json()["id"]
        results = eventually(lambda: server.http.get(f"/v1/jobs/{job}/results").text)
        for shown in (server.post(**PLAN, text="Hello").text, results):
            assert "cannot use gone for" in shown
        assert str(folder) in server.log


def test_a_tenant_may_store_only_so_much(tmp_path):
    with Bare(tmp_path, "[limits]\nstorage = 100_000").running() as server:
        ann, bob = server.key("ann"), server.key("bob")
        first = submit(server, ann, "x" * 20_000).json()["id"]
        status, code, message = refusal(submit(server, ann, "x" * 20_000))
        assert (status, code, "limits.storage" in message) == (507, "storage_full", True)
        assert submit(server, bob, "x" * 20_000).status_code == 202
        server.ask(ann, "DELETE", f"/v1/jobs/{first}")
        assert submit(server, ann, "x" * 20_000).status_code == 202


def test_stalled_bodies_with_no_key_hold_up_nobody_at_their_address(server):
    asked = {"q": "Hello " * 5000, **PLAN, "api_key": server.key("beside")}
    with ExitStack() as stack:
        for _ in range(8):
            head = b"POST /translate HTTP/1.1\r\nHost: a\r\nContent-Length: 900000\r\n\r\nq="
            stack.enter_context(dial(server)).sendall(head + b"a" * 800_000)
        # They would be cut off only after a minute.
        assert server.http.post("/translate", json=asked, timeout=30).status_code == 200


@pytest.mark.parametrize(
    "fields",
    [{"glossary": dict.fromkeys(range(9), 1)}, {"target": [1] * 30_000}, {"text": [dict.fromkeys("abc")]}],
)
def test_a_field_with_many_faults_is_refused_before_they_are_listed(fields, monkeypatch):
    monkeypatch.setattr(TranslateRequest, "model_validate", pytest.fail)
    with pytest.raises(InputError, match=f"{next(iter(fields))} must be"):
        TranslateRequest.parse({"text": "a", **fields})
