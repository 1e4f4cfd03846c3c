"""Markdown: CommonMark, with what GitHub adds. A parser finds the text, and the rest is never rewritten."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from markdown_it.common.utils import unescapeAll
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from dragoman.documents import html
from dragoman.documents.document import Document, Walk, ask, ask_text
from dragoman.documents.markdown.inline import Parser, Tag, read
from dragoman.documents.markdown.writing import BlockKind, html_block, written
from dragoman.documents.strings import yaml
from dragoman.text.markup import marked
from dragoman.text.spans import spliced

# A range of a text, and what takes its place.
_Edit = tuple[int, int, str]

_FRONT_MATTER = re.compile(
    r"""(?s)(---|\+\+\+)[ \t]*+(?>\r\n?|\n)(?=\s*+(?:[\w"'-][^\r\n:=]*+[:=]|\#[^\r\n]*+[\r\n]++[\w-]++:))
    (.*?[\r\n])(?:\1|\.\.\.)[ \t]*+(?![^\r\n])""",
    re.VERBOSE,
)
_READABLE_KEYS = ("title", "description", "summary")
_LINE_END = re.compile(r"\r\n?|\n")
# A site generator's own lines: the fences of containers, template tags, a table of contents, imports.
_DIRECTIVE = re.compile(
    r""":::.*|(?:!!!|\?\?\?\+?) [a-z]+(?: ".*")?|\{%[^{}]*%\}|\{\{[<%][^{}]*\}\}|\{:[^{}]*\}|\[TOC\]"""
    r"""|import [^'"]* from ['"][^'"]*['"];?"""
)
_CHECKBOX_OR_ALERT = re.compile(r"\[[ xX]\][ \t]+|\[!\w+\][+-]?\s*")
_ANCHOR = re.compile(r"(?<![ \t])[ \t]*+\{[ :]*+[#.][^{}]*+\}$")
_TITLE = re.compile(r"""\s("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))\s*+$""")
_BLOCK_KINDS: dict[str, BlockKind] = {"heading_open": "heading", "th_open": "cell", "td_open": "cell"}


def walk(document: Document) -> Walk[None]:
    text = document.text()
    if front := _FRONT_MATTER.match(text):
        matter = text[: front.end(2)]
        if front[1] == "---":
            matter = yield from yaml.scalars(document, matter, _READABLE_KEYS)
        document.write(matter + text[front.end(2) : front.end()])
        text = text[front.end() :]
    document.write(spliced(text, (yield from _Page(document, text).edits())))


class _Page:
    def __init__(self, document: Document, text: str) -> None:
        self._document, self._text = document, text.replace("\0", "\ufffd")
        self._lines = _LINE_END.split(self._text)
        self._starts = [0, *(end.end() for end in _LINE_END.finditer(text))]
        self._env: dict[str, Any] = {}
        self._steps = 0

    def edits(self) -> Walk[list[_Edit]]:
        edits: list[_Edit] = []
        cursor = 0
        for before, token in pairwise([Token("", "", 0), *self._blocks()]):
            if not token.map or token.type not in ("inline", "html_block", "definition"):
                continue
            first, source = token.map[0], token.content.removesuffix("\n")
            block = _BLOCK_KINDS.get(before.type, "paragraph")
            if token.type == "definition":
                first = token.map[1] - 1
                said = source = self._lines[first]
                # A definition that leads nowhere is a way to write a comment.
                if token.meta["title"] and token.meta["url"] not in ("", "#"):
                    said = yield from self._titled(source)
            elif token.type == "html_block":
                said = yield from html.fragment(self._document, source)
                said = said if said == source else html_block(said)
            elif block == "cell":
                source = source.replace("|", "\\|")
                start = self._text.index(source, max(cursor, self._starts[first]))
                cursor = start + len(source)
                said = yield from self._inline(source, block)
                if said != source:
                    edits.append((start, cursor, _in_cell(said)))
                continue
            else:
                # Underlined text is a heading only for as long as it would be a paragraph.
                said = yield from self._block(source, "paragraph" if before.markup in ("=", "-") else block)
            if said != source:
                edits.append(self._edit(first, source, said))
        return edits

    def _blocks(self) -> Iterator[Token]:
        options = {"maxNesting": self._document.limits.depth + 3, "inline_definitions": True}
        parser = Parser("commonmark", options).enable("table").disable(["inline", "text_join"])
        parser.use(footnote_plugin, inline=False, move_to_end=False)
        parser.block.ruler.before("hr", "foreign", _foreign, {"alt": ["paragraph", "blockquote", "list"]})
        parser.block.ruler.before("table", "budget", self._spend, {"alt": ["blockquote"]})
        tokens = parser.parse(self._text, self._env)
        self._document.check_depth(max((token.level for token in tokens), default=0))
        return iter(tokens)

    def _spend(self, state: StateBlock, first: int, end: int, silent: bool) -> bool:
        """A parser rule that counts steps and refuses too many, since the work can be quadratic.

        The parser fills up each short row of a table, and reads on from each quotation to the next blank
        line.
        """
        self._steps += 1
        if self._steps + len(state.tokens) > 50_000 + 4 * len(self._text):
            raise self._document.refusal(
                "its tables or quotations take too long to read; put a blank line after each"
            )
        return False

    def _edit(self, first: int, source: str, said: str) -> _Edit:
        """The edit for a block, with the margins of quotations and lists put back that the parser removed."""
        old, new = source.split("\n"), said.split("\n")
        spans = []
        for number, content in enumerate(old, first):
            line = self._lines[number]
            # A tab in the margin may have been read as spaces.
            found = content if content in line else content.lstrip(" ")
            start = self._starts[number] + line.rindex(found)
            spans.append((start, start + len(found)))
        margins = [self._text[end:start] for (_, end), (start, _) in pairwise(spans)]
        if len(margins) != len(new) - 1:
            margins = [max(margins, key=len, default="\n")] * (len(new) - 1)
        return spans[0][0], spans[-1][1], "".join(map(str.__add__, ["", *margins], new))

    def _block(self, source: str, block: BlockKind) -> Walk[str]:
        start = lead.end() if (lead := _CHECKBOX_OR_ALERT.match(source)) else 0
        end = anchor.start() if (anchor := _ANCHOR.search(source, start)) else len(source)
        return source[:start] + (yield from self._inline(source[start:end], block)) + source[end:]

    def _inline(self, source: str, block: BlockKind) -> Walk[str]:
        if not any(map(str.isalpha, source)):
            return source
        inline = read(source, self._env)
        nesting = accumulate({"open": 1, "close": -1}.get(kind, 0) for kind, _ in inline.pieces)
        self._document.check_depth(max(nesting, default=0))
        unit = marked(inline.pieces, show=_shown)
        translation = yield from ask(unit)
        edits: list[_Edit] = []
        for kind, tag in inline.pieces:
            if kind in ("kept", "close") and tag.token:
                edits += yield from self._within(tag, tag.token, source)
        if not translation or translation.text == unit.text or not translation.text.strip():
            return spliced(source, sorted(edits))
        width = max(60, *map(len, source.split("\n")))
        return written(translation.pieces(), inline, block, self._env, width)

    def _within(self, tag: Tag, token: Token, source: str) -> Walk[list[_Edit]]:
        """Translate the text in a tag. The edits are for when nothing around it changes."""
        start, end = token.meta["span"]
        if token.type == "html_inline":
            tag.opening = yield from html.fragment(self._document, tag.opening)
            return [(start, end, tag.opening)]
        if "label" not in token.meta:
            return []
        label_start, label_end = token.meta["label"]
        label, tail = source[label_start:label_end], source[label_end:end]
        said = (yield from self._inline(label, "label")) if token.type == "image" else label
        if tail.startswith("](") and token.attrs.get("title"):
            tail = (yield from self._titled(tail[:-1])) + ")"
        # Such a reference is found by its text, so that must now be said apart.
        explicit = f"][{' '.join(label.split())}]" if tail in ("]", "][]") else tail
        if token.type != "image":
            tag.closing = explicit
            return [(label_end, end, tail)]
        tag.opening = f"![{said}{tail if said == label else explicit}"
        return [(start, end, tag.opening)]

    def _titled(self, source: str) -> Walk[str]:
        """Translate the title at the end of a link or a link's definition."""
        if not (found := _TITLE.search(source)):
            return source
        title = " ".join(unescapeAll(found[1][1:-1]).split())
        if (said := (yield from ask_text(title))) == title:
            return source
        quotes = found[1][0] + found[1][-1]
        escaped = re.sub(rf"[\\{quotes}]|&(?=#?\w+;)", r"\\\g<0>", said)
        return spliced(source, [(*found.span(1), escaped.join(quotes))])


def _foreign(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A parser rule that skips a directive, or a displayed formula, which might be read as a list."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    last = first
    if line(first) == "$$":
        last = next((each for each in range(first + 1, end) if line(each)[-2:] in ("", "$$")), first)
        if last == first or not line(last):
            return False
    elif not _DIRECTIVE.fullmatch(line(first)):
        return False
    if not silent:
        state.line = last + 1
    return True


def _in_cell(text: str) -> str:
    """Escape text for a table's cell. A bar ends a cell unless it follows any backslash."""
    return re.sub(r"\\\\$", "&#92;", re.sub(r"(?<!\\)\|", r"\\|", text))


def _shown(tag: Tag) -> str:
    return tag.token.content if tag.token and tag.token.type in ("code_inline", "image") else tag.opening
