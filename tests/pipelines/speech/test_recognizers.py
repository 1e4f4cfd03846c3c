"""Which recogniser hears what."""

from dataclasses import replace

import pytest

from dragoman import BlockingDragoman
from dragoman.models import Library, Need, catalogue
from dragoman.settings import ModelSettings
from tests.support.speech import HELLO, pcm, save, silence

BASE, SMALL, TURBO = (f"openai/whisper-{size}" for size in ("base", "small", "large-v3-turbo"))
TINY = "openai/whisper-tiny"


def choices(folder, language, *, live=False, device="cpu", **settings):
    library = Library(folder, ModelSettings(**settings))
    need = library.recognition(language, device, live=live)
    return [entry.name for entry in catalogue.choices(need, library.preference)]


@pytest.mark.parametrize(
    ("language", "options", "first"),
    [
        ("en", {}, BASE),
        (None, {}, BASE),
        ("fr", {}, SMALL),
        ("fr", {"live": True}, BASE),
        ("fr", {"quality": "fast"}, BASE),
        ("en", {"quality": "best"}, TURBO),
        ("en", {"quality": "best", "live": True}, SMALL),
        ("fr", {"device": "cuda", "live": True}, TURBO),
    ],
)
def test_the_first_choice(tmp_path, language, options, first):
    assert choices(tmp_path, language, **options)[0] == first


def test_a_smaller_one_serves_if_a_larger_cannot_be_had(tmp_path):
    assert choices(tmp_path, "fr", quality="best") == [TURBO, SMALL, BASE]


def test_a_named_recogniser_hears_all_languages_but_those_with_their_own(tmp_path):
    library = Library(tmp_path, ModelSettings(recognizer="tiny", recognizers={"Portuguese": "small"}))
    assert library.passed_on("cpu") == {"pt", "pt-BR"}
    assert library.recognitions(["fr", "pt"]) == [Need.recognizer(), Need.recognizer("pt")]


@pytest.fixture(scope="module")
def spanish(dragoman, tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "spanish.wav"
    dragoman.speak("Buenos días a todos. La casa de mi hermano es muy grande.", "es", output=path)
    return path


def test_only_a_foreign_recording_asks_for_the_better_one(spanish, tmp_path, monkeypatch):
    """The tiny model stands in for it."""
    asked = []

    def get(library, need, named=None, real=Library.get):
        if need.task == "recognize":
            asked.append(need.grade)
            need, named = replace(need, grade="usual"), BASE if need.grade == "usual" else TINY
        return real(library, need, named)

    monkeypatch.setattr(Library, "get", get)
    (defaults := tmp_path / "config.toml").touch()
    with BlockingDragoman(defaults) as dragoman:
        assert dragoman.transcribe(HELLO).engine == BASE
        heard = [each.text for each in dragoman.live(pcm(spanish), source="es") if each.type == "transcript"]
        assert (bool(heard), asked) == (True, ["usual"])
        assert dragoman.transcribe(spanish, source="es").engine == TINY
        done = dragoman.transcribe(save(tmp_path / "both.wav", pcm(spanish) + silence(2) + pcm(HELLO)))
    assert (done.segments[0].source, done.segments[-1].source) == ("es", "en")
    assert (done.engine, asked) == (f"{TINY} + {BASE}", ["usual", "better"])


def test_a_language_that_is_detected_goes_to_its_own_recogniser(spanish):
    with BlockingDragoman(settings={"models": {"recognizers": {"es": "tiny"}}}) as dragoman:
        assert [dragoman.transcribe(file).engine for file in (spanish, HELLO)] == [TINY, BASE]
