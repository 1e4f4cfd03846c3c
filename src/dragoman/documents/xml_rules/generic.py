"""XML of any other kind, by ITS rules or by a list of the elements and attributes that hold its text."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from dragoman.documents.document import Document, Walk
from dragoman.documents.xml_rules import its, mallard
from dragoman.documents.xml_rules.recognition import NEEDS_RULES
from dragoman.documents.xml_rules.rules import SILENT, TRANSLATED, UNTRANSLATED, RuleSet, Treatment, names
from dragoman.documents.xml_rules.translation import translate
from dragoman.documents.xml_tree import BLANKS, XmlElement, XmlLeaf, XmlTree
from dragoman.errors import InputError

_ENTRY = re.compile(r"(?=.)([^\W\d][\w.:-]*+)?(?:/?@([^\W\d][\w.:-]*+))?")
_USUAL = {
    **dict.fromkeys(names("br div h1 h2 h3 h4 h5 h6 li ol p para table ul"), Treatment(placement="block")),
    "sup": Treatment(role="raised"),
    "sub": Treatment(role="lowered"),
}
# Lines that are only wrapped are indented like the rest of the file.
_MEANT_BREAK = re.compile(r"\n(?:[^ \t]|[ \t]*+\r?\n)")


def walk(document: Document) -> Walk[None]:
    tree = its.parsed(document)
    rules, listed = its.ItsRules(document, tree), _Listed(tree, document.elements)
    is_mallard = tree.root.namespace == mallard.NAMESPACE and not document.elements
    if document.elements:
        _require_matches(document, tree, listed)
    elif rules.misfit and not is_mallard:
        raise document.refusal(rules.misfit)
    elif not (document.its or is_mallard or its.NAMESPACE in tree.text):
        raise document.refusal(NEEDS_RULES)
    treatment = rules.over(mallard.treatment if is_mallard else listed.treatment)
    yield from translate(
        document,
        tree,
        partial(_without_defaults, document, treatment) if tree.root.name == "schemalist" else treatment,
        # ITS has every element end a sentence, which rules that never thought of it cannot have meant.
        placement="block" if rules.places_elements else "inline",
        by_default=not document.elements,
        holds="messages" if its.GETTEXT in (document.its or "") else "html",
    )


def _without_defaults(document: Document, rules: RuleSet, element: XmlElement) -> Treatment:
    """gettext's rules select the default values of GSettings, which are in a program's syntax."""
    said = rules(element)
    if element.name != "default" or not said.translate:
        return said
    document.warn("not_translated", "the default values of the settings were left as they are")
    return said.overruled_by(UNTRANSLATED)


class _Listed:
    """Entries such as `title`, `img@alt` and `@label`. A name with no prefix stands for one with any."""

    def __init__(self, tree: XmlTree, entries: Sequence[str]) -> None:
        self._tree = tree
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
        own = Treatment(
            translate="" in found or None,
            preserves_space=("" in found and self._has_lines(element)) or None,
            id=name,
            attributes=attributes,
        )
        return usual.overruled_by(own)

    def _has_lines(self, element: XmlElement) -> bool:
        """Whether its line breaks are part of its text, as they are in a shop's or a feed's export."""
        texts = (each.text for each in self._tree.content(element) if isinstance(each, XmlLeaf))
        return any(_MEANT_BREAK.search(text.strip(BLANKS)) for text in texts)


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
