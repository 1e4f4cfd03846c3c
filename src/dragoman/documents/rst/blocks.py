"""Finding a page's blocks as docutils does, and editing those that are prose."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from docutils.utils import column_width

from dragoman.documents.document import Document, Walk
from dragoman.documents.rst import checking, directives, tables
from dragoman.documents.rst import lines as layout
from dragoman.documents.rst.inline import NAME, name_of
from dragoman.documents.rst.lines import LineEdit, SourceLine, hanging, indented_end, text_end, unindented
from dragoman.documents.rst.names import TargetNames
from dragoman.documents.rst.prose import InlineText
from dragoman.documents.rst.sections import RULE, title_in

_Lines = Sequence[SourceLine]
_Edits = Walk[list[LineEdit]]

_BULLET = re.compile(r"[-+*•‣⁃](?: +|$)")
_COUNTER = r"(?:\d++|[a-zA-Z#]|[ivxlcdm]++|[IVXLCDM]++)"
_ENUMERATOR = re.compile(rf"(?:\({_COUNTER}\)|{_COUNTER}[.)])(?: +|$)")
_FIELD = re.compile(r":(?![: ])(?P<name>(?:[^:\\]|\\.|:(?![ `]|$))*+)(?<! ):(?: +|$)")
_ARGUMENT = r"(?:[a-zA-Z][\w-]*+|<[^<>]++>)"
_OPTION = rf"(?:(?:--|/)[a-zA-Z0-9][\w-]*+(?:[ =]{_ARGUMENT})?|[-+][a-zA-Z0-9](?: ?{_ARGUMENT})?)"
_OPTIONS = re.compile(rf"{_OPTION}(?:, {_OPTION})*+(?:  +| ?$)")
_GRID_BORDER, _SIMPLE_BORDER = re.compile(r"\+-[-+]+-\+"), re.compile(r"=++(?: ++=++)+")
_NOTE = re.compile(rf"\.\. +\[(?:\*|#|#?{NAME})\](?: +|$)")
_DIRECTIVE = re.compile(rf"\.\. +(?:\|[^|]++\| +)?(?P<name>{NAME}) ?::(?: +|$)")
_ATTRIBUTION = re.compile(r"(?:---?(?!-)|—) *\S")
_ENTRY = re.compile(r"(.*?\S) ?<[^<>]++>")
_SENTENCE = re.compile(r"[A-Z][a-z]*+(?:,? [a-z]++){5}")
# Fields whose values are types, people, or a program's settings.
_DATA_FIELDS = re.compile(
    r"(?i)(?:r|var|y|kw)?type|meta|authors?|organization|address|contact|version|revision|date|copyright"
    r"|licen[cs]e|status|orphan|tocdepth|nosearch|nocomments|template|slug|tags|category|lang|default"
)
_CHECKED_AT_ONCE = 200  # Lines.
_CHANGED = "a block was left as it was, since its translation would have another structure (line {})"
_FIXED = "a title was left as it was, since it is referred to and a link has the same name (line {})"


def walk(document: Document) -> Walk[None]:
    source = document.text()
    parts = re.split(r"(\r\n?|\n)", source)
    texts, ends = parts[::2], [*parts[1::2], ""]
    lines = layout.numbered(texts)
    names = TargetNames(source, lines, document.labels)
    page, start = _Page(document, names), 0
    check = checking.StructureCheck(len(source))
    replaced: dict[int, list[str]] = {}
    unchecked: list[tuple[_Lines, list[LineEdit]]] = []
    while start < len(lines):
        end, edits = yield from page.block(lines, start)
        unchecked.append((lines[start:end], edits))
        if end == len(lines) or end - unchecked[0][0][0].number > _CHECKED_AT_ONCE:
            replaced.update(_checked(document, check, unchecked))
            unchecked = []
        start = end
    for title in names.fixed_titles():
        document.warn("not_translated", _FIXED.format(title[-2].number + 1))
        for line in title:
            replaced.pop(line.number, None)
    document.write(document.mark())
    labels, newline = names.labels(), ends[0] or "\n"
    for number, (text, ending) in enumerate(zip(texts, ends, strict=True)):
        if number in labels:
            targets = newline.join(labels[number])
            document.write(newline * bool(number and lines[number - 1].text) + targets + 2 * newline)
        if new := replaced.get(number, [text]):
            document.write(newline.join(new) + ending)
    if addresses := names.addresses():
        document.write(newline * (1 + bool(texts[-1])) + newline.join(addresses) + newline)


def _checked(
    document: Document, check: checking.StructureCheck, blocks: list[tuple[_Lines, list[LineEdit]]]
) -> dict[int, list[str]]:
    """The new lines of those blocks that docutils reads as it did."""
    if not any(edits for _, edits in blocks):
        return {}
    pairs = [
        ([line.text for line in block], layout.rewritten(block, (edit for edit in edits if edit.has_markup)))
        for block, edits in blocks
    ]
    replaced = {}
    for (block, edits), is_same in zip(blocks, check.same_structures(pairs), strict=True):
        if is_same:
            replaced.update(layout.edited(block, edits))
        else:
            document.warn("not_translated", _CHANGED.format(block[0].number + 1))
    return replaced


class _Page:
    def __init__(self, document: Document, names: TargetNames) -> None:
        self._document, self._names = document, names
        self._text = InlineText(document, names)
        self._depth = 0

    def body(self, lines: _Lines) -> _Edits:
        self._depth += 1
        self._document.check_depth(self._depth)
        edits, start = [], 0
        while start < len(lines):
            start, own = yield from self.block(lines, start)
            edits += own
        self._depth -= 1
        return edits

    def block(self, lines: _Lines, start: int) -> Walk[tuple[int, list[LineEdit]]]:
        """Translate the block at `start`. Gives the index after it, and its edits."""
        text = lines[start].text
        if not text:
            return start + 1, []
        end = indented_end(lines, start + 1)
        own, following = lines[start:end], lines[start + 1].text if start + 1 < len(lines) else ""
        is_item = not following[:1].strip() or _ENUMERATOR.match(following)
        if text[0] == " ":
            return end, (yield from self._quotation(unindented(own)))
        if marker := _BULLET.match(text) or (is_item and _ENUMERATOR.match(text)):
            return end, (yield from self._item(own, marker.end()))
        if marker := _FIELD.match(text):
            is_data = _DATA_FIELDS.fullmatch(marker["name"].partition(" ")[0])
            return end, [] if is_data else (yield from self.body(hanging(own, marker.end())))
        if (marker := _OPTIONS.match(text)) and any(line.text for line in hanging(own, marker.end())):
            return end, (yield from self.body(hanging(own, marker.end())))
        if re.match(">>>(?: |$)", text):
            return text_end(lines, start), []
        if marker := re.match(r"\|(?: +|$)", text):
            verse = hanging(own[: text_end(own, 0)], marker.end())
            return start + len(verse), (yield from self._text.line(verse))
        if _GRID_BORDER.fullmatch(text) or _SIMPLE_BORDER.fullmatch(text):
            end = _table_end(lines, start)
            return end, (yield from self._table(lines[start:end]))
        if re.match(r"(?:\.\.|__)(?: |$)", text):
            # An empty comment ends at once.
            return (
                (start + 1, []) if text == ".." and not following else (end, (yield from self._explicit(own)))
            )
        if title := title_in(lines[start : start + 3]):
            return start + len(title), (yield from self._heading(title))
        if following.startswith(" "):
            # A term with a classifier, or of one lower-case word, is code.
            is_code = " : " in text or re.fullmatch(r"[a-z_][\w.-]*+", text)
            term = [] if is_code else (yield from self._term(own[0]))
            return end, [*term, *(yield from self.body(unindented(own[1:])))]
        end = next((at for at in range(start, len(lines)) if not lines[at].text[:1].strip(" ")), len(lines))
        edits = yield from self._text.paragraph(lines[start:end])
        return _literal_end(lines, end) if lines[end - 1].text.endswith("::") else end, edits

    def _item(self, lines: _Lines, marker: int) -> _Edits:
        if marker == len(lines[0].text):
            return (yield from self.body(unindented(lines[1:])))
        end = next((at for at, line in enumerate(lines) if at and line.text and line.indent < marker), None)
        edits = yield from self.body([line.after(marker) for line in lines[:end]])
        return edits + (yield from self.body(unindented(lines[end:]) if end else []))

    def _quotation(self, lines: _Lines) -> _Edits:
        """Translate a block quote, but not who said it."""
        edits, start = [], 0
        for at in range(1, len(lines)):
            if at > start and not lines[at - 1].text and _ATTRIBUTION.match(lines[at].text):
                edits += yield from self.body(lines[start:at])
                start = text_end(lines, at)
        return edits + (yield from self.body(lines[start:]))

    def _heading(self, lines: _Lines) -> _Edits:
        title = lines[-2].stripped()
        said = yield from self._text.source(title.text)
        self._names.note_title(lines[0], title.text, said or title.text)
        if not said:
            return []
        # A short rule under a longer title is no rule, and an inset title keeps its margins.
        rule = lines[-1].text[0] * max(column_width(said) + 2 * lines[-2].indent, 4)
        return [LineEdit([title], said), *(LineEdit([line], rule) for line in (*lines[:-2], lines[-1]))]

    def _term(self, line: SourceLine) -> _Edits:
        edits = yield from self._text.line([line])
        return [LineEdit(lines, re.sub(r" :(?= |$)", r" \\:", said)) for lines, said, _ in edits]

    def _table(self, lines: _Lines) -> _Edits:
        if not (table := tables.read([line.text for line in lines])):
            self._document.warn("not_translated", "a malformed table was left as it was")
            return []
        is_changed, narrowest = False, self._text.narrowest
        self._text.narrowest = 20
        for cell in table.cells:
            content = layout.numbered(cell.lines)
            if edits := (yield from self.body(content)):
                cell.lines, is_changed = layout.rewritten(content, edits), True
        self._text.narrowest = narrowest
        return [LineEdit(lines, "\n".join(table.drawn()))] if is_changed else []

    def _explicit(self, lines: _Lines) -> _Edits:
        """Translate a note or a directive. A target or a comment stays."""
        if marker := _NOTE.match(lines[0].text):
            return (yield from self.body(hanging(lines, marker.end())))
        if not (marker := _DIRECTIVE.match(lines[0].text)):
            self._names.note_target(" ".join(line.text.strip() for line in lines))
            return []
        block = hanging(lines, marker.end())
        if marker["name"] != "replace":
            edits = yield from self._directive(marker["name"], block)
            if marker["name"] == "contents" and block[0].text and edits:
                self._names.note_title(lines[0], block[0].text, edits[0].text)
            return edits
        # One word is most likely a product's name.
        words = [line for line in block[: text_end(block, 1)] if line.text]
        return (yield from self._text.line(words)) if len(words) > 1 or " " in block[0].text else []

    def _directive(self, name: str, block: _Lines) -> _Edits:
        kind, end = directives.kind_of(name), text_end(block, 1)
        first_option = next((at for at in range(end) if _FIELD.match(block[at].text)), end)
        argument, content = [line for line in block[:first_option] if line.text], block[end:]
        edits: list[LineEdit] = []
        if kind.argument == "body" and first_option == end:
            content = block
        elif kind.argument == "body":
            edits += yield from self.body(argument)
        elif kind.argument == "title" and argument:
            edits += yield from self._text.line(argument)
        elif kind.argument == "version" and argument:
            rest = argument[0].after(len(argument[0].text.split()[0])).stripped()
            edits += yield from self.body(unindented([line for line in (rest, *argument[1:]) if line.text]))
        options = dict(_options(block[first_option:end]))
        is_csv = kind.body == "csv" and options.keys().isdisjoint(["delim", "quote", "escape", "keepspace"])
        for option, value in options.items():
            if option == "header" and is_csv:
                edits += yield from self._csv(value)
            elif option in directives.PROSE_OPTIONS:
                has_markup = directives.PROSE_OPTIONS[option] and kind.body != "toctree"
                edits += yield from (self._text.line if has_markup else self._text.plain)(value)
        if kind.body == "blocks":
            edits += yield from self.body(content)
        elif kind.body == "toctree":
            for line in map(SourceLine.stripped, content):
                if entry := _ENTRY.fullmatch(line.text):
                    titles = yield from self._text.plain([line.until(entry.end(1))])
                    edits += (
                        LineEdit(lines, said.replace("<", "‹").lstrip(":") or "-", False)
                        for lines, said, _ in titles
                    )
        elif kind.body == "glossary":
            edits += yield from self._definitions(unindented(content))
        elif is_csv:
            edits += yield from self._csv([line for line in unindented(content) if line.text])
        elif kind.body != "code" and any(_SENTENCE.search(line.text) for line in content):
            self._document.warn(
                "not_translated", f"the content of the directive {name[:40]} was left as it was"
            )
        return edits

    def _definitions(self, lines: _Lines) -> _Edits:
        """Translate a glossary. Other pages refer to its terms, so each stays, below its translation."""
        terms = {
            at: line.until(len(line.text.partition(" : ")[0]))
            for at, line in enumerate(lines)
            if line.text[:1].strip() and not line.text.startswith(".. ")
        }
        edits, names = [], {name_of(term.text) for term in terms.values()}
        for at, term in terms.items():
            for _, said, _ in (yield from self._term(term)):
                if name_of(said) not in names:  # Sphinx warns of a term that is defined twice.
                    names.add(name_of(said))
                    edits.append(LineEdit([term], f"{said}\n{term.text}"))
            edits += yield from self.body(unindented(lines[at + 1 : indented_end(lines, at + 1)]))
        return edits

    def _csv(self, lines: _Lines) -> _Edits:
        reader = csv.reader((f"{line.text}\n" for line in lines), skipinitialspace=True)
        edits, start = [], 0
        for row in reader:
            own, start = lines[start : reader.line_num], reader.line_num
            # Blank lines within a cell have been left out, so such a row cannot be written again.
            if own[-1].number - own[0].number >= len(own) or any('\\"' in line.text for line in own):
                continue
            cells = []
            for cell in row:
                content = layout.numbered(cell.split("\n"))
                found = yield from self.body(content)
                cells.append("\n".join(layout.rewritten(content, found)) if found else cell)
            if cells != row:
                edits.append(LineEdit(own, ", ".join('"' + cell.replace('"', '""') + '"' for cell in cells)))
        return edits


def _options(lines: _Lines) -> Iterator[tuple[str, list[SourceLine]]]:
    starts = [(at, marker) for at, line in enumerate(lines) if (marker := _FIELD.match(line.text))]
    bounds = pairwise([*(at for at, _ in starts), len(lines)])
    for (_, marker), (start, end) in zip(starts, bounds, strict=True):
        yield marker["name"], [line for line in hanging(lines[start:end], marker.end()) if line.text]


def _table_end(lines: _Lines, start: int) -> int:
    rest = range(start + 1, len(lines))
    if lines[start].text[0] == "+":
        return next((at for at in rest if not lines[at].text.startswith(("+", "|"))), len(lines))
    borders = 0
    for at in rest:
        if re.fullmatch("=[ =]*+", lines[at].text):
            borders += 1
            if borders == 2 or at + 1 == len(lines) or not lines[at + 1].text:
                return at + 1
    return len(lines)


def _literal_end(lines: _Lines, start: int) -> int:
    """The index after a literal block, which is indented, or else quoted by a sign on each line."""
    end = indented_end(lines, start)
    if end < len(lines) and not any(line.text for line in lines[start:end]) and RULE.match(lines[end].text):
        quote = lines[end].text[0]
        return next((at for at in range(end, len(lines)) if not lines[at].text.startswith(quote)), len(lines))
    return end
