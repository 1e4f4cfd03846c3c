"""Whisper on our own network. A clip is heard in short steps, so urgent work need not wait for its end."""

import math
from collections.abc import Callable, Collection, Generator, Hashable
from functools import cached_property
from pathlib import Path

import numpy as np

from dragoman.models.backends.ctranslate2_file import ModelFile
from dragoman.models.decoder.graph import Threading
from dragoman.models.families.whisper import sound
from dragoman.models.families.whisper.network import Planes, WhisperNetwork
from dragoman.models.families.whisper.search import ROOT, Rules, Tree, aligned, search
from dragoman.models.families.whisper.sound import FRAMES_A_SECOND, POSITIONS_A_SECOND, SHORTEST_WINDOW
from dragoman.models.families.whisper.tokens import Prompter, Ranking, WhisperPrompt
from dragoman.models.hardware import Hardware, release_memory
from dragoman.models.storage.files import read_table
from dragoman.models.tasks import Clip, Heard

# The decoder needs the shortest window, but not that it was all encoded together. With base and small,
# encoded silence may make up the rest from this many seconds on.
_SHORTEST_ENCODED = 4
_SILENT_LEVEL = -0.7
_MULTILINGUAL_TOKENS = 51_865
# A clip is passed on unheard if its language is this probable, and that it has no speech is this improbable.
_SURE, _SURELY_SPEECH = 0.9, 0.3

Hearing = Generator[None, None, Heard]


class SteppedWhisper:
    """The model as a function from a list to a list. `among` limits the languages that it detects."""

    def __init__(self, folder: Path, hardware: Hardware, among: Collection[str] = ()) -> None:
        file, config = ModelFile(folder), read_table(folder / "config.json")
        size, width = file["decoder/projection/weight"].shape
        threads = Threading(hardware.threads, hardware.team)
        self._network = WhisperNetwork(file, config.get("alignment_heads"), threads)
        self._prompter = Prompter(folder, among, multilingual=size >= _MULTILINGUAL_TOKENS)
        self._bands = file["encoder/conv1/weight"].shape[1]
        self._spectrogram = sound.Spectrogram(self._bands)
        self.shortest_window = (
            _SHORTEST_ENCODED if width in sound.HARDY_WIDTHS else sound.shortest_window(width)
        )
        number_of = self._prompter.number_of
        self._start, self._end = number_of("<|startoftranscript|>"), number_of("<|endoftext|>")
        self._no_speech = number_of("<|notimestamps|>") - 1
        self._languages = list(range(self._start + 1, number_of("<|translate|>")))
        self._stops = self._prompter.stops()
        suppressed = [token for token in config["suppress_ids"] if token >= 0]
        self._banned = np.union1d(np.array(suppressed, np.intp), np.arange(self._end + 1, size))
        self._banned_first = np.union1d(self._banned, np.array(config["suppress_ids_begin"], np.intp))
        release_memory()

    def __call__(self, clips: list[Clip]) -> list[Heard]:
        batch, heard = self.running_batch(), []
        for clip in clips:
            batch.add(None, clip)
            while not (ended := batch.step(alone=False)):
                pass
            heard.append(ended[0][1])
        return heard

    def running_batch(self) -> "_Hearings":
        return _Hearings(self._hear)

    def _hear(self, clip: Clip, alone: Callable[[], bool]) -> Hearing:
        tree = Tree(self._network, self._encode(clip, alone=alone()), alone)
        yield
        ranking = self._prompter.given(clip) or self._detect(tree)
        language, certainty = ranking[0]
        prompt = self._prompter.prompt(clip, language)
        [nodes] = tree.grow([(ROOT, prompt.lead + prompt.known + prompt.guess)])
        no_speech = math.exp(tree.scores([nodes[prompt.lead.index(self._start)]])[0, self._no_speech])
        if language in clip.passed_on and certainty >= _SURE and no_speech < _SURELY_SPEECH:
            return Heard("", language, certainty, passed_on=True)
        yield
        first = len(prompt.lead) - 1
        last = first + len(prompt.known)
        writing = yield from search(tree, nodes[last:], self._rules(clip, prompt))
        words, stops = [], []
        if clip.timed and writing.tokens:
            positions = math.ceil(clip.audio.seconds * POSITIONS_A_SECOND)
            writers = [*nodes[first:last], *writing.nodes]
            starts = aligned(np.stack([tree.attention[node][:, :positions] for node in writers]))
            times = [start / POSITIONS_A_SECOND for start in starts[len(prompt.known) :]]
            words = prompt.words(writing.tokens, times)
            stops = list(zip(times, writing.stops, strict=True))
        return Heard(
            prompt.text(writing.tokens),
            language,
            certainty,
            rivals=tuple(ranking[1:]),
            log_probability=writing.mean_score,
            no_speech_probability=no_speech,
            finished=writing.finished,
            words=words,
            stops=stops,
        )

    def _encode(self, clip: Clip, *, alone: bool) -> Planes:
        seconds = sound.window(
            clip, max(self.shortest_window, SHORTEST_WINDOW if clip.context.language else 0)
        )
        planes = self._network.encode(self._spectrogram(clip.audio, seconds * FRAMES_A_SECOND), alone=alone)
        return self._network.padded(planes, self._silence) if seconds < SHORTEST_WINDOW else planes

    @cached_property
    def _silence(self) -> Planes:
        features = np.full((self._bands, SHORTEST_WINDOW * FRAMES_A_SECOND), _SILENT_LEVEL, np.float32)
        return self._network.encode(features, alone=False)

    def _detect(self, tree: Tree) -> Ranking:
        [nodes] = tree.grow([(ROOT, [self._start])])
        scores = tree.scores(nodes)[0, self._languages]
        odds = np.exp(scores - scores.max())
        tokens = map(self._prompter.name_of, self._languages)
        return self._prompter.likeliest(zip(tokens, (odds / odds.sum()).tolist(), strict=True))

    def _rules(self, clip: Clip, prompt: WhisperPrompt) -> Rules:
        banned_first = self._banned if prompt.known else self._banned_first
        edge = int(clip.audio.seconds * POSITIONS_A_SECOND) if clip.context.unfinished else None
        return Rules(self._end, self._banned, banned_first, self._stops, prompt.limit, clip.beam, edge)


class _Hearings:
    """A running batch. Its clips gain nothing from each other, and take their steps in turn."""

    def __init__(self, hear: Callable[[Clip, Callable[[], bool]], Hearing]) -> None:
        self._hear = hear
        self._hearings: dict[Hashable, Hearing] = {}
        self._alone = False

    def add(self, key: Hashable, item: Clip) -> None:
        self._hearings[key] = self._hear(item, lambda: self._alone)

    def discard(self, key: Hashable) -> None:
        self._hearings.pop(key, None)

    def step(self, *, alone: bool) -> list[tuple[Hashable, Heard]]:
        self._alone, ended = alone, []
        for key, hearing in list(self._hearings.items()):
            try:
                next(hearing)
            except StopIteration as stop:
                ended.append((key, stop.value))
                self.discard(key)
        return ended

    def shrink(self) -> None:
        release_memory()
