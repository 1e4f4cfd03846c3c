import re
import socket
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest
from libretranslatepy import LibreTranslateAPI

from tests.server.running import Server, bearer, eventually

BOOK = {"q": "The book is new.", "source": "en", "target": "de"}


def test_the_client_library(server):
    client = LibreTranslateAPI(server.url, server.ann)
    assert client.translate("The book is new.", "en", "de") == "Das Buch ist neu."
    [found] = client.detect("Das Buch liegt auf dem Tisch.")
    assert (found["language"], 50 < found["confidence"] <= 100) == ("de", True)
    english = next(each for each in LibreTranslateAPI(server.url).languages() if each["code"] == "en")
    assert (english["name"], {"de", "en", "zh-Hans"} <= set(english["targets"])) == ("English", True)
    with pytest.raises(HTTPError) as refused:
        LibreTranslateAPI(server.url, "wrong").translate("Hello", "en", "de")
    with refused.value as answer:
        assert answer.code == 403


def test_what_mastodon_sends(server):
    status = (
        '<p>Hello <span translate="no">:wave:</span>, the <a href="https://example.org">book</a> is new.</p>'
    )
    body = {"q": [status, "", "The door is red."], "source": "auto", "target": "de", "format": "html"}
    answer = server.http.post("/translate", json={**body, "api_key": server.ann}).json()
    first, *others = answer["translatedText"]
    assert re.fullmatch(
        r'<p>.*<span translate="no">:wave:</span>.*<a href="https://example.org">Buch</a>.*</p>', first
    )
    assert others == ["", "Die Tür ist rot."]
    assert [(each["language"], each["confidence"] > 0) for each in answer["detectedLanguage"]] == [
        ("en", True),
        ("en", False),
        ("en", True),
    ]


def test_what_weblate_sends(server):
    body = {
        "q": ["Hello [X6X], you have [X22X] new messages."],
        "source": "EN",
        "target": "de",
        "format": "text",
    }
    [text] = server.http.post("/translate", json={**body, "api_key": server.ann}).json()["translatedText"]
    assert re.fullmatch(r"Hallo \[X6X\].*\[X22X\] neue Nachrichten.*", text)


@pytest.mark.parametrize("way", ["json", "data", "params", "files"])
def test_fields_come_in_any_way(server, way):
    fields = {**BOOK, "api_key": server.ann, "alternatives": "-1"}
    fields = {name: (None, value) for name, value in fields.items()} if way == "files" else fields
    assert server.http.post("/translate", **{way: fields}).json() == {"translatedText": "Das Buch ist neu."}


def test_alternatives_are_a_list_for_each_text_and_too_many_are_no_error(server):
    def ask(**fields):
        return server.http.post("/translate", json={**BOOK, "api_key": server.ann, **fields}).json()

    one = ask(alternatives="2")
    assert (one["translatedText"], len(set(one["alternatives"]))) == ("Das Buch ist neu.", 2)
    assert ask(q=[BOOK["q"], "14"], alternatives=2)["alternatives"] == [one["alternatives"], []]
    assert 2 < len(ask(alternatives="9" * 5000)["alternatives"]) <= 5


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"api_key": None}, 400, "needs a key"),
        ({"q": ""}, 400, "q is missing"),
        ({"q": [1]}, 400, "q must be a string"),
        ({"q": ["a"] * 6}, 400, "limits.texts"),
        ({"target": "xx"}, 400, "unknown language"),
        ({"target": ["de"]}, 400, "one value"),
        ({"format": "pdf"}, 400, "text or html"),
        ({"alternatives": "some"}, 400, "a number"),
    ],
)
def test_an_error_is_a_string(server, fields, status, cause):
    answer = server.http.post("/translate", json={**BOOK, "api_key": server.ann, **fields})
    assert (answer.status_code, cause in answer.json()["error"]) == (status, True)


def test_a_keys_rate_holds_here_too(server):
    answers = [server.http.post("/detect", json={"q": "Hello", "api_key": server.slow}) for _ in range(2)]
    assert ([each.status_code for each in answers], "rate limit" in answers[1].json()["error"]) == (
        [200, 429],
        True,
    )


