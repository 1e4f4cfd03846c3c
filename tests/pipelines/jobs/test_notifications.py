import ssl
import subprocess

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from dragoman import BlockingClient, InputError
from tests.pipelines.jobs.conftest import SETTINGS
from tests.server.running import Server, eventually
from tests.support.postgres import free_port


def ids(received):
    return {each.headers["webhook-id"] for each in received}


def given_up(client, job, count=1):
    return eventually(
        lambda: len(found := list(client.notifications(job, state="failed"))) == count and found
    )


def test_items_tell_their_endpoints_signed_with_their_tenants_secret(server, client, hooks):
    ends = {"on_success": f"{hooks.url}/good?token=hush", "on_failure": f"{hooks.url}/bad"}
    job = client.submit(
        [{"text": "é", "id": 1}, "fail now"], profile="model", notify="item", reference="r", **ends
    )
    eventually(lambda: len(hooks.received) == 2)
    [good], [bad], mine = (
        hooks.at("/good?token=hush"),
        hooks.at("/bad"),
        Webhook(client.notification_secret()),
    )
    event = mine.verify(good.body, good.headers)
    assert (set(event), event["type"]) == ({"type", "timestamp", "data"}, "item.done")
    assert event["data"] == {
        "job": job.id,
        "reference": "r",
        "index": 0,
        "id": 1,
        "source": "en",
        "target": "de",
        "text": "é",
        "engine": "model",
        "warnings": [],
        "confidence": None,
        "match": None,
    }
    event = mine.verify(bad.body, bad.headers)
    assert (event["type"], event["data"]["index"], event["data"]["error"]["code"]) == (
        "item.failed",
        1,
        "failed",
    )
    with BlockingClient(server.url, server.bob) as bob, pytest.raises(WebhookVerificationError):
        Webhook(bob.notification_secret()).verify(good.body, good.headers)


def test_a_job_tells_its_counts_and_both_secrets_sign_after_a_rotation(client, hooks):
    old, new = client.notification_secret(), client.notification_secret(rotate=True)
    job = client.submit(["a", "b"], profile="echo", on_success=hooks.url, on_failure=hooks.url)
    [told] = eventually(lambda: hooks.received)
    for secret in (old, new):
        event = Webhook(secret).verify(told.body, told.headers)
    assert (event["type"], old != new) == ("job.done", True)
    assert event["data"] == {
        "job": job.id,
        "reference": None,
        "total": 2,
        "state": "done",
        "done": 2,
        "failed": 0,
    }


def test_slow_dead_and_failing_endpoints_delay_only_themselves_and_lose_nothing(server, client, hooks):
    hooks.answers = {"/slow": (None, {}), "/500": (500, {})}
    urls = [
        f"{hooks.url}/slow",
        f"{hooks.url}/500",
        f"http://me:hu[sh@127.0.0.1:{free_port()}/?hush",
        f"{hooks.url}/good",
    ]
    slow, failing, dead, _ = (
        client.submit(["a"] * 6, profile="echo", notify="item", on_success=url) for url in urls
    )
    eventually(lambda: len(ids(hooks.at("/good"))) == 6)
    assert len(list(client.notifications(slow))) == 6
    assert {(n["attempts"], n["error"]) for n in given_up(client, failing, 6)} == {
        (4, "it answered HTTP 500")
    }
    assert given_up(client, dead, 6)[0]["error"].startswith("could not connect")
    assert server.metric('notifications{state="failed"', server.ann) >= 12
    assert ("is failing" in server.log, "hush" in server.log) == (True, False)
    hooks.answers = {}
    client.retry_notifications()
    for path in ("/slow", "/500"):
        eventually(lambda path=path: len(ids(hooks.at(path, 200))) == 6)
        assert len(ids(hooks.at(path))) == 6
    client.delete(dead)
    eventually(lambda: not list(client.notifications()))


def test_a_redirect_is_not_followed_gone_stops_and_retry_after_is_heeded(client, hooks):
    hooks.answers = {
        "/moved": (307, {"location": "/good"}),
        "/gone": (410, {}),
        "/busy": (429, {"retry-after": 3000}),
    }
    moved, gone, busy = (
        client.submit("a", profile="echo", on_success=hooks.url + path) for path in hooks.answers
    )
    assert (given_up(client, moved)[0]["attempts"], given_up(client, gone)[0]["attempts"]) == (4, 1)
    assert [len(hooks.at(path)) for path in ("/good", "/gone", "/busy")] == [0, 1, 1]
    assert [n["state"] for n in client.notifications(busy)] == ["pending"]
    for job in (moved, gone, busy):
        client.delete(job)


def test_a_private_address_is_refused_when_it_is_given_and_when_it_is_used(tmp_path, hooks):
    server = Server(tmp_path, SETTINGS)
    with server.running("--consumers", "0"), BlockingClient(server.url) as client:
        job = client.submit("a", profile="echo", on_success=hooks.url)
    server.env["DRAGOMAN_WEBHOOKS__ALLOW"] = "[]"
    with server.running(), BlockingClient(server.url) as client:
        assert "private" in given_up(client, job)[0]["error"]
        for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
            with pytest.raises(InputError, match="on_failure: its address is private"):
                client.submit("a", profile="echo", on_failure=f"http://{host}:{hooks.server_port}/")
    assert hooks.received == []


def test_https_is_verified_by_the_hosts_name_though_its_address_is_dialled(tmp_path, hooks):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    hooks.socket = context.wrap_socket(hooks.socket, server_side=True)
    server = Server(tmp_path, SETTINGS.replace('["127.0.0.1"]', '["127.0.0.1", "localhost"]'))
    server.env["SSL_CERT_FILE"] = str(certificate)
    with server.running(), BlockingClient(server.url) as client:
        _, unnamed = (
            client.submit("a", profile="echo", on_success=f"https://{host}:{hooks.server_port}/")
            for host in ("localhost", "127.0.0.1")
        )
        assert "CERTIFICATE_VERIFY_FAILED" in given_up(client, unnamed)[0]["error"]
        assert [each.headers["host"] for each in eventually(lambda: hooks.received)] == [
            f"localhost:{hooks.server_port}"
        ]


def test_a_receivers_cookies_are_not_kept(client, hooks):
    hooks.answers["/"] = 200, {"set-cookie": "name=Jürgen"}
    job = client.submit(["a"] * 12, profile="echo", notify="item", on_success=f"{hooks.url}/")
    eventually(lambda: len(ids(hooks.received)) == 12 and not list(client.notifications(job)))
    assert len(hooks.received) == 12
    assert not any("cookie" in map(str.lower, each.headers) for each in hooks.received)
