"""Translating a tree by rules. A unit is a run of text and inline elements, and only those are rewritten.

No schema is at hand, so a file stays valid by two rules of thumb. An element that had no text of its own gets
none, and no element moves into one that it was not in.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import NamedTuple

from dragoman.documents import html, values, xml_tree
from dragoman.documents.document import Document, Unit, Walk, ask, language_in
from dragoman.documents.strings.splices import character_data
from dragoman.documents.xml_rules.characters import CharacterData
from dragoman.documents.xml_rules.languages import language_attribute, language_of, main_label
from dragoman.documents.xml_rules.rules import ElementPlacement, LocaleFilter, RuleSet, Treatment
from dragoman.documents.xml_tree import BLANKS, ENTITY, XmlElement, XmlLeaf, XmlTree
from dragoman.text import direction
from dragoman.text.markup import MarkRole, MarkupPiece, joined, marked

_HTML = re.compile(r"(?i)</(?:p|div|span|a|b|i|u|em|strong|li|td|h[1-6])>|<br ?/?>")
_PROSE = re.compile(r"(?:\b[^\W\d]{2,30}+,? ){4}")
_MOST_SHOWN = 300
_OTHER_LANGUAGE = "text that is marked as being in another language than the rest was left as it is"
_ENTITY_TEXT = "the text of the entities that the file declares was left as it is"


class _Scope(NamedTuple):
    """What an element inherits. It `is_foreign` if it is in another language than the file."""

    translate: bool
    preserves_space: bool = False
    locales: LocaleFilter = LocaleFilter()
    is_foreign: bool = False


@dataclass(slots=True, eq=False)
class _Node:
    """An element with all that holds for it. Its tags are `opening` and `closing` once they are written."""

    element: XmlElement
    treatment: Treatment
    scope: _Scope
    placement: ElementPlacement
    opening: str = ""
    closing: str = ""


_Item = _Node | XmlLeaf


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
    holds_html: bool = False,
) -> Walk[None]:
    """Translate and write a file. Where the rules are silent, an element has this `placement`.

    `by_default` is whether the root is translated. If the file `holds_html`, escaped tags are taken for that.
    """
    if any(map(_PROSE.search, tree.entities.values())):
        document.warn("not_translated", _ENTITY_TEXT)
    label = main_label(tree, rules, by_default)
    document.declared = language_in(label)
    translator = _Translator(document, tree, rules, label, placement, holds_html)
    body = yield from translator.content(_Node(tree.top, Treatment(), _Scope(by_default), "block"))
    xml_tree.save(document, tree.text[: tree.top.opened] + body)


class _Translator:
    def __init__(
        self,
        document: Document,
        tree: XmlTree,
        rules: RuleSet,
        label: str,
        placement: ElementPlacement,
        holds_html: bool,
    ) -> None:
        self._document, self._tree, self._rules = document, tree, rules
        self._placement, self._holds_html = placement, holds_html
        self._language = language_of(label)

    def content(self, node: _Node) -> Walk[str]:
        written: list[str] = []
        is_open = self._is_wanted(node.scope)
        for is_block, some in groupby(self._items(node), _is_block):
            if is_open and not is_block:
                written.append((yield from self._stretch(node, list(some))))
            else:
                for item in some:
                    written.append((yield from self._alone(item)))
        return "".join(written)

    def _items(self, parent: _Node) -> Iterator[_Item]:
        for each in self._tree.content(parent.element):
            yield each if isinstance(each, XmlLeaf) else self._node(each, parent.scope)

    def _node(self, element: XmlElement, inherited: _Scope) -> _Node:
        said = self._rules(element)
        language = language_of(element.get(language_attribute(element, said)))
        scope = _Scope(
            inherited.translate if said.translate is None else said.translate,
            inherited.preserves_space if said.preserves_space is None else said.preserves_space,
            said.locales or inherited.locales,
            language != self._language if language else inherited.is_foreign,
        )
        return _Node(element, said, scope, said.placement or self._placement)

    def _is_wanted(self, scope: _Scope) -> bool:
        """Whether text is translated for any target. The units must be the same for all."""
        return (
            scope.translate
            and not scope.is_foreign
            and any(map(scope.locales.admits, self._document.targets or ["*"]))
        )

    def _alone(self, item: _Item) -> Walk[str]:
        """An item that is no part of a sentence, with all that is translated within it."""
        if isinstance(item, XmlLeaf):
            return item.source
        yield from self._write_tags(item)
        return item.opening + (yield from self.content(item)) + item.closing

    def _stretch(self, parent: _Node, items: list[_Item]) -> Walk[str]:
        """What lies between two blocks. Its edges stay outside the unit, as does all if it has no text."""
        inner = [place for place, item in enumerate(items) if not _is_margin(item)]
        start, end = (inner[0], inner[-1] + 1) if any(map(_is_text, items)) else (0, 0)
        written: list[str] = []
        for item in items[:start]:
            written.append((yield from self._alone(item)))
        if core := items[start:end]:
            lead, trail = _peel(core, 0), _peel(core, -1)
            written += [lead, (yield from self._run(parent, core)), trail]
        for item in items[end:]:
            written.append((yield from self._alone(item)))
        return "".join(written)

    def _run(self, parent: _Node, items: list[_Item]) -> Walk[str]:
        run = _Run(CharacterData(self._tree))
        self._read(run, parent, items)
        self._document.check_tags(len(run.pieces))
        unit: Unit = marked(joined(run.pieces), parent.treatment.id, self._shown, _role)
        is_bare = not (unit.marks or unit.kept)
        is_cdata = all(isinstance(item, XmlLeaf) and item.kind == "cdata" for item in items)
        if is_bare and self._holds_html and _HTML.search(unit.text):
            return (yield from self._html(parent, items, is_cdata))
        translation = yield from self._ask(unit, parent.scope)
        wholes: dict[_Node, str] = {}
        for kind, node in run.parts:
            if kind == "open":
                yield from self._write_tags(node)
            elif kind == "kept":
                wholes[node] = yield from self._alone(node)
        if translation is None:
            return "".join(_source(kind, it, wholes) for kind, it in run.parts)
        if is_cdata:
            return character_data(translation.text.replace("\n", self._tree.newline), as_cdata=True)
        pieces = joined(_in_their_parents(translation.pieces(), parent.element))
        return "".join(
            run.characters.written(it) if kind == "text" else _spelt(kind, it, wholes) for kind, it in pieces
        )

    def _read(self, run: _Run, parent: _Node, items: Sequence[_Item]) -> None:
        for item in items:
            if isinstance(item, XmlLeaf):
                run.parts.append(("text", item.source))
                if item.kind == "aside":
                    run.pieces += [("open", _Point(item)), ("close", _Point(item))]
                else:
                    run.pieces += run.characters.read(item, preserving=parent.scope.preserves_space)
            elif item.placement == "nested":
                run.parts.append(("kept", item))
                run.pieces += [("open", _Point(item)), ("close", _Point(item))]
            elif chain := self._chain(item, parent.scope):
                self._read_mark(run, chain)
            else:
                run.parts.append(("kept", item))
                run.pieces.append(("kept", item))
                run.characters.interrupt()

    def _chain(self, node: _Node, around: _Scope) -> list[_Node]:
        """An inline element and those that it only wraps, down to one with text. Empty if it is kept."""
        if (
            node.placement != "inline"
            or not self._is_wanted(node.scope)
            or node.scope.locales != around.locales
        ):
            return []
        items = list(self._items(node))
        if any(map(_is_text, items)):
            return [node]
        if len(items) == 1 and isinstance(items[0], _Node) and (inner := self._chain(items[0], around)):
            return [node, *inner]
        return []

    def _read_mark(self, run: _Run, chain: list[_Node]) -> None:
        run.pieces.append(("open", chain))
        run.parts += (("open", node) for node in chain)
        self._read(run, chain[-1], list(self._items(chain[-1])))
        run.parts += (("close", node) for node in reversed(chain))
        run.pieces.append(("close", chain))

    def _ask(self, unit: Unit, scope: _Scope) -> Walk[Unit | None]:
        """A unit's translation, if that is to be written and is not the same."""
        translation = None if values.is_data(unit.text) else (yield from ask(unit))
        if translation is None or not scope.locales.admits(self._document.language):
            return None
        return None if list(translation.pieces()) == list(unit.pieces()) else translation

    def _html(self, parent: _Node, items: list[_Item], is_cdata: bool) -> Walk[str]:
        leaves = [item for item in items if isinstance(item, XmlLeaf)]
        page = "".join(leaf.text for leaf in leaves)
        written = yield from html.fragment(self._document, page, parent.treatment.id)
        if written == page or not parent.scope.locales.admits(self._document.language):
            return "".join(leaf.source for leaf in leaves)
        return character_data(written, is_cdata)

    def _write_tags(self, node: _Node) -> Walk[None]:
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

    def _labels(self, node: _Node) -> dict[str, str]:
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

    def _shown(self, kept: _Node | str) -> str:
        if isinstance(kept, str):
            return kept
        return " ".join("".join(islice(self._texts(kept.element), _MOST_SHOWN)).split())[:_MOST_SHOWN]

    def _texts(self, element: XmlElement) -> Iterator[str]:
        yield ""  # So an element counts even if it is empty.
        for each in self._tree.content(element):
            yield from [each.text] if isinstance(each, XmlLeaf) else self._texts(each)


