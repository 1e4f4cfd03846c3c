"""A real server for a benchmark, with its cache off, and speech played to it in real time."""

import re
import subprocess
import sys
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import builds
import corpus
import numpy as np
import psutil

from dragoman import Audio, Client
from dragoman.audio.decoding.recording import RATE
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.pacing import in_real_time


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    variables: dict[str, str]
    build: builds.Build

    def key(self, tenant: str) -> str:
        _, key = self.build.command("keys", "create", tenant, "--priority", 1000, variables=self.variables)
        return key.strip()

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in (self.process, *self.process.children())) / 2**20

    def bulk_cpu_seconds(self) -> float:
        return sum(sum(child.cpu_times()[:2]) for child in self.process.children())


@dataclass
class Utterance:
    """`end` is the time of its last sound, and `delay` runs from then to its last segment's speech."""

    clip: corpus.Clip
    start: float
    end: float
    delay: float | None = None
    drafts: int = 0
    finals: list[str] = field(default_factory=list)


@contextmanager
def server(settings: str = "", *options: str, build: builds.Build = builds.TODAY) -> Iterator[Server]:
    """Without `settings` it has the user's own. They may name services in this folder."""
    with TemporaryDirectory() as home, ExitStack() as stack:
        variables = {**build.variables(), "DRAGOMAN_HOME": home, "DRAGOMAN_SERVER__CACHE": "0"}
        if settings:
            Path(home, "config.toml").write_text(settings)
            variables["DRAGOMAN_CONFIG"] = f"{home}/config.toml"
        process, log = stack.enter_context(
            started(variables, "Listening on", "serve", "--port", "0", *options, build=build)
        )
        yield Server(re.search(r"Listening on (\S+),", log)[1], process, variables, build)


@contextmanager
def started(
    variables: dict[str, str], ready: str, *arguments: str, build: builds.Build = builds.TODAY
) -> Iterator[tuple[psutil.Process, str]]:
    """A command, and its log once that says `ready`."""
    with (
        NamedTemporaryFile() as log,
        subprocess.Popen(build.command_line(*arguments), env=variables, stderr=log) as process,
    ):
        try:
            for _ in range(600):
                if ready in (said := Path(log.name).read_text()):
                    yield psutil.Process(process.pid), said
                    return
                time.sleep(0.1)
            sys.exit(said)
        finally:
            process.terminate()


async def say(client: Client, clips: Sequence[corpus.Clip], target: str, gap: float) -> list[Utterance]:
    """One live stream of the clips, with `gap` seconds of silence after each."""
    sounds = {clip: Audio(clip.pcm() + bytes(2 * int(gap * RATE)), RATE) for clip in set(clips)}
    utterances, clock = [], 0.0
    for clip in clips:
        utterances.append(Utterance(clip, clock, clock + true_end(sounds[clip])))
        clock += sounds[clip].seconds
    began, starts, owner, spoken = 0.0, [each.start for each in utterances], {}, set()

    async def sound() -> AsyncIterator[Audio]:
        nonlocal began
        began = time.perf_counter()
        for clip in clips:
            yield sounds[clip]

    async for event in client.live(in_real_time(sound()), target, source=clips[0].language, speak=target):
        if event.error:
            sys.exit(event.error.message)
        if event.type == "transcript" and event.text:
            owner[event.segment] = utterance = utterances[
                bisect_right(starts, (event.start + event.end) / 2) - 1
            ]
            utterance.drafts += not event.final
            utterance.finals += [event.text] if event.final else []
        if event.audio and event.segment not in spoken:
            spoken.add(event.segment)
            owner[event.segment].delay = time.perf_counter() - began - owner[event.segment].end
    return utterances


async def play(url: str, audio: Audio, speak: str | None = None) -> list[tuple[float, Event]]:
    """English as one live stream into German. Each event has its time, from the first sound."""
    began = 0.0

    async def sound() -> AsyncIterator[Audio]:
        nonlocal began
        began = time.perf_counter()
        yield audio

    async with Client(url) as client:
        events = client.live(in_real_time(sound()), "de", source="en", speak=speak)
        return [(time.perf_counter() - began, event) async for event in events]


def opening(audio: Audio) -> Audio:
    """Enough to warm a server's models."""
    return Audio(audio.pcm[: 2 * 5 * audio.rate], audio.rate)


def true_end(audio: Audio) -> float:
    """The end of the last 10 ms within 30 dB of the loudest. No system under test has a say in it."""
    samples = audio.samples
    power = np.square(samples[: len(samples) // 160 * 160]).reshape(-1, 160).mean(axis=1)
    return (np.flatnonzero(power > power.max() / 1000)[-1] + 1) / 100


def delays(utterances: Sequence[Utterance]) -> list[float]:
    """An utterance that never came out counts as infinitely late."""
    return [float("inf") if each.delay is None else each.delay for each in utterances]


def percentile(values: Sequence[float], percent: float) -> float:
    return float(np.percentile(values, percent, method="nearest"))
