"""W3C's Internationalization Tag Set, 1.0 and 2.0: a caller's rules, a file's own, and its local attributes.

Each of those overrules the ones before it. Of gettext's additions, contexts and white space are read.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.documents.xml_rules import xpath
from dragoman.documents.xml_rules.rules import (
    SILENT,
    ElementPlacement,
    LocaleFilter,
    RuleSet,
    Treatment,
    yes_or_no,
)
from dragoman.documents.xml_rules.xpath import XPathQuery
from dragoman.documents.xml_tree import XmlElement, XmlTree

NAMESPACE = "http://www.w3.org/2005/11/its"
GETTEXT, _XLINK = "https://www.gnu.org/s/gettext/ns/its/extensions/1.0", "http://www.w3.org/1999/xlink"

_PLACEMENTS: dict[str, ElementPlacement] = {"yes": "inline", "no": "block", "nested": "nested"}
_SPACES = {"preserve": True, "trim": True, "default": False, "paragraph": False}
# Each rule that bears on a translation, with the attribute that it must have, and that one's values.
_RULES: dict[str, tuple[str, list[str]]] = {
    "translateRule": ("translate", ["yes", "no"]),
    "withinTextRule": ("withinText", list(_PLACEMENTS)),
    "preserveSpaceRule": ("space", list(_SPACES)),
    "localeFilterRule": ("localeFilterList", []),
    "idValueRule": ("idValue", []),
    "contextRule": ("contextPointer", []),
    "langRule": ("langPointer", []),
}
_LOCAL = ("translate", "withinText", "localeFilterList", "localeFilterType")
_LONGEST_VALUE = 300
_NAME = re.compile(r"/[^\W\d][\w.-]*+(?![:(])")
_ROOT = re.compile(r"\s*+/[\w.:-]++\s*+")


def parsed(document: Document) -> XmlTree:
    return XmlTree(xml.decoded(document), document.refusal, document.check_depth)


class ItsRules:
    """The ITS rules that hold for a file. They `places_elements` if any says what is within text.

    `misfit` says why a caller's rules cannot have been meant for this file, if that is so.
    """

    def __init__(self, document: Document, tree: XmlTree) -> None:
        self._is_used = NAMESPACE in tree.text
        self._selected: dict[XmlElement, Treatment] = {}
        self._own: set[XmlElement] = set()
        rules = list(_given(document))
        given = list(rules)
        for holder in filter(_holds_rules, tree.top.descendants()) if self._is_used else ():
            if holder in self._own:
                continue
            if holder.name_for("href", _XLINK) and not document.its:
                raise document.refusal(
                    "it links to ITS rules, which are not fetched; give that file with --its",
                    tree.line(holder),
                )
            rules += _read(document, tree, holder)
            self._own.update([holder, *holder.descendants()])
        self.places_elements = any(said.placement for _, said in rules)
        selections = xpath.select(document, tree, [query for query, _ in rules])
        self.misfit = _misfit(tree, given, selections[: len(given)])
        for (_, said), selection in zip(rules, selections, strict=True):
            for element, attribute, value in selection:
                own = replace(said, id=value[:_LONGEST_VALUE]) if value else said
                own = Treatment(attributes={attribute: own}) if attribute else own
                self._selected[element] = self._selected.get(element, SILENT).overruled_by(own)

    def over(self, usual: RuleSet) -> RuleSet:
        """A vocabulary's `usual` rules, where these are silent."""
        return partial(self._treatment, usual)

    def _treatment(self, usual: RuleSet, element: XmlElement) -> Treatment:
        said = usual(element).overruled_by(self._selected.get(element, SILENT))
        if self._is_used:
            if element in self._own:
                return Treatment(translate=False, placement="block")
            said = said.overruled_by(_local(element))
        if "xml:space" in element.attributes or "xml:id" in element.attributes:
            space, name = _SPACES.get(element.get("xml:space")), element.get("xml:id")[:_LONGEST_VALUE]
            said = said.overruled_by(Treatment(preserves_space=space, id=name or None))
        return said


