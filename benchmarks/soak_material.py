"""What the soak sends: texts, files and speech, each with what it should become."""

import io
import random
import string
import wave
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import docx
from soak_engines import MARKS, RATE, REFUSED, marked, transcript, translation

from dragoman.audio.decoding.recording import Recording

# How each kind of file begins, has a paragraph whose middle is stressed, and ends.
_FORMS = {
    "md": ("", "{} **{}** {}\n\n", ""),
    "html": ("<div>\n", "<p>{} <b>{}</b> {}</p>\n", "</div>\n"),
    "large.md": ("", "{} **{}** {}\n\n", "```\n" + "code\n" * 130_000 + "```\n"),
}


@dataclass(frozen=True)
class Upload:
    """`right` is given a file and its language."""

    name: str
    content: bytes
    units: Sequence[str]
    right: Callable[[bytes, str], bool]
    output: str | None = None


def texts(chance: random.Random, count: int) -> list[str]:
    """No two are alike, some have two sentences, and the engine refuses a few."""
    return [
        f"{REFUSED} this."
        if chance.random() < 0.003
        else " ".join(" ".join(_sentence(chance)) for _ in range(chance.choice((1, 1, 2))))
        for _ in range(count)
    ]


def news(chance: random.Random, lines: Sequence[str], count: int) -> list[str]:
    return [f"{{n{chance.randrange(10**9)}}}: {line}" for line in chance.sample(lines, count)]


def utterances(chance: random.Random, count: int, silence: float) -> tuple[bytes, list[str]]:
    numbers = chance.sample(range(MARKS), count)
    return b"".join(marked(_greeting(), each, silence) for each in numbers), list(map(transcript, numbers))


def upload(chance: random.Random, turn: int) -> Upload:
    kinds = [*_FORMS, "docx", "wav"]
    if (kind := kinds[turn % len(kinds)]) == "wav":
        return _recording(chance)
    paragraphs = [_sentence(chance) for _ in range(chance.randint(3, 40))]
    write, read = (_word, _runs) if kind == "docx" else (partial(_written, *_FORMS[kind]), bytes)

    def right(content: bytes, target: str) -> bool:
        return read(content) == read(write([[translation(p, target) for p in each] for each in paragraphs]))

    return Upload(f"upload.{kind}", write(paragraphs), list(map(" ".join, paragraphs)), right)


def _sentence(chance: random.Random) -> list[str]:
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(7, 9))) for _ in range(5)]
    return [f"The {words[0]} {words[1]}", words[2], f"{words[3]} {words[4]}."]


def _written(head: str, form: str, tail: str, paragraphs: Sequence[Sequence[str]]) -> bytes:
    return "".join([head, *(form.format(*each) for each in paragraphs), tail]).encode()


def _word(paragraphs: Sequence[Sequence[str]]) -> bytes:
    document, file = docx.Document(), io.BytesIO()
    for before, stressed, after in paragraphs:
        paragraph = document.add_paragraph(f"{before} ")
        paragraph.add_run(stressed).bold = True
        paragraph.add_run(f" {after}")
    document.save(file)
    return file.getvalue()


def _runs(content: bytes) -> list[list[tuple[str, bool]]]:
    paragraphs = docx.Document(io.BytesIO(content)).paragraphs
    return [[(run.text, bool(run.bold)) for run in each.runs] for each in paragraphs]


def _recording(chance: random.Random) -> Upload:
    (pcm, said), file = utterances(chance, chance.randint(2, 6), silence=4), io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE, 0, "NONE", ""))
        sound.writeframes(pcm)

    def right(content: bytes, target: str) -> bool:
        return content.decode().splitlines() == [translation(text, target) for text in said]

    return Upload("upload.wav", file.getvalue(), said, right, "txt")


@cache
def _greeting() -> bytes:
    """A second of speech with no pause in it."""
    with Recording(Path(__file__).parents[1] / "samples/hello.wav", "hello.wav") as recording:
        return b"".join(chunk.pcm for chunk in recording)[: 2 * RATE]
