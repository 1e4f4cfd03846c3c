"""Recorded speech, and ways to compare what was heard in it. `record.py` makes the recordings."""

import re
import wave
from pathlib import Path

import jiwer
import numpy as np
import soxr

from dragoman.audio.decoding.recording import RATE, Recording
from tests.support.paths import ROOT

HELLO = ROOT / "samples/hello.wav"
HELLO_SENTENCES = [
    "Hello and welcome.",
    "This computer translates my voice.",
    "Everything stays in this room.",
]
STORY = Path(__file__).with_name("story.ogg")
STORY_SENTENCES = Path(__file__).with_name("story.txt").read_text().splitlines()


def words(text):
    return re.findall(r"[\w']+", text.lower())


def mistakes(said, heard):
    """How many words were changed, lost or added."""
    counts = jiwer.process_words(" ".join(words(said)), " ".join(words(heard)))
    return counts.substitutions + counts.deletions + counts.insertions


def pcm(path):
    with Recording(path, path.name) as recording:
        return b"".join(chunk.pcm for chunk in recording)


def silence(seconds):
    return bytes(2 * int(seconds * RATE))


def save(path, sound):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(sound)
    return path


def sound_card(folder, heard):
    """Variables with which ALSA stands files in for both devices. What is played goes to out.raw.

    That microphone does not wait, and repeats its last block.
    """
    (folder / "in.raw").write_bytes(soxr.resample(np.frombuffer(heard, "<i2"), 16_000, 44_100).tobytes())
    (folder / "alsa.conf").write_text(
        "pcm.!default { type file; slave.pcm { type null }\n"
        f'file "{folder}/out.raw"; infile "{folder}/in.raw" }}'
    )
    return {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")}
