"""A story's text as the items of paragraphs, and back.

A character range gives its look to all that is in it. A link, a tagged element or a tracked change may lie
within such ranges or around them. A paragraph ends at a `<Br/>`, wherever that is.
"""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import groupby

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.document import Walk
from dragoman.documents.office import paragraphs
from dragoman.documents.office.paragraphs import Atom, Group, Item, ItemRole, Style, Text
from dragoman.documents.xml import Element

_RANGE, _FLOWS = "CharacterStyleRange", ("Story", "Cell", "Footnote")
# What describes its parent, and is no part of the text.
_SETTINGS = ("Properties", "XMLAttribute", "StoryPreference", "InCopyExportOption", "GridDataInformation")
# These bear on one character of a range, or on none.
_UNSEEN = ("AppliedLanguage", "KerningValue", "PageNumberType", "ParagraphBreakType")
_ROLES = {
    **dict.fromkeys(("Br", "Table", "Cell", "Story"), ItemRole.BARRIER),
    **dict.fromkeys(("TextVariableInstance", "MathObject"), ItemRole.WORD),
    **dict.fromkeys(
        ("Rectangle", "Oval", "Polygon", "GraphicLine", "Group", "TextFrame", "Button"), ItemRole.PICTURE
    ),
}
# Special characters, as in <?ACE 18?>: the end of a nested style, an indent, a page's number and a section's
# marker. The others, such as a footnote's number and a right tab, keep their places.
_SPECIAL = {"3": ItemRole.POINT, "7": ItemRole.POINT, "18": ItemRole.WORD, "19": ItemRole.WORD}
_FIXED = re.compile("([\t\u2029])")
_LINE_BREAK = "\u2028"
_PLAIN = Style()


def translate(story: Element) -> Walk[None]:
    """Translate a story, and then its tables' cells and its footnotes."""
    for flow in [each for each in story.iter(*_FLOWS) if not any(map(_is_unseen, each.iterancestors()))]:
        items = yield from paragraphs.translated(list(_items(flow, _PLAIN)))
        if items is not None:
            flow[:] = list(flow.iterchildren(*_SETTINGS))
            _write(items, flow, _PLAIN)


def _is_unseen(element: Element) -> bool:
    return element.tag in ("Note", "HiddenText") or element.get("ChangeType") == "DeletedText"


def _items(parent: Element, style: Style) -> Iterator[Item]:
    for child in parent:
        if child.tag == _RANGE:
            yield from _items(child, _style(child))
        elif child.tag == "Content":
            yield from _content(child, style)
        elif child.tag not in _SETTINGS:
            yield _item(child, style)


def _item(element: Element, style: Style) -> Item:
    name = xml.local(element)
    if name == "ParagraphStyleRange":
        inside = list(_items(element, style))
        return (
            Group(inside, ItemRole.BARRIER, element, style)
            if inside
            else Atom(element, ItemRole.BARRIER, style)
        )
    if name in _ROLES:
        return Atom(element, _ROLES[name], style, element.get("ResultText", ""))
    if name in ("Footnote", "Endnote") or _is_unseen(element) or not name or not len(element):
        return Atom(element, ItemRole.POINT, style, is_note=name in ("Footnote", "Endnote"))
    inside = list(_items(element, style))
    if (role := paragraphs.role_of(inside)) < ItemRole.TEXT:
        return Atom(element, role, style, paragraphs.text_of(inside))
    return Group(inside, role, element, style)


def _content(content: Element, style: Style) -> Iterator[Item]:
    def texts(text: str | None) -> Iterator[Item]:
        # The file has a zero-width character where a marker is, and InDesign makes that anew.
        for part in filter(None, _FIXED.split((text or "").replace("\ufeff", ""))):
            if _FIXED.match(part):
                (holder := etree.Element("Content")).text = part
                yield Atom(holder, ItemRole.BARRIER, style)
            else:
                yield Text(part.replace(_LINE_BREAK, "\n"), style)

    yield from texts(content.text)
    for special in content:
        (holder := etree.Element("Content")).append(deepcopy(special))
        holder[0].tail = None
        yield Atom(holder, _SPECIAL.get((special.text or "").strip(), ItemRole.BARRIER), style)
        yield from texts(special.tail)


def _style(source: Element) -> Style:
    own = sorted(each for each in source.items() if each[0] not in _UNSEEN)
    more = [(str(each.tag), (each.text or "").strip()) for each in source.iterfind("Properties//*")]
    position = source.get("Position", "")
    shift = 1 if position.endswith("Superscript") else -1 if position.endswith("Subscript") else 0
    return Style((*own, *more), source, paragraphs.shift_by(shift))


def _write(items: Sequence[Item], parent: Element, around: Style) -> None:
    """Append items to a parent that lies in a range with the style `around`, or in none."""

    def range_for(item: Item) -> Element | None:
        style = item.style or around
        is_alike = isinstance(item, Text) and style == around and around.source is not None
        return None if is_alike or style.source is around.source else style.source

    for source, some in groupby(items, range_for):
        holder = parent if source is None else _emptied(source, parent)
        if source is not None:
            holder.attrib.pop("KerningValue", None)  # It was for two letters of the original.
        for item in some:
            if isinstance(item, Group) and item.element is not None:
                _write(item.items, _emptied(item.element, holder), item.style or around)
            elif isinstance(item, Atom) and item.element.tag != "Content":
                holder.append(item.element)
            elif isinstance(item, Atom):
                xml.append_text(_last_content(holder), item.element.text or "")
                _last_content(holder).extend(list(item.element))
            else:
                xml.append_text(_last_content(holder), item.text.replace("\n", _LINE_BREAK))


def _emptied(element: Element, parent: Element) -> Element:
    """A copy of an element with only its settings, as a parent's last child."""
    copy = etree.SubElement(parent, str(element.tag), dict(element.attrib))
    copy.extend(map(deepcopy, element.iterchildren(*_SETTINGS)))
    return copy


def _last_content(parent: Element) -> Element:
    last = next(reversed(parent), None)
    return last if last is not None and last.tag == "Content" else etree.SubElement(parent, "Content")
