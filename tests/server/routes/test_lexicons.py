"""What a caller hears when it stores a glossary or a memory."""

import io
import json

import pytest

from dragoman import BlockingClient
from tests.documents.test_entries import FIRST, PO, compiled, workbook
from tests.server.running import refusal

TABLE = """en,fr
The café on the corner,Le café du coin
A “naïve” idea,Une idée très naïve
burnt cream,crème brûlée
"""


@pytest.mark.parametrize(("kind", "plural"), [("glossary", "glossaries"), ("memory", "memories")])
@pytest.mark.parametrize(("encoding", "codes"), [("utf-8", []), ("cp1252", ["encoding_guessed"])])
def test_an_encoding_that_was_guessed_is_named(server, tmp_path, kind, plural, encoding, codes):
    (file := tmp_path / "terms.csv").write_bytes(TABLE.encode(encoding))
    with BlockingClient(server.url) as client:
        stored = getattr(client, f"put_{kind}")("old", file)
        done = server.run(plural, "add", "old", file, "--server", server.url)
        getattr(client, f"delete_{kind}")("old")
    assert (stored["entries"], [warning["code"] for warning in stored["warnings"]]) == (3, codes)
    notices = [f"Warning: {warning['message']}" for warning in stored["warnings"]]
    assert (done.returncode, done.stderr.splitlines()) == (0, [*notices, "Stored old: 3 entries in en, fr"])


@pytest.mark.parametrize(
    ("content", "languages"),
    [
        (FIRST.encode(), {"en-US", "de-DE"}),
        (compiled(PO), {"source", "de-DE"}),
        (workbook([["English", "German"], ["Open the door.", "Öffne die Tür."]]), {"en", "de"}),
    ],
    ids=["xliff", "mo", "xlsx"],
)
def test_an_upload_is_known_by_its_content(server, tmp_path, content, languages):
    (file := tmp_path / "upload").write_bytes(content)
    with BlockingClient(server.url) as client:
        stored = client.put_memory("unnamed", file)
        client.delete_memory("unnamed")
    assert set(stored["languages"]) == languages


OPEN = {"en": "Open", "de": "Öffnen"}
AS_LISTED = {"en": ["Open"], "de": ["Öffnen"]}


@pytest.fixture
def path(server):
    yield "/v1/memories/edited/entries"
    for plural in ("memories", "glossaries"):
        server.http.delete(f"/v1/{plural}/edited")


def listed(server, path, **query):
    return list(map(json.loads, server.http.get(path, params=query).text.splitlines()))


@pytest.mark.parametrize(
    "body",
    [
        {"json": OPEN},
        {"json": AS_LISTED},
        {"json": [{"en": "Open", "de": "Offen"}, {"English": " Open ", "deu": "Öffnen", "context": None}]},
        {"json": {"entries": [OPEN]}},
        {"content": json.dumps([OPEN], indent=2)},
        {"content": f"{json.dumps(OPEN)}\n{json.dumps(AS_LISTED)}\n"},
        {"content": "en,de\nOpen,Öffnen\n"},
        {"files": {"file": ("a.csv", "en,de\nOpen,Öffnen\n")}},
    ],
)
def test_entries_are_taken_in_any_shape_and_serve_the_next_request(server, path, body):
    assert server.http.post(path, **body).json()["entries"] == 1
    server.http.post(path, json={"en": "Open", "de": "Auf"})
    assert server.texts(text="Open", profile="model", memory="edited") == ["Auf"]
    receipt = server.http.post(path, **body).json()
    assert (receipt["entries"], receipt["languages"], listed(server, path)) == (1, ["en", "de"], [AS_LISTED])
    assert server.texts(text="Open", profile="model", memory="edited") == ["Öffnen"]


def test_put_takes_json_however_it_is_labelled_but_not_an_entry_for_the_whole(server, path):
    whole, save = path.removesuffix("/entries"), {"en": ["Save"], "de": ["Sichern"]}
    for entries in ([AS_LISTED], [AS_LISTED, save]):
        server.http.put(whole, content="\n".join(map(json.dumps, entries)))
        assert listed(server, path) == entries
    for body, cause in [(json.dumps(OPEN), "POST it"), (str(OPEN), "not valid JSON"), ("[]", "is empty")]:
        assert cause in refusal(server.http.put(whole, content=body))[2]
    assert listed(server, path) == entries
    server.http.put(whole, params={"source": "en", "target": "de"}, content='{"Open": "Öffnen"}')
    assert listed(server, path) == [AS_LISTED]


def test_entries_with_no_languages_get_the_callers_or_a_warning(server, path):
    with BlockingClient(server.url) as client:
        client.add_to_memory("edited", {"source": "Open", "target": "Öffnen"}, source="en", target="de")
        [warning] = client.add_to_memory("edited", {"source": "Quit", "target": "Ende"})["warnings"]
        assert warning["message"].endswith("from en into de")
        client.add_to_memory("edited", io.BytesIO(b"Open,Ouvrir"), source="en", target="French")
    assert [list(entry) for entry in listed(server, path)] == [["en", "de"], ["en", "de"], ["en", "fr"]]
    assert "give --from and --to" in refusal(server.http.post(path, content="Save,Sichern"))[2]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "needs a text and its translation"),
        ({"en": "Open", "context": "menu"}, "needs a text and its translation"),
        ([OPEN, {"en": "Save", "de": " "}], "entry 1's de must be a string that is not empty"),
        ([OPEN, "Save"], "entry 1 must be an object"),
        ({"Open the door": "Öffne die Tür"}, "unknown language 'Open the door'"),
        (OPEN | {"english": "Open"}, "has en twice"),
        (OPEN | {"source": "en"}, "source or target beside languages"),
        (OPEN | {"exact": True}, "a memory does not take"),
        ({"entries": [OPEN], "context": "menu"}, "must be the only field"),
        ({"en": "Open", "de": "\ud800"}, "lone surrogate"),
    ],
)
def test_a_bad_entry_is_named_and_nothing_is_stored(server, path, body, cause):
    answer = server.http.post(path, content=json.dumps(body), headers={"content-type": "application/json"})
    assert (answer.status_code, cause in refusal(answer)[2]) == (400, True), answer.text
    assert server.http.get(path).status_code == 404


