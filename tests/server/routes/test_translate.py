import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman import BlockingClient, InputError
from tests.server.running import eventually, refusal

JSON = {"Content-Type": "application/json"}


def test_results_come_in_the_order_of_texts_and_then_of_targets(server):
    answer = server.post(
        text=[{"text": "The book is new.", "id": "a"}, "Good morning."], target=["de", "French"]
    )
    first, *rest = answer.json()["translations"]
    assert 0.8 < first.pop("confidence") < 1
    assert first.pop("match") is None
    assert first == {
        "index": 0,
        "id": "a",
        "source": "en",
        "target": "de",
        "text": "Das Buch ist neu.",
        "engine": "google-t5/t5-small",
        "warnings": [],
    }
    assert [(r["index"], r["id"], r["target"]) for r in rest] == [
        (0, "a", "fr"),
        (1, None, "de"),
        (1, None, "fr"),
    ]


@pytest.mark.parametrize(
    "request_",
    [
        {"method": "GET", "url": "/v1/translate?text=The+book+is+new.&target=de&_=1"},
        {"method": "GET", "url": "/api/translate/any/en-de/The%20book%20is%20new."},
        {"method": "POST", "url": "/api/translate/any/en-de/The%20book%20is%20new."},
        {"method": "POST", "url": "/api/translate/any/en-de", "json": {"text": "The book is new."}},
        {"method": "POST", "url": "/v1/translate", "data": {"text": "The book is new.", "target": "de"}},
        {
            "method": "POST",
            "url": "/v1/translate",
            "content": '{"text": "The book is new.", "profile": "en-de"}',
        },
        *(
            {"method": "POST", "url": "/v1/translate?target=de", "content": content, "headers": headers}
            for content, headers in [
                ("The book is new.".encode("utf-16"), {"Content-Type": "text/plain; charset=UTF-16"}),
                ('{"text": "The book is new."}'.encode("utf-8-sig"), JSON),
                (
                    b'{"text": "The book is new."}',
                    {"Content-Type": "application/json; charset*=a; charset*0=b"},
                ),
                (b"The book is new.", {"Content-Type": "text/plain; charset=windows-1252"}),
            ]
        ),
    ],
)
def test_every_form_of_request_gives_the_same(server, request_):
    assert server.http.request(**request_).json()["translations"][0]["text"] == "Das Buch ist neu."


@pytest.mark.parametrize("name", ["utm_source", "context", "targets", "profile_id", "_"])
def test_a_query_may_have_parameters_that_are_not_ours(server, name):
    query = {"text": "Hi", "profile": "MT-en-bg", name: "x"}
    for method in ("GET", "POST"):
        assert (
            server.http.request(method, "/v1/translate", params=query).json()["translations"][0]["text"]
            == "Hi"
        )
    assert server.http.post("/v1/jobs", params=query).status_code == 202
    with server.live(f"profile=shout&{name}=x") as stream:
        assert json.loads(stream.recv(60))["type"] == "ready"


@pytest.mark.parametrize(
    ("media", "body", "status", "said"),
    [
        ("text/plain", "café".encode("utf-8-sig"), 200, '"café"'),
        ('text/plain; charset="windows-1251"', "кафе".encode("cp1251"), 200, '"кафе"'),
        ("text/plain; charset=iso-2022-jp", "本".encode("iso-2022-jp"), 200, '"本"'),
        ("text/plain", b"caf\xe9", 400, "not valid UTF-8, at byte 3"),
        ("text/plain; charset=ascii", b"caf\xe9", 400, "not valid ASCII, at byte 3"),
        *(
            (f"text/plain; charset={name}", b"a", 415, "charset")
            for name in ("no", "hex", "idna", "undefined")
        ),
        ("application/json; charset=latin-1", '{"text": "café"}'.encode(), 200, '"café"'),
        ("application/json; charset=latin-1", b'{"text": "caf\xe9"}', 400, "not valid UTF-8"),
        ("application/x-www-form-urlencoded; charset=latin-1", b"text=caf%C3%A9", 200, '"café"'),
        ("application/x-www-form-urlencoded; charset=latin-1", b"text=caf%E9", 400, "UTF-8"),
    ],
)
def test_only_plain_text_may_declare_another_charset(server, media, body, status, said):
    answer = server.http.post("/v1/translate?profile=MT-en-bg", content=body, headers={"Content-Type": media})
    assert (answer.status_code, said in answer.text) == (status, True), answer.text


@settings(max_examples=60)
@given(st.text(st.sampled_from("ab /?%+#.\n\t'é🎉&="), min_size=1).filter(lambda text: text.strip(".")))
def test_a_segment_in_the_path_arrives_unchanged(server, text):
    answer = server.http.get(f"/api/translate/key/MT-en-bg/{quote(text, safe='')}")
    assert [result["text"] for result in answer.json()["translations"]] == server.texts(
        text=text, profile="MT-en-bg"
    )


