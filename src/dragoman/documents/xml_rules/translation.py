"""Translating a tree by rules. A unit is a run of text and inline elements, and only those are rewritten.

No schema is at hand, so a file stays valid by two rules of thumb. An element that had no text of its own gets
none, and no element moves into one that it was not in.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Literal

from dragoman.documents import html, values, xml_tree
from dragoman.documents.document import Document, Unit, Walk, ask, language_in
from dragoman.documents.strings import messages
from dragoman.documents.strings.splices import character_data
from dragoman.documents.xml_rules.characters import CharacterData
from dragoman.documents.xml_rules.content import (
    ContentItem,
    ElementScope,
    PointTag,
    RuledElement,
    in_their_parents,
    is_block,
    is_margin,
    is_text,
    original_piece,
    peel,
    role_of,
    translated_piece,
)
from dragoman.documents.xml_rules.languages import language_attribute, language_of, main_label
from dragoman.documents.xml_rules.rules import ElementPlacement, RuleSet, Treatment
from dragoman.documents.xml_tree import XmlElement, XmlLeaf, XmlTree
from dragoman.text import direction
from dragoman.text.markup import Marked, MarkupPiece, joined, marked

_HTML = re.compile(
    r"(?i)</(?:p|div|span|a|b|i|u|em|strong|li|ul|ol|td|table|h[1-6]|sup|sub|small|font|code|pre)>"
    r"""|<[bh]r ?/?>|<[a-z]++ (?:src|href|class|style|alt)=["']|&(?:nbsp|amp|quot|#\d++);"""
)
_PROSE = re.compile(r"(?:\b[^\W\d]{2,30}+,? ){4}")
_MOST_SHOWN = _LONGEST_ID = 300
_OTHER_LANGUAGE = "text that is marked as being in another language than the rest was left as it is"
_ENTITY_TEXT = "the text of the entities that the file declares was left as it is"

# Only prose, or also escaped HTML, or also a program's messages with their placeholders and access keys.
_Content = Literal["prose", "html", "messages"]


@dataclass(slots=True)
class _Run:
    """A unit as it is read. `parts` add up to its source, and have a node wherever one opens or closes."""

    characters: CharacterData
    pieces: list[MarkupPiece] = field(default_factory=list)
    parts: list[MarkupPiece] = field(default_factory=list)


def translate(
    document: Document,
    tree: XmlTree,
    rules: RuleSet,
    *,
    placement: ElementPlacement = "inline",
    by_default: bool = True,
    holds: _Content = "prose",
) -> Walk[None]:
    """Translate and write a file. Where the rules are silent, an element has this `placement`.

    `by_default` is whether the root is translated. `holds` is what the file's bare texts may be.
    """
    if any(map(_PROSE.search, tree.entities.values())):
        document.warn("not_translated", _ENTITY_TEXT)
    label = main_label(tree, rules, by_default, document.source)
    document.declared = language_in(label)
    translator = _Translator(document, tree, rules, label, placement, holds)
    body = yield from translator.content(
        RuledElement(tree.top, Treatment(), ElementScope(by_default), "block")
    )
    if document.its and not translator.has_text:
        document.warn("not_translated", "the ITS rules leave nothing in the file to translate")
    xml_tree.save(document, tree.text[: tree.top.opened] + body)


