"""Reading Fluent with its own parser, and writing a pattern in its usual layout.

A pattern is held like an ICU message: as texts, in which placeables stand as they were written, and choices.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from fluent.syntax import FluentParser, ast
from fluent.syntax.stream import FluentParserStream

from dragoman.documents.document import Document
from dragoman.documents.strings import icu
from dragoman.errors import TooLarge

INDENT = "    "

# The parser's time grows with the square of a pattern's lines.
_MOST_ELEMENTS = 10_000
# At the start of a line, these would begin a variant or an attribute.
_SPECIAL_START = re.compile(r"(?<=\n)( *+)([\[*.])")
_FAULTS = {
    "E0002": "this line begins no message, term or comment",
    "E0005": "a message has no value",
    "E0006": "a term has no value",
    "E0010": "a selector has no default variant, which is marked with *",
    "E0012": "an attribute or a variant has no value",
    "E0027": 'a } closes nothing; write it as { "}" }',
}


class _Parser(FluentParser):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._depth = document, 0

    def get_placeable(self, ps: FluentParserStream) -> Any:
        self._depth += 1
        self._document.check_depth(self._depth)
        try:
            return super().get_placeable(ps)
        finally:
            self._depth -= 1

    def dedent(self, elements: list[Any], common_indent: int) -> list[ast.TextElement | ast.Placeable]:
        if len(elements) > _MOST_ELEMENTS:
            raise TooLarge(
                f"{self._document.name}: a message in it has thousands of lines or placeables; split it"
            )
        return super().dedent(elements, common_indent)


def entries(document: Document, text: str) -> Iterator[ast.Message | ast.Term]:
    """A file's messages and terms, without their comments. They are parsed one at a time, to save memory."""
    if "\n" not in text.rstrip() and "\r" in text.rstrip():
        raise document.refusal("not valid Fluent: its lines end in CR alone; save it with LF or CRLF")
    parser, stream = _Parser(document), FluentParserStream(text)
    stream.skip_blank_block()
    while stream.current_char:
        entry = parser.get_entry_or_junk(stream)
        if isinstance(entry, ast.Junk):
            fault = entry.annotations[0]  # Its own message may quote the file.
            cause = _FAULTS.get(fault.code, f"its parser reports {fault.code}")
            if re.search(r"</?[#@]\w|\$\{\w|\A\s*<", entry.content or ""):
                cause = "it looks like a FreeMarker template, which is not supported"
            raise document.refusal(f"not valid Fluent: {cause}", text.count("\n", 0, span(fault)[0]) + 1)
        if isinstance(entry, ast.Message | ast.Term):
            yield entry
        stream.skip_blank_block()


def is_valid(value: str) -> bool:
    """Whether this may follow an equals sign."""
    body = FluentParser(with_spans=False).parse(f"a ={value}").body
    return len(body) == 1 and isinstance(body[0], ast.Message) and not body[0].attributes


def span(node: ast.SyntaxNode) -> tuple[int, int]:
    assert node.span
    return node.span.start, node.span.end


def parts_of(pattern: ast.Pattern, text: str) -> icu.Parts:
    """A choice's `head` is its selector, and each branch has its key as it is written: `*[other]`."""
    parts: list[str | icu.Selection] = []
    for element in pattern.elements:
        if isinstance(element, ast.TextElement):
            parts.append(element.value)
        elif isinstance(choice := element.expression, ast.SelectExpression):
            branches = [
                (f"{'*' * each.default}[{text[slice(*span(each.key))]}]", parts_of(each.value, text))
                for each in choice.variants
            ]
            parts.append(icu.Selection("", "select", 0, _on_one_line(choice.selector, text), branches, ""))
        else:
            parts.append(_on_one_line(element, text))
    return parts


def written(parts: icu.Parts, indent: str, *, as_block: bool = False) -> str:
    """What follows an equals sign or a variant's key. Its further lines have this `indent`."""
    texts = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        if is_text:
            texts.append("".join(map(str, run)))
        else:
            texts += [_choice(part) for part in run if isinstance(part, icu.Selection)]
    # A choice's own line ends are NULs until the text's have been dealt with.
    text = "".join(texts)
    if not (as_block or "\n" in text or "\0" in text):
        return f" {text}"
    text = _SPECIAL_START.sub(r'\1{ "\2" }', f"\n{text}").replace("\0", "\n")
    return re.sub(r"\n(?!\n)", f"\n{indent}", text)


def _choice(choice: icu.Selection) -> str:
    variants = (
        f"\n{key.rjust(len(key.lstrip('*')) + 4)}{written(parts, 2 * INDENT)}"
        for key, parts in choice.branches
    )
    return f"{{ {choice.head} ->{''.join(variants)}\n}}".replace("\n", "\0")


def _on_one_line(node: ast.SyntaxNode, text: str) -> str:
    return " ".join(line.strip(" \r") for line in text[slice(*span(node))].split("\n"))
