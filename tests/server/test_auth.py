import json
import shutil
import socket
import subprocess

import pytest
from websockets.exceptions import InvalidStatus

from dragoman import AuthError, BlockingClient, LimitError
from dragoman.server.auth import Rates
from tests.server.running import Server, bearer, eventually, refusal
from tests.support.speech import HELLO, pcm

HI = {"text": "hi", "profile": "MT-en-bg"}
FOREIGN = [
    {"Host": "evil.example"},
    {"Host": "localhost.evil.example"},
    {"Origin": "https://evil.example"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"X-Forwarded-For": "127.0.0.1"},
    {"Forwarded": "for=127.0.0.1"},
]


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_with_no_keys_only_this_machine_is_served(server, locked, headers):
    assert refusal(server.http.post("/v1/translate", json=HI, headers=headers))[:2] == (403, "forbidden")
    assert locked.http.post("/v1/translate", json=HI, headers=headers | bearer(locked.ann)).status_code == 200


def test_with_no_keys_a_cat_tool_is_served_and_another_site_is_not(server):
    path = "/MtRestService/Translate?tokenCode=0&input=hi&srcLangCode=en&trgLangCode=bg&modelTag=MT-en-bg"
    assert server.http.get(path).json() == "hi"
    assert {server.http.get(path, headers=headers).status_code for headers in FOREIGN} == {403}


def test_with_no_keys_a_key_is_ignored_and_another_site_gets_no_stream(server):
    assert server.texts("whatever", **HI) == ["hi"]
    with pytest.raises(InvalidStatus, match="403"):
        server.live("target=de", origin="https://evil.example")


def test_with_no_keys_it_will_not_listen_beyond_loopback(tmp_path):
    done = Server(tmp_path).run("serve", "--host", "0.0.0.0", "--port", "0")
    assert (done.returncode, done.stderr.count("\n"), "keys create" in done.stderr) == (2, 1, True)


def test_the_first_key_locks_the_server_for_good(start):
    server = start()
    with server.live("profile=shout") as before:
        assert json.loads(before.recv())["type"] == "ready"
        key = server.key("ann")
        assert refusal(server.post(**HI))[:2] == (401, "unauthorized")
        assert json.loads(before.recv())["code"] == "unauthorized"
    with server.live("profile=shout", key) as stream:
        assert json.loads(stream.recv())["type"] == "ready"
        [listed] = json.loads(server.run("keys", "list", "--json").stdout)["keys"]
        assert server.run("keys", "revoke", listed["id"]).returncode == 0
        assert refusal(server.post(key, **HI))[2] == "this key has been revoked"
        assert json.loads(stream.recv())["fatal"]
    assert server.post(**HI).status_code == 401


def test_auth_none_never_needs_a_key(start):
    server = start('[server]\nauth = "none"')
    server.key("ann")
    assert server.http.post("/v1/translate", json=HI, headers=FOREIGN[0]).status_code == 200


def test_every_route_but_health_and_the_description_needs_a_key(locked):
    paths = locked.http.get("/openapi.json").json()["paths"]
    for path, methods in paths.items():
        for method in methods:
            # A talk's id is all that its listeners need.
            is_probe = path in ("/health", "/ready")
            expected = 200 if is_probe else 404 if "{talk}" in path and method == "get" else 401
            for key in (None, "wrong-key"):
                status = locked.http.request(method, path, headers=bearer(key)).status_code
                assert status == expected, path
    with pytest.raises(InvalidStatus, match="401"):
        locked.live("profile=shout", "wrong-key")


@pytest.mark.parametrize(("first", "answer"), [("key", "ready"), ("wrong", "error"), ("sound", "error")])
def test_a_browser_sends_its_key_first(locked, first, answer):
    with locked.live("profile=shout", origin="https://app.example") as stream:
        key = locked.ann if first == "key" else "wrong"
        stream.send(b"\0\0" if first == "sound" else json.dumps({"type": "auth", "key": key}))
        assert json.loads(stream.recv())["type"] == answer


def test_a_key_of_your_own_works_in_the_path(locked):
    made = locked.run("keys", "create", "paper", "--from-stdin", stdin="\ufeff1234567890123456\r\n")
    assert made.stdout == "1234567890123456\n"
    answer = locked.http.get("/api/translate/1234567890123456/MT-en-bg/Welcome to our blog '100%25'.")
    assert answer.json()["translations"][0]["text"] == "Welcome to our blog '100%'."


def test_a_rate_limit_is_its_keys_own(locked):
    key = locked.key("ann", "--rate", "2")
    with BlockingClient(locked.url, key) as client:
        assert [client.translate("hi", profile="MT-en-bg")[0].text for _ in range(2)] == ["hi", "hi"]
        with pytest.raises(LimitError, match="2 requests a minute") as refused:
            client.translate("hi", profile="MT-en-bg")
    assert 0 < refused.value.retry_after <= 30
    eventually(lambda: "ann POST /v1/translate 429" in locked.log)
    assert locked.texts(locked.ann, **HI) == ["hi"]


