"""Writing a translation as Markdown.

Whether a character is syntax depends on all that is around it. So the plainest spelling is read back, and
escapes are added, or emphasis is written as HTML, only if it does not read as it should.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from typing import Any, Literal

from dragoman.documents.filling import breakable, filled
from dragoman.documents.markdown.inline import Inline, Parser, Tag, read
from dragoman.text.markup import MarkupPiece, joined

BlockKind = Literal["paragraph", "heading", "cell", "label"]

_EMPHASIS = {"em": "em", "strong": "strong", "s": "del", "mark": "mark", "ins": "ins"}
_BLOCKS = Parser("commonmark").enable("table").disable("inline")
# What some other parser, or the block around the text, would take for syntax.
_ALWAYS = r"\\(?![\w ])|<(?=[A-Za-z/!?])|\[(?=\^)|\{(?=[{%#.:])|~(?=[^~\s][^~]*+(?<!\s)~)"
_IN_BLOCK = {"paragraph": "", "heading": r"|#$", "cell": r"|\|", "label": r"|[\[\]`<]"}
_ANY_SYNTAX = (
    r"[\\`*\[\]<~${]|([=^+])(?=\1)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|:(?=//|[a-z])|(?<=www)\.|!$|^[(:]"
)
_OPENS_BLOCK = re.compile(
    r"^(\d{1,9}(?=[.)](?: |$))|(?=[>|]|([-+*_=#:~`$!])(?:\2|[ :|]|$)|\[[ xX]\]|\[!|\?\?\?|///|\^$))(.)"
)
_IN_MDX = r"|\{|<(?! )"
# A backslash escapes these on every site. MkDocs would show one before any other sign.
_ESCAPABLE = "\\`*_[]()>#+-.!|"
_ENTITIES = {"<": "&lt;", "&": "&amp;"}


def written(
    pieces: Iterable[MarkupPiece], original: Inline, block: BlockKind, env: dict[str, Any], width: int
) -> str:
    tidy = _tidied(pieces, len(original.breaks))
    syntax = _ALWAYS + _IN_BLOCK[block] + (_IN_MDX if env.get("mdx") else "")
    syntax += "".join(f"|{re.escape(sign)}" for sign in original.escapes)
    for as_html, escape_all in product([False, True], repeat=2):
        meant = [(kind, _as_html(it) if as_html and kind != "text" else it) for kind, it in tidy]
        spelt = _spelt(meant, original, block, syntax + (f"|{_ANY_SYNTAX}" if escape_all else ""))
        text = filled("".join(spelt), width if original.wrapped else 0)
        if _outline(read(text, env).pieces) == _outline(meant) and (
            block != "paragraph" or _is_paragraph(text)
        ):
            return text
    # What is kept runs into its neighbours, or opens a block where it has landed.
    apart: list[MarkupPiece] = []
    for kind, it in meant:
        apart += [("text", " "), (kind, it), ("text", " ")] if kind == "kept" else [(kind, it)]
    spelt = _spelt(_tidied(apart, len(original.breaks)), original, block, f"{syntax}|{_ANY_SYNTAX}")
    text = filled("".join(spelt), 0)
    if block == "paragraph" and not _is_paragraph(text):
        return re.sub(r"(?m)^(?=[<\[])", "&#8203;", text)
    return text


def html_block(html: str) -> str:
    """Make HTML read as one block: it may have no blank line, and mostly needs a lone tag first."""
    solid = re.sub(r"\n\s*\n", "\n", html)
    for text in (html, solid, re.sub(r"\A(\s*<[^<>]*>) *", "\\1\n", solid)):
        if [token.type for token in _BLOCKS.parse(text)] == ["html_block"]:
            return text
    return f"<wbr>\n{solid}"


def _tidied(pieces: Iterable[MarkupPiece], breaks: int) -> list[MarkupPiece]:
    """Make pieces writable: emphasis cannot be empty or have a space at its edge, nor links nest."""
    tidy: list[MarkupPiece] = []
    waiting: list[MarkupPiece] = []
    displaced: list[MarkupPiece] = []
    space, in_link = "", False

    def add(piece: MarkupPiece) -> None:
        nonlocal space, breaks
        ends = min(space.count("\n"), breaks)
        if space and (tidy or ends):
            tidy.append(("text", "\n" * ends or " "))
        tidy.extend([*waiting, piece])
        waiting.clear()
        space, breaks = "", breaks - ends

    for kind, it in pieces:
        if kind == "text":
            for index, part in enumerate(re.split(r"([ \t\n]+)", it)):
                if index % 2:
                    space += part
                elif part:
                    add((kind, part))
        elif kind == "kept" and in_link and re.match(r"\[|<[^\s>]*[:@]", it.opening):
            displaced.append((kind, it))
        elif kind == "open" and it.name in _EMPHASIS:
            waiting.append((kind, it))
        elif kind == "close" and waiting:
            waiting.pop()
        elif kind == "close":
            tidy.append((kind, it))
        else:
            add((kind, it))
        if kind != "text" and it.name == "a":
            in_link = kind == "open"
            tidy += displaced
            displaced.clear()
    return joined(tidy)


def _as_html(tag: Tag) -> Tag:
    name = _EMPHASIS.get(tag.name)
    return Tag("html", f"<{name}>", f"</{name}>", attributes=tag.attributes) if name else tag


def _escaped(sign: str) -> str:
    return f"\\{sign}" if sign in _ESCAPABLE else _ENTITIES.get(sign, f"&#{ord(sign)};")


def _spelt(pieces: Sequence[MarkupPiece], original: Inline, block: BlockKind, syntax: str) -> Iterator[str]:
    """The pieces as source. `syntax` is a pattern for the signs in their text that must be escaped."""
    breaks, fresh = iter(original.breaks), True
    for kind, it in pieces:
        if kind != "text":
            yield it.closing if kind == "close" else it.opening
            if it.attributes and kind != "open":
                yield it.attributes.content
            fresh = False
            continue
        for index, line in enumerate(it.split("\n")):
            if index:
                end = next(breaks)
                # Spaces alone would be a blank line.
                yield "\\\n" if fresh and end.isspace() else end
                fresh = end.endswith("\n")
            text = re.sub(syntax, lambda sign: original.escapes.get(sign[0]) or _escaped(sign[0]), line)
            text = text.replace("\xa0", "&nbsp;")
            if fresh and block == "paragraph":
                text = _OPENS_BLOCK.sub(lambda found: found[1] + _escaped(found[3]), text)
            yield breakable(text)
            fresh = fresh and not line
    # Only HTML can break a line that nothing follows.
    yield from (end.strip() for end in breaks if end[0] == "<")


def _outline(pieces: Iterable[MarkupPiece]) -> list[tuple[str, str]]:
    """Pieces in a form to compare. HTML tags count singly, since two unpaired ones may have paired up."""
    outline: list[tuple[str, str]] = []
    for kind, it in joined(pieces):
        if kind == "text":
            outline.append((kind, "".join(it.split())))
        elif it.name in ("html", "whole"):
            outline.append(("raw", "".join((it.closing if kind == "close" else it.opening).split())))
        else:
            outline.append((kind, it.name))
    # Bold italics read as italics around bold, whichever was outside.
    runs = groupby((each for each in outline if each[1]), lambda each: each[0])
    return [each for _, run in runs for each in sorted(run)]


def _is_paragraph(text: str) -> bool:
    if text[:1].isalpha() and "\n" not in text:
        return True
    tokens = _BLOCKS.parse(text)
    whole = [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    return whole and tokens[0].map == [0, text.count("\n") + 1] and not re.search(r"(?m)^\[\^[^\]]*\]:", text)
