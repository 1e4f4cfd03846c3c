"""The properties of Word's runs and paragraphs: what they mean, and where the schema wants each."""

import re
from collections.abc import Iterator
from itertools import islice

from dragoman.documents.office.ooxml import HEIGHTS
from dragoman.documents.office.paragraphs import Style, look_of, shift_by
from dragoman.documents.xml import Element, attribute, local, sibling

_UNSEEN = ("lang", "noProof", "hint")
_NUMBER = re.compile(r"-?[0-9]{1,9}")
# In half points. Text that is moved by less is only adjusted.
_LEAST_SHIFT = 4
_LONGEST_DESCENT = 20

# The children of each, as far as the last that is ever added.
_ORDER = {
    "styles": "docDefaults",
    "docDefaults": "rPrDefault",
    "rPrDefault": "rPr",
    "p": "pPr",
    "r": "rPr",
    "tblPr": "tblStyle tblpPr tblOverlap bidiVisual",
    "pPr": """pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers pBdr
        shd tabs suppressAutoHyphens kinsoku wordWrap overflowPunct topLinePunct autoSpaceDE autoSpaceDN
        bidi""",
    "rPr": """ins del moveFrom moveTo rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow
        emboss imprint noProof snapToGrid vanish webHidden color spacing w kern position sz szCs highlight u
        effect bdr shd fitText vertAlign rtl cs em lang""",
    "sectPr": """headerReference footerReference footnotePr endnotePr type pgSz pgMar paperSrc pgBorders
        lnNumType pgNumType cols formProt vAlign noEndnote titlePg textDirection bidi""",
}


def child(parent: Element, name: str) -> Element:
    """The child with a name. If there is none, it is added where the schema wants it."""
    if (found := parent.find(sibling(parent, name))) is None:
        order = _ORDER[local(parent)].split()
        earlier = {sibling(parent, each) for each in order[: order.index(name)]}
        place = max((place + 1 for place, each in enumerate(parent) if each.tag in earlier), default=0)
        parent.insert(place, found := parent.makeelement(sibling(parent, name)))
    return found


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") in ("", "1", "true", "on")


def value(parent: Element, path: str) -> str:
    found = parent.find(path)
    return "" if found is None else attribute(found, "val")


class Styles:
    """A document's named styles. If it is `right_to_left`, a run's direction is no part of its look."""

    def __init__(self, root: Element | None, *, right_to_left: bool) -> None:
        named = () if root is None else root.iterchildren("{*}style")
        self._named = {attribute(each, "styleId"): each for each in named}
        self._unseen = (*_UNSEEN, "rtl", "cs") if right_to_left else _UNSEEN
        self._known: dict[object, Style] = {}

    def of(self, properties: Element | None) -> Style:
        """The style of a run with these properties."""
        if properties is None:
            return Style()
        look = look_of(properties, self._unseen)
        if look not in self._known:
            layers = [properties, *islice(self._descent(value(properties, "{*}rStyle")), _LONGEST_DESCENT)]
            aligned, moved, size = (
                next(filter(None, (value(each, f"{{*}}{name}") for each in layers)), "")
                for name in ("vertAlign", "position", "sz")
            )
            height = HEIGHTS.get(aligned) or int(_number(moved) / _LEAST_SHIFT)
            self._known[look] = Style(look, None, shift_by(height), _number(size) / 2)
        return Style(look, properties, self._known[look].shift, self._known[look].size)

    def _descent(self, name: str) -> Iterator[Element]:
        while (style := self._named.get(name)) is not None:
            yield next(style.iterchildren("{*}rPr"), style)
            name = value(style, "{*}basedOn")


def _number(written: str) -> int:
    return int(found[0]) if (found := _NUMBER.match(written)) else 0