def test_entries_are_searched_paged_and_deleted(server, path):
    entries = [{"en": [f'Say "{number}"'], "de": [f"Große {number}"]} for number in range(1200)]
    entries.append({"en": ["Open"], "de": ["Öffnen"], "context": ["Menu"]})
    assert server.http.post(path, json=entries).json()["languages"] == ["en", "de"]
    assert listed(server, path, offset=1198, limit=2) == entries[1198:1200]
    assert listed(server, path, q='GROSSE "119', offset=1, limit=2) == entries[1190:1192]
    assert (listed(server, path, q="menu öff"), listed(server, path, q="context")) == (entries[-1:], [])
    assert refusal(server.http.delete(path, params=OPEN))[:2] == (404, "not_found")
    assert server.http.delete(path, params=OPEN | {"context": "Menu"}).json()["entries"] == 1200
    assert server.http.request("DELETE", path, json=entries).json()["entries"] == 0
    assert server.texts(text="Open", profile="shout", target="de", memory="edited") == ["OPEN de"]


def test_a_glossary_of_deepls_keeps_its_directions(server):
    pair = {"source_lang": "EN", "target_lang": "DE"}
    made = server.http.post("/v2/glossaries", json={"name": "Cars", "entries": "car\tWagen", **pair}).json()
    path, theirs = f"/v1/glossaries/{made['glossary_id']}/entries", f"/v3/glossaries/{made['glossary_id']}"
    server.http.post(path, json=[{"en": "car", "de": "Auto"}, {"de": "Wagen", "en": "cart"}])
    assert "DeepL client" in refusal(server.http.post(path, json={"en": ["a", "b"], "de": "c"}))[2]
    assert [each["entry_count"] for each in server.http.get(theirs).json()["dictionaries"]] == [1, 1]
    assert (
        server.http.get(f"{theirs}/entries", params=pair).json()["dictionaries"][0]["entries"] == "car\tAuto"
    )
    server.http.delete(theirs)


def test_the_command_merges_files_and_replaces_only_if_told(server, path, tmp_path):
    tables = {
        "old": "en,de\nOpen,Auf\nSave,Sichern",
        "new": "Open,Öffnen",
        "more": "en,de\nQuit,Ende",
        "bad": "a",
    }
    for name, table in tables.items():
        (tmp_path / name).write_text(table)

    def add(*names, options=()):
        files = [tmp_path / name for name in names]
        done = server.run("memories", "add", "edited", *files, *options, "--server", server.url)
        return done.stderr.strip(), [entry["de"][0] for entry in listed(server, path)]

    said, left = add("old", "new")
    assert (said.splitlines()[-1], left) == ("Stored edited: 2 entries in en, de", ["Sichern", "Öffnen"])
    assert "taken as translations from en into de" in said
    assert add("more")[1] == ["Sichern", "Öffnen", "Ende"]
    said, left = add("old", "bad", options=["--replace"])
    assert ("bad: nothing in it" in said, left) == (True, ["Sichern", "Öffnen", "Ende"])
    assert add("more", options=["--replace"])[1] == ["Ende"]


def test_the_client_edits_entries(server, path):
    with BlockingClient(server.url) as client:
        assert client.add_to_glossary("edited", OPEN | {"exact": True})["entries"] == 1
        assert client.add_to_memory("edited", iter([OPEN, {"en": "A\u2028b", "de": "c"}]))["entries"] == 2
        assert list(client.glossary_entries("edited")) == [AS_LISTED | {"exact": ["true"]}]
        assert list(client.memory_entries("edited", "C")) == [{"en": ["A\u2028b"], "de": ["c"]}]
        assert client.delete_from_glossary("edited", {"en": "Open"})["entries"] == 0
        assert client.delete_from_memory("edited", [OPEN])["entries"] == 1


def test_an_export_is_the_same_memory_again(server, path, tmp_path):
    entries = [OPEN | {"de": "Auf"}, {"en-US": "A\x07 & b", "de_ch": "c", "context": "menu"}]
    for added in (entries, OPEN):
        server.http.post(path, json=added)
    before = listed(server, path)
    assert before == [{"en-US": ["A\x07 & b"], "de-CH": ["c"], "context": ["menu"]}, AS_LISTED]

    def run(*arguments):
        return server.run("memories", *arguments, "--server", server.url)

    assert "in the format tmx" in run("export", "edited", "-o", tmp_path / "a.docx").stderr
    assert "no memory named" in run("export", "missing", "-o", tmp_path / "a.tmx").stderr
    assert not list(tmp_path.iterdir())
    assert run("export", "edited", "-o", tmp_path / "a.tmx").returncode == 0
    assert run("add", "edited", tmp_path / "a.tmx", "--replace").returncode == 0
    assert listed(server, path) == before


def test_an_export_may_name_the_languages(server, path, tmp_path):
    with BlockingClient(server.url) as client:
        client.put_glossary("edited", {"Open": "Öffnen"})
        client.export_glossary("edited", file := tmp_path / "a.tbx", source="English", target="de")
        client.put_glossary("edited", file)
        assert list(client.glossary_entries("edited")) == [AS_LISTED]
