"""XLIFF 1.2, 2.0 and 2.1. What has no translation gets a `target`, which is marked for review.

A person's own translation from a memory is not.
"""

from codecs import BOM_UTF8
from collections import Counter
from copy import deepcopy
from itertools import count

from dragoman.documents import xml
from dragoman.documents.bilingual import cat_tools, segments
from dragoman.documents.bilingual.pairs import (
    UNREVIEWED,
    SegmentPair,
    inherited,
    is_translatable,
    is_version_2,
    is_wrapped,
    language_scopes,
    marked_pairs,
    marks,
    pairs,
    segmented_source,
    smallest_pairs,
    units,
)
from dragoman.documents.bilingual.targets import add_after, are_approved, check_target, made_like, save
from dragoman.documents.bilingual.xliff_index import index as index
from dragoman.documents.document import Answers, Document, Walk, language_in, locale_in, noted, recorded
from dragoman.documents.xml import LANG, SPACE, Element, local
from dragoman.languages import includes


def walk(document: Document) -> Walk[None]:
    root = xml.load(document, "an XLIFF file", "xliff")
    is_v2, (scopes, source, target) = is_version_2(root), language_scopes(root)
    said = [each for each in dict.fromkeys(language_in(scope.get(source)) for scope in scopes) if each]
    if len(said) > 1:
        raise document.refusal(f"it has the source languages {said[0]} and {said[1]}; make a file for each")
    document.declared = said[0] if said else None
    begun = any(pair.is_filled and not pair.is_copy for pair in smallest_pairs(root))
    for scope in scopes:
        _check(document, scope, scope.get(target), begun)
    places = count()
    for scope in scopes:
        if not includes(document.language, locale_in(scope.get(target))):
            scope.set(target, document.language)
        for unit in units(scope):
            if document.wants(next(places)) and is_translatable(unit):
                yield from (_unit_v2 if is_v2 else _unit_v1)(document, unit, scope.get(target, ""), begun)
    if cat_tools.TRADOS in root.nsmap.values():
        cat_tools.separate_locks(root)
        document.write(BOM_UTF8)  # As Trados itself writes it.
    save(document, root)


def _check(document: Document, scope: Element, label: str | None, begun: bool) -> None:
    for pair in smallest_pairs(scope):
        if pair.target is not None and pair.is_filled and not (pair.is_copy and pair.is_open(begun)):
            locked = pair.is_copy and (
                inherited(pair.holder, "translate") == "no" or not segments.has_prose(document, pair.source)
            )
            if not locked:
                target = next(pair.target.iterancestors("{*}target"), pair.target)
                check_target(document, target.get(LANG) or label, target.sourceline)


def _unit_v1(document: Document, unit: Element, label: str, begun: bool) -> Walk[None]:
    for pair in pairs(unit):
        name, cut = unit.get("resname") or unit.get("id"), segmented_source(pair)
        is_segmented = cut is not None and bool(marks(cut))
        if cut is not None and is_segmented:
            target, answers = yield from noted(_segmented(document, pair, cut, name, begun))
        elif pair.is_open(begun):
            target, answers = yield from noted(_translated(document, pair, name))
        else:
            continue
        if target is None:
            continue
        is_approved = _is_approved(document, answers, pair, target)
        if not is_segmented:
            _mark_for_tools(pair, is_approved)
            for annotation in target.iterfind("{*}mrk[@mid]"):  # In a target, this must name a segment.
                if annotation.get("mtype") != "seg":
                    del annotation.attrib["mid"]
        elif (pair.state or "").startswith("needs-review"):  # Its other segments still do.
            is_approved = False
        _place(pair, target, label, pair.source if cut is None else cut)
        target.set("state", "translated" if is_approved else "needs-review-translation")
        target.set("state-qualifier", "exact-match" if is_approved else "mt-suggestion")


def _is_approved(document: Document, answers: Answers, pair: SegmentPair, target: Element) -> bool:
    return are_approved(document, answers, segments.text_of(pair.source), segments.text_of(target))


