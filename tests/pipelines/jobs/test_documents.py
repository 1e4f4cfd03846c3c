import io
import json
import shutil
from contextlib import closing

import pytest

from dragoman import BlockingClient, BlockingDragoman, InputError
from dragoman.store import Database, lexicons, schema
from dragoman.store.jobs import retention
from tests.documents.markup.sphinx_projects import PREFIXED, project
from tests.documents.xml_rules.kit import rules, translate
from tests.pipelines.jobs.conftest import only_on
from tests.server.running import bearer, refusal
from tests.support.paths import SAMPLES

one_database = only_on("sqlite")

TABLE = "sku,name,note\nA1,a red car,keep\nB2,a bad car,keep\nC3,a blue car,keep\n"


def named(name, content):
    file = io.BytesIO(content.encode())
    file.name = name
    return file


def test_a_tables_rows_are_items_and_a_failed_one_stays_as_it_was(server, client, stack):
    (server.home / "broken").touch()
    stack.callback((server.home / "broken").unlink)
    job = client.submit_file(named("t.csv", TABLE), profile="fragile", columns=["Name"], id_column="sku")
    job = client.wait(job)
    assert (job.total, job.failed, job.output) == (3, 1, "csv")
    assert [(each.id, each.text) for each in client.results(job)] == [
        ("A1", "A RED CAR"),
        ("B2", None),
        ("C3", "A BLUE CAR"),
    ]
    assert refusal(server.http.get(f"/v1/jobs/{job.id}/file"))[:2] == (409, "conflict")
    answer = server.http.get(f"/v1/jobs/{job.id}/file?partial=true")
    assert answer.text == TABLE.replace("a red car", "A RED CAR").replace("a blue car", "A BLUE CAR")
    assert answer.headers["content-type"].startswith("text/csv")


@one_database
def test_a_warning_that_arises_as_the_file_is_written_comes_with_it(server, client, tmp_path):
    (original := tmp_path / "a.json").write_text('{"a": "Move %s to %d now"}')
    done = server.run("jobs", "submit", original, "--profile", "backwards", "-o", tmp_path / "b.json")
    assert (done.returncode, done.stderr.count("(message_kept)")) == (0, 1), done.stderr
    job = done.stdout.strip()
    assert [each.warnings for each in client.results(job)] == [()]
    assert client.download(job, tmp_path / "c.json") == ["message_kept"]


@one_database
def test_a_jobs_file_replaces_its_own_kind_but_not_peoples_work(server, tmp_path):
    (original := tmp_path / "en.json").write_text('{"a": "Save the file"}')
    command = ["jobs", "submit", original, "--profile", "backwards", "-o", output := tmp_path / "de.json"]
    assert [server.run(*command).returncode for _ in range(2)] == [0, 0]
    output.write_text('{"a": "Sichern"}')
    done = server.run(*command)
    assert (done.returncode, "people's work" in done.stderr, "Sichern" in output.read_text()) == (
        2,
        True,
        True,
    )
    assert (server.run(*command, "--overwrite").returncode, "Sichern" in output.read_text()) == (0, False)


def test_a_file_of_several_parts_is_kept_whole_and_purged_with_its_job(server, client, tmp_path):
    table = "text,data\n" + "".join(f"row {number},{'7' * 1000}\n" for number in range(2500))
    job = client.wait(client.submit_file(named("t.csv", table), profile="echo", columns=["text"]))
    client.download(job, tmp_path / "t.csv")
    assert (job.total, (tmp_path / "t.csv").read_text() == table) == (2500, True)
    with closing(Database(server.env["DRAGOMAN_SERVER__DATABASE"])) as database:
        with database.reading() as connection:
            before = len(connection.execute(schema.originals.select()).all())
        client.delete(job)
        while retention.purge(database):
            pass
        with database.reading() as connection:
            assert len(connection.execute(schema.originals.select()).all()) == before - 3


