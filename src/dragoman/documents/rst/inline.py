"""Reading inline markup, by docutils' rules for where it may begin and end."""

import re
from dataclasses import dataclass, replace

from docutils.utils import punctuation_chars as signs

from dragoman.text.markup import MarkRole, MarkupPiece, joined

NAME = r"[^\W_]++(?:[-._+:][^\W_]++){0,20}+"
MAY_PRECEDE = rf"\s{signs.openers}{signs.delimiters}"
MAY_FOLLOW = rf"\s{signs.closing_delimiters}{signs.delimiters}{signs.closers}"

_AFTER = rf"(?![^\0{MAY_FOLLOW}])"
_ADDRESS = r"[-\w.!~*'()\[\];/:@&=+$,%?#\0]"
# These read a text in which NUL stands for each backslash that escapes.
_START = re.compile(
    rf"""(?<![^{MAY_PRECEDE}])(?:
      (?P<start>\*\*|\*(?!\*)|``|_`|\|(?!\|))(?!\s)
    | (?:(?P<name>{NAME})(?P<ending>__?)|(?P<note>\[(?:\#(?:{NAME})?|\*|{NAME})\]_)){_AFTER}
    | (?::(?P<role>{NAME}):)?(?P<quote>`)(?![`\s])
    | (?P<address>(?a:(?:[a-zA-Z][a-zA-Z0-9+]{{1,15}}://|mailto:|[\w.+-]{{1,64}}+@){_ADDRESS}*[\w~/=+])))""",
    re.VERBOSE,
)
_ENDS = {
    "*": re.compile(rf"(?<![\s\0])\*{_AFTER}"),
    "**": re.compile(rf"(?<![\s\0])\*\*{_AFTER}"),
    "``": re.compile(rf"(?<!\s)``{_AFTER}"),
    "_`": re.compile(rf"(?<![\s\0])`{_AFTER}"),
    "|": re.compile(rf"(?<![\s\0])\|_{{0,2}}{_AFTER}"),
    "`": re.compile(rf"(?<!(?<!\0)[\s\0])`(?P<role>:{NAME}:)?(?P<ending>__?)?{_AFTER}"),
}
_EMBEDDED = re.compile(r"(?s)(.*?\S|)\s?(?<!\0)<((?:[^<>\0]|\0.)++)>")
# Roles whose content is prose, those that refer to something under a title, and those with no title at all.
_PROSE_ROLES = {"emphasis", "strong", "dfn", "guilabel", "sup", "superscript", "sub", "subscript"}
_TITLED_ROLES = {"ref", "doc", "term", "download", "any"}
_CODE_ROLES = {"code", "literal", "math", "samp", "file", "command", "kbd", "regexp", "numref", "raw"}
_SHIFTS: dict[str, MarkRole] = {"sup": "raised", "sub": "lowered"}


@dataclass(frozen=True, slots=True, eq=False)
class InlineMarkup:
    """Markup around words, or a thing that is kept and only has an `opening`."""

    opening: str
    closing: str = ""
    shown: str = ""
    role: MarkRole = ""
    refers_to: str = ""
    """The name that it links to."""
    defines: tuple[str, str] | None = None
    """The name that a link with its own address gave to that, and the address."""
    series: str = ""
    """The same for all that find their targets by their order: anonymous links, and unlabelled notes."""
    is_address: bool = False


def name_of(text: str) -> str:
    return " ".join(text.lower().split())


def plain(pieces: list[MarkupPiece]) -> str:
    return "".join(it if kind == "text" else it.shown for kind, it in pieces if kind in ("text", "kept"))


def unescaped(source: str) -> str:
    return _text(_with_nuls(source))


def read(source: str) -> list[MarkupPiece]:
    """The pieces of a text on one line. Markup does not nest."""
    text, place, done = _with_nuls(source), 0, 0
    pieces: list[MarkupPiece] = []
    unclosed: set[str] = set()
    while found := _START.search(text, place):
        place = found.end()
        if not (sign := found["start"] or found["quote"]):
            own = _whole(found)
        elif sign in unclosed or _is_quoted(found):
            continue
        elif end := _ENDS[sign].search(text, place + 1):
            own, place = _enclosed(found, end), end.end()
        else:
            unclosed.add(sign)
            continue
        pieces += [("text", _text(text[done : found.start()])), *own]
        done = place
    pieces.append(("text", _text(text[done:])))
    return joined(piece for piece in pieces if piece[1])


