"""HTML cut into tags and text as a browser cuts it, with every character kept, in time linear in its length.

A parser that builds a tree would add, drop and reorder tags, and a fragment must come back as it was sent.
"""

import html
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import regex

# Elements whose content is not markup.
_RAW = {"script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes"}
_SPACE = r"\t\n\f\r "
_ATTRIBUTE = regex.compile(
    rf"""(?P<name>[^{_SPACE}/>][^{_SPACE}/>=]*+)
    (?:[{_SPACE}]*+=[{_SPACE}]*+(?P<value>"[^"]*+(?:"|\Z)|'[^']*+(?:'|\Z)|[^{_SPACE}>]*+))?""",
    regex.VERBOSE,
)
_MARKUP = regex.compile(
    rf"""<!--(?:-?>|.*?(?:--!?>|\Z))
    | <!\[CDATA\[.*?(?:\]\]>|\Z)
    | <(?P<slash>/?)(?P<tag>[A-Za-z][^{_SPACE}/>]*+)(?:[{_SPACE}/]++|{_ATTRIBUTE.pattern})*+(?:(?P<shut>>)|\Z)
    | <[!?/][^>]*+(?:>|\Z)""",
    regex.VERBOSE | regex.DOTALL,
)


@dataclass(frozen=True, slots=True, eq=False)
class HtmlToken:
    """A tag or a piece of text. `other` is a comment or a doctype, and `raw` a script's content, say."""

    kind: Literal["text", "raw", "start", "end", "other"]
    source: str
    name: str = ""

    @property
    def closes_itself(self) -> bool:
        """Whether it ends in `/>`. A slash that ends an unquoted value is part of that value."""
        return self.source.endswith("/>") and all(
            end < len(self.source) - 1 for _, end in self.attributes().values()
        )

    def attributes(self) -> dict[str, tuple[int, int]]:
        """Where in the source each value is, with its quotes. Of two with one name, the first counts."""
        found: dict[str, tuple[int, int]] = {}
        for each in _ATTRIBUTE.finditer(self.source, 1 + len(self.name)):
            span = each.span("value") if each["value"] is not None else (each.end(), each.end())
            found.setdefault(each["name"].lower(), span)
        return found

    def value(self, span: tuple[int, int]) -> str:
        written = self.source[span[0] : span[1]]
        return written[1:-1] if written[:1] in ("'", '"') else written

    def values(self) -> dict[str, str]:
        """What each attribute says, with its entities read."""
        return {name: html.unescape(self.value(span)) for name, span in self.attributes().items()}

    def changed(self, values: Mapping[str, str], escape: Callable[[str], str]) -> str:
        """The tag with these attributes set or added. One that already says so keeps its spelling."""
        source, spans, said = self.source, self.attributes(), self.values()
        last = max((end for _, end in spans.values()), default=1 + len(self.name))
        for name in sorted(values, key=lambda name: spans.get(name, (last + 1,)), reverse=True):
            if values[name] != said.get(name):
                start, end = spans.get(name, (last, last))
                is_bare = start == end and not source[:start].rstrip().endswith("=")
                lead = f" {name}=" if name not in spans else "=" if is_bare else ""
                value = escape(values[name]).replace('"', "&quot;")
                source = f'{source[:start]}{lead}"{value}"{source[end:]}'
        return source


def tokens(source: str) -> Iterator[HtmlToken]:
    place = 0
    while found := _MARKUP.search(source, place):
        if found.start() > place:
            yield HtmlToken("text", source[place : found.start()])
        place = found.end()
        if not found["shut"]:
            yield HtmlToken("other", found[0])
            continue
        name = sys.intern(found["tag"].lower())
        yield (token := HtmlToken("end" if found["slash"] else "start", sys.intern(found[0]), name))
        if name in _RAW and not found["slash"] and not token.closes_itself:
            closing = regex.compile(rf"(?i)</{name}[{_SPACE}/>]").search(source, place)
            end = closing.start() if closing else len(source)
            yield HtmlToken("text" if name == "title" else "raw", source[place:end])
            place = end
    if place < len(source):
        yield HtmlToken("text", source[place:])