def test_a_rate_refills_and_saves_up_for_a_minute_at_most():
    now = 0.0
    rates = Rates(lambda: now)

    def allowed():
        for count in range(100):  # noqa: B007
            try:
                rates.spend("key", 6)
            except LimitError:
                break
        return count

    counts = []
    for now in (0, 9, 21, 1000):  # noqa: B007
        counts.append(allowed())
    assert counts == [6, 0, 2, 6]


def test_usage_is_counted_for_each_tenant_and_shown_only_to_it_and_to_admins(locked):
    key = locked.key("counted")
    with BlockingClient(locked.url, key) as client, BlockingClient(locked.url, locked.boss) as boss:
        client.translate(["four", "sixsix"], profile="shout")
        list(client.live([bytes(32_000)], profile="shout", rate=8000))
        used = {"tenant": "counted", "requests": 2, "characters": 20, "audio_seconds": 2.0}
        assert client.usage() == [used]
        assert used in boss.usage()
    assert used in json.loads(locked.run("keys", "usage", "--json").stdout)["usage"]
    characters = 'tenant_characters_total{tenant="counted"}'
    assert [locked.metric(characters, each) for each in (key, locked.boss, locked.bob)] == [20, 20, 0]


def test_no_key_or_text_reaches_the_log_the_metrics_or_the_disk(locked):
    key, wrong = locked.key("private"), "wrongkey123"
    for path in (
        *(f"/api/translate/{each}/MT-en-bg/zebra" for each in (key, wrong)),
        f"/api/translate/{key}/zebra/zebra",
        f"/api/translate/{key}",
        f"/v1/translate?text=zebra&target=zebra&key={key}",
        "/v1/translate?text=fail+zebra&profile=model",
        f"/zebra/{key}",
    ):
        locked.http.get(path, headers=bearer(key))
    locked.http.request("ZEBRA", "/v1/translate")
    with locked.live(f"profile=zebra&key={key}", key) as stream:
        stream.recv()
    name = locked.http.get("/v1/profiles", headers=bearer(key)).headers["X-Request-ID"]
    eventually(lambda: f"{name} 127.0.0.1 private GET /v1/profiles 200" in locked.log)
    seen = locked.log + locked.http.get("/metrics", headers=bearer(locked.boss)).text
    seen += "".join(file.read_text("latin-1") for file in locked.home.glob("dragoman.db*"))
    assert "/api/translate/{key}/{profile}/{segment} 401" in seen
    assert [secret for secret in (key, wrong, "zebra") if secret in seen.lower()] == []


NGINX = """
daemon off; master_process off; pid {home}/nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
    uwsgi_temp_path {home}; scgi_temp_path {home};
    server {{
        listen 127.0.0.1:{port};
        location /mt/ {{
            proxy_pass {upstream};
            proxy_http_version 1.1;
            proxy_set_header Host mt.example;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
            proxy_set_header X-Forwarded-For 203.0.113.7;
            proxy_set_header X-Request-ID from-nginx;
        }}
    }}
}}
"""


@pytest.mark.parametrize("strip", ["", "/"], ids=["prefix kept", "prefix stripped"])
def test_behind_nginx(start, tmp_path, strip):
    server = start(
        '[server]\nauth = "keys"\npublic_url = "https://mt.example/mt"\ntrusted_proxies = ["127.0.0.1"]'
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "nginx.conf").write_text(NGINX.format(home=tmp_path, port=port, upstream=server.url + strip))
    command = [shutil.which("nginx") or "/usr/sbin/nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    url, key = f"http://127.0.0.1:{port}/mt", server.key("ann")
    with subprocess.Popen(command) as nginx:
        try:
            eventually((tmp_path / "nginx.pid").exists)
            with BlockingClient(url, key) as client, BlockingClient(url, "wrong") as stranger:
                assert client.translate("hi", "de", profile="shout")[0].text == "HI de"
                assert "HEARD 6 SECONDS fr" in [
                    event.text for event in client.live([pcm(HELLO)], profile="shout")
                ]
                with pytest.raises(AuthError):
                    stranger.languages()
            assert server.http.get(f"{url}/openapi.json").json()["servers"] == [
                {"url": "https://mt.example/mt"}
            ]
        finally:
            nginx.terminate()
    assert "from-nginx 203.0.113.7 ann POST /v1/translate 200" in server.log


def test_another_site_may_link_to_the_page_and_to_nothing_else(server):
    linked = {"Sec-Fetch-Site": "cross-site"}
    assert [server.http.get(path, headers=linked).status_code for path in ("/", "/v1/languages")] == [
        200,
        403,
    ]
