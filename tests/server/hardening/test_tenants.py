"""Every route, with no key, a wrong one, a revoked one and another tenant's."""

import json
from contextlib import suppress
from dataclasses import fields, replace
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from dragoman.server.app import make_app
from dragoman.settings import Settings
from tests.server.hardening.calls import CALLS, HELLO_DE, KEY, LINK, OPEN, OWNER, PAGE
from tests.server.hardening.world import Belongings, closed, furnish
from tests.server.running import bearer


def routes(*kinds):
    return [route for route, call in CALLS.items() if call.access in kinds]


@pytest.fixture(scope="module")
def ann(server, hook):
    return furnish(server, "ann", hook)


@pytest.fixture(scope="module")
def bob(server):
    return server.key("bob")


@pytest.fixture(autouse=True)
def _ann_keeps_what_she_has(server, ann):
    def everything():
        paths = ["jobs", "queues", "notifications", "notifications/secret", "glossaries", "memories", "usage"]
        paths += [
            "engines",
            "search?q=book",
            f"jobs/{ann.job}/results",
            f"glossaries/{ann.glossary}/entries",
            f"talks/{ann.talk}",
        ]
        seen = {path: server.ask(ann.key, "GET", f"/v1/{path}").text for path in paths}
        return seen | {f"talks/{ann.talk}": json.loads(seen[f"talks/{ann.talk}"])["state"]}

    before = everything()
    yield
    assert everything() == before


def send(server, route, owner, key, **more):
    """The status, and all that came with it. A WebSocket's first event counts as its answer."""
    request = CALLS[route].request(route, replace(owner, key=key or "none"))
    if request["method"] != "WS":
        answer = server.http.request(**request | more, headers=bearer(key))
        return answer.status_code, f"{answer.headers.get('content-disposition')} {answer.text}"
    try:
        with server.socket(f"{request['url']}?{urlencode(more or request['json'] or {})}", key) as socket:
            with suppress(ConnectionClosed):
                socket.send(b"")  # Or a stream with no key would be given time to send one.
            if json.loads(first := socket.recv(60))["type"] == "ready":
                return 200, first
            closed(socket)
            return socket.close_code - 4000, first
    except InvalidStatus as refusal:
        return refusal.response.status_code, refusal.response.body.decode()


def secrets_in(text, owner):
    return [each.name for each in fields(owner) if getattr(owner, each.name) in text] + ['"ann"'] * (
        '"ann"' in text
    )


def unowned(owner):
    """Names of the same form, of things that nobody has."""
    return Belongings(**{name: value[::-1] for name, value in vars(owner).items()})


def test_every_route_is_classified():
    app = make_app(SimpleNamespace(settings=Settings()))
    assert set(every_route(app.routes)) == CALLS.keys()


def every_route(routes):
    for route in routes:
        if included := getattr(route, "original_router", None):
            yield from every_route(included.routes)
        else:
            yield from (f"{method} {route.path_format}" for method in getattr(route, "methods", ["WS"]))


def test_the_owner_may_make_every_call(server, hook):
    """So the refusals below are for the key, and for nothing else."""
    cy = furnish(server, "cy", hook)
    for route, call in CALLS.items():
        status, text = send(server, route, cy, cy.key)
        assert status == call.status or 200 <= status < 300, (route, text)


def test_the_description_says_which_routes_need_a_key(server):
    for path, methods in server.http.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            keyless = CALLS[f"{method.upper()} {path}"].access in (OPEN, LINK) or "{key}" in path
            assert operation.get("security") == (None if keyless else [{"key": []}]), path


@pytest.mark.parametrize("kind", ["none", "unknown", "revoked"])
def test_with_no_good_key_nothing_is_shown_or_done(server, ann, kind):
    key = {"none": None, "unknown": "dgm_unknown", "revoked": server.key("ann", revoked=True)}[kind]
    for route in routes(KEY, OWNER):
        status, text = send(server, route, ann, key)
        # LibreTranslate and DeepL have statuses of their own for this.
        libre = not route.split()[1].startswith(("/v1", "/v2", "/v3", "/api", "/metrics", "/MTRestService"))
        deepl = route.split()[1].startswith(("/v2", "/v3"))
        assert status == (403 if deepl or (libre and key) else 400 if libre else 401), route
        assert "key" in text, route
        assert not secrets_in(text, ann), route


def test_a_revoked_key_is_refused_wherever_it_is_put(server):
    key = server.key("ann", revoked=True)
    asked = {"q": "Hi", "source": "en", "target": "de", "text": "Hi", "target_lang": "DE"}
    for path, name in (("/translate", "api_key"), ("/v2/translate", "auth_key")):
        for place in ("params", "json", "data"):
            answer = server.http.post(path, **{place: {**asked, name: key}})
            assert (answer.status_code, "revoked" in answer.text) == (403, True)
    with server.socket("/v1/live?target=de") as socket:
        socket.send(json.dumps({"type": "auth", "key": key}))
        assert "revoked" in json.loads(socket.recv(60))["message"]


