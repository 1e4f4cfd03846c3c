"""Reading RTF's paragraphs as the items of `paragraphs`, in the body and in the notes, headers and boxes.

A paragraph's groups need not end with it, and its own properties may stand anywhere in it. So only its text
and the things in that are cut out. The translation goes where the first of them stood.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from dragoman.documents.document import Document, Walk
from dragoman.documents.office import paragraphs
from dragoman.documents.office.paragraphs import Atom, Group, Item, ItemRole, Text, text_of
from dragoman.documents.office.rtf import languages, tokens
from dragoman.documents.office.rtf.fonts import FontTable
from dragoman.documents.office.rtf.formatting import RunFormat
from dragoman.documents.office.rtf.writing import escaped, written
from dragoman.text import direction, encoding
from dragoman.text.spans import spliced

_Edit = tuple[int, int, str]

_CHARACTERS = {
    "tab": "\t",
    "line": "\n",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "emspace": "\u2003",
    "enspace": "\u2002",
    "qmspace": "\u2005",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "zwj": "\u200d",
    "zwnj": "\u200c",
    "ltrmark": "",
    "rtlmark": "",
    "~": "\xa0",
    "_": "\u2011",
    "-": "",
}
_ENDS = {"par", "cell", "nestcell", "row", "nestrow", "sect", "page", "column", "\n", "\r"}
_COMPUTED = {"chpgn", "chdate", "chdpl", "chdpa", "chtime", "sectnum"}
_NOTE_MARKS = ("chftn", "chatn")
_STORY = re.compile(r"(?:header|footer)[lrf]?|footnote|annotation|shptxt|dptxbxtext")
_STORY_START = re.compile(rf"\{{[\r\n]*+(?:\\\*[\r\n ]*+)?\\(?:{_STORY.pattern})(?![a-z])")
# Groups that are no part of a sentence, and have no `\*` to say so.
_SETTINGS = re.compile(
    r"(?:font|color|file|rev)tbl|stylesheet|info|list(?:override)?table|listtext|pntext|pn|pnseclvl"
    r"|a?ftn(?:sepc?|cn)|nonesttables|upr|template|fldinst|(?:header|footer)[lrf]?|nesttableprops"
)
_HEADER_WORD = re.compile(r"rtf|ansi(?:cpg)?|mac|pca?|uc|a?def(?:f|lang\w*)|cocoa\w+|nouicompat")
_OBJECTS = {
    **dict.fromkeys(["pict", "shppict", "nonshppict", "NeXTGraphic"], ItemRole.PICTURE),
    **dict.fromkeys(["object", "mmath"], ItemRole.WORD),
    **dict.fromkeys(["footnote", "shp", "shpgrp", "do", "xe", "tc", "annotation"], ItemRole.POINT),
}
_PROSE_FIELD = re.compile(r"\b(?:HYPERLINK|REF|STYLEREF|TOC|INDEX|FORMTEXT)\b")
_EMPTY_GROUP = re.compile(r"\\[\\{]|\{(?:\\[a-zA-Z]++-?\d*+ ?|[\r\n])*+\}")
_HAS_PARAGRAPHS = re.compile(r"\\(?:par|cell|row|sect)(?![a-z])")


@dataclass(slots=True)
class _Object:
    """What an atom is written from. A field whose result is prose has the formatting `inside` that."""

    start: int
    end: int
    format: RunFormat
    source: str
    inside: RunFormat | None = None
    closing: str = ""


@dataclass(slots=True)
class _Paragraph:
    """`places` has the range of each item, and the formatting there."""

    items: list[Item] = field(default_factory=list)
    places: list[tuple[int, int, RunFormat]] = field(default_factory=list)

    def add(self, item: Item, start: int, end: int, around: RunFormat) -> None:
        last = self.items[-1] if self.items else None
        if isinstance(item, Atom) and isinstance(last, Atom) and _belong_together(last, item):
            # They stay one thing, each with its own formatting.
            self.items[-1] = Group([last, item], max(last.role, item.role))
            item = Text("", around.style())
        self.items.append(item)
        self.places.append((start, end, around))


def walk(document: Document) -> Walk[None]:
    text = _source(document)
    if not text.startswith("{\\rtf"):
        raise document.refusal("it is not RTF")
    file = _File(document, text)
    edits = yield from file.story(1, file.ends[0] - 1, RunFormat())
    if document.output:
        was_right_to_left = direction.was_right_to_left(document.source, "".join(file.sample))
        is_turned = direction.is_right_to_left(document.language) and not was_right_to_left
        if is_turned and edits and "\\pard" not in text[: min(edits)[0]]:
            edits.append((body := file.after_header(), body, "\\pard "))  # The direction is set after each.
        text = languages.relabelled(
            spliced(text, sorted(edits)), document.language, was_right_to_left=was_right_to_left
        )
        document.write(text.encode("latin-1"))


def _source(document: Document) -> str:
    """The file's bytes as Latin-1. What a text editor has saved as Unicode becomes RTF that Word opens."""
    data = document.data().lstrip()
    if data.startswith(b"{\\"):
        return data.decode("latin-1")
    text = document.text().lstrip()
    return re.sub(r"[^\0-\x7f]++", lambda found: f"{{\\uc1 {escaped(found[0])}}}", text)


