"""XLIFF 1.2, 2.0 and 2.1. What has no translation gets a `target`, marked for review."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

from dragoman.documents import xml
from dragoman.documents.bilingual import segments
from dragoman.documents.bilingual.targets import add_after, check_target, made_like, save
from dragoman.documents.document import Document, Walk, language_in
from dragoman.documents.xml import LANG, SPACE, Element, local

_UNITS = ("trans-unit", "unit")
_CONTAINERS = ("file", "body", "group", "bin-unit")
_UNTRANSLATED = ("new", "needs-translation")
_SETTLED = ("final", "signed-off", "reviewed")


@dataclass(frozen=True, slots=True)
class _Pair:
    """A `trans-unit` or a `segment`: the `holder` of a source, and maybe of a target."""

    holder: Element
    source: Element
    target: Element | None

    @property
    def state(self) -> str | None:
        return self.holder.get("state") or (None if self.target is None else self.target.get("state"))

    @property
    def is_settled(self) -> bool:
        return self.holder.get("approved") == "yes" or self.state in _SETTLED

    @property
    def is_filled(self) -> bool:
        if self.target is None or self.state in _UNTRANSLATED:
            return False
        return any(map(segments.has_content, _segments_of(self.target) or [self.target]))

    @property
    def is_copy(self) -> bool:
        return self.target is not None and _words(self.target) == _words(self.source)

    def is_open(self, begun: bool) -> bool:
        """Whether it needs translating. A copy of the source is no translation until a file is `begun`."""
        unclaimed = self.state == "initial" or (self.state is None and not begun)
        return not self.is_settled and (not self.is_filled or (unclaimed and self.is_copy))


def walk(document: Document) -> Walk[None]:
    root = xml.load(document, "an XLIFF file", "xliff")
    is_v2 = root.get("version", "").startswith("2") or ":document:2" in str(root.tag)
    # Version 2 names its languages once, and version 1 for each file.
    scopes = [root] if is_v2 else list(root.iterchildren("{*}file"))
    source, target = ("srcLang", "trgLang") if is_v2 else ("source-language", "target-language")
    said = [each for each in dict.fromkeys(language_in(scope.get(source)) for scope in scopes) if each]
    if len(said) > 1:
        raise document.refusal(f"it has the source languages {said[0]} and {said[1]}; make a file for each")
    document.declared = said[0] if said else None
    begun = any(pair.is_filled and not pair.is_copy for unit in _units(root) for pair in _pairs(unit))
    for scope in scopes:
        _check(document, scope, scope.get(target), begun)
    for scope in scopes:
        if language_in(scope.get(target)) != document.language:
            scope.set(target, document.language)
        for unit in _units(scope):
            if _inherited(unit, "translate") != "no" and unit.get("restype") != "x-gettext-domain-header":
                yield from (_unit_v2 if is_v2 else _unit_v1)(document, unit, scope.get(target, ""), begun)
    save(document, root)


def _check(document: Document, scope: Element, label: str | None, begun: bool) -> None:
    for pair in (pair for unit in _units(scope) for pair in _pairs(unit)):
        if pair.target is not None and pair.is_filled and not (pair.is_copy and pair.is_open(begun)):
            locked = pair.is_copy and (
                _inherited(pair.holder, "translate") == "no" or not segments.has_prose(document, pair.source)
            )
            if not locked:
                check_target(document, pair.target.get(LANG) or label, pair.target.sourceline)


def _unit_v1(document: Document, unit: Element, label: str, begun: bool) -> Walk[None]:
    for pair in _pairs(unit):
        name = unit.get("resname") or unit.get("id")
        cut = _child(unit, "seg-source")
        if cut is not None and _segments_of(cut):
            target = yield from _segmented(document, pair, cut, name, begun)
        else:
            target = (yield from _translated(document, pair, name)) if pair.is_open(begun) else None
        if target is not None:
            _place(pair, target, label, pair.source if cut is None else cut)
            target.set("state", "needs-review-translation")
            target.set("state-qualifier", "mt-suggestion")


def _segmented(
    document: Document, pair: _Pair, cut: Element, name: str | None, begun: bool
) -> Walk[Element | None]:
    """Translate a `seg-source` into a target with the same segments. One with no translation is empty."""
    if pair.is_settled:
        return None
    if pair.target is not None and not pair.is_open(begun):
        target = deepcopy(pair.target)
    else:
        target = _copied(cut)
        for mark in _segments_of(target):
            if segments.has_prose(document, mark):
                mark[:], mark.text = [], None
    empty = {mark.get("mid"): mark for mark in _segments_of(target) if not segments.has_content(mark)}
    done = False
    for mark in _segments_of(cut):
        if (place := empty.get(mark.get("mid"))) is not None:
            part = f"{name}#{mark.get('mid')}"
            done |= yield from segments.translate(document, mark, place, part, wrapped=_is_wrapped(mark))
    return target if done else None


def _unit_v2(document: Document, unit: Element, label: str, begun: bool) -> Walk[None]:
    pairs, done = list(_pairs(unit)), False
    name = unit.get("name") or unit.get("id")
    protected: set[str | None] = set()
    for number, pair in enumerate(pairs, 1):
        # An annotation that forbids translation may last from one segment into another.
        inside = bool(protected)
        protected |= {each.get("id") for each in pair.source.iter("{*}sm") if each.get("translate") == "no"}
        protected -= {each.get("startRef") for each in pair.source.iter("{*}em")}
        if inside or protected or not pair.is_open(begun):
            continue
        part = f"{name}#{pair.holder.get('id', number)}" if len(pairs) > 1 else name
        if (target := (yield from _translated(document, pair, part))) is not None:
            _rename_copies(target)
            _place(pair, target, label, pair.source)
            pair.holder.set("state", "translated")
            pair.holder.set("subState", "dragoman:needs-review")
            done = True
    if not done:
        return
    # What lies between the sentences has spaces and codes, without which the unit's target is not whole.
    for pair in _pairs(unit, ("segment", "ignorable")):
        if pair.target is None and (
            local(pair.holder) == "ignorable" or not segments.has_prose(document, pair.source)
        ):
            _place(pair, _copied(pair.source), label, pair.source)


def _copied(source: Element) -> Element:
    target = deepcopy(source)
    target.tag, target.tail = xml.sibling(source, "target"), None
    return target


def _rename_copies(target: Element) -> None:
    """Give new ids to the codes that an added plural form repeats. In version 2 an id is unique."""
    seen = Counter[str]()
    for code in target.iterdescendants("{*}*"):
        if name := code.get("id"):
            if seen[name]:
                code.set("id", f"{name}.copy{seen[name]}")
                if not any(key.startswith("dataRef") for key in code.attrib) and local(code) != "mrk":
                    code.set("copyOf", name)
            seen[name] += 1


def _translated(document: Document, pair: _Pair, name: str | None) -> Walk[Element | None]:
    source, target = pair.source, made_like(pair.source, "target")
    if space := source.get(SPACE):
        target.set(SPACE, space)
    done = yield from segments.translate(document, source, target, name, wrapped=_is_wrapped(source))
    return target if done else None


def _place(pair: _Pair, target: Element, label: str, after: Element) -> None:
    if pair.target is None:
        add_after(after, target)
    else:
        target.attrib.update(dict(pair.target.attrib))
        target.tail = pair.target.tail
        pair.holder.replace(pair.target, target)
    if LANG in target.attrib or LANG in pair.source.attrib:
        target.set(LANG, label)


def _units(parent: Element) -> Iterator[Element]:
    for child in parent:
        if local(child) in _UNITS:
            yield child
        elif local(child) in _CONTAINERS:
            yield from _units(child)


def _pairs(unit: Element, kinds: tuple[str, ...] = ("segment",)) -> Iterator[_Pair]:
    for holder in [child for child in unit if local(child) in kinds] or [unit]:
        if (source := _child(holder, "source")) is not None:
            yield _Pair(holder, source, _child(holder, "target"))


def _child(parent: Element, name: str) -> Element | None:
    """The first child with a name in its parent's namespace. An extension may use the same name."""
    return next(parent.iterchildren(xml.sibling(parent, name)), None)


def _segments_of(element: Element) -> list[Element]:
    return [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]


def _inherited(element: Element, name: str) -> str | None:
    return next(filter(None, (each.get(name) for each in (element, *element.iterancestors()))), None)


def _is_wrapped(source: Element) -> bool:
    return _inherited(source, SPACE) != "preserve"


def _words(element: Element) -> list[str]:
    return "".join(element.itertext("{*}*")).split()
