"""What a reviewer is offered for one item: matches from the memories, and its translation as of now."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from dragoman.documents.review import tagging
from dragoman.documents.review.codes import InlineCodes
from dragoman.errors import LanguageError, NotFound
from dragoman.pipelines.jobs.segments import BilingualItem
from dragoman.pipelines.lexicons.loading import Lexicons
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import MemoryMatch, Suggestions
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane
from dragoman.store.jobs.lookup import StoredJob
from dragoman.text import sentences
from dragoman.text.lexicons.lexicon import Lexicon

_MOST_MATCHES = 3


async def equipped(lexicons: Lexicons, plan: Plan, job: StoredJob, memory: str | None) -> Plan:
    """The plan with a `memory` before the job's own. One that has nothing for the pair yet is no error."""
    parts = []
    with suppress(NotFound, LanguageError):
        parts.append((await lexicons.equip(plan, None, memory)).lexicon if memory else None)
    with suppress(NotFound):  # What was only lent to a job goes when that has finished.
        parts.append((await lexicons.pinned(plan, job.task.get("lexicons", ()))).lexicon)
    found = [each for each in parts if each]
    glossaries = [glossary for each in reversed(found) for glossary in each.glossaries]
    memories = list(dict.fromkeys(memory for each in found for memory in each.memories))
    return replace(plan, lexicon=Lexicon(glossaries, memories)) if found else plan


async def of_item(plan: Plan, item: BilingualItem, form: str | None, lane: Lane) -> Suggestions:
    """`form` is that of a job's texts. A document's units have none."""
    [translated] = await texts.translate(plan, [item.source.text] if form else [item.source], form, lane)

    def finish() -> Suggestions:
        codes = InlineCodes(item.source)
        written = map(partial(tagging.tagged, codes), [translated.unit, *(translated.alternatives or ())])
        text, *others = dict.fromkeys(written)
        matches = _matches(plan, item) if plan.lexicon else []
        return Suggestions(
            text=text, match=translated.provenance.match, alternatives=tuple(others), matches=tuple(matches)
        )

    return await plan.engines.threads.in_lane(finish, bulk=lane.bulk)


def _matches(plan: Plan, item: BilingualItem) -> list[MemoryMatch]:
    assert plan.lexicon
    whole, [target], found = item.source.plain.strip(), plan.targets, dict[str, MemoryMatch]()
    for text in dict.fromkeys([whole, *sentences.split(whole, plan.source or "en").sentences]):
        recalled = plan.lexicon.look_up(text, plan.source, target, plan.context_of(item.source.id))
        if recalled.translation and recalled.similarity:
            found[text] = MemoryMatch(text, recalled.translation, recalled.similarity)
        for near in recalled.near:
            found.setdefault(near.source, MemoryMatch(near.source, near.target, near.similarity))
    return sorted(found.values(), key=lambda match: -match.similarity)[:_MOST_MATCHES]
