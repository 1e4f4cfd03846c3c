"""A new model's first piece of work. One that loops or answers nothing is not kept."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import as_file, files

from dragoman import languages
from dragoman.audio.decoding.recording import Recording
from dragoman.engines.backends.seq2seq import Sentence, Seq2Seq
from dragoman.engines.families.speakers import speaker
from dragoman.engines.families.whisper import Clip, Whisper
from dragoman.engines.runtime.hardware import Hardware
from dragoman.errors import DragomanError, ModelError
from dragoman.flow import Audio
from dragoman.models import Model, Need, vocabulary
from dragoman.text.protection import checks


def probe(need: Need, model: Model) -> None:
    with loading(model):
        fault = {"recognize": _recognize, "translate": _translate, "speak": _speak}[need.task](need, model)
    if fault:
        raise ModelError(f"{model.name} {fault}")


@contextmanager
def loading(model: Model) -> Iterator[None]:
    """The inference libraries share no exception, and their messages do not say which model is at fault."""
    try:
        yield
    except DragomanError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(f"{model.name} does not load ({cause}); remove it and pull it again") from error


def _recognize(_: Need, model: Model) -> str | None:
    with as_file(files(__package__) / "probe.ogg") as path, Recording(path, path.name) as recording:
        chunks = list(recording)
    audio = Audio(b"".join(chunk.pcm for chunk in chunks), chunks[0].rate)
    [heard] = Whisper(model, Hardware())([Clip(audio, "en", full_window=True)])
    return _fault(_sentence("en"), heard.text if heard.finished else None)


def _translate(need: Need, model: Model) -> str | None:
    sentence, words = _sentence(need.source), vocabulary(model)
    [output] = Seq2Seq(model, Hardware(), beam=2)([Sentence(words.encode(sentence))])
    return _fault(sentence, words.decode(output.tokens) if output.finished else None)


def _speak(need: Need, model: Model) -> str | None:
    [audio] = speaker(model, Hardware())([_sentence(need.target)])
    return None if audio.samples.any() else "makes no sound"


def _fault(sentence: str, answer: str | None) -> str | None:
    if answer is None or checks.loops(sentence, answer):
        return "loops on a simple sentence"
    return None if any(map(str.isalpha, answer)) else "answers nothing to a simple sentence"


def _sentence(language: str | None) -> str:
    known: dict[str, str] = tomllib.loads(files(__package__).joinpath("probes.toml").read_text("utf-8"))
    return known.get(languages.base(language or "en"), known["en"])
