"""Services for workers to host. They tell a test what they see through files in their home."""

import asyncio
import os
import time
from pathlib import Path

from dragoman import Audio, InputError, ModelError, model, service

NAMES = (
    *("copy", "words", "total", "picky", "stamp", "sleeper", "flood"),
    *("lane", "who", "lazy", "say", "fatal", "tag", "ear"),
)


def note(name, line=""):
    with Path(os.environ["DRAGOMAN_HOME"], name).open("a") as file:
        file.write(f"{line}\n")


async def until(name):
    for _ in range(30_000):
        if Path(os.environ["DRAGOMAN_HOME"], name).exists():
            return
        await asyncio.sleep(0.01)


async def copy(inbox, emit):
    async for message in inbox:
        await emit(message.content)


@service(takes=str, gives=str)
async def words(inbox, emit):
    async for message in inbox:
        for word in message.content.split():
            await (until(word[1:]) if word.startswith("@") else emit(word))


async def total(inbox, emit):
    await emit("+".join([f"{message.node}:{message.content}" async for message in inbox if message.final]))


async def picky(inbox, emit):
    async for message in inbox:
        if message.content == "rude":
            raise InputError("that is rude")
        await emit(str(int(message.content)))


async def stamp(inbox, emit):
    async for message in inbox:
        await emit(message.content, length=len(message.content), saw=message.meta.get("mine"), confidence=0.5)


async def sleeper(inbox, emit):
    async for message in inbox:
        note(f"{message.content} began")
        try:
            await asyncio.sleep(600)
        finally:
            note(f"{message.content} cancelled")


async def flood(inbox, emit):
    async for message in inbox:
        for number in range(200):
            await emit(str(number))
            note(message.content)


@model(batch=1)
def lane(texts):
    """Notes the order of its work, and waits when told to."""
    note("order", texts[0])
    if texts[0].startswith("@"):
        asyncio.run(until(texts[0][1:]))
    return [f"{text} {os.nice(0)}" for text in texts]


async def who(inbox, emit):
    async for message in inbox:
        if message.content == os.environ.get("DOWN"):
            raise ModelError("this one is down")
        await emit(os.environ.get("WORKER", "here"))


@model(batch=1)
def lazy(texts):
    time.sleep(float(os.environ.get("HOLD", "0")))
    return [os.environ.get("WORKER", "here")]


async def say(inbox, emit):
    """A voice that names its worker, and stops after its first part while it is the worker `a`."""
    async for _ in inbox:
        for _ in range(2):
            await emit(Audio(os.environ["WORKER"].encode() * 2, 16_000))
            if os.environ["WORKER"] == "a":
                await until("a goes on")


async def fatal(inbox, emit):
    async for message in inbox:
        if message.content == "poison":
            os._exit(1)
        await emit(message.content)


async def tag(inbox, emit):
    async for message in inbox:
        note("tagged", message.content)
        await asyncio.sleep(float(os.environ.get("HOLD", "0")))
        await emit(f"{message.content} {os.environ['WORKER']}")


async def ear(inbox, emit):
    async for message in inbox:
        if message.final:
            note("heard")
        await emit(f"Heard from {round(message.meta['start'])}.")


def alphabetical(candidates, meta):
    return min(candidates, key=lambda each: each.address or "~")


def shortest(message):
    return len(message.content)
