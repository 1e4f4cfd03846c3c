"""Once this package is installed, any graph can name the service `redact`."""

import re

from dragoman import Emit, Inbox, service


@service(takes=str, gives=str)
async def redact(inbox: Inbox[str], emit: Emit[str], *, digits: int = 6) -> None:
    """Hides long numbers, such as those of accounts, and says how many it hid."""
    async for message in inbox:
        text, count = re.subn(rf"\d(?:[ -]?\d){{{digits - 1},}}", "[number]", message.content)
        await emit(text, redacted=count)
