"""The nodes that put a vocabulary around any recogniser. They run in the caller.

The first adds it to the sound's metadata, for a recogniser that can use it. The last repairs near misses.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from dragoman.engines.passages import retimed, written_in
from dragoman.engines.runtime.threads import Threads
from dragoman.flow import Audio, Emit, Inbox, Message, Node, Service
from dragoman.flow.meta import Passage
from dragoman.models.tasks import split_words, text_of
from dragoman.text.lexicons import mishearing
from dragoman.text.sentences import separator

# A recogniser's nodes, from the name of the last and the nodes that they read.
Recognising = Callable[[str, Sequence[str]], list[Node]]


def around(entries: Sequence[str], threads: Threads, name: str, recognising: Recognising) -> list[Node]:
    """The last node is called `name`."""
    if not entries:
        return recognising(name, ())

    async def offer(inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
        async for message in inbox:
            await emit(message if message.rough else message.with_meta(vocabulary=entries))

    async def repair(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            await emit(await threads.in_lane_of(message, partial(_repaired, retimed(message), entries)))

    first, inner = f"{name}/vocabulary", f"unrepaired/{name}"
    return [
        Node(first, Service(offer, plumbing=True)),
        *(replace(node, returns=False) for node in recognising(inner, [first])),
        Node(name, Service(repair, gives=str, plumbing=True), after=inner, returns=True),
    ]


def _repaired(message: Message[str], entries: Sequence[str]) -> Message[str]:
    message = replace(message, meta={key: each for key, each in message.meta.items() if key != "vocabulary"})
    language = written_in(message) or "en"
    passages = [_passage(each, entries, language) for each in message.known.get("passages", ())]
    if passages == list(message.known.get("passages", ())):
        return message
    text = separator(language).join(each.text for each in passages)
    return replace(message, content=text).with_meta(passages=passages)


def _passage(passage: Passage, entries: Sequence[str], language: str) -> Passage:
    heard = list(passage.words) or [(0.0, 0.0, word) for word in split_words(passage.text)]
    if (words := mishearing.repaired(heard, entries, language)) == heard:
        return passage
    text = text_of(words).strip()
    return replace(passage, text=text, words=words if passage.words else ())
