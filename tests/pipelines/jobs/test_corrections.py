"""Correcting a job's results, and guarding what people have changed in its downloads."""

import json

import pytest

from dragoman import BlockingClient, InputError
from dragoman.errors import Conflict
from tests.pipelines.files.test_reviews import runs, word
from tests.pipelines.jobs.conftest import only_on

REPORT = word(["Open the ", "red", " door now."], ["Close"], ["Close"], ["Hello {name}, good day."])


@pytest.fixture(scope="module")
def key(server):
    """That of a tenant of its own, whose memories no other test sees."""
    return server.key("reviewer")


@pytest.fixture
def client(server, key):
    with BlockingClient(server.url, key) as client:
        yield client


@pytest.fixture
def finish(client, tmp_path):
    def finish(name, content, **options):
        (path := tmp_path / name).write_bytes(content)
        return client.wait(client.submit_file(path, **{"profile": "echo", **options}))

    return finish


def downloaded(client, job, path):
    client.download(job, path)
    return path.read_bytes()


def test_a_correction_changes_the_results_and_the_file_and_teaches_the_memory(client, finish, tmp_path):
    job = finish("report.docx", REPORT)
    assert next(iter(client.segments(job))).original == "Open the <1>red</1> door now."
    client.correct(job, 0, "<1>Jetzt</1> die rote Tür öffnen.", tagged=True, memory="taught")
    result = client.correct(job, 2, "Zu <b> & so", target="de")
    assert (result.text, result.engine) == ("Zu <b> & so", "review")
    assert list(client.results(job))[2] == result
    assert [each.reviewed for each in client.segments(job)] == [True, False, True, False]
    first = [("Jetzt", True), (" die rote Tür öffnen.", False)]
    assert runs(downloaded(client, job, tmp_path / "a.docx"))[:3] == [
        first,
        [("Close", False)],
        [("Zu <b> & so", False)],
    ]

    asked = ["Open the red door now.", "Open the blue door now."]
    exact, near = client.translate(asked, profile="echo", memory="taught")
    assert (exact.text, exact.match) == ("Jetzt die rote Tür öffnen.", 100)
    assert 80 < near.match < 100
    again = finish("again.docx", REPORT, memory="taught")
    assert runs(downloaded(client, again, tmp_path / "b.docx"))[0] == first


@only_on("sqlite")
def test_plain_text_keeps_the_formatting_on_its_words(client, finish, tmp_path):
    job = finish("report.docx", REPORT)
    client.correct(job, 0, "Now, please, open the big red door!")
    assert runs(downloaded(client, job, tmp_path / "a.docx"))[0] == [
        ("Now, please, open the big ", False),
        ("red", True),
        (" door!", False),
    ]


@only_on("sqlite")
def test_each_sentence_is_learnt_and_similar_segments_are_offered_it(client, finish):
    job = finish("a.md", b"Wait 5 days. Then call us.\n\nWait 7 days.\n")
    assert client.suggestions(job, 1, memory="sentences").matches == ()
    client.correct(job, 0, "Warte 5 Tage. Ruf dann an.", memory="sentences")
    offered = client.suggestions(job, 1, memory="sentences")
    assert (offered.text, bool(offered.matches)) == ("Warte 7 Tage.", True)


@only_on("sqlite")
def test_a_correction_that_would_break_a_string_changes_nothing(client, finish):
    job = finish("a.json", b'["Hello {name}", "Move %s to %d", "<b>Save</b> now"]')
    before = list(client.results(job))
    for index, text, cause in [
        (0, "Hallo", "the placeholder {name} is missing"),
        (0, "{name} und {other}", "{other} is not in the source"),
        (0, " ", "text is empty"),
        (0, "{name} & <Weiter>", "read this < as code"),
        (2, "<1>Ja</1>|Nein", r"read this \| as code"),
        (1, "%d von %s", "filled in by their order"),
        (2, "Jetzt speichern", "keep each of its tags"),
        (2, "<1>Jetzt speichern", "the code <1> is not closed"),
        (2, "</1>Jetzt<1> speichern", "does not close"),
        (3, "Zu weit", "there is no result 3"),
    ]:
        with pytest.raises(InputError, match=cause):
            client.correct(job, index, text, tagged=True, memory="never")
    assert list(client.results(job)) == before
    assert "never" not in [each["name"] for each in client.memories()]


