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


def test_glossaries(server, client):
    made = client.create_glossary("Näme / 1", "EN", "DE", {"book": "Foliant", "de": "en", 'a "b"': "c"})
    other = client.create_glossary_from_csv(
        "Näme / 1", "EN", "DE", '"nuts, bolts",Teile,EN,DE\ncat,chat,EN,FR'
    )
    assert (made.name, made.entry_count, made.ready, made.source_lang, other.entry_count) == (
        "Näme / 1",
        3,
        True,
        "EN",
        1,
    )
    assert client.get_glossary(made.glossary_id).creation_time == made.creation_time
    assert client.get_glossary_entries(made) == {"book": "Foliant", "de": "en", 'a "b"': "c"}
    assert (
        "Foliant"
        in client.translate_text("The book is new.", source_lang="EN", target_lang="DE", glossary=made).text
    )
    assert ("en", "de") in {
        (each.source_lang.lower(), each.target_lang.lower()) for each in client.get_glossary_languages()
    }
    assert (
        server.http.get(f"/v2/glossaries/{made.glossary_id}", headers=bearer(server.bob)).status_code == 404
    )
    client.delete_glossary(made)
    assert [each.glossary_id for each in client.list_glossaries()] == [other.glossary_id]
    with pytest.raises(deepl.GlossaryNotFoundException):
        client.get_glossary(made.glossary_id)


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
