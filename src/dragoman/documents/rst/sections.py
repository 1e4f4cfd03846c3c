"""A page's section titles, and the labels by which Sphinx's references reach them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from docutils.utils import column_width

from dragoman.documents.rst.inline import name_of, unescaped
from dragoman.documents.rst.lines import SourceLine

RULE = re.compile(r"([!-/:-@\[-`{-~])\1*+")

# As reStructuredText and MyST write them.
_REFERENCE = re.compile(r"[:{](?:ref|numref|any)[:}]`([^`]{1,1000}+)`")
_CONDITION = re.compile(r"\.\. +(?:only|ifconfig) ?::")


class SectionTitle(NamedTuple):
    """A title with its rules, and its depth from 0."""

    lines: Sequence[SourceLine]
    depth: int


def title_in(lines: Sequence[SourceLine]) -> Sequence[SourceLine]:
    """Those of three lines that are a title with its rules, if any are."""
    first, second, third = (*(line.text for line in lines), "", "")[:3]
    if RULE.fullmatch(first):
        return lines if second and third == first else []
    is_long_enough = len(second) >= 4 or len(second) >= column_width(first)
    return lines[:2] if RULE.fullmatch(second) and is_long_enough else []


def sections_in(lines: Sequence[SourceLine]) -> dict[str, SectionTitle]:
    """The sections by their titles' source, as a name. Of several, the last of the outermost counts."""
    sections: dict[str, SectionTitle] = {}
    depths: dict[tuple[int, str], int] = {}
    start, is_conditional = 0, False
    while start < len(lines):
        line = lines[start]
        if line.text and not line.indent:
            is_conditional = bool(_CONDITION.match(line.text))
        may_begin = line.text and (is_conditional or not line.indent)
        title = title_in([each.after(line.indent) for each in lines[start : start + 3]]) if may_begin else []
        if title:
            name = name_of(title[-2].text)
            depth = depths.setdefault((len(title), title[-1].text[0]), len(depths))
            if name not in sections or depth <= sections[name].depth:
                sections[name] = SectionTitle(title, depth)
        start += len(title) or 1
    return sections


def section_labelled(label: str, sections: dict[str, SectionTitle]) -> SectionTitle | None:
    """The section that a label of `autosectionlabel` means: its title, maybe after its page and a colon."""
    return sections.get(label) or sections.get(label.partition(":")[2])


def labels_used(text: str) -> set[str]:
    labels = (
        each[:-1].partition("<")[2] if each.endswith(">") else each for each in _REFERENCE.findall(text)
    )
    return {name_of(unescaped(label)) for label in labels}