def _mark_for_tools(pair: SegmentPair, is_approved: bool) -> None:
    (cat_tools.mark_as_match if is_approved else cat_tools.mark_as_draft)(pair.holder, pair.definition)


def _segmented(
    document: Document, pair: SegmentPair, cut: Element, name: str | None, begun: bool
) -> Walk[Element | None]:
    """Translate a `seg-source` into a target with the same segments. One with no translation is empty."""
    if not marks(pair.target) and not pair.is_open(begun):
        return None
    parts = marked_pairs(pair, cut)
    target = _with_every_segment(pair, cut)
    places, done = marks(target), False
    for mid, part in parts.items():
        if part.is_open(begun):
            new = made_like(part.source, "mrk")
            is_filled, answers = yield from noted(_fill(document, part, new, f"{name}#{mid}"))
            if is_filled:
                _move_content(new, places[mid])
                _mark_for_tools(part, _is_approved(document, answers, part, places[mid]))
                done = True
            elif part.target is None and not segments.has_prose(document, part.source):
                _move_content(deepcopy(part.source), places[mid])
    return target if done else None


def _with_every_segment(pair: SegmentPair, cut: Element) -> Element:
    """A copy of the target. If it lacks a segment, it is laid out anew like the `seg-source`."""
    old = marks(pair.target)
    if pair.target is not None and old.keys() >= marks(cut).keys():
        return deepcopy(pair.target)
    target = _copied(cut)
    for mid, mark in marks(target).items():
        _move_content(deepcopy(old[mid]) if mid in old else made_like(mark, "mrk"), mark)
    return target


def _move_content(source: Element, place: Element) -> None:
    place[:], place.text = list(source), source.text


def _unit_v2(document: Document, unit: Element, label: str, begun: bool) -> Walk[None]:
    parts, done = list(pairs(unit)), False
    name = unit.get("name") or unit.get("id")
    protected: set[str | None] = set()
    for number, pair in enumerate(parts, 1):
        # An annotation that forbids translation may last from one segment into another.
        inside = bool(protected)
        protected |= {each.get("id") for each in pair.source.iter("{*}sm") if each.get("translate") == "no"}
        protected -= {each.get("startRef") for each in pair.source.iter("{*}em")}
        if inside or protected or not pair.is_open(begun):
            continue
        part = f"{name}#{pair.holder.get('id', number)}" if len(parts) > 1 else name
        target, answers = yield from noted(_translated(document, pair, part))
        if target is not None:
            _rename_copies(target)
            _place(pair, target, label, pair.source)
            pair.holder.set("state", "translated")
            pair.holder.set("subState", UNREVIEWED)
            if _is_approved(document, answers, pair, target):
                del pair.holder.attrib["subState"]
            done = True
    if not done:
        return
    # What lies between the sentences has spaces and codes, without which the unit's target is not whole.
    for pair in pairs(unit, ("segment", "ignorable")):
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


def _translated(document: Document, pair: SegmentPair, name: str | None) -> Walk[Element | None]:
    source, target = pair.source, made_like(pair.source, "target")
    if space := source.get(SPACE):
        target.set(SPACE, space)
    return target if (yield from _fill(document, pair, target, name)) else None


def _fill(document: Document, pair: SegmentPair, new: Element, name: str | None) -> Walk[bool]:
    """Put a pair's translation into `new`, and return whether there is one.

    A source with nothing to translate, such as a number, is copied where an empty target would lose it.
    """
    walk = segments.translate(document, pair.source, new, name, wrapped=is_wrapped(pair.source))
    done, asked = yield from recorded(walk, name)
    if asked or pair.target is None or pair.is_filled or not segments.has_content(pair.source):
        return done
    _move_content(deepcopy(pair.source), new)
    return True


def _place(pair: SegmentPair, target: Element, label: str, after: Element) -> None:
    if pair.target is None:
        add_after(after, target)
    else:
        target.attrib.update(dict(pair.target.attrib))
        target.tail = pair.target.tail
        pair.holder.replace(pair.target, target)
    if LANG in target.attrib or LANG in pair.source.attrib:
        target.set(LANG, label)
