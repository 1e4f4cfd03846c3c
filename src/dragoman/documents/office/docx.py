"""Word documents: the body, then headers, footers, notes and comments, each with what is drawn in it.

A paragraph's runs, fields and ranges are read as the items of `paragraphs`, and written from those.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count

from lxml import etree

from dragoman.documents.document import Document, Walk
from dragoman.documents.office import ooxml, paragraphs, proofing
from dragoman.documents.office.paragraphs import Atom, Group, Item, ItemRole, Style, Text, role_of, text_of
from dragoman.documents.xml import SPACE, Element, attribute, local, sibling

_STORIES = ("header", "footer", "footnotes", "endnotes", "comments")
_DESCRIBED = ("hyperlink", "tblCaption", "tblDescription")
_LANGUAGE = {"western": "val", "asian": "eastAsia", "complex": "bidi"}
# The schema wants a run's language before these.
_AFTER_LANGUAGE = ("eastAsianLayout", "specVanish", "oMath", "rPrChange")

_CONTAINERS = ("hyperlink", "smartTag", "customXml", "sdt", "ins", "moveTo", "fldSimple", "dir", "bdo")
_PROPERTIES = ("pPr", "smartTagPr", "customXmlPr", "fldData")
# These say how the old words were spelt and laid out.
_STALE = ("", "proofErr", "lastRenderedPageBreak", "softHyphen")
_UNSEEN = ("lang", "noProof", "hint")
_CHARACTERS = {"tab": "\t", "br": "\n", "noBreakHyphen": "\u2011"}
_ELEMENTS = {character: name for name, character in _CHARACTERS.items()}
_ROLES = {
    **dict.fromkeys(["fldChar", "instrText", "delInstrText", "br", "ptab"], ItemRole.BARRIER),
    **dict.fromkeys(["sym", "pgNum", "object", "oMath", "oMathPara"], ItemRole.WORD),
    **dict.fromkeys(["drawing", "pict", "AlternateContent"], ItemRole.PICTURE),
}
_RANGE = re.compile(r"(\w+?)(?:Range)?(?:Start|End)|(comment)Reference")
# The result of any other field is a number, a date or data.
_PROSE_FIELDS = ("HYPERLINK", "REF", "STYLEREF", "TOC", "INDEX", "FORMTEXT")
_UNSEEN_FIELDS = ("XE", "TC", "TA", "RD", "SET", "")
_VALUE_CONTROLS = ("date", "dropDownList", "checkbox", "citation", "equation")


def walk(document: Document) -> Walk[None]:
    package = ooxml.OoxmlPackage(document, "document", "a Word document")
    yield from _story(document, package.root)
    package.save(package.main, package.root)
    parts = package.related(package.main, [*ooxml.GRAPHICS, *_STORIES, "styles"])
    for part, root in package.reached(parts, ooxml.GRAPHICS):
        if part.kind == "styles":
            _add_default_language(root)
            _relabel(document, root)
        else:
            yield from (_story if part.kind in _STORIES else ooxml.drawings)(document, root)
    if package.related(package.main, ["aFChunk"]):
        document.warn("not_translated", "content imported from another file was left; save it in Word first")
    package.finish()


def _story(document: Document, root: Element) -> Walk[None]:
    controls = list(root.iter(sibling(root, "sdt")))
    bound = {each: _text_in(each) for each in controls if each.find("{*}sdtPr/{*}dataBinding") is not None}
    chosen = {inner for each in controls if _holds_value(each) for inner in each.iter("{*}p")}
    for paragraph in list(root.iter(sibling(root, "p"))):
        if paragraph not in chosen:
            yield from _paragraph(document, paragraph)
    for element in root.iter(*(sibling(root, name) for name in _DESCRIBED)):
        yield from ooxml.attributes(element, ("tooltip", "val"))
    yield from ooxml.drawings(document, root)
    for control, said in bound.items():
        if _text_in(control) != said:  # Word would fill it from its data again, in the old language.
            etree.strip_elements(control[0], "{*}dataBinding")
    _renumber(root)
    _relabel(document, root)


def _text_in(control: Element) -> str:
    return "".join(each.text or "" for each in control.iter("{*}t"))


def _renumber(root: Element) -> None:
    """Give a tracked change of formatting an id of its own on each run that it now lies on."""
    key, seen, unused = sibling(root, "id"), set(), None
    for change in root.iter(sibling(root, "rPrChange")):
        if change.get(key) in seen:
            if unused is None:
                ids = (attribute(each, "id") for each in root.iter(sibling(root, "*")))
                numbers = (int(each) for each in ids if each.isdecimal() and len(each) < 20)
                unused = count(max(numbers, default=0) + 1)
            change.set(key, str(next(unused)))
        seen.add(change.get(key))


def _add_default_language(styles: Element) -> None:
    parent = styles
    for name in ("docDefaults", "rPrDefault", "rPr", "lang"):
        if (child := parent.find(sibling(styles, name))) is None:
            earlier = [each for each in parent if name == "lang" and local(each) not in _AFTER_LANGUAGE]
            place = sum(each.prefix == styles.prefix for each in earlier)
            parent.insert(place, child := parent.makeelement(sibling(styles, name)))
        parent = child


def _relabel(document: Document, root: Element) -> None:
    if not document.output:
        return
    locale = proofing.locale(document.language)
    for label in root.iter(sibling(root, "lang")):
        label.set(sibling(root, _LANGUAGE[locale.script]), locale.tag)


def _paragraph(document: Document, element: Element) -> Walk[None]:
    if (items := (yield from paragraphs.translated(_read(document, element)))) is not None:
        with paragraphs.ranges_in_order(
            element, lambda each: local(each) != "commentReference" and _range(each)
        ):
            _refill(element, items)


def _holds_value(control: Element) -> bool:
    return any(local(each) in _VALUE_CONTROLS for each in control.iterfind("{*}sdtPr/*"))


def _read(document: Document, parent: Element) -> list[Item]:
    items: list[Item] = []
    for child in parent:
        if (name := local(child)) == "r":
            items += _run(child)
        elif name in _CONTAINERS:
            items.append(_container(document, child))
        elif name in ("del", "moveFrom"):
            is_cut = role_of(_read(document, child)) is ItemRole.BARRIER
            items.append(Atom(child, ItemRole.BARRIER if is_cut else ItemRole.POINT))
        elif name not in _STALE and name not in _PROPERTIES:
            items.append(_atom(child))
    return _with_fields(document, items)


def _run(run: Element) -> Iterator[Item]:
    properties = run.find("{*}rPr")
    style = Style(paragraphs.look_of(properties, _UNSEEN), properties)
    hidden = any(
        attribute(each, "val") in ("", "1", "true", "on") for each in run.iterfind("{*}rPr/{*}vanish")
    )
    for child in run:
        name = "br" if local(child) == "cr" else local(child)
        if hidden and (name == "t" or name in _CHARACTERS):
            yield Atom(child, ItemRole.POINT, style)
        elif name == "t":
            yield Text(re.sub("[\r\n]", " ", child.text or ""), style)
        elif name in _CHARACTERS and set(child.values()) <= {"textWrapping"}:
            yield Text(_CHARACTERS[name], style)
        elif name == "ruby":  # Its reading is of no use over other words.
            yield from (item for base in child.iterfind("{*}rubyBase/{*}r") for item in _run(base))
        elif name != "rPr" and name not in _STALE:
            yield _atom(child, style)


def _atom(element: Element, style: Style | None = None) -> Atom:
    role = _ROLES.get(local(element), ItemRole.POINT)
    if role is ItemRole.PICTURE and next(element.iter("{*}anchor"), None) is not None:
        role = ItemRole.POINT
    return Atom(element, role, style, range=_range(element))


def _range(element: Element) -> Hashable:
    end = _RANGE.fullmatch(local(element))
    return end and (end[1] or end[2], attribute(element, "id"))


def _inside(container: Element) -> Element:
    return next(container.iterchildren("{*}sdtContent"), container)


def _container(document: Document, element: Element) -> Item:
    name, items = local(element), _read(document, _inside(element))
    role, text = role_of(items), text_of(items)
    if name == "fldSimple":
        role = _field_role(attribute(element, "instr"), items)
    if role < ItemRole.TEXT or not text or _holds_value(element):
        return Atom(element, ItemRole.WORD if role is ItemRole.TEXT else role, text=text)
    # Word starts a new insertion whenever the clock has moved on.
    kinds = {"ins": attribute(element, "author") or name, "hyperlink": tuple(element.items())}
    return Group(items, role, element, kind=kinds.get(name))


def _with_fields(document: Document, items: Iterable[Item]) -> list[Item]:
    """Group each complete field into one item. The pieces of an incomplete one stay barriers."""
    grouped: list[Item] = []
    opened: list[list[int]] = []
    for item in items:
        grouped.append(item)
        signs = [attribute(each, "fldCharType") for each in _codes([item], "fldChar")]
        if signs == ["begin"]:
            opened.append([len(grouped) - 1])
            document.check_depth(len(opened))
        elif signs == ["separate"] and opened:
            opened[-1].append(len(grouped))
        elif signs == ["end"] and opened:
            start, result, *_ = [*opened.pop(), len(grouped) - 1]
            before, shown = grouped[start:result], grouped[result:-1]
            role = _field_role("".join(each.text or "" for each in _codes(before, "instrText")), shown)
            grouped[start:] = [Group(shown, role, before=before, after=[item])]
    return grouped


def _codes(items: Iterable[Item], name: str) -> Iterator[Element]:
    for item in items:
        if isinstance(item, Atom) and item.role is ItemRole.BARRIER:
            yield from item.element.iter(f"{{*}}{name}")


def _field_role(instruction: str, result: Sequence[Item]) -> ItemRole:
    name = next(iter(instruction.upper().split()), "")
    if name in _PROSE_FIELDS and any(map(str.isalpha, text_of(result))):
        return role_of(result)
    return ItemRole.POINT if name in _UNSEEN_FIELDS and not text_of(result) else ItemRole.WORD


def _refill(parent: Element, items: Iterable[Item]) -> None:
    for child in [child for child in parent if local(child) not in _PROPERTIES]:
        parent.remove(child)
    _write(parent, items)


def _write(parent: Element, items: Iterable[Item]) -> None:
    for item in items:
        if isinstance(item, Text):
            run = ooxml.add_run(parent, item.style)
            for piece in re.findall("[\t\n\u2011]|[^\t\n\u2011]+", item.text):
                if piece in _ELEMENTS:
                    etree.SubElement(run, sibling(parent, _ELEMENTS[piece]))
                else:
                    etree.SubElement(run, sibling(parent, "t"), {SPACE: "preserve"}).text = piece
        elif isinstance(item, Atom):
            (ooxml.add_run(parent, item.style) if item.style else parent).append(item.element)
        elif item.element is None:
            _write(parent, [*item.before, *item.items, *item.after])
        else:
            parent.append(item.element)
            _refill(_inside(item.element), item.items)
