"""Cutting a block's source into the texts that are translated apart, and the syntax that stays in place."""

import re
from collections.abc import Iterator
from itertools import chain

from dragoman.documents.markdown import tags

# What must stay at the start of a block: a checkbox, an attribute list, a shortcode before a sentence.
_LEAD = re.compile(rf"(?:\[[ xX]\][ \t]++)?(?:\{{:[^{{}}]*+\}}\s*+|{tags.SHORTCODE}\s*+(?=[A-Z][^{{]*+$))?")
# What must stay at its end: an attribute list, or a comment that gives an id.
_TRAIL = re.compile(
    rf"""(?<!\s)(?:(?:[ ]++\#++)?\s++{tags.ATTRIBUTE_LIST}
    | \s*+(?:\\?\{{[ :]*+\#[^{{}}]*+\}}|{tags.MDX_COMMENT}|<!--[ ]*+\#[^<>]*+>|\[\#[\w-]++\]))$""",
    re.VERBOSE,
)
_BLOCK_NAMES = "t[dhr]|table|thead|tbody|li|[oud]l|d[dt]|p|div|h[1-6]|summary|figcaption|Tab|TabItem"
_BLOCK_TAG = rf"(?=</?(?:{_BLOCK_NAMES})[\s>]){tags.ELEMENT}"
# Each pattern finds what is `between` texts, and passes over whatever may only seem to hold that.
_PASSED = rf"""\\. | \[[^\[\]]*+\](?=[(\[]) | {tags.CODE}
    | (?<!`)(?P<ticks>`++)(?:[^`]++|(?!(?P=ticks)(?!`))`++){{0,20}}+(?P=ticks)"""
_IN_PARAGRAPH = re.compile(
    rf"""{_PASSED} | {tags.CODE_ELEMENT} | (?P<between>{_BLOCK_TAG})
    | (?:</[A-Z][\w.]*+>|\{{\{{[<%][ ]*+/[^{{}}]++\}}\}})(?P<sibling>\n)(?=[ ]*+(?:<[A-Z]|\{{\{{[<%]))
    | {tags.TEMPLATE}""",
    re.VERBOSE,
)
_IN_TABLE = re.compile(rf"{_PASSED} | {tags.TEMPLATE} | (?P<between>[|\n])", re.VERBOSE)
_IN_TERMS = re.compile(r"(?P<between>\n)")
_RULE = re.compile(r"(?m)^(?=.*\|)(?=.*--)[ |:+-]++$")


def cut(source: str) -> tuple[str, str, str]:
    """A block's source as what must stay at its start, its text, and what must stay at its end."""
    start = lead.end() if (lead := _LEAD.match(source)) else 0
    end = trail.start() if (trail := _TRAIL.search(source, start)) else len(source)
    return source[:start], source[start:end], source[end:]


def is_table(source: str) -> bool:
    """Whether a paragraph is a table on some site. Jekyll's need no heading, nor Hugo's a full one."""
    return bool(_RULE.search(source)) or all(line.lstrip().startswith("|") for line in source.split("\n"))


def texts(source: str, *, table: bool, terms: bool) -> Iterator[tuple[int, int]]:
    """The ranges of a block's texts: a table's cells, a definition's terms, or what HTML's blocks divide."""
    start = 0
    for end, after in chain(_gaps(source, table, terms), [(len(source), len(source))]):
        text = source[start:end]
        if text.strip(" \t\n"):
            yield end - len(text.lstrip(" \t\n")), start + len(text.rstrip(" \t\n"))
        start = after


def _gaps(source: str, table: bool, terms: bool) -> Iterator[tuple[int, int]]:
    pattern = _IN_TABLE if table else _IN_TERMS if terms else _IN_PARAGRAPH
    for found in pattern.finditer(source):
        if found.lastgroup in ("between", "sibling"):
            yield found.span(found.lastgroup)
