"""Markdown: CommonMark, with what GitHub and documentation sites add.

A parser finds the text, and the rest is never rewritten. A page does not say which site it is for, so the
syntax of all of them is read at once. Only MDX is told apart, since it changes the meaning of plain Markdown.
"""

import re
from array import array
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock
from mdit_py_plugins.footnote import footnote_plugin

from dragoman.documents.document import Document, Walk
from dragoman.documents.markdown import front_matter, parts
from dragoman.documents.markdown.anchors import Anchors, Heading, spelling_for
from dragoman.documents.markdown.block_rules import add_rules
from dragoman.documents.markdown.block_tokens import BlockToken, BlockTokens
from dragoman.documents.markdown.inline import Parser
from dragoman.documents.markdown.prose import Edit, Prose
from dragoman.documents.markdown.writing import BlockKind, html_block
from dragoman.text.spans import spliced

_LINE_END = re.compile(r"\r\n?|\n")
_REFERENCE = re.compile(r"(?<![\w\]])\[([^\[\]]++)\]\[([^\[\]]*+)\]")
_CAPTION = re.compile(r"""\btitle=["'](?:[A-Z][^\s"'./]*+ |[A-Z][a-z]++(?<!file)["'])""")
_CONTAINER = re.compile(r"(?i)<(/?)(?:div|table|[oud]l|figure|section)[\s>]")
_BLOCK_KINDS: dict[str, BlockKind] = {"heading_open": "heading", "th_open": "cell", "td_open": "cell"}


def walk(document: Document) -> Walk[None]:
    text = document.text()
    if matter := front_matter.of(text):
        document.write((yield from front_matter.translated(document, matter)))
    body = text[len(matter) :]
    document.write(spliced(body, (yield from _Page(document, matter, body).edits())))


