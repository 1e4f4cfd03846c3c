"""Whatever is sent, the answer is no server error, and is as the description says."""

import json
from urllib.parse import urlencode

import pytest
import requests
import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from tests.server.hardening.calls import CALLS, PAGE, path_of
from tests.server.hardening.values import HOSTILE, PLAUSIBLE
from tests.server.hardening.world import furnish, fuzzing
from tests.server.running import bearer

CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
ADDRESSES = ("on_success", "on_failure")


def harmless(value, hook):
    """With our own address for every notification. A made-up one would be looked up, and called."""
    if isinstance(value, dict):
        return {name: hook if name in ADDRESSES else harmless(each, hook) for name, each in value.items()}
    if isinstance(value, list):
        return [harmless(each, hook) for each in value]
    # A body that is one string may be read as a form.
    return "" if isinstance(value, str | bytes) and any(name in str(value) for name in ADDRESSES) else value


@pytest.fixture(scope="module")
def described(server):
    # It would spend its calls on leaving out the key.
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    return schemathesis.openapi.from_dict(server.http.get("/openapi.json").json(), config=config)


@pytest.fixture
def session():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def operations(described):
    found = {result.ok().label: result.ok() for result in described.get_all_operations()}
    return [(route, found[route]) for route in CALLS if route in found]


def test_good_calls_are_answered_as_described(server, described, hook):
    owner = furnish(server, "good", hook)
    for route, operation in operations(described):
        call = CALLS[route]
        answer = server.http.request(**(request := call.request(route, owner)), headers=bearer(owner.key))
        assert answer.is_success or answer.status_code == call.status, answer.text
        answer.request.read()
        case = operation.Case(path_parameters=call.parameters(operation.path, owner))
        case.validate_response(answer, checks=CHECKS)
        if answer.content and answer.is_success:
            # Schemathesis lets any type pass where the description has none.
            assert operation.definition.raw["responses"][str(answer.status_code)]["content"], route
        refusal = server.http.request(request["method"], f"{answer.url.path}?format=0")
        case.validate_response(refusal, checks=CHECKS)


def test_calls_made_from_the_description(either, described, session, hook):
    owner = furnish(either, "described", hook)

    @fuzzing(4)
    @given(data=st.data(), wild=st.integers(0, 7))
    def check(call, operation, data, wild):
        case = data.draw(st.one_of(*map(operation.as_strategy, GenerationMode)))
        # Made-up names and languages alone would seldom get past the first check.
        if wild < 7:
            case.path_parameters = call.parameters(operation.path, owner)
        if wild < 5:
            for fields in (case.query, case.body):
                make_real(fields, call.given(owner), owner)
        case.query, case.body = harmless(case.query, hook), harmless(case.body, hook)
        answer = case.call(either.url, session, bearer(owner.key), timeout=120)
        case.validate_response(answer, checks=CHECKS)

    for route, operation in operations(described):
        check(CALLS[route], operation)
    either.check_log()


def make_real(fields, good, owner):
    if isinstance(fields, dict) and fields:
        real = {"glossary": owner.glossary, "memory": owner.memory, "job": owner.job, "profile": "en-de"}
        real |= {"source": "en", "target": "de", "language": "de", "engine": owner.engine}
        fields |= {name: value for name, value in real.items() if name in fields}
        fields |= {name: value for name, value in good.items() if name not in fields}


def mutated(server, route, owner, changes, form):
    """The good call, with some of its fields or its path's parameters changed, sent in one of the forms."""
    call, (method, template) = CALLS[route], route.split()
    parameters, fields = call.parameters(template, owner), call.given(owner)
    for name, value in changes.items():
        (parameters if name in parameters else fields)[name] = value
    path, headers, file = path_of(template, parameters), bearer(owner.key), call.file
    if route == "POST /v1/jobs" and form == "multipart":
        file = PAGE
        del fields["text"]
    pairs = [
        (name, each if isinstance(each, str) else json.dumps(each))
        for name, value in fields.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    query = urlencode(pairs, errors="surrogatepass")
    if form == "query" or method in ("GET", "HEAD", "DELETE"):
        path, body = f"{path}?{query}", {"files": file and {"file": file}}
    elif file or form == "multipart":
        parts = [(name, (None, value.encode(errors="surrogatepass"))) for name, value in pairs]
        body = {"files": parts + [("file", file)] * bool(file)}
    else:
        media = "json" if form == "json" else "x-www-form-urlencoded"
        headers["content-type"] = f"application/{media}"
        body = {"content": json.dumps(fields) if form == "json" else query}
    return server.http.request(method, path, headers=headers, timeout=120, **body)


def names_in(route, owner):
    call = CALLS[route]
    return [*call.parameters(route, owner), *call.fields, *call.more.split()]


def check_answer(route, answer):
    assert answer.status_code < 500, (route, answer.text)
    if answer.is_client_error and not route.startswith("HEAD"):
        refusal = answer.json()
        cause = refusal.get("error", refusal)
        assert isinstance(cause if isinstance(cause, str) else cause["message"], str)


FORMS = ["json", "query", "form", "multipart"]


def test_good_calls_with_bad_fields(either, hook):
    """These reach the dialects too, and hold what a schema cannot, such as half of a surrogate pair."""
    owner = furnish(either, "mutated", hook)
    values = st.sampled_from(HOSTILE) | st.sampled_from(PLAUSIBLE) | st.text(max_size=20)

    def fuzz(route, names):
        @fuzzing(len(names) + 2)
        @given(
            st.dictionaries(st.sampled_from(names), values, min_size=1, max_size=2), st.sampled_from(FORMS)
        )
        def check(changes, form):
            check_answer(route, mutated(either, route, owner, changes, form))

        check()

    for route in CALLS:
        if not route.startswith("WS") and (names := names_in(route, owner)):
            fuzz(route, names)
    either.check_log()


def test_a_list_ignores_parameters_that_are_not_its_filters(server):
    assert (
        server.ask(server.key("links"), "GET", "/v1/jobs?state=done&utm_source=mail&_=1").json()["jobs"] == []
    )


def test_a_job_of_an_empty_text_with_a_memory(server):
    key = server.key("empty")
    server.ask(key, "PUT", "/v1/memories/own", json={"A car.": "Ein Wagen."})
    job = server.ask(key, "POST", "/v1/jobs", json={"text": "", "profile": "en-de", "memory": "own"})
    assert server.finished(key, job.json()["id"])["state"] == "done"
