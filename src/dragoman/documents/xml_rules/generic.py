"""XML of any other kind, by ITS rules or by a list of the elements and attributes that hold its text."""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.documents.document import Document, Walk
from dragoman.documents.xml_rules import its
from dragoman.documents.xml_rules.recognition import NEEDS_RULES
from dragoman.documents.xml_rules.rules import SILENT, TRANSLATED, Treatment
from dragoman.documents.xml_rules.translation import translate
from dragoman.documents.xml_tree import XmlElement, XmlTree
from dragoman.errors import InputError

_ENTRY = re.compile(r"(?=.)([^\W\d][\w.:-]*+)?(?:/?@([^\W\d][\w.:-]*+))?")
_USUAL = {
    "br": Treatment(placement="block"),
    "sup": Treatment(role="raised"),
    "sub": Treatment(role="lowered"),
}


def walk(document: Document) -> Walk[None]:
    tree = its.parsed(document)
    rules, listed = its.ItsRules(document, tree), _Listed(document.elements)
    if document.elements:
        _require_matches(document, tree, listed)
    elif not (document.its or its.NAMESPACE in tree.text):
        raise document.refusal(NEEDS_RULES)
    yield from translate(
        document,
        tree,
        rules.over(listed.treatment),
        # ITS has every element end a sentence, which rules that never thought of it cannot have meant.
        placement="block" if rules.places_elements else "inline",
        by_default=not document.elements,
        holds="messages" if its.GETTEXT in (document.its or "") else "html",
    )


class _Listed:
    """Entries such as `title`, `img@alt` and `@label`. A name with no prefix stands for one with any."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries: dict[tuple[str, str], str] = {}
        for entry in entries:
            if not (found := _ENTRY.fullmatch(entry)):
                raise InputError(
                    f"{entry[:40]!r} names no element; write it like title, or like img@alt for an attribute"
                )
            self.entries[found[1] or "", found[2] or ""] = entry

    def matches(self, element: XmlElement) -> dict[tuple[str, str], str]:
        """The entries that name an element or its attributes, each with the attribute as it is written."""
        return {
            (owner, spelling): name
            for name in ("", *element.attributes)
            for spelling in (name, name.rpartition(":")[2])
            for owner in (element.name, element.local, "")
            if (owner, spelling) in self.entries and not name.startswith("xml")
        }

    def treatment(self, element: XmlElement) -> Treatment:
        usual = _USUAL.get(element.local, SILENT)
        if not (self.entries and (found := self.matches(element).values())):
            return usual
        attributes = dict.fromkeys(filter(None, found), TRANSLATED)
        name = element.get("id") or element.get("name") or element.get("key") or None
        return usual.overruled_by(Treatment(translate="" in found or None, id=name, attributes=attributes))


def _require_matches(document: Document, tree: XmlTree, listed: _Listed) -> None:
    used = {key for element in tree.top.descendants() for key in listed.matches(element)}
    unused = ", ".join(entry for key, entry in listed.entries.items() if key not in used)[:200]
    if not used:
        texts = Counter(each.name[:40] for each in tree.top.descendants() if tree.own_text(each).strip())
        choices = ", ".join(name for name, _ in texts.most_common(12))
        raise document.refusal(
            f"nothing in it is named {unused}" + f"; choose from {choices}" * bool(choices)
        )
    if unused:
        document.warn("not_translated", f"nothing in the file is named {unused}")
