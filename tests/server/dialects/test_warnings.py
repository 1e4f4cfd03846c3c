import deepl
import openai
from libretranslatepy import LibreTranslateAPI

from dragoman.errors import Problem
from dragoman.server.http import warning_codes
from tests.server.running import bearer, eventually

HEADER = "X-Dragoman-Warnings"
# The model for English cannot read this.
UNREAD = "Это предложение написано совсем на другом языке."


def codes(found):
    return [each["code"] for each in found]


def test_the_header_holds_only_plain_codes():
    found = [Problem("pieced", "a secret"), Problem("a\r\nSet-Cookie: ü", ""), Problem("pieced", "another")]
    assert (warning_codes.header(found), warning_codes.header([])) == ({HEADER: "pieced, other"}, {})


def test_libretranslate_has_a_list_for_each_text(server):
    fields = {"q": ["The book is new.", UNREAD], "source": "en", "target": "de", "api_key": server.ann}
    answer = server.http.post("/translate", json=fields)
    assert list(map(codes, answer.json()["warnings"])) == [[], ["untranslated"]]
    assert answer.headers[HEADER] == "untranslated"
    assert LibreTranslateAPI(server.url, server.ann).translate(UNREAD, "en", "de") == UNREAD


def test_deepl_has_them_in_each_translation(server):
    fields = {"text": [UNREAD], "source_lang": "EN", "target_lang": "DE", "context": "A menu"}
    answer = server.http.post("/v2/translate", json=fields, headers=bearer(server.ann))
    assert codes(answer.json()["translations"][0]["warnings"]) == ["untranslated", "option_ignored"]
    assert answer.headers[HEADER] == "untranslated, option_ignored"
    client = deepl.Translator(server.ann, server_url=server.url)
    assert client.translate_text(**fields)[0].text == UNREAD
    client.close()


def test_a_files_come_with_its_status_and_its_download(server):
    file, key = {"file": ("ü.txt", UNREAD)}, bearer(server.ann)
    answer = server.http.post(
        "/translate_file", data={"source": "en", "target": "de"}, files=file, headers=key
    )
    assert codes(answer.json()["warnings"]) == ["untranslated"]
    assert server.http.get(answer.json()["translatedFileUrl"]).headers[HEADER] == "untranslated"

    fields = {"source_lang": "EN", "target_lang": "DE"}
    handle = server.http.post("/v2/document", data=fields, files=file, headers=key).json()
    path = f"/v2/document/{handle['document_id']}"
    found = eventually(lambda: server.http.post(path, data=handle, headers=key).json().get("warnings"))
    assert codes(found) == ["untranslated"]
    assert server.http.post(f"{path}/result", data=handle, headers=key).headers[HEADER] == "untranslated"


def test_openai_has_them_beside_raw_bodies_too(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.ann) as client:
        answer = client.audio.speech.with_raw_response.create(
            input="Hello.", model="shout", voice="de", instructions="Calm"
        )
    assert answer.headers[HEADER] == "option_ignored"