class _Translator:
    def __init__(
        self,
        document: Document,
        tree: XmlTree,
        rules: RuleSet,
        label: str,
        placement: ElementPlacement,
        holds: _Content,
    ) -> None:
        self._document, self._tree, self._rules = document, tree, rules
        self._placement, self._holds = placement, holds
        self._language = language_of(label)
        self.has_text = False

    def content(self, node: RuledElement) -> Walk[str]:
        written: list[str] = []
        is_open = self._is_wanted(node.scope)
        for are_blocks, some in groupby(self._items(node), is_block):
            if is_open and not are_blocks:
                written.append((yield from self._stretch(node, list(some))))
            else:
                for item in some:
                    written.append((yield from self._alone(item)))
        return "".join(written)

    def _items(self, parent: RuledElement) -> Iterator[ContentItem]:
        for each in self._tree.content(parent.element):
            yield each if isinstance(each, XmlLeaf) else self._node(each, parent.scope)

    def _node(self, element: XmlElement, inherited: ElementScope) -> RuledElement:
        said = self._rules(element)
        if said.id and len(said.id) > _LONGEST_ID:  # Each of its units is stored with it.
            said = replace(said, id=said.id[:_LONGEST_ID])
        language = language_of(element.get(language_attribute(element, said)))
        scope = ElementScope(
            inherited.translate if said.translate is None else said.translate,
            inherited.preserves_space if said.preserves_space is None else said.preserves_space,
            said.locales or inherited.locales,
            language != self._language if language else inherited.is_foreign,
        )
        return RuledElement(element, said, scope, said.placement or self._placement)

    def _is_wanted(self, scope: ElementScope) -> bool:
        """Whether text is translated for any target. The units must be the same for all."""
        return (
            scope.translate
            and not scope.is_foreign
            and any(map(scope.locales.admits, self._document.targets or ["*"]))
        )

    def _alone(self, item: ContentItem) -> Walk[str]:
        """An item that is no part of a sentence, with all that is translated within it."""
        if isinstance(item, XmlLeaf):
            return item.source
        yield from self._write_tags(item)
        return item.opening + (yield from self.content(item)) + item.closing

    def _stretch(self, parent: RuledElement, items: list[ContentItem]) -> Walk[str]:
        """What lies between two blocks. Its edges stay outside the unit, as does all if it has no text."""
        inner = [place for place, item in enumerate(items) if not is_margin(item)]
        start, end = (inner[0], inner[-1] + 1) if any(map(is_text, items)) else (0, 0)
        written: list[str] = []
        for item in items[:start]:
            written.append((yield from self._alone(item)))
        if core := items[start:end]:
            lead, trail = peel(core, 0), peel(core, -1)
            written += [lead, (yield from self._run(parent, core)), trail]
        for item in items[end:]:
            written.append((yield from self._alone(item)))
        return "".join(written)

    def _run(self, parent: RuledElement, items: list[ContentItem]) -> Walk[str]:
        run = _Run(CharacterData(self._tree))
        self._read(run, parent, items)
        self._document.check_tags(len(run.pieces))
        unit: Unit = marked(joined(run.pieces), parent.treatment.id, self._shown, role_of)
        is_bare = not (unit.marks or unit.kept)
        is_cdata = all(isinstance(item, XmlLeaf) and item.kind == "cdata" for item in items)
        if is_bare and self._holds == "html" and _HTML.search(unit.text):
            return (yield from self._html(parent, items, is_cdata))
        ask_for = self._ask_label if is_bare and self._holds == "messages" else self._ask
        translation = yield from ask_for(unit, parent.scope)
        wholes: dict[RuledElement, str] = {}
        for kind, node in run.parts:
            if kind == "open":
                yield from self._write_tags(node)
            elif kind == "kept":
                wholes[node] = yield from self._alone(node)
        if translation is None:
            return "".join(original_piece(kind, it, wholes) for kind, it in run.parts)
        if is_cdata:
            return character_data(translation.text.replace("\n", self._tree.newline), as_cdata=True)
        pieces = joined(in_their_parents(translation.pieces(), parent.element))
        return "".join(
            run.characters.written(it) if kind == "text" else translated_piece(kind, it, wholes)
            for kind, it in pieces
        )

    def _read(self, run: _Run, parent: RuledElement, items: Sequence[ContentItem]) -> None:
        for item in items:
            if isinstance(item, XmlLeaf):
                run.parts.append(("text", item.source))
                if item.kind == "aside":
                    run.pieces += [("open", PointTag(item)), ("close", PointTag(item))]
                else:
                    run.pieces += run.characters.read(item, preserving=parent.scope.preserves_space)
            elif item.placement == "nested":
                run.parts.append(("kept", item))
                run.pieces += [("open", PointTag(item)), ("close", PointTag(item))]
            elif chain := self._chain(item, parent.scope):
                self._read_mark(run, chain)
            else:
                run.parts.append(("kept", item))
                run.pieces.append(("kept", item))
                run.characters.interrupt()

    def _chain(self, node: RuledElement, around: ElementScope) -> list[RuledElement]:
        """An inline element and those that it only wraps, down to one with text. Empty if it is kept."""
        if (
            node.placement != "inline"
            or not self._is_wanted(node.scope)
            or node.scope.locales != around.locales
        ):
            return []
        items = list(self._items(node))
        if any(map(is_text, items)):
            return [node]
        if (
            len(items) == 1
            and isinstance(items[0], RuledElement)
            and (inner := self._chain(items[0], around))
        ):
            return [node, *inner]
        return []

    def _read_mark(self, run: _Run, chain: list[RuledElement]) -> None:
        run.pieces.append(("open", chain))
        run.parts += (("open", node) for node in chain)
        self._read(run, chain[-1], list(self._items(chain[-1])))
        run.parts += (("close", node) for node in reversed(chain))
        run.pieces.append(("close", chain))

    def _ask(self, unit: Unit, scope: ElementScope) -> Walk[Unit | None]:
        """A unit's translation, if that is to be written and is not the same."""
        self.has_text = True
        translation = None if values.is_data(unit.text) else (yield from ask(unit))
        if translation is None or not scope.locales.admits(self._document.language):
            return None
        return None if list(translation.pieces()) == list(unit.pieces()) else translation

    def _ask_label(self, unit: Unit, scope: ElementScope) -> Walk[Unit | None]:
        self.has_text = True
        text = yield from messages.label(self._document, unit.text, unit.id)
        return Marked(text) if text != unit.text and scope.locales.admits(self._document.language) else None

    def _html(self, parent: RuledElement, items: list[ContentItem], is_cdata: bool) -> Walk[str]:
        leaves = [item for item in items if isinstance(item, XmlLeaf)]
        page, self.has_text = "".join(leaf.text for leaf in leaves), True
        written = yield from html.fragment(self._document, page, parent.treatment.id)
        if written == page or not parent.scope.locales.admits(self._document.language):
            return "".join(leaf.source for leaf in leaves)
        return character_data(written, is_cdata)

    def _write_tags(self, node: RuledElement) -> Walk[None]:
        element, changes = node.element, self._labels(node)
        for name, said in node.treatment.attributes.items():
            locales = said.locales or node.scope.locales
            wanted = (
                said.follows_element and node.scope.translate if said.translate is None else said.translate
            )
            scope = node.scope._replace(translate=bool(wanted), locales=locales)
            if name not in element.attributes or not self._is_wanted(scope):
                continue
            characters = CharacterData(self._tree)
            pieces = characters.read(XmlLeaf("text", element.attributes[name]), preserving=False)
            unit: Unit = marked(joined(pieces), said.id or node.treatment.id)
            if translation := (yield from self._ask(unit, scope)):
                changes[name] = "".join(
                    characters.written(it) if kind == "text" else it for kind, it in translation.pieces()
                )
        node.opening, node.closing = self._tree.start_tag(element, changes), self._tree.end_tag(element)

    def _labels(self, node: RuledElement) -> dict[str, str]:
        """The new values of the attributes that give an element's language and direction."""
        element, scope, target = node.element, node.scope, self._document.language
        name, is_root = language_attribute(element, node.treatment), element.parent is self._tree.top
        if scope.is_foreign:
            if scope.translate:
                self._document.warn("not_translated", _OTHER_LANGUAGE)
            return {}
        labels: dict[str, str] = {}
        has_text = scope.translate or bool(element.children)
        if not (is_root or (has_text and scope.locales.admits(target))):
            return labels
        if language_of(element.get(name)) or (is_root and node.treatment.language_attribute):
            labels[name] = target
        if (is_root or labels) and element.get(turning := element.name_for("dir")) in ("ltr", "rtl"):
            labels[turning] = "rtl" if direction.is_right_to_left(target) else "ltr"
        return labels

    def _shown(self, kept: RuledElement | str) -> str:
        if isinstance(kept, str):
            return kept
        return " ".join("".join(islice(self._texts(kept.element), _MOST_SHOWN)).split())[:_MOST_SHOWN]

    def _texts(self, element: XmlElement) -> Iterator[str]:
        yield ""  # So an element counts even if it is empty.
        for each in self._tree.content(element):
            yield from [each.text] if isinstance(each, XmlLeaf) else self._texts(each)
