"""System combination: services that join several members' versions of a segment into one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from dragoman.engines.passages import merged
from dragoman.errors import Problem
from dragoman.flow import Emit, Inbox, Message, Service, service
from dragoman.flow.meta import Meta, Passage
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
            meta = {**done.meta, "warnings": (*_warnings(done), *left_out(done.known))}
            confidence = meta.pop("confidence", None)
            await emit(Message(done.content, meta), confidence=confidence)

    return join


def by_consensus(versions: Sequence[Message[str]], weights: Sequence[float]) -> Message[str]:
    """Minimum Bayes risk on chrF. Timed passages are chosen one by one, so that subtitles gain too."""
    # Two members that gave up would agree perfectly.
    tried = [index for index, each in enumerate(versions) if UNTRANSLATED not in _warnings(each)]
    if tried and any(weights[index] for index in tried):
        versions, weights = [versions[index] for index in tried], [weights[index] for index in tried]
    timed = [each.known.get("passages") or () for each in versions]
    in_step = len(timed[0]) > 1 and len({tuple(p.start for p in each) for each in timed}) == 1
    rounds = zip(*([p.text for p in each] for each in timed), strict=True) if in_step else None
    scores = [consensus.agreement(texts, weights) for texts in rounds or [[v.content for v in versions]]]
    picks = [each.index(max(each)) for each in scores]
    used = [versions[index] for index in dict.fromkeys(picks)]
    best = merged(used)
    confidence = round(sum(map(max, scores)) / len(scores), 3)
    best = best.with_meta(chosen=", ".join(each.node for each in used), confidence=confidence)
    return _of_passages([timed[pick][place] for place, pick in enumerate(picks)], best) if in_step else best


def by_voting(versions: Sequence[Message[str]], weights: Sequence[float]) -> Message[str]:
    """The words that most members heard, in the sentences and the times of the most central member."""
    if not versions[0].content.strip():
        return versions[0]
    space = separator(versions[0].known.get("language") or "en")

    def words(text: str) -> list[str]:
        return text.split() if space else list(text.strip())

    def passages(version: Message[str]) -> Sequence[Passage]:
        return version.known.get("passages") or [Passage(0, 0, version.content)]

    spoken = [[word for passage in passages(each) for word in words(passage.text)] for each in versions]
    backbone = consensus.most_central(spoken, weights)
    slots, share = consensus.vote(spoken, weights, backbone)
    elected, voted = iter(slots), []
    for passage in passages(versions[backbone]):
        said = [word for _ in words(passage.text) for word in next(elected)]
        if said == words(passage.text):
            voted.append(passage)
        elif said:
            voted.append(replace(passage, text=space.join(said), words=()))
    best = versions[backbone].with_meta(engine=merged(versions).known["engine"], confidence=round(share, 3))
    if "passages" in best.meta:
        return _of_passages(voted, best)
    return replace(best, content="".join(each.text for each in voted))


def left_out(meta: Meta) -> list[Problem]:
    """A warning for each input that a join went without."""
    missing = meta.get("missing", {})
    return [Problem("left_out", f"{name} was left out: {why.message}") for name, why in missing.items()]


def _of_passages(passages: Sequence[Passage], like: Message[str]) -> Message[str]:
    text = separator(like.known.get("language") or "en").join(passage.text for passage in passages)
    return replace(like, content=text).with_meta(passages=passages)


def _warnings(message: Message[str]) -> Sequence[Problem]:
    return message.known.get("warnings", ())