@only_on("sqlite")
def test_a_corrected_entry_of_a_catalogue_is_not_fuzzy(client, finish, tmp_path):
    job = finish("a.po", b'msgid "&Open"\nmsgstr ""\n\nmsgid "A door"\nmsgstr ""\n', profile="backwards")
    client.correct(job, 0, "Ö&ffnen")
    written = downloaded(client, job, tmp_path / "de.po").decode()
    assert 'msgstr "Ö&ffnen"' in written
    assert 'fuzzy\nmsgid "&Open' not in written
    assert 'fuzzy\nmsgid "A door' in written


@only_on("postgres")
def test_a_failed_text_may_be_corrected_but_only_by_its_tenant(server, client):
    (broken := server.home / "broken").touch()
    job = client.wait(client.submit(["A bad one, %s."], profile="fragile"))
    broken.unlink()
    with BlockingClient(server.url, server.bob) as other, pytest.raises(InputError, match="no such job"):
        other.correct(job, 0, "Fremd, %s.")
    with pytest.raises(InputError, match="%s is missing"):
        client.correct(job, 0, "Gut.")
    assert (job.state, client.correct(job, 0, "Gut, %s.").error) == ("failed", None)
    mended = client.job(job)
    assert (mended.state, mended.done, mended.failed) == ("done", 1, 0)


@only_on("sqlite")
def test_an_item_that_waits_has_nothing_to_correct(client):
    client.pause("corrections")
    job = client.submit(["One."], profile="echo", queue="corrections")
    with pytest.raises(InputError, match="no result to correct"):
        client.correct(job, 0, "Eins.")
    client.delete(job)
    client.resume("corrections")


@only_on("postgres")
def test_a_job_goes_out_as_xliff_and_comes_back(client, finish, tmp_path):
    job, review = finish("report.docx", REPORT), tmp_path / "review.xlf"
    sent = downloaded(client, job, review).decode()
    client.correct(job, 3, "Guten Tag, {name}.")
    before, _, after = sent.rpartition(">Close</target>")
    review.write_text(f"{before}>Zu</target>{after}")
    assert client.import_review(job, review, memory="returned").reviewed == 1
    assert [each.text for each in client.results(job)][1:] == ["Close", "Zu", "Guten Tag, {name}."]
    assert next(each for each in client.memories() if each["name"] == "returned")["entries"] == 1
    with pytest.raises(Conflict, match="--overwrite"):
        client.download(job, review)
    with pytest.raises(InputError, match="the review of another document"):
        client.import_review(finish("a.md", b"Something else.\n"), review)


@only_on("sqlite")
def test_what_comes_back_unchanged_undoes_no_later_correction(client, finish, tmp_path):
    client.add_to_memory("later", {"en": "Matched", "de": "Alt"})
    job = finish("a.md", b"Matched\n\nCorrected\n\nConfirmed\n\nEdited. Twice.\n", memory="later")
    client.correct(job, 1, "Alt")
    sent = downloaded(client, job, review := tmp_path / "review.xlf").decode()
    for index in range(4):
        client.correct(job, index, "Neu", memory="later")
    confirmed = sent.replace("needs-review-translation", "signed-off")
    review.write_text(confirmed.replace("Edited. Twice.</target>", "Anders. Zweimal.</target>"))
    receipt = client.import_review(job, review, memory="later")
    assert (receipt.reviewed, [each.message[-6:] for each in receipt.warnings]) == (1, [": 2, 3"])
    assert [each.text for each in client.results(job)] == ["Neu", "Neu", "Neu", "Anders. Zweimal."]

    for name, matched in (("later", "Neu"), ("fresh", "Matched")):
        client.add_to_memory(name, review)
        found = client.translate(["Matched", "Twice."], profile="echo", memory=name)
        assert [each.text for each in found] == [matched, "Zweimal."]


@only_on("sqlite")
def test_a_download_replaces_only_what_it_wrote_itself(client, finish, tmp_path):
    job, path = finish("en.json", b'{"a": "One"}'), tmp_path / "de.json"
    client.download(job, path)
    client.correct(job, 0, "Eins")
    assert json.loads(downloaded(client, job, path)) == {"a": "Eins"}
    path.write_text('{"a": "Eins!"}')
    with pytest.raises(Conflict, match="people's work"):
        client.download(job.id, path)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["de.json", "en.json"]
    assert "Eins!" in path.read_text()
    client.download(job, path, overwrite=True)
    assert "Eins!" not in path.read_text()
