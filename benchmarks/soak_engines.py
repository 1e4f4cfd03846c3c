"""The soak's engines, whose every answer can be checked, and speech that tells them what it says."""

import asyncio
import time

import numpy as np

from dragoman import Audio, InputError, model

RATE = 16_000
# Speech carries a number below this in the lowest bits of every sample.
MARKS = 64
REFUSED = "Refuse"


def translation(text: str, target: str) -> str:
    """Only the case changes, so it is the same however a text is cut, and a tag's words can be found."""
    return text.upper() if target == "de" else text.swapcase()


def marked(speech: bytes, number: int, silence: float) -> bytes:
    samples = np.frombuffer(speech + bytes(2 * int(silence * RATE)), np.int16)
    return (samples // MARKS * MARKS + number).astype(np.int16).tobytes()


def transcript(number: int) -> str:
    return f"This is number {number}."


def speech(text: str) -> bytes:
    return text.encode("utf-16-le") * 50


@model(batch=16)
class Cipher:
    """Each engine takes its time, so that a kill finds work under way."""

    def __init__(self, target: str) -> None:
        self._target = target

    def __call__(self, sentences: list[str]) -> list[str]:
        if any(REFUSED in each for each in sentences):
            raise InputError("it asked to be refused")
        time.sleep(0.02 + 0.01 * len(sentences))
        return [translation(each, self._target) for each in sentences]


async def ear(inbox, emit):
    async for message in inbox:
        await asyncio.sleep(0.2)
        marks = np.frombuffer(message.content.pcm, np.int16) % MARKS
        await emit(transcript(np.bincount(marks).argmax()))


async def mouth(inbox, emit):
    async for message in inbox:
        pcm = speech(message.content)
        await emit(Audio(pcm[:100], RATE))
        await asyncio.sleep(0.4)
        await emit(Audio(pcm[100:], RATE))