class _Point(NamedTuple):
    """The tag of an empty mark, which stands for something that takes no room in the sentence."""

    item: _Item


def _is_block(item: _Item) -> bool:
    return isinstance(item, _Node) and item.placement == "block"


def _is_text(item: _Item) -> bool:
    """Whether it shows that its parent may hold text. An entity does not, since it may stand for elements."""
    if isinstance(item, _Node):
        return False
    return bool((ENTITY.sub("", item.source) if item.kind == "text" else item.text).strip(BLANKS))


def _is_margin(item: _Item) -> bool:
    return item.placement == "nested" if isinstance(item, _Node) else not item.text.strip(BLANKS)


def _peel(items: list[_Item], end: int) -> str:
    """Take the white space off one end of a run, which is the file's layout."""
    leaf = items[end]
    if isinstance(leaf, _Node) or leaf.kind != "text":
        return ""
    rest = leaf.source.rstrip(BLANKS) if end else leaf.source.lstrip(BLANKS)
    items[end] = XmlLeaf("text", rest)
    return leaf.source.removeprefix(rest) if end else leaf.source.removesuffix(rest)


def _role(tag: object) -> MarkRole:
    nodes = [tag.item] if isinstance(tag, _Point) else tag if isinstance(tag, list) else []
    return next(
        (each.treatment.role for each in nodes if isinstance(each, _Node) and each.treatment.role), ""
    )


