"""Whisper on CTranslate2, as a function from a list to a list.

Whisper was trained on 30-second windows, and most of its time on an utterance goes to encoding the padding. A
window that is only a little longer than the clip is several times faster, and nearly always as good; `guard`
catches the rest.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray
from tokenizers import Tokenizer as Pieces

from dragoman import languages
from dragoman.engines.families.spectrogram import FRAMES_A_SECOND, Spectrogram
from dragoman.engines.runtime.hardware import Hardware, release_memory
from dragoman.errors import LanguageError
from dragoman.flow import Audio
from dragoman.models import Model

FULL_WINDOW = 30
# Below this many seconds the model starts to loop. The tiny one needs more.
_SHORTEST_WINDOW = 8
_SHORTEST_TINY_WINDOW = 15
_TINY_WIDTH, _BASE_WIDTH = 384, 512
# The decoder needs that length, but not that it was all encoded together. With the base model, which is the
# one that was measured, encoded silence may make up the rest from this many seconds on.
_SHORTEST_ENCODED = 4
_SILENT_LEVEL = -0.7
_SILENCE_AFTER = 2
_POSITIONS_A_SECOND = 50
_MOST_TOKENS = 224

# Whisper often takes accented speech for one of these, which few recordings are in.
_SCAPEGOATS = {"haw", "jv", "la", "mi", "nn", "sa"}

Word = tuple[float, float, str]
Ranking = list[tuple[str, float]]


@dataclass(frozen=True, slots=True)
class Clip:
    """At most 30 s of sound at 16 kHz. Without a `language` it is detected."""

    audio: Audio
    language: str | None = None
    into_english: bool = False
    full_window: bool = False
    timed: bool = False


@dataclass(frozen=True, slots=True)
class Heard:
    """`rivals` are the next likeliest languages. `finished` is false when the model had to be stopped.

    `words` are known only for a `timed` clip.
    """

    text: str
    language: str
    language_probability: float = 1.0
    rivals: tuple[tuple[str, float], ...] = ()
    log_probability: float = 0.0
    no_speech_probability: float = 0.0
    finished: bool = True
    words: list[Word] = field(default_factory=list)


class Whisper:
    """`among` limits the languages that it detects."""

    def __init__(self, model: Model, hardware: Hardware, among: Collection[str] = ()) -> None:
        folder = model.path
        assert folder
        self._model = ctranslate2.models.Whisper(str(folder), **hardware.ctranslate2)
        self._pieces = Pieces.from_file(str(folder / "tokenizer.json"))
        self._spectrogram = Spectrogram(self._model.n_mels)
        self._among = {languages.base(code) for code in among}
        self._tokenizers: dict[tuple[str, bool], Tokenizer] = {}
        second = np.zeros((1, self._model.n_mels, FRAMES_A_SECOND), np.float32)
        width = self._model.encode(ctranslate2.StorageView.from_array(second)).shape[-1]
        self._shortest = _SHORTEST_TINY_WINDOW if width <= _TINY_WIDTH else _SHORTEST_WINDOW
        if width == _BASE_WIDTH and hardware.device == "cpu":
            self._shortest = _SHORTEST_ENCODED

    def window(self, clip: Clip) -> int:
        """The whole seconds that the encoder is given for a clip."""
        wanted = max(self._shortest, math.ceil(clip.audio.seconds + _SILENCE_AFTER))
        return FULL_WINDOW if clip.full_window else min(wanted, FULL_WINDOW)

    def __call__(self, clips: list[Clip]) -> list[Heard]:
        heard = self._hear(clips)
        if sum(map(self.window, clips)) >= FULL_WINDOW:
            release_memory()
        return heard

    def _hear(self, clips: list[Clip]) -> list[Heard]:
        encoded = self._encode(clips)
        rankings = self._languages(clips, encoded)
        spoken = [ranking[0][0] for ranking in rankings]
        tokenizers = [self._tokenizer(code, c.into_english) for c, code in zip(clips, spoken, strict=True)]
        limit = max(_token_limit(clip, code) for clip, code in zip(clips, spoken, strict=True))
        results = self._model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps] for tokenizer in tokenizers],
            beam_size=1,
            max_length=2 * limit,  # CTranslate2 keeps half of it for a prompt.
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = [[t for t in result.sequences_ids[0] if t < tokenizers[0].eot] for result in results]
        heard = [
            Heard(
                tokenizer.decode(ids).replace("\ufffd", "").strip(),
                *ranking[0],
                rivals=tuple(ranking[1:]),
                log_probability=result.scores[0],
                no_speech_probability=result.no_speech_prob,
                finished=len(result.sequences_ids[0]) < limit,
            )
            for tokenizer, ids, ranking, result in zip(tokenizers, tokens, rankings, results, strict=True)
        ]
        if any(clip.timed for clip in clips):
            for index, words in enumerate(self._align(clips, encoded, tokenizers, tokens)):
                heard[index] = replace(heard[index], words=words)
        return heard

    def _encode(self, clips: list[Clip]) -> Any:
        frames = max(map(self.window, clips)) * FRAMES_A_SECOND
        features = np.stack([self._spectrogram(clip.audio, frames) for clip in clips])
        if self._model.device != "cpu":
            return self._model.encode(ctranslate2.StorageView.from_array(features))
        # On a CPU a batch is no faster to encode than its clips in turn, and takes many times the memory.
        encoded = list(map(self._encode_one, features))
        if frames < _SHORTEST_WINDOW * FRAMES_A_SECOND:
            encoded = [np.concatenate([one, self._silence[len(one) :]]) for one in encoded]
        return ctranslate2.StorageView.from_array(np.stack(encoded))

    def _encode_one(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        encoded: NDArray[np.float32] = np.array(
            self._model.encode(ctranslate2.StorageView.from_array(features[None]))
        )[0]
        return encoded

    @cached_property
    def _silence(self) -> NDArray[np.float32]:
        shape = self._model.n_mels, _SHORTEST_WINDOW * FRAMES_A_SECOND
        return self._encode_one(np.full(shape, _SILENT_LEVEL, np.float32))

    def _languages(self, clips: list[Clip], encoded: Any) -> list[Ranking]:
        if not self._model.is_multilingual or all(clip.language for clip in clips):
            return [[(clip.language or "en", 1.0)] for clip in clips]
        return [
            [(clip.language, 1.0)] if clip.language else self._likeliest(tokens)
            for clip, tokens in zip(clips, self._model.detect_language(encoded), strict=True)
        ]

    def _likeliest(self, tokens: Ranking) -> Ranking:
        ranking = [(languages.normalize(token.strip("<|>")), probability) for token, probability in tokens]
        ranking = [(code, p / 10 if code in _SCAPEGOATS else p) for code, p in ranking]
        ranking = [entry for entry in ranking if not self._among or entry[0] in self._among]
        if not ranking:
            raise LanguageError("the recogniser knows none of the languages in models.languages")
        return sorted(ranking, key=lambda entry: -entry[1])[:3]

    def _tokenizer(self, language: str, into_english: bool) -> Tokenizer:
        if (language, into_english) not in self._tokenizers:
            code = {"jv": "jw"}.get(language, languages.base(language))
            multilingual = self._model.is_multilingual
            if not (self._pieces.token_to_id(f"<|{code}|>") if multilingual else code == "en"):
                raise LanguageError(
                    f"the recogniser does not know {languages.name(language)}; see models.recognizer"
                )
            task = "translate" if into_english else "transcribe"
            self._tokenizers[language, into_english] = Tokenizer(self._pieces, multilingual, task, code)
        return self._tokenizers[language, into_english]

    def _align(
        self, clips: list[Clip], encoded: Any, tokenizers: list[Tokenizer], tokens: list[list[int]]
    ) -> list[list[Word]]:
        """Time each word by where the decoder's attention lies as it writes it."""
        frames = [max(int(clip.audio.seconds * FRAMES_A_SECOND), 16) for clip in clips]
        paths = self._model.align(encoded, tokenizers[0].sot_sequence, [ids or [0] for ids in tokens], frames)
        timed = []
        for tokenizer, ids, path in zip(tokenizers, tokens, paths, strict=True):
            reached = {token: position / _POSITIONS_A_SECOND for token, position in reversed(path.alignments)}
            last = max(reached.values(), default=0.0)
            words, first = [], 0
            for word, pieces in zip(*tokenizer.split_to_word_tokens(ids), strict=True):
                text = word.replace("\ufffd", "")
                words.append((reached.get(first, last), reached.get(first + len(pieces), last), text))
                first += len(pieces)
            timed.append(words)
        return timed


def _token_limit(clip: Clip, language: str) -> int:
    """More than anyone could say in the time. Whisper spells many languages a letter or a byte at a time."""
    a_second = 10 if language == "en" or clip.into_english else 30
    return min(_MOST_TOKENS, 12 + math.ceil(clip.audio.seconds * a_second))
