from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dragoman.documents.markdown.block_tokens import BlockTokens

PIECES = [
    "a",
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "\t",
    "    ",
    "- ",
    "> ",
    "# ",
    "```",
    "|a|b|\n|-|-|\n",
    "===",
    "<p>",
]


def both(text):
    packed, parsers = BlockTokens(), [MarkdownIt().enable("table").disable("inline") for _ in range(2)]
    packed.parse(parsers[0], text, {})
    return packed, parsers[1].parse(text)


def leaves(tokens):
    return [(each.type, each.content, each.map if each.content else None) for each in tokens]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_the_tokens_are_the_parsers_own(text):
    packed, whole = both(text)
    assert leaves(packed) == leaves(whole)


def test_so_they_are_across_batches():
    packed, whole = both("- one\n  > two\n- # three\n" * 400 + "\n|a|b|\n|-|-|\n" + "|c|d|\n" * 400)
    assert leaves(packed) == leaves(whole) == leaves(packed[index] for index in range(len(packed)))
    assert (packed.depth, packed[len(packed)].type) == (max(each.level for each in whole), "")
