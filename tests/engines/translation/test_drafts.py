"""A draft translation keeps its stable words, with the real model."""

import asyncio
from itertools import pairwise

from dragoman.engines.drafts import Steadiness, words_in
from dragoman.flow import Message, Urgency, run
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.runtime import Runtime
from dragoman.settings import load

SAID = "Last year we have finally moved the whole archive of our town to the new library at www.example.org."


async def translated(drafts):
    """Each draft is given when the one before has been answered."""
    answers, told = asyncio.Queue(), []
    runtime = Runtime(load())
    plan, words = runtime.profiles.plan("de", "en"), words_in(SAID)
    meta = {**plan.meta(Urgency.STREAM), "language": "en"}

    async def inputs():
        for count in drafts:
            yield Message("".join(words[:count]), {**meta, "stable": ("en", count - 1)}, final=False)
            await answers.get()
        yield Message(SAID, meta)

    async def keep(event):
        if isinstance(event, Message):
            told.append(event)
            answers.put_nowait(event)

    try:
        await asyncio.wait_for(run(graphs.text_graph(plan), inputs(), keep), 120)
    finally:
        await runtime.close()
    return told


async def test_drafts_grow_and_the_final_is_free_of_them():
    *drafts, final = await translated(range(4, len(words_in(SAID)) + 1))
    steadiness = Steadiness()
    stable = [steadiness.stable(0, each.content, each.meta) for each in drafts]
    assert None not in stable
    assert len(words_in(stable[-1])) > 5
    assert all(later.startswith(each) for each, later in pairwise(stable))
    assert final.content == (await translated([]))[0].content


def test_a_draft_that_takes_back_stable_words_is_not_shown():
    steadiness, meta = Steadiness(), {"language": "de-CH", "stable": ("de", 2)}
    assert steadiness.stable(0, "Wir haben das", meta) == "Wir haben"
    assert steadiness.stable(0, "Wir sind da", meta) is None
    assert steadiness.stable(1, "Wir sind da", {"language": "de", "stable": ("en", 2)}) == ""
    assert steadiness.stable(2, "我们已经到了。", {"language": "zh", "stable": ("zh", 4)}) == "我们已经"
