"""What Trados and memoQ add to XLIFF 1.2. They keep a segment's status and lock apart from its `state`."""

import uuid
from copy import deepcopy
from enum import Enum, auto

from dragoman.documents import xml
from dragoman.documents.xml import Element

TRADOS = "http://sdl.com/FileTypes/SdlXliff/1.0"
_MEMOQ_STATUS, _MEMOQ_MATCH = "{MQXliff}status", "{MQXliff}percent"
_TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
_LOCK = "lockTU_"


class Status(Enum):
    """What a tool says of a segment."""

    UNKNOWN = auto()
    #: Whatever is in its target was only copied there.
    NOT_STARTED = auto()
    #: Its target came from a memory or a machine, even if it reads like its source.
    PRETRANSLATED = auto()
    #: It is confirmed or locked.
    SETTLED = auto()


def definitions(unit: Element) -> dict[str, Element]:
    """Trados's record of each segment of a unit, by the segment's `mid`."""
    found = unit.iterfind(f"{{{TRADOS}}}seg-defs/{{{TRADOS}}}seg")
    return {each.get("id", "").replace(" ", "_x0020_"): each for each in found}


def status(unit: Element, definition: Element | None = None) -> Status:
    """The status of a unit, or of the segment of it that has this definition."""
    memoq = unit.get(_MEMOQ_STATUS, "")
    if _is_locked(unit) or "Confirmed" in memoq or memoq == "Proofread":
        return Status.SETTLED
    if definition is None:
        if memoq in ("PreTranslated", "MachineTranslated"):
            return Status.PRETRANSLATED
        return Status.NOT_STARTED if memoq == "NotStarted" else Status.UNKNOWN
    if _is_locked(definition) or definition.get("conf") in _TRADOS_CONFIRMED:
        return Status.SETTLED
    origin = definition.get("origin")
    if origin == "source" or not (origin or definition.get("conf")):
        return Status.NOT_STARTED
    return Status.UNKNOWN if origin in (None, "interactive") else Status.PRETRANSLATED


def mark_as_draft(unit: Element, definition: Element | None) -> None:
    """Record that a machine translated a segment. The rate of an earlier match no longer holds."""
    if _MEMOQ_STATUS in unit.attrib:
        unit.set(_MEMOQ_STATUS, "MachineTranslated")
        unit.attrib.pop(_MEMOQ_MATCH, "")
    if definition is not None:
        definition.attrib.update({"conf": "Draft", "origin": "mt", "origin-system": "Dragoman"})
        for name in ("percent", "text-match", "struct-match"):
            definition.attrib.pop(name, "")


def mark_as_match(unit: Element, definition: Element | None) -> None:
    """Record that a segment has a memory's exact match."""
    if _MEMOQ_STATUS in unit.attrib:
        unit.attrib.update({_MEMOQ_STATUS: "PreTranslated", _MEMOQ_MATCH: "100"})
    if definition is not None:
        mark_as_draft(definition, definition)
        definition.attrib.update({"conf": "Translated", "origin": "tm", "percent": "100"})


def is_deletion(element: Element) -> bool:
    """Whether an element holds text that a tracked change has deleted."""
    return element.get("mtype") == "x-sdl-deleted" or xml.attribute(element, "tctype") == "del"


def separate_locks(root: Element) -> None:
    """Give the locked text in a new target a unit of its own. Trados never refers to one twice."""
    locks = {
        name: unit for unit in root.iter("{*}trans-unit") if (name := unit.get("id", "")).startswith(_LOCK)
    }
    used: set[str] = set()
    for number, code in enumerate(list(root.iter("{*}x")) if locks else ()):
        name = code.get("xid", "")
        if name in used and name in locks and next(code.iterancestors("{*}target"), None) is not None:
            copy, own = deepcopy(locks[name]), f"{_LOCK}{uuid.uuid5(uuid.NAMESPACE_OID, f'{name} {number}')}"
            copy.set("id", own)
            code.set("xid", own)
            locks[name].addnext(copy)
        used.add(name)


def _is_locked(element: Element) -> bool:
    return xml.attribute(element, "locked") in ("true", "locked", "yes", "1")
