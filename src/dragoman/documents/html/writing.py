"""Writing a page again with its translations, and with the attributes that must change with them."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from dragoman.documents.document import Document, Unit
from dragoman.documents.html import attributes, turning
from dragoman.documents.html.elements import BLOCKS, Elements, names
from dragoman.documents.html.tokens import HtmlToken
from dragoman.text import direction

_CHARSET = re.compile(r"""(?i)\b(?:charset|encoding)\s*=\s*["']?([\w-]+)""")
_WORD = re.compile(r"[^\t\n\f\r ]+")
_CODE = names("code kbd pre samp")
_UNSEEN = names("base head link meta script style template title")

# A token to write as it is, or the number of a unit.
PagePart = HtmlToken | int


@dataclass
class ParsedPage:
    """A page as its `parts`. `starts` has the places of the start tags of all that may be translated."""

    elements: Elements
    parts: list[PagePart] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    originals: list[list[PagePart]] = field(default_factory=list)
    starts: dict[HtmlToken, int] = field(default_factory=dict)
    attributes: list[tuple[HtmlToken, str, int]] = field(default_factory=list)
    changes: defaultdict[HtmlToken, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, unit: Unit, original: list[PagePart]) -> int:
        """Add a unit with the parts that it was read from, and return its number."""
        self.units.append(unit)
        self.originals.append(original)
        return len(self.units) - 1


def written(document: Document, parsed: ParsedPage, translations: Sequence[Unit], *, saved: bool) -> str:
    for token, name, number in parsed.attributes:
        parsed.changes[token][name] = translations[number].text
    if any(new.text != old.text for new, old in zip(translations, parsed.units, strict=True)):
        _keep_submitted_values(parsed)
    _relabel(document, parsed)
    sheets = _set_direction(document, parsed, saved)
    # XHTML may not have this entity.
    hard_space = "&nbsp;" if any("&nbsp;" in token.source for token in parsed.elements.tokens) else "\xa0"

    def escaped(text: str) -> str:
        return html.escape(text, quote=False).replace("\xa0", hard_space)

    def spelt(token: HtmlToken) -> str:
        if changes := parsed.changes.get(token):
            return token.changed(changes, escaped)
        declares = saved and (token.name == "meta" or token.source.startswith("<?xml"))
        if declares and (said := _CHARSET.search(token.source)) and said[1].lower() != "utf-8":
            return f"{token.source[: said.start(1)]}UTF-8{token.source[said.end(1) :]}"
        return sheets.get(token, token.source)

    def text_of(parts: Sequence[PagePart]) -> Iterator[str]:
        for part in parts:
            if isinstance(part, HtmlToken):
                yield spelt(part)
            elif translations[part].text == parsed.units[part].text:
                yield from text_of(parsed.originals[part])
            elif [each.kind for each in parsed.originals[part] if isinstance(each, HtmlToken)] == ["raw"]:
                yield escaped(translations[part].text)
            else:
                yield from marked_up(translations[part])

    def marked_up(unit: Unit) -> Iterator[str]:
        breaking = False
        for kind, it in unit.pieces():
            if kind == "text":
                yield escaped(it.replace("\n", "" if breaking else " "))
            else:
                breaking = kind == "open" and it.opening[0].name == "br"
                yield from text_of(it.at(kind))

    page = "".join(text_of(parsed.parts))
    is_from_right = saved and parsed.units and direction.is_right_to_left(document.language)
    return f'<span dir="rtl">{page}</span>' if is_from_right and _is_bare(parsed) else page


def _is_bare(parsed: ParsedPage) -> bool:
    """Whether a page is only a run of text, with no tag that could give it a direction."""
    tokens = parsed.elements.tokens
    return not any(token.name in BLOCKS or token.source.startswith(("<!", "<?")) for token in tokens)


def _keep_submitted_values(parsed: ParsedPage) -> None:
    """Give each option that has no value its old text as one."""
    tokens = parsed.elements.tokens
    for token, place in parsed.starts.items():
        if attributes.submits_its_text(token):
            later = (tokens[index] for index in range(place + 1, len(tokens)))
            inside = takewhile(lambda each: each.name not in BLOCKS, later)
            text = html.unescape("".join(each.source for each in inside if each.kind == "text"))
            if any(map(str.isalpha, text)):
                parsed.changes[token]["value"] = " ".join(_WORD.findall(text))


def _relabel(document: Document, parsed: ParsedPage) -> None:
    """Give the new language to the page, and to each element that repeats the old one."""
    root = parsed.elements.first("html") or parsed.elements.first("body")
    own = root.values() if root else {}
    old = (own.get("lang") or own.get("xml:lang") or "").lower().partition("-")[0]
    for token in [root, *parsed.starts] if root and old else ():
        said = token.values() if "lang" in token.source.lower() else {}
        for name in ("lang", "xml:lang"):
            if said.get(name, "").lower().partition("-")[0] == old:
                parsed.changes[token][name] = document.language


def _set_direction(document: Document, parsed: ParsedPage, saved: bool) -> dict[HtmlToken, str]:
    """Make a page run the way that its new language does. Returns the style sheets that change with it."""
    original = " ".join(unit.text for unit in parsed.units)
    is_turned = direction.turns(document.language, document.source or document.declared, original)
    way = "rtl" if direction.is_right_to_left(document.language) else "ltr"
    roots = list(_roots(parsed, saved)) if way == "rtl" and parsed.units else []
    sheets: dict[HtmlToken, str] = {}
    for token, place in parsed.starts.items() if is_turned and parsed.units else ():
        following = parsed.elements.tokens[place + 1 : place + 2]
        if token.name == "style":
            sheets |= {each: turning.turned_sheet(each.source, way) for each in following}
        elif token.name in _CODE or (token.name == "svg" and parsed.elements.first("text")):
            # Code and drawings stay as they are laid out.
            name = "dir" if token.name in _CODE else "direction"
            parsed.changes[token] |= {name: "ltr"} if roots and name not in token.attributes() else {}
        elif token.name in BLOCKS or way == "ltr" or _opens_words(parsed, place):
            parsed.changes[token] |= turning.turned_attributes(token, way)
    for token in roots:
        parsed.changes[token]["dir"] = way
    return sheets


def _opens_words(parsed: ParsedPage, place: int) -> bool:
    """Whether an inline element starts with words. A number or an input has its direction in any language."""
    tokens = parsed.elements.tokens
    inside = takewhile(lambda each: each.kind != "end", tokens[place + 1 : place + 6])
    text = "".join(each.source for each in inside if each.kind == "text")
    return tokens[place].name not in ("bdo", "input") and any(map(str.isalpha, text))


def _roots(parsed: ParsedPage, saved: bool) -> Iterator[HtmlToken]:
    """The tags that give a page its direction. A fragment has none, unless it is a file of its own."""
    if root := parsed.elements.first("html") or parsed.elements.first("body"):
        yield root
        return
    done = 0
    for token, place in parsed.starts.items() if saved else ():
        if place >= done and token.name in BLOCKS and token.name not in _UNSEEN:
            done = parsed.elements.end_of(place)
            if token.name != "pre":
                yield token