class _File:
    def __init__(self, document: Document, text: str) -> None:
        self._document, self._text = document, text
        self.ends = tokens.group_ends(document, text)
        self._fonts = FontTable(text, self.ends)
        self.sample: list[str] = []

    def after_header(self) -> int:
        """The place after the character set, the defaults and the tables."""
        place = 1
        while True:
            token, after = tokens.token_at(self._text, place)
            if token[0] == "{":
                name, is_ignorable, _ = tokens.destination(self._text, place)
                if not (is_ignorable or _SETTINGS.fullmatch(name)):
                    return place
                after = self.ends[place]
            elif not (token[0][0] in "\r\n" or _HEADER_WORD.fullmatch(token["word"] or "")):
                return place
            place = after

    def story(self, start: int, end: int, around: RunFormat) -> Walk[list[_Edit]]:
        edits: list[_Edit] = []
        formats = [around]
        while start < end:
            paragraph = _Paragraph()
            start, inner = self._read(paragraph, start, end, formats)
            edits += yield from self._translated(paragraph)
            if inner:
                edits += yield from self._stories_in(inner, start, formats[-1])
        return edits

    def _stories_in(self, start: int, end: int, around: RunFormat) -> Walk[list[_Edit]]:
        """Translate the notes, headers and text boxes in a range."""
        edits = []
        while found := _STORY_START.search(self._text, start, end):
            if (start := self.ends.get(found.start(), 0)) == 0:
                start = found.end()
            else:
                content = tokens.destination(self._text, found.start())[2]
                edits += yield from self.story(content, start - 1, around)
        return edits

    def _translated(self, paragraph: _Paragraph) -> Walk[list[_Edit]]:
        self._document.check_tags(len(paragraph.items))
        items, places = paragraph.items, paragraph.places
        # What precedes the first word or follows the last stays where it is.
        worded = [at for at, item in enumerate(items) if _is_word(item)]
        first, last = (worded[0], worded[-1] + 1) if worded else (0, 0)
        if len(self.sample) < 200:
            self.sample.append(text_of(items))
        said = yield from paragraphs.translated(items[first:last])
        edits: list[_Edit] = []
        for at, item in enumerate(items):
            for each in _objects(item):
                inner = yield from self._stories_in(each.start, each.end, each.format)
                if said is not None and first <= at < last:
                    moved = ((start - each.start, end - each.start, new) for start, end, new in sorted(inner))
                    each.source = spliced(each.source, moved)
                else:
                    edits += inner
        if said is None:
            return edits
        return [*edits, self._replacement(places[first:last], said)]

    def _replacement(self, places: list[tuple[int, int, RunFormat]], items: list[Item]) -> _Edit:
        """The edit that writes items at the first of some places, and leaves what was between those."""
        text, (start, _, around), end = self._text, places[0], places[-1][1]
        between = "".join(text[one[1] : other[0]] for one, other in pairwise(places))
        if text[end] == "}":
            between, end = between + "}", end + 1
        # The control word before it may have ended only because a backslash came next.
        needs_space = tokens.ENDS_IN_WORD.search(text[max(start - 45, 0) : start])
        source = written(items, around, self._document.language)
        return start, end, " " * bool(needs_space) + source + _EMPTY_GROUP.sub(_unless_idle, between)

    def _read(self, paragraph: _Paragraph, place: int, end: int, formats: list[RunFormat]) -> tuple[int, int]:
        """Read to a paragraph's end. Gives the place after it, and that of a header if one has ended it."""
        text = self._text
        while place < end:
            start, now = place, formats[-1]
            token, place = tokens.token_at(text, place)
            word = token["word"] or token["symbol"]
            if token[0] == "{":
                name, is_ignorable, _ = tokens.destination(text, start)
                if name.startswith(("header", "footer")) and _STORY.fullmatch(name):
                    return self.ends[start], start
                if _SETTINGS.fullmatch(name):
                    place = self.ends[start]
                elif item := self._group(start, name, is_ignorable, now):
                    paragraph.add(item, start, place := self.ends[start], now)
                else:
                    formats.append(now)
            elif token[0] == "}":
                del formats[max(len(formats) - 1, 1) :]
            elif word in _ENDS:
                break
            elif _is_text(token):
                item, place = self._run(start, end, now)
                paragraph.add(item, start, place, now)
            elif word in _COMPUTED or word in _NOTE_MARKS:
                role = ItemRole.POINT if word in _NOTE_MARKS else ItemRole.WORD
                paragraph.add(self._atom(start, place, now, role, word), start, place, now)
            elif token["word"]:
                formats[-1] = now.after(word, token["number"]) or now
        return place, 0

    def _atom(self, start: int, end: int, now: RunFormat, role: ItemRole, name: str = "") -> Atom:
        kept = _Object(start, end, now, self._text[start:end])
        return Atom(kept, role, is_note=name in ("chftn", "footnote"))

    def _group(self, start: int, name: str, is_ignorable: bool, now: RunFormat) -> Item | None:
        """A group as one item. None if its content is the paragraph's own."""
        end = self.ends[start]
        if name == "field":
            return self._field(start, end, now)
        if name in ("bkmkstart", "bkmkend", "atrfstart", "atrfend"):
            atom = self._atom(start, end, now, ItemRole.POINT)
            atom.range = name[:4], self._text[tokens.destination(self._text, start)[2] : end]
            return atom
        if name in _OBJECTS or is_ignorable:
            return self._atom(start, end, now, _OBJECTS.get(name, ItemRole.POINT), name)
        return None

    def _field(self, start: int, end: int, now: RunFormat) -> Item | None:
        text, place, inside = self._text, start + 1, now
        while place < end - 1 and not (
            text[place] == "{" and tokens.destination(text, place)[0] == "fldrslt"
        ):
            token, after = tokens.token_at(text, place)
            inside = inside.after(token["word"] or "", token["number"]) or inside
            place = self.ends[place] if token[0] == "{" else after
        whole = self._atom(start, end, now, ItemRole.WORD)
        if place >= end - 1:
            return whole
        content, closing = tokens.destination(text, place)[2], self.ends[place] - 1
        is_prose = _PROSE_FIELD.search(text, start, place)
        if is_prose and _HAS_PARAGRAPHS.search(text, content, closing):
            return None
        result = _Paragraph()
        is_whole = self._read(result, content, closing, [inside])[0] >= closing
        whole.text = text_of(result.items)
        if not (is_prose and is_whole and any(map(str.isalpha, whole.text))):
            return whole
        opening = _Object(start, start, now, text[start:content].rstrip(" ") + " ", inside, text[closing:end])
        return Group(result.items, ItemRole.TEXT, before=[Atom(opening, ItemRole.POINT)])

    def _run(self, start: int, end: int, now: RunFormat) -> tuple[Item, int]:
        """The text that begins at a place, and the place after it."""
        font = self._fonts.default_font if (own := now.number("f")) is None else own
        codec = self._fonts.codec(font, now.associated_font)
        parts, data, place, skip = [], bytearray(), start, 0
        while place < end:
            token, after = tokens.token_at(self._text, place)
            if not (_is_text(token) or token[0][0] in "\r\n"):
                break
            word, place = token["word"] or token["symbol"], after
            if word == "u" or word in _CHARACTERS:
                if skip and word != "u":
                    skip -= 1
                    continue
                character = chr(int(token["number"] or 0) % 0x10000) if word == "u" else _CHARACTERS[word]
                parts += [data.decode(codec, "replace"), character]
                data, skip = bytearray(), now.skip if word == "u" else 0
            elif token["hex"]:
                own_bytes = bytes.fromhex(token[0].replace("\\'", ""))
                data += own_bytes[skip:]
                skip = max(skip - len(own_bytes), 0)
            elif characters := token["text"] or word:
                data += characters[skip:].encode("latin-1")
                skip = max(skip - len(characters), 0)
        said = encoding.paired("".join(parts) + data.decode(codec, "replace")).replace("\u2028", "\n")
        if now.is_hidden:
            return self._atom(start, place, now, ItemRole.POINT), place
        if font in self._fonts.symbols or "\ufffd" in said:
            return self._atom(start, place, now, ItemRole.WORD), place
        return Text(said, now.style(self._fonts.face(font))), place


def _is_word(item: Item) -> bool:
    return bool(item.text.strip()) if isinstance(item, Text) else item.role >= ItemRole.WORD


def _unless_idle(group: re.Match[str]) -> str:
    """Nothing, for a group that only formatted the text that was in it."""
    words = re.findall(r"\\([a-zA-Z]+)", group[0])
    return "" if group[0][0] == "{" and all(RunFormat().after(word, None) for word in words) else group[0]


def _is_text(token: re.Match[str]) -> bool:
    word = token["word"] or token["symbol"]
    return bool(token["text"] or token["hex"]) or word in _CHARACTERS or word in ("u", "\\", "{", "}")


def _belong_together(first: Atom, second: Atom) -> bool:
    """Whether they are a note's mark and its text, or a picture and its copy for older programs."""
    is_note = first.element.source.startswith("\\chftn") and second.is_note
    return is_note or second.element.source.startswith("{\\nonshppict")


def _objects(item: Item) -> list[_Object]:
    if isinstance(item, Group):
        return [each for inner in item.items for each in _objects(inner)]
    return [item.element] if isinstance(item, Atom) else []
