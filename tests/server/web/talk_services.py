"""A recogniser and a translator whose words tell a test which sentence they are of."""

import os
from pathlib import Path


async def counting_ear(inbox, emit):
    async for message in inbox:
        await emit(f"Sentence {message.segment}.")


async def wordy(inbox, emit):
    """Its French takes several lines, so that a change of language changes every row's height."""
    async for message in inbox:
        target = message.meta["target"]
        with (Path(os.environ["DRAGOMAN_HOME"]) / "translated").open("a") as translated:
            translated.write(f"{target}\n")
        await emit(f"{target}: {message.content}" + " Et cetera." * 12 * (target == "fr"))
