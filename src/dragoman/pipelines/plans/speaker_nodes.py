"""The node that gives any recogniser's words to speakers, by the `turns` that came with the sound."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dragoman.engines.passages import retimed
from dragoman.engines.runtime.threads import Threads
from dragoman.engines.speakers.attribution import attributed
from dragoman.flow import Emit, Inbox, Message, Node, Service


def after(recognising: Callable[[str], list[Node]], threads: Threads, name: str) -> list[Node]:
    """`recognising` gives a recogniser's nodes, from the name of its last. Here the last is called `name`."""
    inner = f"unattributed/{name}"

    async def attribute(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            await emit(await threads.compute(message, partial(_attributed, message)))

    return [
        *(replace(node, returns=False) for node in recognising(inner)),
        Node(name, Service(attribute, gives=str, plumbing=True), after=inner, returns=True),
    ]


def _attributed(message: Message[str]) -> Message[str]:
    passages = attributed(retimed(message).known.get("passages", ()), message.known.get("turns", ()))
    meta = {key: each for key, each in message.meta.items() if key != "turns"}
    return replace(message, meta={**meta, "passages": passages})
