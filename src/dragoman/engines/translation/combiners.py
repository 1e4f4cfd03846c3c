"""System combination: services that join several members' versions of a segment into one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dragoman.audio.passage import Passage
from dragoman.engines.passages import merged
from dragoman.errors import Problem
from dragoman.flow import Emit, Inbox, Message, Service, service
from dragoman.text import consensus
from dragoman.text.protection.protect import UNTRANSLATED
from dragoman.text.sentences import separator

Combine = Callable[[Sequence[Message[str]], Sequence[float]], Message[str]]


def combiner(combine: Combine, weights: Mapping[str, float]) -> Service[str, str]:
    """A member that `weights` does not name has 1. The first member's drafts pass as they are."""

    @service(takes=str, gives=str)
    async def join(inbox: Inbox[str], emit: Emit[str]) -> None:
        members: defaultdict[str, list[Message[str]]] = defaultdict(list)
        async for message in inbox:
            if message.final:
                members[message.node].append(message)
            else:
                await emit(message.content)
        versions = list(map(merged, members.values()))
        if versions := [each for each in versions if each.content.strip()] or versions[:1]:
            chosen = [weights.get(each.node, 1) for each in versions]
            done = combine(versions, chosen if any(chosen) else [1] * len(chosen))
            meta = {**done.meta, "warnings": (*_warnings(done), *left_out(done.meta))}
            confidence = meta.pop("confidence", None)
            await emit(Message(done.content, meta), confidence=confidence)

    return join


def by_consensus(versions: Sequence[Message[str]], weights: Sequence[float]) -> Message[str]:
    """Minimum Bayes risk on chrF. Timed passages are chosen one by one, so that subtitles gain too."""
    # Two members that gave up would agree perfectly.
    tried = [index for index, each in enumerate(versions) if UNTRANSLATED not in _warnings(each)]
    if tried and any(weights[index] for index in tried):
        versions, weights = [versions[index] for index in tried], [weights[index] for index in tried]
    timed = [each.meta.get("passages") or () for each in versions]
    in_step = len(timed[0]) > 1 and len({tuple(p.start for p in each) for each in timed}) == 1
    rounds = zip(*([p.text for p in each] for each in timed), strict=True) if in_step else None
    scores = [consensus.agreement(texts, weights) for texts in rounds or [[v.content for v in versions]]]
    picks = [each.index(max(each)) for each in scores]
    used = [versions[index] for index in dict.fromkeys(picks)]
    best = merged(used)
    meta = {**best.meta, "chosen": ", ".join(each.node for each in used)}
    meta["confidence"] = round(sum(map(max, scores)) / len(scores), 3)
    if not in_step:
        return replace(best, meta=meta)
    return _of_passages([timed[pick][place] for place, pick in enumerate(picks)], meta)


def by_voting(versions: Sequence[Message[str]], weights: Sequence[float]) -> Message[str]:
    """The words that most members heard, in the sentences and the times of the most central member."""
    if not versions[0].content.strip():
        return versions[0]
    space = separator(versions[0].meta.get("language") or "en")

    def words(text: str) -> list[str]:
        return text.split() if space else list(text.strip())

    def passages(version: Message[str]) -> Sequence[Passage]:
        return version.meta.get("passages") or [Passage(0, 0, version.content)]

    spoken = [[word for passage in passages(each) for word in words(passage.text)] for each in versions]
    backbone = consensus.most_central(spoken, weights)
    slots, share = consensus.vote(spoken, weights, backbone)
    elected, voted = iter(slots), []
    for passage in passages(versions[backbone]):
        said = [word for _ in words(passage.text) for word in next(elected)]
        if said == words(passage.text):
            voted.append(passage)
        elif said:
            voted.append(Passage(passage.start, passage.end, space.join(said)))
    meta = {
        **versions[backbone].meta,
        "engine": merged(versions).meta["engine"],
        "confidence": round(share, 3),
    }
    if "passages" in meta:
        return _of_passages(voted, meta)
    return Message("".join(each.text for each in voted), meta)


def left_out(meta: Mapping[str, Any]) -> list[Problem]:
    missing: Mapping[str, Problem] = meta.get("missing", {})
    return [Problem("left_out", f"{name} was left out: {why.message}") for name, why in missing.items()]


def _of_passages(passages: Sequence[Passage], meta: Mapping[str, Any]) -> Message[str]:
    text = separator(meta.get("language") or "en").join(passage.text for passage in passages)
    return Message(text, {**meta, "passages": passages})


def _warnings(message: Message[str]) -> Sequence[Problem]:
    return tuple(message.meta.get("warnings", ()))