def _misfit(
    tree: XmlTree, rules: Sequence[tuple[XPathQuery, Treatment]], selections: Sequence[Sequence[object]]
) -> str:
    """All that no rule excepts is translated, so rules that miss would have code and keys translated."""
    queries = [query for query, _ in rules]
    roots = {
        query.selector.strip(): bool(selection)
        for (query, said), selection in zip(rules, selections, strict=True)
        if said.translate is False and _ROOT.fullmatch(query.selector)
    }
    if roots and not any(roots.values()) and f"/{tree.root.name}" not in roots:
        return f"the ITS rules are for a file whose root is <{next(iter(roots))[1:41]}>"
    bare = [found for query, found in zip(queries, selections, strict=True) if _NAME.search(query.selector)]
    if bare and not any(bare) and tree.root.prefixes.get("") and not any(map(_has_prefix, queries)):
        return "its elements are in a namespace, so the selectors of the ITS rules need a prefix for that"
    return ""


def _has_prefix(query: XPathQuery) -> bool:
    return re.search(r"/(?!xml:)[\w.-]++:(?!:)", query.selector) is not None


def _holds_rules(element: XmlElement) -> bool:
    return element.local == "rules" and element.namespace == NAMESPACE


def _given(document: Document) -> Iterator[tuple[XPathQuery, Treatment]]:
    if not document.its:
        return
    own = replace(document, name="the ITS rules")
    tree = XmlTree(document.its.removeprefix("\ufeff"), own.refusal, own.check_depth)
    if not (holders := list(filter(_holds_rules, tree.top.descendants()))):
        raise own.refusal(f"they have no element <rules> of the namespace {NAMESPACE}")
    for holder in holders:
        if holder.name_for("href", _XLINK):
            raise own.refusal(
                "they link to more rules, which are not fetched; copy those in", tree.line(holder)
            )
        yield from _read(own, tree, holder)


def _read(document: Document, tree: XmlTree, holder: XmlElement) -> Iterator[tuple[XPathQuery, Treatment]]:
    if holder.get("queryLanguage") not in ("", "xpath"):
        raise document.refusal("selectors must be in XPath 1.0", tree.line(holder))
    rules = [each for each in holder.children if each.namespace in (NAMESPACE, GETTEXT)]
    variables = {each.get("name"): tree.own_text(each) for each in rules if each.local == "param"}
    if any(len(value) > _LONGEST_VALUE for value in variables.values()):
        raise document.refusal(f"a param may have at most {_LONGEST_VALUE} characters", tree.line(holder))
    for rule in rules:
        if rule.local == "targetPointerRule":
            raise document.refusal(
                "a targetPointerRule is not supported, since a translation replaces its original",
                tree.line(rule),
            )
        if rule.local not in _RULES:
            continue
        name, choices = _RULES[rule.local]
        value = rule.get(name).strip()
        if (
            not rule.get("selector").strip()
            or name not in rule.attributes
            or (choices and value not in choices)
        ):
            wanted = f"{name} as {' or '.join(choices)}" if choices else name
            raise document.refusal(f"a {rule.local} must have a selector, and {wanted}", tree.line(rule))
        said = _treatment({name: value, "localeFilterType": rule.get("localeFilterType")})
        pointer = value if name in ("idValue", "contextPointer") else ""

        def fault(cause: str, rule: XmlElement = rule) -> Exception:
            return document.refusal(f"a {rule.local} {cause}", tree.line(rule))

        yield XPathQuery(rule.get("selector"), pointer, rule.prefixes, variables, fault), said


def _local(element: XmlElement) -> Treatment:
    is_span = element.local == "span" and element.namespace == NAMESPACE
    if not (is_span or element.attributes):
        return SILENT
    spellings = {name: element.name_for(name, None if is_span else NAMESPACE) for name in _LOCAL}
    said = {name: element.get(spelling).strip() for name, spelling in spellings.items() if spelling}
    if is_span:
        said.setdefault("withinText", "yes")
    return _treatment(said) if said else SILENT


def _treatment(said: dict[str, str]) -> Treatment:
    """What the attributes of a rule say, or an element's own."""
    locales = None
    if "localeFilterList" in said:
        locales = LocaleFilter(said["localeFilterList"], said.get("localeFilterType") == "exclude")
    pointer = re.fullmatch(r"@([\w.-]+)", said.get("langPointer", ""))
    return Treatment(
        translate=yes_or_no(said.get("translate", "")),
        placement=_PLACEMENTS.get(said.get("withinText", "")),
        preserves_space=_SPACES.get(said.get("space", "")),
        locales=locales,
        language_attribute=pointer[1] if pointer else None,
    )
