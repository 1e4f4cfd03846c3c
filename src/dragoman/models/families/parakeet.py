"""NVIDIA's Parakeet, as onnx-asr publishes and runs it. It writes a language without saying which."""

import statistics
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

import onnx_asr
from onnx_asr.asr import TimestampedResult

from dragoman import languages
from dragoman.errors import LanguageError
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, InPlace, Sizing
from dragoman.models.onnx_runtime import session_options
from dragoman.models.storage.files import Files, LocalFiles, read_table
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.tasks import Clip, Heard, RecognitionModel, Word, text_of
from dragoman.text.detect import detect

_KINDS = ("nemo-conformer-tdt", "nemo-conformer-rnnt")
_FILES = ("config.json", "vocab.txt", "encoder-model.int8.onnx", "decoder_joint-model.int8.onnx")
# The files do not list their languages, but each published version has a vocabulary of its own size.
_LANGUAGES = {
    1025: "en",
    8193: "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk",
}
# Only a token's start is known. None takes longer than this to say.
_TOKEN_SECONDS = 0.32


class Parakeet(RecognitionModel):
    family = "parakeet"
    known_by = "config.json, vocab.txt and encoder-model.int8.onnx"

    @classmethod
    def by_name(cls, name: str) -> str | None:
        return "istupakov/parakeet-tdt-0.6b-v3-onnx" if name == "parakeet" else None

    @classmethod
    def recognises(cls, files: Files) -> bool:
        config = files.find("config.json")
        return config is not None and read_table(config).get("model_type") in _KINDS

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        if not (path.is_dir() and cls.recognises(files := LocalFiles(path))):
            return None
        for name in _FILES:
            files.required(name)
        return InPlace(path.name, cls.family, path)

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        for name in _FILES:
            files.place(files.required(name), stage.model)

    @property
    def weights(self) -> int:
        return sum((self.path / name).stat().st_size for name in _FILES)

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Clip]:
        return Sizing(Hardware(threads=hardware.threads).narrowed(8), 400 * MEGABYTE, limit=1)

    def load(self, hardware: Hardware) -> Callable[[list[Clip]], list[Heard]]:
        model = onnx_asr.load_model(
            read_table(self.path / "config.json")["model_type"],
            self.path,
            quantization="int8",
            sess_options=session_options(hardware.threads),
            providers=["CPUExecutionProvider"],
        ).with_timestamps()

        def hear(clip: Clip) -> Heard:
            if clip.language and self._known and languages.base(clip.language) not in self._known:
                name = languages.name(clip.language)
                raise LanguageError(f"the recogniser does not know {name}; see models.recognizers")
            return _heard(model.recognize(clip.audio.samples), clip, self._among)

        return lambda clips: list(map(hear, clips))

    @cached_property
    def _known(self) -> list[str]:
        """Empty if they cannot be told. A model that is named for a language may have been taught it."""
        size = len((self.path / "vocab.txt").read_bytes().splitlines())
        return [] if self.need.source else _LANGUAGES.get(size, "").split()

    @property
    def _among(self) -> list[str]:
        offered = self.settings.languages
        return [code for code in offered if languages.base(code) in self._known] or self._known or offered


def _heard(result: TimestampedResult, clip: Clip, among: Collection[str]) -> Heard:
    words = _words(result, clip.audio.seconds)
    text = text_of(words).strip()
    language, certainty = clip.language, 1.0
    if not language:
        found = detect(text, among)
        language, certainty = (found.language, found.confidence) if found else ("en", 0.0)
    return Heard(
        text, language, certainty, log_probability=statistics.fmean(result.logprobs or [0.0]), words=words
    )


def _words(result: TimestampedResult, seconds: float) -> list[Word]:
    """A mark is written late, often in the pause after its word, and takes no time."""
    starts = result.timestamps or []
    words: list[Word] = []
    for token, start, following in zip(result.tokens or (), starts, [*starts[1:], seconds], strict=False):
        if token.startswith("<") and token.endswith(">"):
            continue
        end = max(start, min(following, start + _TOKEN_SECONDS))
        if not words or token.startswith(" "):
            words.append((start, end, token))
        else:
            first, last, text = words[-1]
            words[-1] = (first, end if any(map(str.isalnum, token)) else last, text + token)
    return [word for word in words if word[2].strip()]
