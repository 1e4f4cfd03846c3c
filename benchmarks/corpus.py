"""The evaluation data, and how output is scored against it.

DIR/text/news.LANGUAGE are aligned lines. DIR/speech/clips.tsv lists 16 kHz clips, with the columns `file`,
`language`, `transcript` and `english`.
"""

import argparse
import csv
import random
import re
import unicodedata
import wave
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jiwer
import sacrebleu

from dragoman.audio.decoding.recording import RATE, Recording


@dataclass(frozen=True)
class Clip:
    path: Path
    language: str
    transcript: str
    english: str

    def pcm(self) -> bytes:
        with Recording(self.path, self.path.name) as recording:
            return b"".join(chunk.pcm for chunk in recording)


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, metavar="DIR")
    return arguments


def clips(data: Path, language: str | None = None) -> list[Clip]:
    with (data / "speech/clips.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Clip(data / "speech" / row["file"], row["language"], row["transcript"], row["english"])
        for row in rows
        if language in (None, row["language"])
    ]


def news(data: Path, language: str, lines: int) -> list[str]:
    return (data / f"text/news.{language}").read_text(encoding="utf-8").splitlines()[:lines]


def messages(data: Path, language: str, part: str) -> list[list[str]]:
    """A program's messages with their translations: the `train` or the `test` part."""
    with (data / f"memories/postgresql.{language}.{part}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def record(path: Path, pool: Sequence[Clip], minutes: float) -> str:
    """Write shuffled clips with pauses of 0.2 to 1 s between them, and return the transcript."""
    chance = random.Random(0)
    said: list[str] = []
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        waiting: list[Clip] = []
        while file.tell() < minutes * 60 * RATE:
            waiting = waiting or chance.sample(pool, len(pool))
            clip = waiting.pop()
            file.writeframes(clip.pcm() + bytes(2 * int(chance.uniform(0.2, 1.0) * RATE)))
            said.append(clip.transcript)
    return " ".join(said)


def wer(references: Sequence[str], outputs: Sequence[str]) -> float:
    """Pooled word error rate in percent, blind to case, punctuation and accents."""
    return 100 * jiwer.wer(list(map(_plain, references)), list(map(_plain, outputs)))


def chrf(references: Sequence[str], outputs: Sequence[str]) -> float:
    return sacrebleu.corpus_chrf(list(outputs), [list(references)]).score


def _plain(text: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[\w']+", letters))
