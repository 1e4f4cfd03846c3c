"""Asking docutils whether a translated block has the structure of its original.

No directive is ever run, since some read files or addresses, and others change docutils for good.
Each is disguised as a footnote, whose body is indented by the same rules.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from dragoman.documents.rst.directives import kind_of

_DIRECTIVE = re.compile(r"\.\. ++(?:\|(?=[^ ])|(?P<name>[\w.+:-]+?) ?::)")
# docutils' time grows with the square of a paragraph's length.
_LONGEST_PARAGRAPH = 5000
# What may open markup, an item or a cell.
_STEP = re.compile(r"(?<![\w*`])[*`]++|\||_(?!\w)|(?<!\S)(?:[-+•]|\w[.)]|:\w++:)(?= )")
_FREE_STEPS, _CHARACTERS_PER_STEP = 1000, 15


class StructureCheck:
    """The check of one page, whose cost is bounded by the page's `size`.

    docutils' time goes by lines and signs, and a page of little else would cost a hundred times the usual.
    What is past the bound is not checked. It is escaped like all else.
    """

    def __init__(self, size: int) -> None:
        self._steps_left = _FREE_STEPS + size // _CHARACTERS_PER_STEP

    def same_structures(self, blocks: Sequence[tuple[list[str], list[str]]]) -> list[bool]:
        """For neighbouring blocks' lines and their translations, whether each pair reads alike.

        docutils takes long to start, so they are parsed one by one only if they differ as a whole.
        """
        short = [pair for pair in blocks if not any(map(_is_too_long, pair))]
        original, translation = ([line for pair in short for line in pair[side]] for side in (0, 1))
        if not self._spend(original) or _parsed(original) == _parsed(translation):
            return [True] * len(blocks)
        return [self._is_alike(old, new) for old, new in blocks]

    def _is_alike(self, old: list[str], new: list[str]) -> bool:
        if old == new or _is_too_long(old) or _is_too_long(new) or not self._spend(old):
            return True
        return _is_no_worse(old, new)

    def _spend(self, lines: Sequence[str]) -> bool:
        """Whether the lines can still be afforded."""
        steps = sum(1 + len(_STEP.findall(line)) for line in lines if line)
        if steps > self._steps_left:
            return False
        self._steps_left -= steps
        return True


def _is_too_long(lines: Sequence[str]) -> bool:
    texts = groupby(lines, lambda line: bool(line) and not re.match(r" *(?:[-*+] |\+[-=])", line))
    return any(sum(map(len, text)) > _LONGEST_PARAGRAPH for is_text, text in texts if is_text)


def _is_no_worse(original: Sequence[str], translation: Sequence[str]) -> bool:
    """Broken markup may have become text, which changes the shape and takes a message away."""
    (old, old_messages), (new, new_messages) = _parsed(original), _parsed(translation)
    return new_messages < old_messages or (old, old_messages) == (new, new_messages)


@cache
def _settings() -> Any:
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    return settings


def _disguised(directive: re.Match[str]) -> str:
    """What takes its place, at the same width. One with no prose in it becomes a comment."""
    has_prose = directive["name"] and kind_of(directive["name"]).body == "blocks"
    return (".. [#]" if has_prose else ".. x").ljust(len(directive[0]))


def _parsed(lines: Sequence[str]) -> tuple[Hashable, int]:
    """A block's shape, and the number of its warnings and errors."""
    document = utils.new_document("", _settings())
    text = "\n".join(_DIRECTIVE.sub(_disguised, line.replace("\0", "?")) for line in lines)
    Parser().parse(text, document)
    return _shape(document), sum(each["level"] > 1 for each in document.findall(nodes.system_message))


def _shape(element: nodes.Element) -> Hashable:
    """An element's kind and its children's. Inline ones may change places, and emphasis may be cut."""
    children = [
        child
        for child in element.children
        if isinstance(child, nodes.Element)
        and not isinstance(child, nodes.system_message | nodes.target | nodes.emphasis | nodes.strong)
        and not (isinstance(child, nodes.reference) and "name" not in child)
    ]
    if isinstance(element, nodes.TextElement):
        kinds = Counter(child.tagname for child in children)
        kinds["reference"] = min(kinds["reference"], 1)  # A reviewer may split a link in two.
        return element.tagname, frozenset(kinds.items())
    return element.tagname, element.get("morerows"), element.get("morecols"), *map(_shape, children)