def _source(kind: str, it: _Node | str, wholes: dict[_Node, str]) -> str:
    if isinstance(it, str):
        return it
    return wholes[it] if kind == "kept" else it.opening if kind == "open" else it.closing


def _spelt(kind: str, it: list[_Node] | _Point | _Node | str, wholes: dict[_Node, str]) -> str:
    if isinstance(it, list):
        return "".join(_source(kind, node, wholes) for node in (it if kind == "open" else reversed(it)))
    if not isinstance(it, _Point):
        return _source(kind, it, wholes)
    if kind == "close":
        return ""
    return it.item.source if isinstance(it.item, XmlLeaf) else wholes[it.item]


def _in_their_parents(pieces: Iterator[MarkupPiece], parent: XmlElement) -> Iterator[MarkupPiece]:
    """The pieces, with each element that has strayed into a mark put after that mark."""
    opened = [parent]
    waiting: list[_Node] = []

    def is_at_home(node: _Node) -> bool:
        return opened[-1].start < node.element.start < opened[-1].end

    for kind, it in pieces:
        if kind == "kept" and isinstance(it, _Node) and not is_at_home(it):
            waiting.append(it)
            continue
        yield kind, it
        if kind == "open" and isinstance(it, list):
            opened.append(it[-1].element)
        elif kind == "close" and isinstance(it, list):
            opened.pop()
            for node in filter(is_at_home, waiting):
                yield "text", " "
                yield "kept", node
            waiting = [node for node in waiting if not is_at_home(node)]
