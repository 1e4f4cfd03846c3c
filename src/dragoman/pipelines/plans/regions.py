"""Where a target's region is dropped, and where it is put back.

A translator works for a language. One node for each of its regions then labels the translation, and respells
it. So `de-DE` and `de-CH` share one translation, unless a glossary or a memory tells them apart.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from dragoman.engines.passages import reworded, texts_of
from dragoman.flow import Emit, Inbox, Message, Node, Service
from dragoman.languages import normalize
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.plans.term_tokens import MEMORY
from dragoman.text.details import DETAILS, Details, details_in, distinct
from dragoman.text.regional import is_respelt, respelt


def sharing(plan: Plan) -> list[list[str]]:
    """The targets in groups that one translation serves. It is made for the first, which is not respelt."""
    groups: defaultdict[Hashable, list[str]] = defaultdict(list)
    for target in plan.targets:
        language = normalize(target)
        # Within the source's language, a look-up depends on the region itself.
        own = target if plan.source in (None, language) and _is_held(plan, target) else None
        groups[language, own, plan.lexicon and plan.lexicon.keys_for(target)].append(target)
    return [sorted(group, key=is_respelt) for group in groups.values()]


def node(plan: Plan, target: str, translator: str) -> Node:
    """The node that is named after a target, and reads its language's `translator`."""
    # Such a memory has respelt all but the region's own entries, which are used as they are.
    trusts_memory = _is_held(plan, target)

    async def localise(inbox: Inbox[str], emit: Emit[str]) -> None:
        async for message in inbox:
            is_recalled = trusts_memory and MEMORY in message.known.get("engine", ())[-1:]
            if is_respelt(target) and not is_recalled:
                message = await plan.engines.threads.compute(message, partial(_respelt, message, target))
            await emit(message, target=target, language=normalize(target))

    return Node(target, Service(localise, plumbing=True), after=[translator], returns=True)


def _is_held(plan: Plan, target: str) -> bool:
    return bool(plan.lexicon and target in plan.lexicon.keys_for(target))


def _respelt(message: Message[str], target: str) -> Message[str]:
    exact = message.known.get("exact_terms", ())

    def changed(details: Details) -> Details:
        text = respelt(details.text, target, exact)
        return replace(details, text=text, alternatives=distinct(text, map(changed, details.alternatives)))

    message = reworded(message, [respelt(text, target, exact) for text in texts_of(message)], target)
    if details := details_in(message.meta):
        return replace(message, meta={**message.meta, DETAILS: changed(details)})
    return message
