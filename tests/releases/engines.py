"""What the stored databases' jobs run on. Their results are on record, so add to these and change nothing."""

import asyncio
import os
from pathlib import Path

from dragoman import Audio, InputError

SETTINGS = f"""
[services.capitals]
python = "tests.releases.engines:capitals"
[services.listener]
python = "tests.releases.engines:listener"
[services.hum]
python = "tests.releases.engines:hum"

[profiles.stored]
source = "en"
translator = "capitals"
recognizer = "listener"
voice = "hum"

[profiles.house]
source = "en"
target = ["de-DE", "de-CH"]
translator = "capitals"
glossary = "edited"
memory = ["corrections", "edited"]

[profiles.unchanged]
source = "en"
translator = "echo"

[live]
talk = "365000d"

[queues]
lease = 2
retention = "365000d"

[webhooks]
allow = ["127.0.0.1"]
schedule = {[0.2] * 2000}
"""
# Until the home has a file of this name, some texts fail, and others never end in French.
MENDED = "mended"
# While the home has a file of this name, a server with `changed_formats` reads documents differently.
CHANGED = "changed"
# While it has this one, that server's downloads do not wait.
IMPATIENT = "impatient"


async def capitals(inbox, emit):
    mended = Path(os.environ["DRAGOMAN_HOME"], MENDED)
    async for message in inbox:
        text, target = message.content, message.meta["target"]
        if "refuse" in text and not mended.exists():
            raise InputError("it was refused")
        while "Hold" in text and target == "fr" and not mended.exists():
            await asyncio.sleep(0.02)
        await emit(f"{text.upper()} {target}")


async def listener(inbox, emit):
    async for message in inbox:
        await emit("Somebody spoke." if message.content.samples.any() else "Nobody spoke.")


async def hum(inbox, emit):
    async for _ in inbox:
        await emit(Audio(b"\x00\x20\x00\xe0" * 800, 16_000))
