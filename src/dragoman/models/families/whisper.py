"""Whisper, of any size, on CTranslate2.

It was trained on 30-second windows, and most of its time on an utterance goes to encoding the padding. A
window that is only a little longer than the clip is several times faster, and nearly always as good. But
Whisper also loops, skips repeats and makes words of noise, so each answer is checked against the sound:

- If it is unsure of the language, the likeliest are each decoded, and the most probable reading wins.
- If it loops or is improbable, it is tried again with a full window.
- If it is improbable and Whisper doubts that there is speech, it is dropped.
- If it has too few letters for its seconds of speech, or repeats itself, each half is recognised alone.
  That tells the speaker's repeats from the model's, and finds those that it skipped.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import regex
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray
from tokenizers import Tokenizer as Pieces

from dragoman import languages
from dragoman.audio.stretch import Stretch
from dragoman.errors import LanguageError
from dragoman.flow import Audio, together
from dragoman.models.backends import conversion
from dragoman.models.backends.ctranslate2 import CTranslate2Model, options
from dragoman.models.backends.ctranslate2_file import ModelFile
from dragoman.models.backends.ctranslate2_specs import specs
from dragoman.models.checkpoints import Checkpoint
from dragoman.models.hardware import Hardware, release_memory
from dragoman.models.model import MEGABYTE, Sizing
from dragoman.models.storage.files import Files, read_table
from dragoman.models.tasks import Clip, Heard, Listen, Recognised, RecognitionModel, Word, as_heard
from dragoman.text.protection import checks

_SIZES = regex.compile(r"(tiny|base|small|medium)(\.en)?|large(-v2|-v3|-v3-turbo)?")
_EMBEDDINGS = ("model.decoder.embed_tokens.weight", "proj_out.weight")


class Whisper(CTranslate2Model[Clip, Heard], RecognitionModel):
    family = "whisper"
    known_by = "config.json and tokenizer.json"
    takes_hints = True

    @cached_property
    def translates(self) -> bool:
        """Turbo and the distilled models had their decoders cut down, and then learnt only to transcribe."""
        layers = {tuple(name.split("/")[:2]) for name in ModelFile(self.path).variables if "/layer_" in name}
        depths = Counter(stack for stack, _ in layers)
        return depths["decoder"] >= depths["encoder"]

    def load(self, hardware: Hardware) -> "LoadedWhisper":
        return LoadedWhisper(self.path, hardware, self.settings.languages)

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Clip]:
        # What a decoder holds for each clip grows with the model's width and depth.
        memory = 150 * MEGABYTE + 2.5 * self.weights**0.75 * (75 * MEGABYTE) ** 0.25
        return Sizing(
            hardware.spread(4) if bulk else hardware.narrowed(8),
            memory,
            hardware.batch(cpu=4, gpu=16),
            size=lambda clip: FULL_WINDOW if clip.thorough else math.ceil(clip.audio.seconds),
        )

    async def recognise(
        self, stretch: Stretch, listen: Listen, language: str | None, *, into_english: bool = False
    ) -> Recognised:
        clip = _clip(stretch, language, into_english)
        return await _checked(stretch, clip, await listen(clip), listen)

    async def draft(self, stretch: Stretch, listen: Listen, language: str | None) -> Recognised:
        """One try. A suspect answer gives no words, since another draft follows soon."""
        heard = await listen(Clip(stretch.audio, language))
        if _is_invented(heard) or _runs_away(heard, stretch) or heard.language_probability < _WORTH_SHOWING:
            heard = replace(heard, text="")
        return as_heard(replace(heard, words=[]), stretch)

    @classmethod
    def by_name(cls, name: str) -> str | None:
        return f"openai/whisper-{name}" if _SIZES.fullmatch(name) else None

    @classmethod
    def converted_files(cls, config: dict[str, Any], files: Files) -> list[Path]:
        if "suppress_ids" not in config:
            return []
        needed = [files.required("tokenizer.json"), files.required("vocabulary.json", "vocabulary.txt")]
        return [*needed, *filter(None, [files.optional("preprocessor_config.json")])]

    @classmethod
    def specification(cls, config: dict[str, Any], files: Files, checkpoint: Checkpoint) -> conversion.Spec:
        spec = specs.WhisperSpec(
            config["encoder_layers"],
            config["encoder_attention_heads"],
            config["decoder_layers"],
            config["decoder_attention_heads"],
        )
        tokenizer = files.required("tokenizer.json")
        tokens = _tokens(read_table(tokenizer), config["vocab_size"])
        spec.register_vocabulary(tokens)
        spec.register_file(str(tokenizer))
        # faster-whisper reads the number of mel bands from this file.
        if preprocessor := files.optional("preprocessor_config.json"):
            spec.register_file(str(preprocessor))
        generation = files.optional("generation_config.json")
        _configure(spec.config, config | (read_table(generation) if generation else {}), tokens)

        for stack, name in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
            stack.position_encodings.encodings = checkpoint.load(f"{name}.embed_positions.weight")
            conversion.bart_layers(stack, checkpoint, name)
            conversion.norm(stack.layer_norm, checkpoint, f"{name}.layer_norm")
        conversion.linear(spec.encoder.conv1, checkpoint, "model.encoder.conv1")
        conversion.linear(spec.encoder.conv2, checkpoint, "model.encoder.conv2")
        conversion.matrix(spec.decoder.embeddings, checkpoint.load(*_EMBEDDINGS))
        conversion.matrix(spec.decoder.projection, checkpoint.load(*reversed(_EMBEDDINGS)))
        return spec


def _tokens(tokenizer: dict[str, Any], size: int) -> list[str]:
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    by_id |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    named = [by_id[number] for number in range(min(len(by_id), size))]
    # Older tokenizers leave out the timestamps, which end the vocabulary at 50 to a second.
    return named + [f"<|{step / 50:.2f}|>" for step in range(size - len(named))]


def _configure(target: conversion.Spec, config: dict[str, Any], tokens: list[str]) -> None:
    target.suppress_ids = config.get("suppress_tokens") or []
    target.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    target.lang_ids = [
        number for number, token in enumerate(tokens) if regex.fullmatch(r"<\|[a-z]{2,3}\|>", token)
    ]
    depth, heads = config["decoder_layers"], config["decoder_attention_heads"]
    upper_half = [[layer, head] for layer in range(depth // 2, depth) for head in range(heads)]
    # A distilled model may inherit its teacher's list, with layers that it no longer has.
    listed = [[layer, head] for layer, head in config.get("alignment_heads") or [] if layer < depth]
    target.alignment_heads = listed or upper_half


# Decoding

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
_MOST_TOKENS, _MOST_HINTED = 224, 100

# Whisper often takes accented speech for one of these, which few recordings are in.
_SCAPEGOATS = {"haw", "jv", "la", "mi", "nn", "sa"}

FRAMES_A_SECOND = 100
_WIDTH, _HOP = 400, 160

Ranking = list[tuple[str, float]]


class LoadedWhisper:
    """The model as a function from a list to a list. `among` limits the languages that it detects."""

    def __init__(self, folder: Path, hardware: Hardware, among: Collection[str] = ()) -> None:
        self._model = ctranslate2.models.Whisper(str(folder), **options(hardware))
        self._pieces = Pieces.from_file(str(folder / "tokenizer.json"))
        self._spectrogram = Spectrogram(self._model.n_mels)
        self._among = {languages.base(code) for code in among}
        second = np.zeros((1, self._model.n_mels, FRAMES_A_SECOND), np.float32)
        width = self._model.encode(ctranslate2.StorageView.from_array(second)).shape[-1]
        self._shortest = _SHORTEST_TINY_WINDOW if width <= _TINY_WIDTH else _SHORTEST_WINDOW
        if width == _BASE_WIDTH and hardware.device == "cpu":
            self._shortest = _SHORTEST_ENCODED

    def window(self, clip: Clip) -> int:
        """The whole seconds that the encoder is given for a clip."""
        wanted = max(self._shortest, math.ceil(clip.audio.seconds + _SILENCE_AFTER))
        return FULL_WINDOW if clip.thorough else min(wanted, FULL_WINDOW)

    def __call__(self, clips: list[Clip]) -> list[Heard]:
        # The prompts of a batch must be equally long, so clips with hints go alone.
        plain = [clip for clip in clips if not clip.hints]
        unhinted = iter(self._hear(plain) if plain else ())
        heard = [self._hear([clip])[0] if clip.hints else next(unhinted) for clip in clips]
        if sum(map(self.window, clips)) >= FULL_WINDOW:
            release_memory()
        return heard

    def _hear(self, clips: list[Clip]) -> list[Heard]:
        encoded = self._encode(clips)
        rankings = self._languages(clips, encoded)
        spoken = [ranking[0][0] for ranking in rankings]
        tokenizers = [self._tokenizer(code, c.into_english) for c, code in zip(clips, spoken, strict=True)]
        limit = max(_token_limit(clip, code) for clip, code in zip(clips, spoken, strict=True))
        prompts = _prompts(clips, tokenizers)
        results = self._model.generate(
            encoded,
            prompts,
            beam_size=1,
            # CTranslate2 keeps half of it for a prompt.
            max_length=max(2 * limit, len(prompts[0]) + limit),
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
            # With several GPUs, the next call may go to another than the one that holds this result.
            several = len(self._model.device_index) > 1
            return self._model.encode(ctranslate2.StorageView.from_array(features), to_cpu=several)
        # On a CPU a batch is no faster to encode than its clips in turn, and takes many times the memory.
        encoded = list(map(self._encode_one, features))
        if frames < _SHORTEST_WINDOW * FRAMES_A_SECOND:
            encoded = [np.concatenate([one, self._silence[len(one) :]]) for one in encoded]
        return ctranslate2.StorageView.from_array(np.stack(encoded))

    def _encode_one(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.array(self._model.encode(ctranslate2.StorageView.from_array(features[None])))[0, :]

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
        code = {"jv": "jw"}.get(language, languages.base(language))
        multilingual = self._model.is_multilingual
        if not (self._pieces.token_to_id(f"<|{code}|>") if multilingual else code == "en"):
            name = languages.name(language)
            raise LanguageError(f"the recogniser does not know {name}; see models.recognizer")
        return Tokenizer(self._pieces, multilingual, "translate" if into_english else "transcribe", code)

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


def _prompts(clips: list[Clip], tokenizers: list[Tokenizer]) -> list[list[int]]:
    """Whisper takes hints as if they were what had been said before."""
    prompts = []
    for clip, tokenizer in zip(clips, tokenizers, strict=True):
        hinted = tokenizer.encode(f" {', '.join(clip.hints)}.") if clip.hints else []
        before = [token for token in hinted if token < tokenizer.eot][-_MOST_HINTED:]
        prompts.append(
            [
                *([tokenizer.sot_prev, *before] if before else ()),
                *tokenizer.sot_sequence,
                tokenizer.no_timestamps,
            ]
        )
    return prompts


def _token_limit(clip: Clip, language: str) -> int:
    """More than anyone could say in the time. Whisper spells many languages a letter or a byte at a time."""
    a_second = 10 if language == "en" or clip.into_english else 30
    return min(_MOST_TOKENS, 12 + math.ceil(clip.audio.seconds * a_second))


class Spectrogram:
    """Log-mel features, as faster-whisper's. That uses BLAS, whose threads then spin on the model's cores."""

    def __init__(self, bands: int) -> None:
        self._filters = FeatureExtractor(feature_size=bands).mel_filters
        self._taper = np.hanning(_WIDTH + 1)[:-1].astype(np.float32)

    def __call__(self, audio: Audio, frames: int) -> NDArray[np.float32]:
        """Padded to `frames` with the spectrum of silence, as in training. Zeros make short windows loop."""
        samples = np.pad(np.pad(audio.samples, (0, 2 * _WIDTH)), (_WIDTH // 2, 0), "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(samples, _WIDTH)[::_HOP][:frames]
        power = np.square(np.abs(np.fft.rfft(windows * self._taper)))
        mel = np.log10(np.maximum(np.einsum("bf,tf->bt", self._filters, power), 1e-10))
        mel = (np.maximum(mel, mel.max() - 8) + 4) / 4
        return np.ascontiguousarray(np.pad(mel, ((0, 0), (0, frames - mel.shape[1])), "edge"), np.float32)


# Checking

# Timing each word costs a fifth more. In a stretch shorter than this, sharing the time out does as well.
_TIMED_FROM = 10.0
_SHORTEST_TO_SPLIT = 1.5
# In letters for each second of speech. Ordinary talk has 12 to 20, so a sentence said twice and written
# once comes to less than 10.
_SLOWEST, _FASTEST = 10.5, 35
# Words that take this many seconds, at under two thirds of the speaker's pace, hide a skipped phrase.
_HOLE = 3.0
# Two readings of the same speech differ by up to this many letters.
_SPELLING = 8
_SPELT_OUT = regex.compile(r"[\d%@/$€£]|\.(?=\w)|(?<=\p{Lu})\p{Lu}|w(?=w)|(?<=w)w")
_DOUBTFUL, _FLUENT = -0.8, -0.55
_NOT_SPEECH = 0.6
# Seconds of what sounds like speech. Dropping more than the first is reported; more than the second may
# have real words among the noise.
_MORE_THAN_A_COUGH, _TOO_LONG_TO_DROP = 1.5, 4.0
# If the likeliest language is below the first probability, its rivals above the second are tried.
_UNSURE, _WORTH_A_TRY = 0.7, 0.05
_WORTH_SHOWING = 0.5
# A repeat of fewer characters is part of a word or a number, or a stumble, and no loop.
_SHORTEST_LOOP = 24
_ENDLESS_NUMBER = regex.compile(r"\s*[\d,.]*?(\d{1,3}?|[,.]\d{1,3}|\s000)\1{15,}[\d,.]*")


def _clip(stretch: Stretch, language: str | None, into_english: bool) -> Clip:
    return Clip(stretch.audio, language, into_english, timed=stretch.audio.seconds >= _TIMED_FROM)


async def _checked(stretch: Stretch, clip: Clip, heard: Heard, listen: Listen) -> Recognised:
    seconds = stretch.audio.seconds
    if heard.language_probability < _UNSURE or (heard.rivals and heard.log_probability < _DOUBTFUL):
        heard = await _best_reading(heard, clip, listen)
    certainty, clip = heard.language_probability, replace(clip, language=heard.language)
    if seconds < FULL_WINDOW * 0.8 and (_runs_away(heard, stretch) or heard.log_probability < _DOUBTFUL):
        heard = await listen(replace(clip, thorough=True))
    invented = _is_invented(heard)
    if invented and stretch.spoken() < _TOO_LONG_TO_DROP:
        return Recognised([], heard.language, 0.0, unclear=stretch.spoken() > _MORE_THAN_A_COUGH)

    runs_away = invented or _runs_away(heard, stretch)
    kept = replace(heard, text=without_loop(heard.text), words=[]) if runs_away else heard
    text, fluent = kept.text, heard.log_probability > _FLUENT and stretch.spoken() > _MORE_THAN_A_COUGH
    whole = as_heard(kept, stretch, "en" if clip.into_english else None)
    whole = replace(whole, language_probability=certainty, unclear=runs_away, fluent=fluent)
    repeats = runs_away or _echoes(text)
    if seconds < _SHORTEST_TO_SPLIT or not (repeats or _skips(heard, stretch)):
        return whole

    parts = [(half, _clip(half, heard.language, clip.into_english)) for half in stretch.halves()]
    again = await together(listen(clip) for _, clip in parts)
    sure = "".join(each.text for each in again if each.log_probability >= _DOUBTFUL)
    if not repeats and _letters(sure) <= _letters(text) + _SPELLING:
        return whole  # Nothing was skipped: the speaker is slow, and would be in every smaller piece too.
    halves = await together(_checked(*part, first, listen) for part, first in zip(parts, again, strict=True))
    placed = [word for half in halves for word in half.words]
    if not runs_away and abs(_letters("".join(word for _, _, word in placed)) - _letters(text)) <= _SPELLING:
        return whole  # A false alarm, and the whole had more context.
    return replace(whole, words=placed, unclear=any(half.unclear for half in halves))


async def _best_reading(heard: Heard, clip: Clip, listen: Listen) -> Heard:
    """An accent fools detection, but the words come far more easily in the right language."""
    rivals = [(language, chance) for language, chance in heard.rivals if chance >= _WORTH_A_TRY]
    tried = await together(listen(replace(clip, language=language)) for language, _ in rivals)
    readings = [
        replace(other, language_probability=chance) for other, (_, chance) in zip(tried, rivals, strict=True)
    ]
    return max([heard, *(reading for reading in readings if reading.finished)], key=_ease)


def _ease(heard: Heard) -> float:
    return heard.log_probability + 0.3 * math.log(max(heard.language_probability, 1e-9))


def _letters(text: str) -> float:
    """How long a text takes to say, in ordinary letters. Digits and what is spelt out take several each."""
    return checks.weight(text) + 3 * len(_SPELT_OUT.findall(text))


def _runs_away(heard: Heard, stretch: Stretch) -> bool:
    return not heard.finished or checks.weight(heard.text) > _FASTEST * stretch.spoken() + 15


def _is_invented(heard: Heard) -> bool:
    doubtful = heard.log_probability < _DOUBTFUL or not heard.finished
    return not any(map(str.isalnum, heard.text)) or (doubtful and heard.no_speech_probability > _NOT_SPEECH)


def _skips(heard: Heard, stretch: Stretch) -> bool:
    pace = _letters(heard.text) / max(stretch.spoken() - 0.2, 0.1)
    if not heard.words:
        return pace < _SLOWEST
    # Timed words show holes, so a slow speaker need not be doubted for every stretch.
    if pace < _SLOWEST * 2 / 3:
        return True
    clock = [0.0, *(stretch.spoken(0.0, start) for start, _, _ in heard.words[1:]), stretch.spoken()]
    written = [0.0, *accumulate(_letters(word) for _, _, word in heard.words)]
    for first, start in enumerate(clock):
        last = bisect_left(clock, start + _HOLE)
        if last < len(clock) and (written[last] - written[first]) / (clock[last] - start) < pace * 2 / 3:
            return True
    return False


def _echoes(text: str) -> bool:
    """A repeat that is more than a stumble. The model often miscounts these."""
    plain = " ".join(regex.findall(r"\w+", text.casefold())) + " "
    shortest = max(2, min(20, len(plain) // 4))
    repeated = regex.search(rf"\b(\w[\w ]{{{shortest - 2},}}? )\1", plain)
    return repeated is not None or checks.repeats(plain) > 3


def without_loop(text: str) -> str:
    """With each loop said once. A number that never ends is dropped, since its value is unknown."""

    def once(run: regex.Match[str]) -> str:
        in_a_number = regex.fullmatch(r"[\d,.]+|0*\s0*", run[1])
        return run[0] if len(run[0]) < _SHORTEST_LOOP or in_a_number else run[1]

    return regex.sub(r"(?s)(.+?)\1{2,}", once, _ENDLESS_NUMBER.sub("", text))
