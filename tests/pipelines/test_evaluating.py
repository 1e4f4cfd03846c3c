"""`Dragoman.evaluate`, with translators that the tests control."""

import pytest

from dragoman import BlockingDragoman, DragomanError, InputError, Report
from dragoman.pipelines.evaluating.trial import contenders
from tests.support.fakes import FAKES

COLOURS = {"red": "rote", "green": "grüne", "old": "alte", "new": "neue", "small": "kleine"}
THINGS = {"door": "Tür", "pump": "Pumpe", "lamp": "Lampe", "hatch": "Luke"}
TEST = {
    f"The {colour} {thing} is not here.": f"Die {farbe} {ding} ist nicht hier."
    for colour, farbe in COLOURS.items()
    for thing, ding in THINGS.items()
}
BOTH = {"source": "en", "profiles": ["echo", "fake"]}


def write_table(path, pairs, header="en,de"):
    path.write_text("\n".join([header, *map(",".join, pairs.items())]), encoding="utf-8")
    return path


@pytest.fixture
def test_file(tmp_path):
    return write_table(tmp_path / "test.csv", TEST)


def warnings_of(report):
    return {each.code: each.message for each in report.warnings}


@pytest.mark.parametrize(
    ("profiles", "engines", "names"),
    [
        ((), (), ["default"]),
        ("legal", (), ["default", "legal"]),
        ((), ["base", "base"], ["default", "base"]),
        (["legal"], ["acme@2"], ["legal", "acme@2"]),
        (["acme"], ["acme"], ["profile acme", "acme"]),
        ((), "default", ["default", "engine default"]),
    ],
)
def test_the_default_model_is_the_baseline_unless_two_are_named(profiles, engines, names):
    assert [each.name for each in contenders(profiles, engines)] == names


def test_profiles_are_scored_and_the_page_is_written(faked, engine, test_file, tmp_path):
    engine.answer = TEST.get
    report = faked.evaluate(test_file, "German", output=tmp_path / "report.html", **BOTH)
    echo, fake = report.systems
    assert isinstance(report, Report)
    assert (report.target, report.pairs, fake.chrf, fake.ter, fake.engine) == ("de", 20, 100, 0, "fake")
    assert echo.chrf < 30
    assert fake.p_value < 0.01
    assert list(warnings_of(report)) == ["small_test"]
    assert "Evaluation on test.csv" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_progress_runs_once_through_all_systems(engine, test_file):
    told = []
    with BlockingDragoman(settings=FAKES, progress=lambda _, done, total: told.append(done / total)) as own:
        own.evaluate(test_file, "de", **BOTH)
    assert told == sorted(told)
    assert told[-1] == 1


def test_a_sentence_that_fails_is_empty_and_is_not_quoted(faked, engine, test_file):
    engine.answer = {source: target for source, target in TEST.items() if "hatch" not in source}.__getitem__
    report = faked.evaluate(test_file, "de", **BOTH)
    assert report.systems[1].empty == 5
    said = warnings_of(report)["sentences_failed"]
    assert said.startswith("fake failed on 5 sentences, scored as empty; the first is pair 4")
    assert "hatch" not in said


def test_a_system_that_fails_on_everything_gets_no_score(faked, engine, test_file, tmp_path):
    engine.answer = {}.__getitem__
    with pytest.raises(DragomanError, match="fake translated none of the test"):
        faked.evaluate(test_file, "de", output=tmp_path / "report.html", **BOTH)
    assert list(tmp_path.iterdir()) == [test_file]


def test_a_memory_and_a_glossary_are_applied_and_measured(faked, engine, test_file, tmp_path):
    memory = write_table(tmp_path / "memory.csv", dict(list(TEST.items())[:2]))
    report = faked.evaluate(test_file, "de", memory=memory, glossary={"hatch": "Luke"}, **BOTH)
    assert (report.bands[0].pairs, report.bands[0].chrf) == (2, (100, 100))
    assert (report.terms.origin, report.terms.expected) == ("glossary", 5)
    assert report.systems[1].term_accuracy == 100
    assert "2 of the test's 20 sources word for word" in warnings_of(report)["test_in_memory"]
    assert "no_terms" in warnings_of(faked.evaluate(test_file, "de", glossary={"valve": "Ventil"}, **BOTH))


def test_a_profiles_own_memory_is_pointed_out(engine, test_file):
    profiles = FAKES["profiles"] | {"fake": {"translator": "fake", "memory": str(test_file)}}
    with BlockingDragoman(settings=FAKES | {"profiles": profiles}) as own:
        report = own.evaluate(test_file, "de", **BOTH)
    assert "fake took 20 translations from its own memory" in warnings_of(report)["test_in_memory"]


def test_two_aligned_files_are_a_test(faked, engine, tmp_path):
    (tmp_path / "test.en").write_text("\n".join(TEST), encoding="utf-8")
    (tmp_path / "test.de").write_text("\n".join(TEST.values()), encoding="utf-8")
    engine.answer = TEST.get
    assert faked.evaluate([tmp_path / "test.en", tmp_path / "test.de"], "de", **BOTH).systems[1].chrf == 100


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"files": "missing.csv"}, "cannot read missing.csv"),
        ({"files": "."}, "cannot read"),
        ({"files": []}, "give a test file"),
        ({"files": "swapped.csv"}, "swap --from and --to"),
        ({"target": "fr"}, "no translations from English into French"),
        ({"target": "en"}, "different languages"),
        ({"target": "de,fr"}, "language"),
        ({"profiles": ["fake", "nope"]}, "unknown profile"),
        ({"profiles": "fake", "engines": "nope"}, "engine"),
        ({"memory": "missing.tmx"}, "cannot read the memory"),
        ({"output": "test.csv"}, "is the input"),
        ({"output": "memory.html", "memory": "memory.html"}, "is the input"),
        ({"output": "report.pdf"}, "must end in .html"),
        ({"output": "missing/report.html"}, "cannot write"),
    ],
)
@pytest.mark.usefixtures("test_file")
def test_bad_input_is_refused_before_any_translation(faked, engine, tmp_path, monkeypatch, change, said):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "swapped.csv", TEST, "de,en")
    write_table(tmp_path / "memory.html", TEST)
    with pytest.raises(InputError, match=said):
        faked.evaluate(**{"files": "test.csv", "target": "de"} | BOTH | change)
    assert engine.saw == []
