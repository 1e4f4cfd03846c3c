"""The nodes that put a glossary and a memory around any translator.

With a memory, the first looks the text up. Before the translator, one turns terms into tokens and adds the
near matches, and beside it one answers from the memory. The last turns tokens into their translations. They
run in the caller, so workers need neither glossary nor memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from dragoman.engines.passages import retimed, reworded, texts_of, written_in
from dragoman.engines.runtime.threads import Threads
from dragoman.flow import Emit, Inbox, Message, Node, Service
from dragoman.pipelines.plans import term_tokens
from dragoman.pipelines.plans.term_tokens import MEMORY
from dragoman.text.details import DETAILS, WANTED, Details
from dragoman.text.lexicons.lexicon import Lexicon, Recalled

# A translator's nodes, from the name of the last and the nodes that they read.
Translating = Callable[[str, Sequence[str]], list[Node]]


def around(
    lexicon: Lexicon, threads: Threads, target: str, after: Sequence[str], translating: Translating
) -> list[Node]:
    """The last node is named after the target. The translator is not called for what a memory has."""

    def looked_up(message: Message[str]) -> Message[str]:
        source, context = written_in(message), message.known.get("memory_context")
        found = [lexicon.look_up(text, source, target, context) for text in texts_of(message)]
        message = message.with_meta(recalled=found)
        if any(each.similarity for each in found):
            return message.with_meta(similarity=sum(each.similarity or 0 for each in found) // len(found))
        return message

    async def look_up(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            await emit(await threads.compute(message, partial(looked_up, retimed(message))))

    async def hide(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            message, found = _apart(retimed(message))
            if all(each.translation for each in found):
                continue
            if lexicon.glossaries or any(each.translation for each in found):
                known = [each.translation for each in found]
                message = await threads.compute(
                    message, partial(term_tokens.hidden, lexicon, message, known, target)
                )
            if any(each.near for each in found):
                message = message.with_meta(near_matches=[each.near for each in found])
            await emit(message)

    async def recall(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            message, found = _apart(message)
            if message.final and all(each.translation for each in found):
                said = reworded(message, [each.translation or "" for each in found], target)
                details = Details(said.content, confidence=1.0 if said.known["similarity"] == 100 else 0.99)
                await emit(
                    replace(said, meta={**said.meta, **({DETAILS: details} if WANTED in said.meta else {})}),
                    target=target,
                    language=target,
                    engine=MEMORY,
                )

    async def restore(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            await emit(
                await threads.compute(message, partial(term_tokens.restored, retimed(message), target))
            )

    inner, nodes = f"{target}/translator", []
    if lexicon.memories:
        nodes.append(Node(f"{target}/matches", Service(look_up, plumbing=True), after=after))
        after = [f"{target}/matches"]
    nodes.append(Node(f"{target}/glossary", Service(hide, plumbing=True), after=after))
    nodes += (replace(node, returns=False) for node in translating(inner, [f"{target}/glossary"]))
    ends = [inner]
    if lexicon.memories:
        nodes.append(Node(f"{target}/memory", Service(recall, plumbing=True), after=after))
        ends.append(f"{target}/memory")
    return [*nodes, Node(target, Service(restore, plumbing=True), after=ends, returns=True)]


def _apart(message: Message[str]) -> tuple[Message[str], Sequence[Recalled]]:
    """A message, and what the memories have for each of its passages."""
    meta = dict(message.meta)
    meta.pop("memory_context", None)
    found = meta.pop("recalled", None) or [Recalled()] * len(texts_of(message))
    return replace(message, meta=meta), found