def test_open_routes_show_nothing_of_a_tenant(server, ann):
    for route in routes(OPEN):
        status, text = send(server, route, ann, None)
        assert status == (CALLS[route].status or 200), route
        assert not secrets_in(text, ann), route


def test_a_link_needs_all_of_its_secret_and_no_key(server, ann, bob):
    job, _, rest = ann.download.partition("-")
    guesses = [
        replace(ann, talk=ann.talk[:-1], download=job),
        replace(ann, talk=ann.talk.swapcase(), download=f"{job}-{ann.document_key}"),
        replace(ann, talk=ann.job, download=f"{ann.job}-{rest}"),
        replace(ann, talk=ann.mark, download=f"{ann.job}-"),
    ]
    for route in routes(LINK):
        assert send(server, route, ann, None)[0] == 200, route
        nothing = send(server, route, unowned(ann), bob)
        assert nothing[0] == 404, route
        assert [send(server, route, guess, bob) for guess in guesses] == [nothing] * len(guesses), route


def test_for_another_tenant_a_thing_does_not_exist(server, ann, bob):
    for route in routes(OWNER):
        status, text = send(server, route, ann, bob)
        # An answer may quote the name that it was given.
        text = text.replace(ann.mark, unowned(ann).mark).replace(ann.dictionaries, unowned(ann).dictionaries)
        assert (status, text) == send(server, route, unowned(ann), bob), route
        assert status == 404, route


@pytest.mark.parametrize(
    ("route", "place", "name", "thing"),
    [
        *(
            (route, "json", kind, kind)
            for route in ("POST /v1/translate", "POST /v1/jobs", "POST /v1/talks")
            for kind in ("engine", "glossary", "memory")
        ),
        ("POST /translate", "json", "engine", "engine"),
        ("POST /translate_file", "data", "engine", "engine"),
        ("POST /v2/translate", "json", "engine", "engine"),
        ("POST /v2/document", "data", "engine", "engine"),
        ("POST /v1/audio/translations", "data", "engine", "engine"),
        ("GET /MTRestService/TranslateJson", "params", "modelTag", "engine"),
        ("POST /v1/engines/{name}/train", "data", "memory", "memory"),
        ("POST /v2/translate", "json", "glossary_id", "glossary"),
        ("POST /v2/translate", "json", "translation_memory_id", "memory"),
        ("POST /v2/document", "data", "glossary_id", "glossary"),
        ("GET /v1/notifications", "params", "job", "job"),
        ("POST /v1/notifications/retry", "params", "job", "job"),
        *(("WS /v1/live", None, kind, kind) for kind in ("talk", "engine", "glossary", "memory")),
    ],
)
def test_nor_can_they_name_it_in_a_field(server, ann, bob, route, place, name, thing):
    given = CALLS[route].given(ann) | {name: getattr(ann, thing)}
    assert send(server, route, ann, bob, **({place: given} if place else given))[0] == 404


def test_another_tenant_sees_and_changes_only_their_own(server, ann):
    key = server.key("dee")
    for route in routes(KEY):
        status, text = send(server, route, ann, key)
        assert status == CALLS[route].status or 200 <= status < 300, route
        # They have just made something of their own under the name that they gave.
        named = "{name}" in route and route.startswith(("PUT", "POST"))
        assert not secrets_in(text.replace(ann.mark, "") if named else text, ann), route


def test_only_an_admin_reaches_the_queues_of_another(server, ann, bob):
    for change in ("pause", "resume"):
        answers = [
            server.http.post(f"/v1/queues/{ann.queue}/{change}?tenant={tenant}", headers=bearer(bob))
            for tenant in ("ann", "nobody")
        ]
        assert [(each.status_code, each.text) for each in answers] == [(403, answers[1].text)] * 2


def test_an_admin_sees_figures_but_no_content(server, ann):
    boss = server.key("boss", admin=True)
    for path in ("/v1/queues", "/v1/usage", "/metrics"):
        assert '"ann"' in server.ask(boss, "GET", path).text
    assert {send(server, route, ann, boss)[0] for route in routes(OWNER)} == {404}


def test_an_idempotency_key_is_the_tenants_own(server, ann, bob):
    again = {"data": {"source": "en", "target": "de"}, "files": {"file": PAGE}}
    job = server.ask(bob, "POST", "/v1/jobs", headers={"Idempotency-Key": "first"}, **again)
    assert job.json()["id"] != ann.job


def test_the_same_terms_under_the_same_name_are_not_shared(server, ann):
    key = server.key("eve")
    server.ask(key, "PUT", f"/v1/glossaries/{ann.glossary}", content=f"en,de\nbook,{ann.mark}\n")
    server.ask(key, "DELETE", f"/v1/glossaries/{ann.glossary}")
    answer = server.post(key, **HELLO_DE, glossary=ann.glossary)
    assert answer.status_code == 404
