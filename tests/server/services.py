"""Small services for a test's server to load. They tell the test what they see through files in its home."""

import asyncio
import os
import time
from pathlib import Path

from dragoman import Audio


async def shout(inbox, emit):
    async for message in inbox:
        await emit(f"{message.content.upper()} {message.meta['target']}")


def model(texts):
    """Notes its batches, and does what a text tells it to."""
    home = Path(os.environ["DRAGOMAN_HOME"])
    with (home / "batches").open("a") as batches:
        batches.write("|".join(texts) + "\n")
    for order, *rest in map(str.split, texts):
        if order == "fail":
            raise ValueError(f"cannot take {rest}")
        if order == "crash":
            os._exit(1)
        while order == "spin" and time.process_time() < 60:
            pass
        for _ in range(6000):
            if order != "await" or (home / rest[0]).exists():
                break
            time.sleep(0.01)
    who = f"{os.getpid()} {os.nice(0)} {os.getsid(0)}"
    return [who if text.startswith("who") else text[::-1] for text in texts]


async def ear(inbox, emit):
    async for message in inbox:
        await emit(f"heard {round(message.content.seconds)} seconds")


async def slow_ear(inbox, emit):
    async for _ in inbox:
        await asyncio.sleep(600)


async def bellow(inbox, emit):
    async for _ in inbox:
        await emit(Audio(bytes(4_000_000), 16_000))


def fragile(texts):
    """Down, hung or failing for as long as a file says so."""
    home = Path(os.environ["DRAGOMAN_HOME"])
    if (home / "down").exists():
        raise ConnectionRefusedError
    while (home / "hung").exists():
        (home / "hanging").touch()
        time.sleep(0.05)
    if (home / "broken").exists() and any("bad" in text for text in texts):
        raise ValueError
    return [text.upper() for text in texts]


def backwards(texts):
    return [" ".join(text.split()[::-1]) for text in texts]


async def fatal(inbox, emit):
    """It runs in the consumer's own process."""
    async for message in inbox:
        if message.content == "poison":
            os._exit(1)
        if message.content == "forever":
            await asyncio.sleep(600)
        await emit(message.content.upper())


async def gated_ear(inbox, emit):
    """Notes what it hears, and hears nothing after the first minute until a file says so."""
    home = Path(os.environ["DRAGOMAN_HOME"])
    async for message in inbox:
        while message.meta["start"] > 60 and not (home / "go on").exists():
            await asyncio.sleep(0.05)
        with (home / "heard").open("a") as heard:
            heard.write(f"{message.meta['start']:.2f}\n")
        await emit("Something was said.")
