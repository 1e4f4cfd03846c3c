"""OpenDocument's styles: how they make text look, and the language and direction that they give it."""

import re
from collections.abc import Iterator
from itertools import islice

from dragoman.documents.office import proofing
from dragoman.documents.office.odf_runs import Looks
from dragoman.documents.office.paragraphs import Style, look_of, shift_by
from dragoman.documents.xml import Element, attribute, local, sibling

_OFFICE, _STYLE, _FO = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "xsl-fo-compatible")
)
_LABELS = {
    script: (
        f"{space}language{end}",
        f"{space}country{end}",
        f"{space}script{end}",
        f"{_STYLE}rfc-language-tag{end}",
    )
    for script, space, end in [
        ("western", _FO, ""),
        ("asian", _STYLE, "-asian"),
        ("complex", _STYLE, "-complex"),
    ]
}
_UNSEEN = {"name", "family", "rsid", *(key.rpartition("}")[2] for keys in _LABELS.values() for key in keys)}
_HEIGHTS = {"super": "1", "sub": "-1"}
_NUMBER = re.compile(r"-?[0-9]{1,6}")
_LONGEST_DESCENT = 20
_TWINS = {f"{_FO}font-{name}": f"{_STYLE}font-{name}-complex" for name in ("size", "style", "weight")}
_DIRECTED = ("paragraph", "page-layout", "section", "table")
_MODE, _ALIGN = f"{_STYLE}writing-mode", f"{_FO}text-align"
# LibreOffice means the page's left by "start", in either direction.
_OTHER_SIDE = {"start": "end", "end": "start", "left": "right", "right": "left"}


def looks(root: Element, common: Element | None) -> Looks:
    """The text styles of a part, and the `common` ones that it may use."""
    named = {} if common is None else _text_styles(common)
    own = {
        name: style
        for each in root.iterchildren(f"{_OFFICE}automatic-styles")
        for name, style in _text_styles(each).items()
    }

    def inherited(style: Element, key: str) -> str:
        said = (each.get(key) for each in islice(_descent(style, named), _LONGEST_DESCENT))
        return next(filter(None, said), "")

    found = {}
    for name, style in (named | own).items():
        position, size = inherited(style, f"{_STYLE}text-position"), inherited(style, f"{_FO}font-size")
        height = _number(_HEIGHTS.get(position.partition(" ")[0], position))
        points = _number(size) * (0.12 if size.endswith("%") else 1)
        found[name] = Style(look_of(style, _UNSEEN) if name in own else name, None, shift_by(height), points)
    return found


def _text_styles(parent: Element) -> dict[str, Element]:
    return {
        attribute(each, "name"): each for each in parent.iterfind(f"{_STYLE}style[@{_STYLE}family='text']")
    }


def _descent(style: Element | None, named: dict[str, Element]) -> Iterator[Element]:
    while style is not None:
        yield next(style.iterchildren(f"{_STYLE}text-properties"), style)
        style = named.get(attribute(style, "parent-style-name"))


def _number(written: str) -> int:
    return int(found[0]) if (found := _NUMBER.match(written)) else 0


def relabel(root: Element, locale: proofing.Locale) -> None:
    language, country, *finer = _LABELS[locale.script]
    for label in root.iterfind(f"{_OFFICE}meta/{{*}}language"):
        label.text = locale.tag
    for properties in root.iter(f"{_STYLE}text-properties"):
        is_default = next(properties.iterancestors()).tag == f"{_STYLE}default-style"
        # Elsewhere "zxx" says that a text is not to be checked.
        if is_default or properties.get(language, "zxx") not in ("zxx", "none"):
            properties.attrib.update({language: locale.language, country: locale.country or "none"})
            for key in finer:
                properties.attrib.pop(key, "")


def change_script(root: Element, *, to_complex: bool) -> None:
    """Keep sizes, bold and italics. Arabic, Hebrew, Hindi and Thai have them in attributes of their own."""
    for properties in root.iter(f"{_STYLE}text-properties"):
        for plain, twin in _TWINS.items():
            old, new = (plain, twin) if to_complex else (twin, plain)
            if said := properties.get(old):
                properties.set(new, said)


def direct(root: Element, *, to_right: bool, was_right: bool) -> None:
    """Make a part's pages, tables and paragraphs run one way, and align them to where they start."""
    mode = "rl-tb" if to_right else "lr-tb"
    defaults = root.iterfind(f".//{_STYLE}default-style[@{_STYLE}family='paragraph']/*[@{_ALIGN}]")
    usual = next((each.get(_ALIGN, "") for each in defaults), "end" if was_right else "start")
    for style in root.iter(f"{_STYLE}style", f"{_STYLE}default-style") if to_right else ():
        is_base = local(style) == "default-style" or not attribute(style, "parent-style-name")
        if is_base and attribute(style, "family") in ("paragraph", "graphic", "presentation"):
            properties = _paragraph_properties(style)
            if local(next(style.iterancestors())) == "styles":
                properties.set(_ALIGN, properties.get(_ALIGN, usual))
    for properties in root.iter(*(f"{_STYLE}{kind}-properties" for kind in _DIRECTED)):
        old = properties.get(_MODE, "")
        if old.startswith(("tb", "bt")):  # A label that stands on its side.
            continue
        if to_right or old.startswith("rl"):
            properties.set(_MODE, mode)
        side = properties.get(_ALIGN, "")
        is_from_right = old.startswith("rl") or (was_right and not old.startswith("lr"))
        is_at_start = side in (("start", "left") if to_right else ("end", "right"))
        if side in _OTHER_SIDE and (is_from_right != to_right or (is_at_start and not to_right)):
            properties.set(_ALIGN, _OTHER_SIDE[side])


def _paragraph_properties(style: Element) -> Element:
    if (found := style.find(tag := sibling(style, "paragraph-properties"))) is None:
        earlier = [each for each in style if local(each) == "graphic-properties"]
        style.insert(len(earlier), found := style.makeelement(tag))
    return found
