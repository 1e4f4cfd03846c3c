"""The kinds of HTML element, and where one ends among a page's tokens."""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict

from dragoman.documents.html.tokens import HtmlToken, tokens


def names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Any other element, a custom one too, lies within a sentence.
BLOCKS = names(
    """address article aside audio base blockquote body button canvas caption center col colgroup datalist
    dd details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6
    head header hgroup hr html iframe legend li link listing main menu meta nav noembed noframes noscript
    object ol optgroup option p pre script search section select source style summary table tbody td template
    textarea tfoot th thead title tr track ul video xmp"""
)
VOID = names("area base br col embed frame hr img input link meta param source track wbr")
# These end where the next of their kind begins, or where their parent ends.
_END_IMPLIED = names("dd dt li option p td th tr")
# XLIFF's placeholders, which translation tools also send as HTML.
_PLACEHOLDERS = names("bx ex ph x")
_BEFORE_A_WORD = re.compile(r"""\S[\s"'“„‘«(]+$""")
_AFTER_A_WORD = re.compile(r"""\s+\S|[,.;:!?"'”“’»)]""")


class Elements:
    """A page's `tokens`, as elements."""

    def __init__(self, source: str) -> None:
        self.tokens = list(tokens(source))
        self._tags: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        for index, token in enumerate(self.tokens):
            self._tags[token.name].append(index)

    def first(self, name: str) -> HtmlToken | None:
        """The first start tag with a name."""
        return next((self.tokens[at] for at in self._tags[name] if self.tokens[at].kind == "start"), None)

    def end_of(self, place: int) -> int:
        """The index after an element's end tag, or, if it was left open, where a browser would end it."""
        first, inside = self.tokens[place], Counter[str]()
        if first.name in VOID or first.closes_itself:
            return place + 1
        for index in range(place + 1, len(self.tokens)):
            token = self.tokens[index]
            in_list = inside["ul"] or inside["ol"] or inside["table"] or inside["dl"]
            ends_it = token.name == first.name or first.name not in BLOCKS | {"math", "svg"}
            if (
                token.kind == "start"
                and token.name in _END_IMPLIED
                and ends_it
                and not in_list
                and not self._is_closed(first, index)
            ):
                return index
            if token.kind == "start":
                inside[token.name] += 1
            elif token.kind == "end" and inside[token.name]:
                inside[token.name] -= 1
            elif token.kind == "end" and (token.name == first.name or token.name in BLOCKS - VOID):
                return index + (token.name == first.name)
        return len(self.tokens)

    def is_placeholder(self, place: int) -> bool:
        """Whether a start tag opens an empty element that stands for a word, which a program will fill in."""
        first = self.tokens[place]
        end = place + (1 if first.closes_itself else 2)
        is_empty = all(
            each.kind == "end" and each.name == first.name for each in self.tokens[place + 1 : end]
        )
        if not is_empty or first.name in BLOCKS or first.name in VOID:
            return False
        if first.name in _PLACEHOLDERS:
            return True
        before, after = (
            self.tokens[at].source if 0 <= at < len(self.tokens) and self.tokens[at].kind == "text" else ""
            for at in (place - 1, end)
        )
        return bool(_BEFORE_A_WORD.search(before[-40:]) and _AFTER_A_WORD.match(after))

    def _is_closed(self, first: HtmlToken, place: int) -> bool:
        """Whether an inline element has an end tag to come, before another of its kind begins."""
        later = self._tags[first.name]
        following = later[(at := bisect_left(later, place)) : at + 1]
        return first.name not in _END_IMPLIED and any(self.tokens[index].kind == "end" for index in following)