def test_a_file_is_fetched_by_its_address_alone(server):
    fields = {"source": "auto", "target": "de", "api_key": server.ann}
    answer = server.http.post(
        "/translate_file", data=fields, files={"file": ("a b.md", "# The book is new.\n")}
    )
    url = answer.json()["translatedFileUrl"]
    assert (url.startswith(f"{server.url}/download_file/"), url.endswith(".a%20b.de.md")) == (True, True)
    assert server.http.get(url).text == "# Das Buch ist neu.\n"
    assert server.http.get(re.sub(r"-\w+", "-0", url)).status_code == 404
    refused = server.http.post("/translate_file", data=fields, files={"file": ("a.pdf", "%PDF-1.4")})
    assert (refused.status_code, "is a damaged PDF" in refused.json()["error"]) == (400, True)


def test_a_files_job_goes_with_its_caller(server):
    def jobs():
        return server.http.get("/v1/jobs", headers={"Authorization": f"Bearer {server.bob}"}).json()["jobs"]

    fields = {"source": "en", "target": "de", "profile": "model", "api_key": server.bob}
    request = server.http.build_request(
        "POST", "/translate_file", data=fields, files={"file": ("a.txt", "await go")}
    )
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as caller:
        caller.sendall(f"POST /translate_file HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        eventually(jobs)
    eventually(lambda: not jobs())
    (server.home / "go").touch()


def test_the_rest_and_other_sites_pages(server):
    settings = server.http.get("/frontend/settings").json()
    assert (settings["keyRequired"], ".docx" in settings["supportedFilesFormat"]) == (True, True)
    assert server.http.post("/suggest").status_code == 403
    assert isinstance(server.http.get("/translate").json()["error"], str)
    origin = {"Origin": "https://example.org"}
    shared = [
        "access-control-allow-origin" in server.http.options(path, headers=origin).headers
        for path in ("/translate", "/v1/translate")
    ]
    assert shared == [True, False]


def test_discourse_finds_its_codes_and_every_listed_code_is_known(server):
    listed = {each["code"]: each["targets"] for each in server.http.get("/languages").json()}
    assert {"zh", "no", "iw", "zh-Hans", "nb", "he"} <= listed.keys() & set(listed["en"])
    for code in listed:
        fields = {"q": "42", "source": code, "target": code, "api_key": server.ann}
        assert server.http.post("/translate", data=fields).json() == {"translatedText": "42"}


def test_suggestions_feed_the_tenants_memory_if_the_operator_names_one(server, tmp_path):
    assert server.http.get("/frontend/settings").json()["suggestions"] is False
    suggestion = BOOK | {"s": "Das Werk ist neu."}
    assert server.http.post("/suggest", data=suggestion | {"api_key": server.ann}).status_code == 403
    settings = '[profiles.own]\ntranslator = "echo"\nmemory = "tips"\n[server]\nsuggestions = "tips"'
    with Server(tmp_path, settings).running() as open_:

        def suggest(**fields):
            answer = open_.http.post("/suggest", data=suggestion | fields)
            return answer.status_code, answer.json().get("error", answer.json())

        assert open_.http.post("/suggest", data=suggestion, headers={"Origin": "https://a.example"}).is_error
        ann, bob = open_.key("ann", "--profile", "own"), open_.key("bob")
        assert open_.http.get("/frontend/settings").json()["suggestions"] is True
        assert [suggest()[0], suggest(api_key="wrong")[0]] == [400, 403]
        assert suggest(api_key=ann, s=" ") == (400, "s is missing")
        assert "not certain" in suggest(api_key=ann, q="42", source="auto")[1]
        assert "same language" in suggest(api_key=ann, target="en")[1]
        assert (
            suggest(api_key=ann, s="Alt.", source="auto") == suggest(api_key=ann) == (200, {"success": True})
        )
        answer = open_.http.post("/translate", json=BOOK | {"api_key": ann})
        assert answer.json()["translatedText"] == "Das Werk ist neu."
        stored = [
            open_.http.get("/v1/memories", headers=bearer(key)).json()["memories"] for key in (ann, bob)
        ]
        assert [[each["entries"] for each in own] for own in stored] == [[1], []]
