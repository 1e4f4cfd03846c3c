"""Whisper on CTranslate2, in whole batches."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from dragoman.models.backends.ctranslate2 import options
from dragoman.models.families.whisper.sound import (
    FRAMES_A_SECOND,
    POSITIONS_A_SECOND,
    Spectrogram,
    shortest_window,
    window,
)
from dragoman.models.families.whisper.tokens import Prompter, Ranking, WhisperPrompt
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Clip, Heard, Word


class BatchedWhisper:
    """The model as a function from a list to a list. `among` limits the languages that it detects."""

    def __init__(self, folder: Path, hardware: Hardware, among: Collection[str] = ()) -> None:
        self._model = ctranslate2.models.Whisper(str(folder), **options(hardware))
        self._prompter = Prompter(folder, among, multilingual=self._model.is_multilingual)
        self._spectrogram = Spectrogram(self._model.n_mels)
        second = np.zeros((1, self._model.n_mels, FRAMES_A_SECOND), np.float32)
        width = self._model.encode(ctranslate2.StorageView.from_array(second)).shape[-1]
        self._shortest = shortest_window(width)

    def __call__(self, clips: list[Clip]) -> list[Heard]:
        # The prompts of a batch must be equally long, so a clip that has words in its own goes alone.
        batches: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for index, clip in enumerate(clips):
            batches[clip.beam, index if clip.hints or clip.context.language else -1].append(index)
        heard: dict[int, Heard] = {}
        for batch in batches.values():
            heard |= zip(batch, self._hear([clips[index] for index in batch]), strict=True)
        return [heard[index] for index in range(len(clips))]

    def _hear(self, clips: list[Clip]) -> list[Heard]:
        encoded = self._encode(clips)
        rankings = self._languages(clips, encoded)
        prompts = [
            self._prompter.prompt(clip, each[0][0]) for clip, each in zip(clips, rankings, strict=True)
        ]
        known, limit = len(prompts[0].known), max(prompt.limit for prompt in prompts)
        results = self._model.generate(
            encoded,
            [prompt.lead + prompt.known for prompt in prompts],
            beam_size=clips[0].beam,
            # CTranslate2 keeps half of it for a prompt, and counts the known words as written.
            max_length=max(2 * (known + limit), len(prompts[0].lead) + known + limit),
            return_scores=True,
            return_no_speech_prob=True,
        )
        written = [result.sequences_ids[0][known:] for result in results]
        tokens = [[token for token in each if token < prompts[0].tokenizer.eot] for each in written]
        heard = [
            Heard(
                prompt.text(ids),
                *ranking[0],
                rivals=tuple(ranking[1:]),
                log_probability=result.scores[0],
                no_speech_probability=result.no_speech_prob,
                finished=len(result.sequences_ids[0]) < known + limit,
            )
            for prompt, ids, ranking, result in zip(prompts, tokens, rankings, results, strict=True)
        ]
        if any(clip.timed for clip in clips):
            for index, words in enumerate(self._align(clips, encoded, prompts, tokens)):
                heard[index] = replace(heard[index], words=words)
        return heard

    def _encode(self, clips: list[Clip]) -> Any:
        frames = max(window(clip, self._shortest) for clip in clips) * FRAMES_A_SECOND
        features = np.stack([self._spectrogram(clip.audio, frames) for clip in clips])
        # With several GPUs, the next call may go to another than the one that holds this result.
        several = len(self._model.device_index) > 1
        return self._model.encode(ctranslate2.StorageView.from_array(features), to_cpu=several)

    def _languages(self, clips: list[Clip], encoded: Any) -> list[Ranking]:
        given = list(map(self._prompter.given, clips))
        if all(given):
            return list(filter(None, given))
        detected = self._model.detect_language(encoded)
        return [own or self._prompter.likeliest(tokens) for own, tokens in zip(given, detected, strict=True)]

    def _align(
        self, clips: list[Clip], encoded: Any, prompts: list[WhisperPrompt], tokens: list[list[int]]
    ) -> list[list[Word]]:
        """Time each word by where the decoder's attention lies as it writes it."""
        frames = [max(int(clip.audio.seconds * FRAMES_A_SECOND), 16) for clip in clips]
        texts = [(prompt.known + ids) or [0] for prompt, ids in zip(prompts, tokens, strict=True)]
        paths = self._model.align(encoded, prompts[0].tokenizer.sot_sequence, texts, frames)
        timed = []
        for prompt, ids, path in zip(prompts, tokens, paths, strict=True):
            reached = {token: position / POSITIONS_A_SECOND for token, position in reversed(path.alignments)}
            last = max(reached.values(), default=0.0)
            starts = [reached.get(len(prompt.known) + index, last) for index in range(len(ids) + 1)]
            timed.append(prompt.words(ids, starts))
        return timed
