"""Translating the text of one block, and the text within its links, images and tags."""

import re
from collections.abc import Collection
from itertools import accumulate
from typing import Any

from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from dragoman.documents import html
from dragoman.documents.document import Document, Walk, ask, ask_text
from dragoman.documents.markdown import parameters, parts, tags
from dragoman.documents.markdown.inline import Tag, read
from dragoman.documents.markdown.writing import BlockKind, written
from dragoman.text.markup import marked
from dragoman.text.spans import spliced

# A range of a text, and what takes its place.
Edit = tuple[int, int, str]

_TITLE = re.compile(r"""\s("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))\s*+$""")
_STATEMENT = re.compile(rf"({tags.STATEMENT})")
_TEMPLATE = re.compile(f"{tags.CODE}|{tags.TEMPLATE}", re.VERBOSE)
_PLAIN_HTML = re.compile(r"<(?![A-Z]++[a-z])[^{]*+")
# Each of these may begin a token.
_SIGNS = "*_~=^`[<{&$\\\n"
_STAND_IN = re.compile(r"<hr \{\{(\d+)\}\}>|\{\{(\d+)\}\}")


class Prose:
    """The translator of a page's blocks.

    `env` is the parser's, with the page's link definitions. A label among the lower-case `names` is kept.
    """

    def __init__(self, document: Document, env: dict[str, Any], names: Collection[str]) -> None:
        self._document, self._env, self._names = document, env, names

    def block(self, source: str, kind: BlockKind, *, terms: bool = False) -> Walk[str]:
        """Translate a paragraph, a heading or a cell. With `terms`, each line stands alone."""
        lead, body, trail = parts.cut(source)
        table = kind == "paragraph" and parts.is_table(body)
        lead = yield from self.parameters(lead)
        edits = []
        for start, end in parts.texts(body, table=table, terms=terms):
            said = yield from self.inline(body[start:end], "cell" if table else kind)
            if said != body[start:end]:
                edits.append((start, end, said))
        return lead + spliced(body, edits) + (yield from self.parameters(trail))

    def label(self, source: str) -> Walk[str]:
        """Translate the title of a tab, an admonition or the like."""
        return source if source.lower() in self._names else (yield from self.block(source, "label"))

    def plain(self, source: str) -> str:
        """The text of inline source, from which a site makes an anchor."""
        words = []
        for kind, it in read(source, self._env).pieces:
            if kind == "text":
                words.append(it)
            elif kind == "kept" and not it.token:
                words.append(re.sub(r"<(?![^<>]*[:@])[^<>]*>", "", it.opening))
            elif kind == "kept" and it.token.type in ("code_inline", "extension"):
                words.append(it.token.content)
        return "".join(words)

    def parameters(self, source: str) -> Walk[str]:
        """Translate what is visible of a site's tags."""
        return (
            yield from parameters.translated(source, lambda value: self.inline(value, "heading"), self._names)
        )

    def html(self, source: str) -> Walk[str]:
        """Translate HTML. Meanwhile each template tag has a stand-in, since its quotes and signs are code."""
        found = [each[0] for each in _TEMPLATE.finditer(source)]
        numbers = iter(range(len(found)))

        def apart(part: re.Match[str]) -> str:
            # A rule ends a unit, so no text passes a statement or the edge of a shortcode's body.
            tag = found[int(part[1])] if part[1] else ""
            return f"<hr {part[0]}>" if tag.startswith(("{%", "{{<", "{{%")) else part[0]

        def restored(stand_in: re.Match[str]) -> str:
            return templates.get(stand_in[1] or stand_in[2], "")

        masked = _TEMPLATE.sub(lambda _: f"{{{{{next(numbers)}}}}}", source)
        said = yield from html.fragment(self._document, re.sub(r"<[^<>]*+>|\{\{(\d+)\}\}", apart, masked))
        templates = {}
        for number, tag in enumerate(found):
            templates[str(number)] = yield from self.parameters(tag)
        return _STAND_IN.sub(restored, said)

    def inline(self, source: str, block: BlockKind) -> Walk[str]:
        if not any(map(str.isalpha, source)):
            return source
        self._document.check_tags(sum(map(source.count, _SIGNS)))
        inline = read(source, self._env)
        nesting = accumulate({"open": 1, "close": -1}.get(kind, 0) for kind, _ in inline.pieces)
        self._document.check_depth(max(nesting, default=0))
        unit = marked(inline.pieces, show=_shown)
        translation = yield from ask(unit)
        edits: list[Edit] = []
        for kind, tag in inline.pieces:
            if kind in ("kept", "close") and tag.token:
                edits += yield from self._within(tag, tag.token, source)
            if kind in ("kept", "close") and (listed := tag.attributes):
                listed.content = yield from self.parameters(listed.content)
                edits.append((*listed.meta["span"], listed.content))
        if not translation or translation.text == unit.text or not translation.text.strip():
            return spliced(source, sorted(edits))
        width = max(60, *map(len, source.split("\n")))
        return written(translation.pieces(), inline, block, self._env, width)

    def _within(self, tag: Tag, token: Token, source: str) -> Walk[list[Edit]]:
        """Translate the text in a tag. The edits are for when nothing around it changes."""
        start, end = token.meta["span"]
        if "label" not in token.meta:
            if token.type == "branches":
                tag.opening = yield from self._branches(tag.opening)
            elif token.type == "html_inline" and _PLAIN_HTML.fullmatch(tag.opening):
                tag.opening = yield from html.fragment(self._document, tag.opening)
            elif token.type in ("html_inline", "template", "attributes", "expression"):
                tag.opening = yield from self.parameters(tag.opening)
            return [(start, end, tag.opening)]
        label_start, label_end = token.meta["label"]
        label, tail = source[label_start:label_end], source[label_end:end]
        said = (yield from self.inline(label, "label")) if token.type == "image" else label
        if tail.startswith("](") and token.attrs.get("title"):
            tail = (yield from self.titled(tail[:-1])) + ")"
        # Such a reference is found by its text, so that must now be said apart.
        is_implicit = tail in ("]", "][]") and not re.fullmatch("`[^`]++`", label)
        explicit = f"][{' '.join(label.split())}]" if is_implicit else tail
        if token.type != "image":
            tag.closing = explicit
            return [(label_end, end, tail)]
        tag.opening = f"![{said}{tail if said == label else explicit}"
        return [(start, end, tag.opening)]

    def _branches(self, source: str) -> Walk[str]:
        """Translate the text between a template's statements piece by piece, since their order is logic."""
        pieces = _STATEMENT.split(source)
        for index in range(0, len(pieces), 2):
            if text := pieces[index].strip():
                pieces[index] = pieces[index].replace(text, (yield from self.inline(text, "label")))
        return "".join(pieces)

    def titled(self, source: str) -> Walk[str]:
        """Translate the title at the end of a link or a link's definition."""
        if not (found := _TITLE.search(source)):
            return source
        title = " ".join(unescapeAll(found[1][1:-1]).split())
        if (said := (yield from ask_text(title))) == title:
            return source
        quotes = found[1][0] + found[1][-1]
        escaped = re.sub(rf"[\\{quotes}]|&(?=#?\w+;)", r"\\\g<0>", said)
        return spliced(source, [(*found.span(1), escaped.join(quotes))])


def _shown(tag: Tag) -> str:
    return tag.token.content if tag.token and tag.token.type in ("code_inline", "image") else tag.opening
