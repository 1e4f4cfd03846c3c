import io
import re
import socket
from urllib.parse import urlsplit

import deepl
import docx
import pytest

from tests.documents.office import libreoffice
from tests.server.running import bearer, eventually


@pytest.fixture
def client(server):
    client = deepl.Translator(server.ann, server_url=server.url)
    yield client
    client.close()


def test_texts_languages_and_usage(client):
    before = client.get_usage()
    results = client.translate_text(
        ["The book is new.", "The door is red."], target_lang="DE", formality="prefer_more", context="x"
    )
    assert [(each.text, each.detected_source_lang, each.billed_characters) for each in results] == [
        ("Das Buch ist neu.", "EN", 16),
        ("Die Tür ist rot.", "EN", 16),
    ]
    assert (client.get_usage().character.count - before.character.count, before.any_limit_reached) == (
        32,
        False,
    )
    assert client.translate_text("Colour", source_lang="EN", target_lang="EN-GB").text == "Colour"
    sources, targets = (
        {each.code for each in listed}
        for listed in (client.get_source_languages(), client.get_target_languages())
    )
    assert ({"EN", "DE"} <= sources, {"EN-US", "EN-GB", "DE"} <= targets, "EN" in targets) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("The <b>book</b> is new.", {"tag_handling": "html"}, "Das <b>Buch</b> ist neu."),
        (
            'The <x id="1">red door</x> is new.',
            {"ignore_tags": "x,y"},
            r'D\w+ <x id="1">red door</x> ist neu.',
        ),
        (
            '<?xml version="1.0"?><d><a>The book</a>\n<a>The door</a></d>',
            {},
            r"<\?xml .*\?><d><a>Das Buch</a>\n<a>Die Tür</a></d>",
        ),
        ("<p>The book is</p><p> new.</p>", {"non_splitting_tags": ["p"]}, "<p>Das Buch ist</p><p> neu.</p>"),
        ("", {}, ""),
    ],
)
def test_markup(client, text, options, expected):
    [result] = client.translate_text(
        [text], source_lang="EN", target_lang="DE", **{"tag_handling": "xml", **options}
    )
    assert re.fullmatch(expected, result.text), result.text


def test_a_form_that_repeats_text(server):
    fields = {"text": ["The book is new.", "The door is red."], "target_lang": "de", "auth_key": server.ann}
    assert [
        each["text"][:5] for each in server.http.post("/v2/translate", data=fields).json()["translations"]
    ] == ["Das B", "Die T"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"formality": "more"}, "formality is not supported"),
        ({"custom_instructions": ["Be brief"]}, "custom_instructions is not supported"),
        ({"target_lang": "XX"}, "unknown language"),
        ({"tag_handling": "xml"}, "not valid XML"),
        ({"source_lang": "EN", "glossary": "none"}, "there is no glossary"),
    ],
)
def test_what_cannot_be_honoured_is_refused(client, options, cause):
    with pytest.raises(deepl.DeepLException, match=cause) as refused:
        client.translate_text("a < b", **{"target_lang": "DE", **options})
    assert not refused.value.should_retry


def test_a_wrong_key(server):
    with pytest.raises(deepl.AuthorizationException, match="not known"):
        (stranger := deepl.Translator("wrong", server_url=server.url)).get_usage()
    stranger.close()


def test_weblate_finds_its_placeholders_again(server):
    texts = ['Hello <x id="6"></x>, you have <x id="22"></x> new messages.', '<x id="0"></x><x id="3"></x>']
    fields = {"source_lang": "EN", "target_lang": "DE", "tag_handling": "xml", "ignore_tags": ["x"]}
    answer = server.http.post("/v2/translate", json={"text": texts, **fields}, headers=bearer(server.ann))
    first, second = (each["text"] for each in answer.json()["translations"])
    assert (
        first.replace("du hast", "Sie haben")
        == 'Hallo <x id="6"></x>, Sie haben <x id="22"></x> neue Nachrichten.'
    )
    assert second == texts[1]
    assert "warnings" not in answer.text
    assert "X-Dragoman-Warnings" not in answer.headers


def test_the_languages_of_version_3(server):
    def listed(resource):
        answer = server.http.get("/v3/languages", params={"resource": resource}, headers=bearer(server.ann))
        return {each["lang"]: (each["usable_as_source"], each["usable_as_target"]) for each in answer.json()}

    texts, glossaries = listed("translate_text"), listed("glossary")
    assert [texts[code] for code in ("en", "de", "nb", "zh")] == [(True, True)] * 4
    assert [texts[code] for code in ("en-GB", "pt-PT", "zh-Hans")] == [(False, True)] * 3
    assert (glossaries["de"], "en-GB" in glossaries, listed("write")) == ((True, True), False, {})
    refused = server.http.get("/v3/languages", headers=bearer("wrong"))
    assert (refused.status_code, list(refused.json())) == (403, ["message"])


def test_a_line_break_that_ends_no_sentence_is_kept(client):
    result = client.translate_text(
        "The red\ndoor is new.\nThe book is new.",
        source_lang="EN",
        target_lang="DE",
        split_sentences="nonewlines",
    )
    assert result.text == "Die rote\nTür ist neu.\nDas Buch ist neu."


def test_a_document(server, client):
    (original := docx.Document()).add_paragraph("The book is new.")
    server.http.post("/v1/queues/default/pause", headers=bearer(server.ann))
    handle = client.translate_document_upload(
        libreoffice.saved(original), filename="a.docx", target_lang="DE"
    )
    path = f"/v2/document/{handle.document_id}/result"
    assert client.translate_document_get_status(handle).status.value == "queued"
    for key, ticket, status in (
        (server.ann, handle.document_key, 503),
        (server.ann, "x", 404),
        (server.bob, handle.document_key, 404),
    ):
        assert (
            server.http.post(path, data={"document_key": ticket}, headers=bearer(key)).status_code == status
        )
    server.http.post("/v1/queues/default/resume", headers=bearer(server.ann))
    eventually(lambda: client.translate_document_get_status(handle).done)
    assert client.translate_document_wait_until_done(handle).billed_characters == 16
    client.translate_document_download(handle, translated := io.BytesIO(), chunk_size=1 << 16)
    assert docx.Document(translated).paragraphs[0].text == "Das Buch ist neu."


def test_work_for_a_caller_who_has_hung_up_is_dropped(server):
    body = f"auth_key={server.ann}&text=await+later&target_lang=DE&profile=model"
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as caller:
        caller.sendall(
            f"POST /v2/translate HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        eventually(lambda: ["await later"] in server.batches)
    eventually(lambda: "POST /v2/translate 499" in server.log)
    (server.home / "later").touch()