def _with_nuls(source: str) -> str:
    return re.sub(r"\\(.?)", "\0\\1", source.replace("\0", "\ufffd"))


def _text(text: str) -> str:
    return re.sub("\0 ?", "", re.sub("  +", " ", text))


def _source(text: str) -> str:
    return text.replace("\0", "\\")


def _is_quoted(start: re.Match[str]) -> bool:
    text, at = start.string, start.start()
    before, after = text[max(at - 1, 0) : at], text[start.end() : start.end() + 1]
    return not after or bool(before and not start["role"] and signs.match_chars(before, after))


def _around(text: str, markup: InlineMarkup) -> list[MarkupPiece]:
    markup = replace(markup, shown=_text(text))
    return [("open", markup), ("text", markup.shown), ("close", markup)]


def _whole(found: re.Match[str]) -> list[MarkupPiece]:
    source = _source(found[0])
    if found["note"]:
        note = InlineMarkup(source, role="raised", series=source if source in ("[#]_", "[*]_") else "")
        return [("open", note), ("close", note)]
    if found["address"]:
        return [("kept", InlineMarkup(source, shown=_text(found[0]), is_address=True))]
    return _link(found["name"], found["ending"], source)


def _enclosed(start: re.Match[str], end: re.Match[str]) -> list[MarkupPiece]:
    inside = start.string[start.end() : end.start()]
    source = _source(start.string[start.start() : end.end()])
    if start["start"] in ("*", "**"):
        return _around(inside, InlineMarkup(start[0], start[0]))
    if start["quote"] and end["ending"] and not (start["role"] or end["role"]):
        return _link(inside, end["ending"], source)
    if start["role"] and end[0] == "`":
        return _interpreted(start["role"], inside, source)
    is_link = start["start"] == "|" and end[0] == "|_"
    kept = InlineMarkup(
        source,
        shown=_source(inside) if start["start"] == "``" else _text(inside),
        refers_to=name_of(inside) if is_link else "",
        series="__" if source.endswith("__") else "",
    )
    return [("kept", kept)]


def _link(inside: str, ending: str, source: str) -> list[MarkupPiece]:
    """A link is written with its target spelt out, and anonymous, so that its new text names nothing."""
    if embedded := _EMBEDDED.fullmatch(inside):
        title, target = embedded[1], _source(embedded[2])
        alias = name_of(_text(embedded[2][:-1])) if re.search(r"(?<!\\)_$", target) else ""
        if not title:
            return [("kept", InlineMarkup(source, shown=target, refers_to=alias))]
        address = f"`{target[:-1]}`_" if alias else "".join(target.split())
        defines = (name_of(_text(title)), address) if ending == "_" else None
        return _around(title, InlineMarkup("`", f" <{target}>`__", refers_to=alias, defines=defines))
    if ending == "__":
        return _around(inside, InlineMarkup("`", "`__", series="__"))
    name = name_of(_text(inside))
    if re.search(r"[<>@]|^[\w.+-]+:\S|\0$", inside):  # It would not be taken for a name between < and >.
        return [("kept", InlineMarkup(source, shown=_text(inside), refers_to=name))]
    return _around(inside, InlineMarkup("`", f" <{_source(inside)}_>`__", refers_to=name))


def _interpreted(role: str, inside: str, source: str) -> list[MarkupPiece]:
    kind, opening = role.lower().rpartition(":")[2], f":{role}:`"
    if kind in _PROSE_ROLES and "&" not in inside:
        return _around(inside, InlineMarkup(opening, "`", role=_SHIFTS.get(kind[:3], "")))
    embedded = None if kind in _CODE_ROLES else _EMBEDDED.fullmatch(inside)
    title, target = embedded.groups() if embedded else (inside, inside)
    label = name_of(target) if kind == "ref" else ""
    is_titled = embedded and (kind in _TITLED_ROLES or re.fullmatch(r"[\w'-]++(?: [\w'-]++)+", title))
    if (is_titled or (kind == "term" and "<" not in inside)) and title and title[0] not in "!~":
        return _around(title, InlineMarkup(opening, f" <{_source(target)}>`", refers_to=label))
    return [("kept", InlineMarkup(source, shown=_text(title).lstrip("~!."), refers_to=label))]