def test_a_question_mark_that_was_not_encoded_costs_no_words(server):
    answer = server.http.get("/api/translate/key/MT-en-bg/Is%20it%20100%25?%20Yes/no")
    assert answer.json()["translations"][0]["text"] == "Is it 100%? Yes/no"


def test_a_profile_names_its_service_and_may_be_narrowed(server):
    assert server.texts(text="hi", profile="shout") == ["HI de", "HI fr"]
    assert server.texts(text="hi", profile="shout", target="fr") == ["HI fr"]
    assert {"name": "shout", "source": "en", "target": ["de", "fr"]} in server.http.get(
        "/v1/profiles"
    ).json()["profiles"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"text": "a",', 400, "not valid JSON"),
        (b"[" * 100_000, 400, "nested too deeply"),
        (b'{"text": ' + b"1" * 5000 + b"}", 400, "too long"),
        (b"[]", 400, "JSON object"),
        (b'{"text": "caf\xe9"}', 400, "not valid UTF-8, at byte 13"),
        ('{"text": "a"}'.encode("utf-16"), 400, "not valid UTF-8, at byte 0"),
        ('{"text": "a"}'.encode("utf-16-le"), 400, "send UTF-8"),
        ('{"text": "a"}'.encode("utf-32-be"), 400, "send UTF-8"),
        (b'{"text": "a"}\n{"text": "b"}', 400, "application/x-ndjson"),
        (
            b'{"text": ["a", "b\\ud800"], "target": "de"}',
            400,
            "text 1 is not valid Unicode: it has a lone surrogate",
        ),
        (b'{"text": [{"text": "a", "id": "\\ud800"}], "target": "de"}', 400, "lone surrogate"),
        (b'{"text": "a", "target": "\\ud800"}', 400, "unknown language"),
        (b'{"text": "a", "\\ud800": 1}', 400, "unknown field"),
        ({"target": "de"}, 400, "text is missing"),
        ({"text": 5, "target": "de"}, 400, "text must be a string"),
        ({"text": [["a"]], "target": "de"}, 400, "text must be a string"),
        ({"text": "a", "target": 5}, 400, "target must be"),
        ({"text": "a"}, 400, "give a target language"),
        ({"text": "a", "target": "de", "soruce": "en"}, 400, "did you mean source?"),
        ({"text": "a", "target": "de", "utm_source": "x"}, 400, "unknown field 'utm_source'"),
        ({"text": "a", "target": "de", "format": "pdf"}, 400, "format must be"),
        ({"text": "a", "target": "Klingonese"}, 400, "unknown language 'Klingonese'"),
        ({"text": "a", "source": "en", "target": "zu"}, 400, "no model"),
        ({"text": "a", "profile": "nope"}, 404, "unknown profile 'nope'"),
        ({"text": "a", "profile": "MT-en-bg", "target": "de"}, 400, "only into bg"),
        ({"text": ["a"] * 1001, "target": "de"}, 413, "limits.texts"),
        ({"text": "a", "target": "de," * 65}, 413, "limits.targets"),
        ({"text": [{"text": "a", "id": "a" * 1025}], "target": "de"}, 400, "1,024 characters"),
        ({"text": "a" * 100_001, "target": "de"}, 413, "limits.characters"),
        ({"text": ["a" * 100_000] * 11, "target": "de"}, 413, "limits.request"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(server, body, status, cause):
    content = body if isinstance(body, bytes) else json.dumps(body)
    got, _, message = refusal(server.http.post("/v1/translate", content=content, headers=JSON))
    assert (got, cause in message) == (status, True), message


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/translate?text=%FF&target=de", 400),
        ("GET", "/api/translate/key/MT-en-bg/caf%E9", 400),
        ("GET", "/v1/usage?since=yesterday", 400),
        ("GET", "/nowhere", 404),
        ("DELETE", "/v1/translate", 405),
    ],
)
def test_other_mistakes_have_the_same_shape(server, method, path, status):
    assert refusal(server.http.request(method, path))[0] == status


def test_input_just_within_the_limits_is_taken(server):
    assert len(server.texts(text=["a"] * 1000, profile="MT-en-bg")) == 1000
    assert server.texts(text="a" * 100_000, profile="MT-en-bg") == ["a" * 100_000]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "id", "x"]), inner),
    max_leaves=5,
)


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(["text", "target", "source", "format"]), JSON_VALUES))
def test_no_json_is_a_server_error(server, body):
    answer = server.http.post("/v1/translate?profile=MT-en-bg", content=json.dumps(body), headers=JSON)
    assert answer.status_code in (200, 400)


