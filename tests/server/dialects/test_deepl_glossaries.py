from concurrent.futures import ThreadPoolExecutor

import deepl
import pytest
from deepl.api_data import MultilingualGlossaryDictionaryEntries as Dictionary

from tests.server.running import bearer, eventually


@pytest.fixture
def client(server):
    client = deepl.DeepLClient(server.ann, server_url=server.url)
    yield client
    for glossary in client.list_multilingual_glossaries():
        client.delete_multilingual_glossary(glossary)
    client.close()


def book(client, glossary, target="DE"):
    return client.translate_text(
        "The book is new.", source_lang="EN", target_lang=target, glossary=glossary
    ).text


def entries(client, glossary, source="EN", target="DE"):
    [found] = client.get_multilingual_glossary_entries(glossary, source, target).dictionaries
    return deepl.convert_tsv_to_dict(found.entries)


def test_version_2(server, client):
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


def test_each_dictionary_serves_its_own_direction(server, client):
    dictionaries = [Dictionary("EN", "DE", {"book": "Foliant"}), Dictionary("DE", "EN", {"Tor": "door"})]
    made = client.create_multilingual_glossary("Both", dictionaries)
    assert [(each.source_lang, each.target_lang, each.entry_count) for each in made.dictionaries] == [
        ("EN", "DE", 1),
        ("DE", "EN", 1),
    ]
    assert ("Foliant" in book(client, made), entries(client, made, "DE", "EN")) == (True, {"Tor": "door"})
    door = client.translate_text("The door is red.", source_lang="EN", target_lang="DE", glossary=made)
    assert door.text == "Die Tür ist rot."
    with pytest.raises(deepl.DeepLException, match="no dictionary from English into French"):
        book(client, made.glossary_id, "FR")
    assert client.list_glossaries() == []
    assert (
        server.http.get(f"/v3/glossaries/{made.glossary_id}", headers=bearer(server.bob)).status_code == 404
    )


def test_a_glossary_is_edited_under_its_id(client):
    made = client.create_multilingual_glossary("Old", [Dictionary("EN", "DE", {"book": "Foliant", "a": "b"})])
    assert "Foliant" in book(client, made)
    client.replace_multilingual_glossary_dictionary(made, Dictionary("EN", "DE", {"book": "Wälzer"}))
    client.update_multilingual_glossary_name(made, "New")
    client.update_multilingual_glossary_dictionary(made, Dictionary("EN", "DE", {"door": "Tor"}))
    [found] = client.list_multilingual_glossaries()
    assert (found.glossary_id, found.name, found.creation_time) == (
        made.glossary_id,
        "New",
        made.creation_time,
    )
    assert (entries(client, made), "Wälzer" in book(client, made)) == (
        {"book": "Wälzer", "door": "Tor"},
        True,
    )
    client.delete_multilingual_glossary_dictionary(made, source_lang="EN", target_lang="DE")
    assert client.get_multilingual_glossary(made.glossary_id).dictionaries == []
    with pytest.raises(deepl.GlossaryNotFoundException):
        entries(client, made)


def test_edits_at_once_lose_no_term(server, client):
    made = client.create_multilingual_glossary("Busy", [Dictionary("EN", "DE", {"a": "b"})])

    def add(term):
        fields = {"source_lang": "en", "target_lang": "de", "entries": f"{term}\tx"}
        path = f"/v3/glossaries/{made.glossary_id}"
        return server.http.patch(
            path, json={"dictionaries": [fields]}, headers=bearer(server.ann)
        ).status_code

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(add, "cdefghij")) == {200}
    assert set(entries(client, made)) == set("acdefghij")


def test_a_document_uses_a_dictionary(server, client):
    made = client.create_multilingual_glossary("Job", [Dictionary("EN", "DE", {"book": "Foliant"})])
    handle = client.translate_document_upload(
        "The book is new.", filename="a.txt", source_lang="EN", target_lang="DE", glossary=made
    )
    eventually(lambda: client.translate_document_get_status(handle).done)
    assert "Foliant" in client.translate_document_download(handle).text


def test_one_of_our_own_is_read_but_not_edited(server, client):
    server.http.put("/v1/glossaries/own", content="en,de\nbook,Foliant\n", headers=bearer(server.ann))
    assert entries(client, "own") == {"book": "Foliant"}
    with pytest.raises(deepl.DeepLException, match="replace it there"):
        client.update_multilingual_glossary_name("own", "Other")


EN_DE = {"source_lang": "en", "target_lang": "de", "entries": "a\tb"}


@pytest.mark.parametrize(
    ("dictionaries", "cause"),
    [
        (None, "dictionaries is missing"),
        (["a"], "a list of objects"),
        ([EN_DE, EN_DE], "two for the same"),
        ([{**EN_DE, "target_lang": "en-GB"}], "must differ"),
        ([{**EN_DE, "entries": "a\tb\nc"}], "line 2"),
    ],
)
def test_bad_dictionaries_are_refused(server, dictionaries, cause):
    fields = {"name": "Bad", "dictionaries": dictionaries}
    answer = server.http.post("/v3/glossaries", json=fields, headers=bearer(server.ann))
    assert (answer.status_code, cause in answer.json()["message"]) == (400, True)