@one_database
def test_a_folder_is_the_same_from_jobs_as_in_the_process(server, tmp_path):
    shutil.copytree(SAMPLES, folder := tmp_path / "in", ignore=shutil.ignore_patterns("*.fod?"))
    (folder / "plain.txt").write_text("Some words.\n")
    (folder / "none.json").write_text('{"number": 3}')
    (folder / "broken.json").write_text('{"a": ')
    (terms := tmp_path / "terms.csv").write_text("en,de\nwords,Wörter\nthe,das\n")
    done = server.run(
        "jobs", "submit", folder, "--profile", "echo", "--glossary", terms, "-o", tmp_path / "jobs"
    )
    assert (done.returncode, done.stderr.count("Not translated")) == (2, 1), done.stderr
    with BlockingDragoman(settings={"profiles": {"echo": {"translator": "echo"}}}) as dragoman:
        list(
            dragoman.translate_folder(
                folder, "de", source="en", profile="echo", glossary=terms, output=tmp_path / "here"
            )
        )
    there, here = (
        {path.name: path.read_bytes() for path in (tmp_path / door).iterdir()} for door in ("jobs", "here")
    )
    assert (there["plain.txt"].decode(), len(there)) == ("Some Wörter.\n", len(list(folder.iterdir())) - 1)
    assert [name for name in here if there[name] != here[name]] == []
    assert server.run("glossaries", "list", "--json").stdout == '{"glossaries": []}\n'