class _Page:
    def __init__(self, document: Document, matter: str, text: str) -> None:
        self._document, self._matter, self._text = document, matter, text.replace("\0", "\ufffd")
        self._starts = array("i", chain([0], (end.end() for end in _LINE_END.finditer(text))))
        self._parse(mdx=document.name.lower().endswith(".mdx"))
        if not self._env["mdx"] and any(map(_is_mdx, self._tokens)):
            self._parse(mdx=True)
        # A tab that is named after a listing's language, such as Go or Rust, keeps its name.
        fences = (token.info.lower().split() for token in self._tokens if token.type == "fence")
        self._prose = Prose(document, self._env, {words[0] for words in fences if words})

    def edits(self) -> Walk[list[Edit]]:
        edits: list[Edit] = []
        headings: list[Heading] = []
        cursor = 0
        tokens = chain([BlockToken("")], _with_indented_html(self._tokens))
        for index, (before, token) in enumerate(pairwise(tokens)):
            if not token.map:
                continue
            first, source = token.map[0], token.content.removesuffix("\n")
            block = _BLOCK_KINDS.get(before.type, "paragraph")
            if token.type == "inline" and block == "cell":
                source = source.replace("|", "\\|")
                start = self._text.index(source, max(cursor, self._starts[first]))
                cursor = start + len(source)
                if (said := (yield from self._prose.block(source, block))) != source:
                    edits.append((start, cursor, _in_cell(said)))
                continue
            if token.type == "definition":
                first = token.map[1] - 1
                source = self._line(first)
            elif token.type == "fence":
                source = token.info
            # Underlined text is a heading only for as long as it would be a paragraph.
            underlined = before.markup in ("=", "-")
            said = yield from self._translated(token, source, "paragraph" if underlined else block)
            if block == "heading" and self._document.output:
                original, translated = (self._prose.plain(parts.cut(each)[1]) for each in (source, said))
                headings.append(Heading(index, source, said, original, translated))
            elif said != source:
                edits.append(self._edit(first, source, said))
        return sorted([*edits, *self._heading_edits(headings)])

    def _parse(self, *, mdx: bool) -> None:
        options = {"maxNesting": self._document.limits.depth + 3, "inline_definitions": True}
        parser = Parser("commonmark", options).enable("table").disable(["inline", "text_join"])
        parser.use(footnote_plugin, inline=False, move_to_end=False).use(add_rules, mdx=mdx)
        parser.block.ruler.before("table", "budget", self._spend, {"alt": ["blockquote"]})
        self._steps = 0
        self._env: dict[str, Any] = {"mdx": mdx, "references": {}}
        self._tokens = BlockTokens()
        self._tokens.parse(parser, self._text, self._env)
        self._document.check_depth(self._tokens.depth)
        # A site may define a link in another file, or find its target by the label.
        for text, label in _REFERENCE.findall(self._text):
            if re.match(r"[^\W\d]|`", name := normalizeReference(label or text)):
                self._env["references"].setdefault(name, {"href": "", "title": ""})

    def _spend(self, state: StateBlock, first: int, end: int, silent: bool) -> bool:
        """A parser rule that counts steps and refuses too many, since the work can be quadratic.

        The parser fills up each short row of a table, and reads on from each quotation to the next blank
        line.
        """
        self._steps += 1
        if self._steps + len(self._tokens) + len(state.tokens) > 50_000 + 4 * len(self._text):
            raise self._document.refusal(
                "its tables or quotations take too long to read; put a blank line after each"
            )
        return False

    def _edit(self, first: int, source: str, said: str) -> Edit:
        """The edit for a block, with the margins of quotations and lists put back that the parser removed."""
        old, new = source.split("\n"), said.split("\n")
        spans = []
        for number, content in enumerate(old, first):
            line = self._line(number)
            # A tab in the margin may have been read as spaces.
            found = content if content in line else content.lstrip(" ")
            start = self._starts[number] + line.rindex(found)
            spans.append((start, start + len(found)))
        margins = [self._text[end:start] for (_, end), (start, _) in pairwise(spans)]
        if len(margins) != len(new) - 1:
            margins = [max(margins, key=len, default="\n")] * (len(new) - 1)
        return spans[0][0], spans[-1][1], "".join(map(str.__add__, ["", *margins], new))

    def _translated(self, token: BlockToken, source: str, block: BlockKind) -> Walk[str]:
        match token.type:
            # A definition that leads nowhere is a way to write a comment.
            case "definition" if token.meta["title"] and token.meta["url"] not in ("", "#"):
                return (yield from self._prose.titled(source))
            case "html_block":
                said = yield from self._prose.html(source)
                return said if said == source else html_block(said)
            case "indented_html":
                return (yield from self._prose.html(source))
            # The title of a listing is mostly a file's name or a command.
            case "fence" if _CAPTION.search(source):
                return (yield from self._prose.parameters(source))
            case "site" if token.info not in ("module", "options", "formula", "snippet"):
                start, end = token.meta.get("title", (0, 0))
                opening = yield from self._prose.parameters(source[:start])
                title = yield from self._prose.label(source[start:end])
                return opening + title + (yield from self._prose.parameters(source[end:]))
            case "inline":
                return (yield from self._prose.block(source, block, terms="terms" in token.meta))
        return source

    def _heading_edits(self, headings: list[Heading]) -> Iterator[Edit]:
        """The edits that translate headings, and give them the anchors that they had."""
        if not headings:
            return
        anchors = Anchors(self._text, self._tokens)
        spelling = (
            "element" if self._env["mdx"] else spelling_for(self._document.name, self._matter, self._tokens)
        )
        name = self._page_name()
        lost = dict(anchors.lost(headings))
        for heading in headings:
            lines, said, ids = self._tokens[heading.index - 1].map, heading.said, lost.get(heading, [])
            assert lines
            if ids and spelling != "element":
                if parts.cut(said)[2].endswith("}"):
                    said = f"{said[:-1]} #{ids[0]}}}"
                else:
                    end = self._end_of(lines[0] + heading.source.count("\n"))
                    yield end, end, f" {{#{ids[0]}}}"
            if ids and spelling != "attribute":
                elements = "".join(f'<span id="{each}"></span>' for each in ids)
                below = self._line(lines[1]).strip()
                if heading.index != name or anchors.is_linked(heading) or below.startswith("{:"):
                    said = elements + said
                # Docusaurus would show HTML in a page's name as text. A lone title needs no anchor.
                elif len(self._tokens) > heading.index + 2:
                    end, newline = self._end_of(lines[1] - 1), self._newline()
                    yield end, end, 2 * newline + elements + (newline if below else "")
            if said != heading.source:
                yield self._edit(lines[0], heading.source, said)

    def _page_name(self) -> int | None:
        """The index of a heading's text that a site may take for the page's name, if there is no other."""
        index, first = next(each for each in enumerate(self._tokens) if each[1].type != "site")
        return index + 1 if first.tag == "h1" and not front_matter.has_title(self._matter) else None

    def _newline(self) -> str:
        return found[0] if (found := _LINE_END.search(self._text)) else "\n"

    def _end_of(self, line: int) -> int:
        return self._starts[line] + len(self._line(line).rstrip(" \t"))

    def _line(self, number: int) -> str:
        """A line without its end. Past the last there are empty ones."""
        start, end, *_ = *self._starts[number : number + 2], len(self._text), len(self._text)
        return self._text[start:end].rstrip("\r\n")


def _is_mdx(token: BlockToken) -> bool:
    """Whether a token shows that its page is MDX: an import, an export, or a component around blocks."""
    return token.type == "site" and (token.info == "module" or token.content.startswith("</"))


def _with_indented_html(tokens: BlockTokens) -> Iterator[BlockToken]:
    """The tokens, with seeming code as HTML if it goes on with an open element, as in Jekyll and MkDocs."""
    depth = 0
    for token in tokens:
        is_html = token.type == "code_block" and depth and token.content.lstrip().startswith("<")
        yield token._replace(type="indented_html") if is_html else token
        if is_html or token.type == "html_block":
            for is_end in _CONTAINER.findall(token.content):
                depth = max(0, depth + (-1 if is_end else 1))


def _in_cell(text: str) -> str:
    """Escape text for a table's cell. A bar ends a cell unless it follows any backslash."""
    return re.sub(r"\\\\$", "&#92;", re.sub(r"(?<!\\)\|", r"\\|", text))