def send(server, head, body=b""):
    caller = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60)
    caller.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode() + body)
    return caller


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(server):
    with send(server, "POST /v1/translate HTTP/1.1\r\nContent-Length: 9000000000") as caller:
        assert caller.recv(12) == b"HTTP/1.1 413"
    endless = b"200000\r\n" + b"a" * 1_100_000
    with send(server, "POST /v1/translate HTTP/1.1\r\nTransfer-Encoding: chunked", endless) as caller:
        assert caller.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("path", ["/v1/translate", "/api/translate/no/en-de", "/v1/jobs", "/v1/audio/speech"])
def test_a_key_is_checked_before_the_body_is_read(locked, path):
    with send(locked, f"POST {path} HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue") as caller:
        assert caller.recv(12) == b"HTTP/1.1 401"


def test_callers_share_a_batch_in_which_a_bad_text_fails_alone_and_a_caller_who_left_costs_nothing(server):
    def pending(count):
        eventually(lambda: server.metric('model_pending{lane="live",model="model"}') == count)

    with ThreadPoolExecutor(4) as callers:
        callers.submit(server.texts, text="await share", profile="model")
        eventually(lambda: ["await share"] in server.batches)
        answers = [
            callers.submit(server.texts, text=text, profile="model") for text in ("one", "fail secret", "two")
        ]
        with send(server, "GET /v1/translate?profile=model&text=gone HTTP/1.1"):
            pending(5)
        pending(4)
        (server.home / "share").touch()
    failed = {"code": "failed", "message": "an engine failed with ValueError"}
    assert [answer.result() for answer in answers] == [["eno"], [failed], ["owt"]]
    assert {"one", "fail secret", "two"} in map(set, server.batches)
    assert not any("gone" in batch for batch in server.batches)
    assert "secret" not in server.log


def test_the_cache_answers_repeats_but_never_across_tenants(locked):
    def work(key):
        before = locked.metric("model_items_total", key)
        assert locked.texts(key, text="The house is small.", profile="en-de") == ["Das Haus ist klein."]
        return locked.metric("model_items_total", key) - before

    assert [work(key) for key in (locked.ann, locked.ann, locked.bob, locked.bob)] == [1, 0, 1, 0]


def test_the_server_describes_itself(server):
    languages = {each["code"]: each for each in server.http.get("/v1/languages").json()["languages"]}
    assert (languages["de"]["name"], languages["de"]["voice"], "fr" in languages["de"]["targets"]) == (
        "German",
        True,
        True,
    )
    assert {"name": "shout"} in server.http.get("/v1/services").json()["services"]
    document = server.http.get("/openapi.json")
    assert "/api/translate/{key}/{profile}/{segment}" in document.json()["paths"]
    referred = {part.split('"')[0] for part in document.text.split("#/components/schemas/")[1:]}
    assert {"TranslateRequest", "TextItem"} <= referred <= document.json()["components"]["schemas"].keys()


def test_alternatives_come_by_a_request_a_query_the_client_a_job_and_its_command(server):
    text = "Please close the window. It is cold."
    [plain] = server.post(text=text, target="de").json()["translations"]
    [result] = server.post(text=text, target="de", alternatives=2).json()["translations"]
    others = result.pop("alternatives")
    assert (result, len({plain["text"], *others})) == (plain, 3)
    queried = server.http.get("/v1/translate", params={"text": text, "target": "de", "alternatives": 2})
    assert queried.json()["translations"][0]["alternatives"] == others
    with BlockingClient(server.url) as client:
        jobs = [client.submit([text], "de", alternatives=count) for count in (2, 0)]
        [asked], [unasked] = (client.results(client.wait(job)) for job in jobs)
        assert [asked] == client.translate(text, "de", alternatives=2)
        assert (asked.alternatives, unasked.alternatives) == (tuple(others), None)
        assert unasked.confidence == plain["confidence"]
        with pytest.raises(InputError, match="only a job of texts"):
            client.submit_file(io.BytesIO(b"A book."), "de", alternatives=1)
    flags = "--to", "de", "--alternatives", "2", "-o", "-", "--server", server.url
    done = server.run("jobs", "submit", "--text", text, *flags)
    assert json.loads(done.stdout)["alternatives"] == others


def test_a_job_with_alternatives_is_not_written_where_they_would_be_lost(server, tmp_path):
    asked = "jobs", "submit", "--text", "A book.", "--to", "de", "--alternatives", "1", "--server", server.url
    refused = server.run(*asked, "-o", str(tmp_path / "out.txt"))
    assert (refused.returncode, refused.stdout, "end its name in .ndjson" in refused.stderr) == (2, "", True)
    server.run(*asked, "-o", str(tmp_path / "out.ndjson"))
    assert len(json.loads((tmp_path / "out.ndjson").read_text())["alternatives"]) == 1


@pytest.mark.parametrize("count", [6, -1, "some", 1.5, True, [1]])
def test_a_wrong_number_of_alternatives_is_refused(server, count):
    answer = server.post(text="Hello", target="de", alternatives=count)
    assert refusal(answer) == (400, "bad_input", "alternatives must be an integer from 0 to 5")
