"""Lines in three of Piper's voices, to make conversations of. Run this module to record them again."""

from functools import cache
from pathlib import Path

from dragoman import BlockingDragoman
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.resample import resampled
from tests.audio.signals import ffmpeg
from tests.support.speech import pcm, silence

FILE = Path(__file__).with_suffix(".ogg")
VOICES = {"Ann": "en_US-ljspeech-medium", "Bob": "en_US-john-medium", "Cora": "en_GB-cori-high"}
LINES = [
    ("Ann", "Welcome to the programme, and thank you for coming."),
    ("Bob", "It is a great pleasure to be here this morning."),
    ("Cora", "I would like to ask about the new railway."),
    ("Ann", "How long have you been working on the bridge?"),
    ("Bob", "We started to build it about seven years ago."),
    ("Cora", "The first trains should be running in the summer."),
]
# The seconds that each line has in the file, with the silence after it.
SLOT = 4


@cache
def line(number):
    size = 2 * RATE * SLOT
    return pcm(FILE)[number * size : (number + 1) * size]


def conversation(*numbers, pause=0):
    return b"".join(line(number) + silence(pause) for number in numbers)


if __name__ == "__main__":
    sound = b""
    for name, text in LINES:
        with BlockingDragoman(settings={"models": {"voices": {"en": VOICES[name]}}}) as dragoman:
            said = resampled(dragoman.speak(text, "en"), RATE)
        assert said.seconds < SLOT
        sound += said.pcm.ljust(2 * RATE * SLOT, b"\0")
    ffmpeg("-y", "-f", "s16le", "-ar", RATE, "-i", "-", "-c:a", "libopus", "-b:a", "24k", FILE, stdin=sound)