@one_database
@pytest.mark.parametrize(
    ("name", "content", "fields", "cause"),
    [
        ("t.csv", TABLE, {"column": "nmae"}, "did you mean name"),
        ("t.csv", TABLE, {"output": "docx"}, "its output can only be csv or txt"),
        ("t.csv", TABLE, {"format": "cvs"}, "unknown format"),
        ("t.csv", TABLE, {"glossary": "none"}, "there is no glossary named 'none'"),
        ("t.csv", "a,b\n" + "some words,more\n" * 9000 + '"never closed,x\n', {}, "line 9002"),
        ("t.json", json.dumps(["word " * 2000]), {}, "limits.characters"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_upload_leaves_no_job(server, client, name, content, fields, cause):
    answer = server.http.post(
        "/v1/jobs", files={"file": (name, content)}, data={"profile": "echo", "reference": "bad", **fields}
    )
    assert (cause in refusal(answer)[2], list(client.jobs(reference="bad"))) == (True, []), answer.text


def test_glossaries_and_memories_are_stored_for_one_tenant(server, client):
    stored = client.put_glossary("cars", named("terms.csv", "English;German\ncar;Wagen\nred;rot\n"))
    assert stored.pop("warnings") == []
    assert (stored["languages"], stored["entries"], client.glossaries()) == (["en", "de"], 2, [stored])
    form = server.http.put("/v1/memories/cars", files={"file": ("m.tsv", "Close it.\tSchließen.\n")})
    assert client.memories() == [server.http.get("/v1/memories/cars").json()]
    assert form.json() == client.memories()[0] | {"warnings": []}
    assert (
        server.http.get("/v1/glossaries/cars/entries").text.splitlines()[0]
        == '{"en": ["car"], "de": ["Wagen"]}'
    )
    asked = {"profile": "fragile", "glossary": "cars", "memory": "cars"}
    assert client.translate("A red car. Close it.", **asked)[0].text == "A rot Wagen. Schließen."
    with BlockingClient(server.url, server.bob) as other:
        assert other.glossaries() == other.memories() == []
        for attempt in (lambda: other.translate("A car", **asked), lambda: other.delete_glossary("cars")):
            with pytest.raises(InputError, match="there is no glossary named 'cars'"):
                attempt()
    assert server.http.get("/v1/glossaries/cars/entries", headers=bearer(server.bob)).status_code == 404
    client.put_glossary("cars", {"car": "Auto"})
    assert client.translate("A red car", **asked)[0].text == "A RED Auto"
    assert client.translate("A red car", profile="fragile", glossary={"red": "rot"})[0].text == "A rot CAR"
    client.delete_glossary("cars")
    client.delete_memory("cars")
    assert client.glossaries() == client.memories() == []


def test_a_job_keeps_the_glossary_that_it_was_given(server, client):
    client.pause("terms")
    jobs = []
    for term in ("Wagen", "Auto"):
        client.put_glossary("changing", {"car": term})
        jobs.append(client.submit(["a car"], profile="fragile", glossary="changing", queue="terms"))
    client.delete_glossary("changing")
    inline = {"text": "a car", "profile": "fragile", "glossary": {"car": "Karre"}, "queue": "terms"}
    first, again = (
        server.http.post("/v1/jobs", json=inline, headers={"Idempotency-Key": "terms"}) for _ in "12"
    )
    assert first.json()["id"] == again.json()["id"]
    jobs.append(first.json()["id"])

    def left_after_a_purge():
        with closing(Database(server.env["DRAGOMAN_SERVER__DATABASE"])) as database:
            with database.writing() as connection:
                connection.execute(
                    schema.lexicons.update().where(schema.lexicons.c.name.is_(None)).values(review=0)
                )
            list(lexicons.clean_up(database))
            with database.reading() as connection:
                return len(connection.execute(schema.lexicons.select()).all())

    before = left_after_a_purge()
    client.resume("terms")
    assert [each.text for job in jobs for each in client.results(client.wait(job))] == [
        "A Wagen",
        "A Auto",
        "A Karre",
    ]
    for job in jobs:
        client.delete(job)
    assert left_after_a_purge() == before - 3


@one_database
@pytest.mark.parametrize(
    ("name", "request_", "cause"),
    [
        ("a.csv", {"content": "a,b"}, "a name is up to 64"),
        ("x", {"content": "a,b\na,c"}, "line 2: its term has another translation"),
        ("x", {"content": b""}, "nothing in it"),
        ("x", {"json": {"a": 1}}, "are strings"),
    ],
)
def test_a_bad_glossary_is_not_stored(server, client, name, request_, cause):
    assert cause in refusal(server.http.put(f"/v1/glossaries/{name}", **request_))[2]
    assert client.glossaries() == []


@one_database
def test_a_request_cannot_name_a_file_of_the_servers(server, tmp_path):
    (path := tmp_path / "terms.csv").write_text("car,Wagen\n")
    assert refusal(server.post(server.ann, text="car", profile="echo", glossary=str(path)))[0] == 404


@one_database
def test_the_commands_store_list_and_remove(server):
    added = server.run("memories", "add", "old work", "-", stdin="en,de\nYes.,Ja.\n")
    assert added.stderr == "Stored old work: 1 entry in en, de\n"
    assert server.run("memories", "list").stdout.splitlines()[1].startswith("old work  en,de      1 ")
    assert [server.run("memories", "remove", "old work").returncode for _ in "12"] == [0, 2]


@one_database
def test_equal_units_get_the_translations_of_their_own_contexts(server, client, tmp_path):
    table = "key,en,de\nbutton,Open,Öffnen\nstate,Open,Offen\n"
    assert server.http.put("/v1/memories/senses", content=table).is_success
    strings = named("en.json", '{"button": "Open", "state": "Open"}')
    job = client.wait(client.submit_file(strings, profile="fragile", memory="senses"))
    assert server.http.get(f"/v1/jobs/{job.id}/file").json() == {"button": "Öffnen", "state": "Offen"}


@one_database
def test_a_jobs_targets_keep_their_regions(server, client):
    assert server.http.put("/v1/memories/swiss", content="en,de-DE,de-CH\nbike,Fahrrad,Velo\n").is_success
    strings = named("en.json", '{"a": "bike"}')
    job = client.wait(client.submit_file(strings, "de_DE,de-CH", profile="fragile", memory="swiss"))
    assert job.target == ("de-DE", "de-CH")
    files = [server.http.get(f"/v1/jobs/{job.id}/file?target={each}") for each in ("de-ch", "de")]
    assert [each.json()["a"] for each in files] == ["Velo", "Fahrrad"]
    assert "en.de-CH.json" in files[0].headers["content-disposition"]


@one_database
def test_a_request_may_name_a_context(server, client):
    assert server.http.put("/v1/memories/named", content="key,en,de\na,Open,Auf\nb,Open,Offen\n").is_success
    results = [client.translate("Open", profile="fragile", memory="named", context=each) for each in "ab"]
    assert [each.text for [each] in results] == ["Auf", "Offen"]


SHOP = "<shop><sku>red car</sku><name>a red car</name><img alt='a car'/></shop>"
RULES = rules(translate("//sku", "no"))


def test_a_job_keeps_its_rules_for_xml(server, client, tmp_path):
    (its := tmp_path / "shop.its").write_text(RULES, encoding="utf-16")
    job = client.submit_file(named("a.xml", SHOP), profile="fragile", its=its, elements=["shop", "@alt"])
    its.unlink()
    client.download(client.wait(job), tmp_path / "b.xml")
    assert (tmp_path / "b.xml").read_text() == SHOP.replace("a red car", "A RED CAR").replace(
        "a car", "A CAR"
    )


@one_database
def test_rules_over_http(server):
    def post(rules, content=SHOP):
        return server.http.post(
            "/v1/jobs?profile=echo", data={"its": rules}, files={"file": ("a.xml", content)}
        )

    assert post(RULES).json()["total"] == 1
    assert "the ITS rules, line 1: a translateRule has XPath" in post(rules(translate("[", "no"))).text
    assert refusal(post(RULES + " " * 100_000))[0] == 400
    answer = server.http.post("/v1/jobs", json={"text": "Hi", "profile": "echo", "element": "a"})
    assert "only an uploaded file takes the field element" in answer.text


@one_database
def test_in_a_folder_rules_and_elements_are_for_the_files_that_take_them(server, tmp_path):
    (folder := tmp_path / "in").mkdir()
    files = {
        "a.xml": SHOP,
        "b.txt": "a car",
        "c.xml": "<chapter lang='de'><para>a car</para><sku>car</sku></chapter>",
    }
    for name, content in files.items():
        (folder / name).write_text(content)
    (its := tmp_path / "shop.its").write_text(RULES)
    options = ["--profile", "fragile", "--its", its, "--element", "name"]
    done = server.run("jobs", "submit", folder, *options, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    written = {name: (tmp_path / "out" / name).read_text() for name in files}
    assert written["a.xml"] == SHOP.replace("a red car", "A RED CAR")
    assert (written["b.txt"], written["c.xml"].partition(">")[2]) == (
        "A CAR",
        "<para>A CAR</para><sku>car</sku></chapter>",
    )


@one_database
@pytest.mark.parametrize("part", ["", "works.rst"], ids=["in a folder", "alone"])
def test_a_sphinx_page_keeps_the_labels_of_its_titles(server, tmp_path, part):
    folder = project(tmp_path / "en", PREFIXED, ":ref:`works:Tools`")
    (output := tmp_path / "de").mkdir()
    (terms := tmp_path / "terms.csv").write_text("en,de\nTools,Werkzeug\n")
    server.run("jobs", "submit", folder / part, "--profile", "echo", "--glossary", terms, "-o", output / part)
    assert "\n.. _works\\:tools:\n\nWerkzeug\n" in (output / "works.rst").read_text()


@one_database
def test_a_page_may_have_more_labels_than_a_url_holds(client):
    labels = [f"reference/questions:how do i change the setting number {n}?" for n in range(3000)]
    job = client.submit_file(named("a.rst", "Doors\n=====\n"), profile="echo", labels=labels)
    assert client.wait(job).state == "done"
    with pytest.raises(InputError, match="500,000 characters"):
        client.submit_file(named("a.rst", "Doors\n=====\n"), profile="echo", labels=labels * 4)


@one_database
def test_one_label_may_be_given_as_a_string(client, tmp_path):
    page = named("a.rst", "Straße\n======\n")  # Its capitals are another name.
    job = client.submit_file(page, profile="fragile", labels="a:Straße")
    client.download(client.wait(job), tmp_path / "b.rst")
    assert (tmp_path / "b.rst").read_text().startswith(".. _a\\:straße:\n\nSTRASSE\n")
