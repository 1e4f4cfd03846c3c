import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import Graph, Message, Node, try_out
from dragoman.engines.translation.combiners import by_consensus, by_voting
from dragoman.flow.meta import Passage
from dragoman.text import consensus
from dragoman.text.protection.protect import UNTRANSLATED
from tests.support.speech import HELLO


def saying(text):
    async def say(inbox, emit):
        async for _ in inbox:
            if text == "late":
                await asyncio.sleep(600)
            await emit(text or 1 / 0, **{f"says {text}": True})

    return say


def combined(combiner, *texts, deadline=None, **options):
    members = [Node(name, saying(text)) for name, text in zip("abcd", texts, strict=False)]
    joined = Node("all", combiner, after=[each.name for each in members], deadline=deadline, options=options)
    [result] = try_out(Graph(*members, joined), ["x"], source="en")
    return result


def test_consensus_takes_the_version_nearest_the_others_unless_weights_say_otherwise():
    versions = "A dog barked.", "The cat sat on the mat.", "The cat sat on a mat.", "The cat is on a mat."
    result = combined("consensus", *versions)
    assert (result.content, result.meta["chosen"], result.meta["engine"]) == (versions[2], "c", ("c",))
    assert [key for key in result.meta if key.startswith("says")] == [f"says {versions[2]}"]
    assert list(result.meta["annotations"]) == ["a", "b", "c", "d", "all"]
    assert combined("consensus", *versions, weights={"a": 3}).content == versions[0]


def test_voting_makes_a_sentence_that_no_member_heard():
    result = combined("vote", "We sail at down, sir.", "we sale at dawn sir", "We sail um at dawn")
    assert result.content.lower().replace(",", "").strip(".") == "we sail at dawn sir"
    assert 0.6 < result.meta["confidence"] < 1


@pytest.mark.parametrize("combiner", ["consensus", "vote"])
def test_a_member_that_fails_or_is_late_is_left_out_and_named(combiner):
    result = combined(combiner, "late", None, "Here.", deadline=0.05)
    assert result.content == "Here."
    assert {name: why.code for name, why in result.meta["missing"].items()} == {
        "a": "fell_behind",
        "b": "failed",
    }
    assert [each.code for each in result.meta["warnings"]] == ["left_out"] * 2


def test_members_that_gave_up_do_not_outvote_one_that_tried():
    gave_up = Message("Hola.", {"warnings": (UNTRANSLATED,)})
    assert by_consensus([gave_up, gave_up, Message("Hello.")], [1, 1, 1]).content == "Hello."


@pytest.mark.parametrize("combine", [by_consensus, by_voting])
def test_timed_passages_are_combined_one_by_one(combine):
    def timed(*texts):
        passages = [Passage(n, n + 1, text) for n, text in enumerate(texts)]
        return Message(" ".join(texts), {"passages": passages, "start": 0, "end": 2})

    done = combine(
        [timed("One two.", "Sea fir."), timed("Won too.", "Three four."), timed("One two.", "Three for.")],
        [1] * 3,
    )
    assert [(each.start, each.text.split()[0]) for each in done.meta["passages"]] == [
        (0, "One"),
        (1, "Three"),
    ]


SENTENCES = st.lists(st.sampled_from(["a", "b", "c", "d", "e"]), min_size=1, max_size=8)


@given(SENTENCES, SENTENCES, st.integers(0, 2))
def test_a_majority_always_wins_the_vote(agreed, other, place):
    versions = [agreed, agreed]
    versions.insert(place, other)
    for backbone in range(3):
        slots, _ = consensus.vote(versions, [1, 1, 1], backbone)
        assert [word for slot in slots for word in slot] == agreed


def test_real_recognisers_outvote_one_that_mishears(dragoman):
    members = [
        Node("base", "recognizer"),
        Node("tiny", "recognizer", options={"model": "tiny"}),
        Node("poor", saying("Yellow and welcome."), options={"role": "recognizer"}),
    ]
    graph = Graph(*members, Node("vote", "vote", after=["poor", "tiny", "base"]))
    [result] = dragoman.run(graph, HELLO, source="en")
    assert result.content.startswith("Hello and welcome")
    assert result.meta["passages"][-1].text.endswith("in this room.")
