"""Running a format. Outside of it, a unit's tags are numbers, so it can be stored and sent anywhere."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from dragoman.documents.document import Document, Unit, Walker
from dragoman.documents.txt import Excerpt
from dragoman.errors import Conflict, DragomanError, TooLarge
from dragoman.text.markup import Mark, Marked, retagged

BareUnit = Marked[int]

# What XML cannot hold, and what ends a line somewhere. A model has no reason to write any of them.
_FOREIGN = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def units(walk: Walker, document: Document) -> Iterator[BareUnit]:
    most = document.limits.characters
    with explained(document):
        for unit in walk(document):
            if len(unit.text) > most:
                raise TooLarge(
                    f"{document.name}: a text in it has {len(unit.text):,} characters, "
                    f"and may have at most {most:,} (limits.characters)"
                )
            yield bare(unit)


class Writer:
    """Writes a file again, given a translation or None for each unit. `unit` is the next, if there is any."""

    def __init__(self, walk: Walker, document: Document) -> None:
        self._document, self._walk = document, walk(document)
        with explained(document):
            self.unit = next(self._walk, None)

    def add(self, translation: BareUnit | None) -> Unit:
        """Answer the next unit, and give it back as it will be written."""
        if (unit := self.unit) is None:
            raise changed(self._document)
        given = translation and _dressed(translation, unit)
        try:
            self.unit = self._walk.send(given)
        except StopIteration:
            self.unit = None
        except Exception:
            with explained(self._document):
                raise
        return given or unit


def changed(document: Document) -> Conflict:
    return Conflict(f"{document.name} does not read as it did when its translation began; translate it again")


@contextmanager
def explained(document: Document) -> Iterator[None]:
    """Turn a format's unforeseen errors into refusals, without their messages, which may quote the file."""
    try:
        yield
    except (DragomanError, MemoryError):
        raise
    except OSError as error:
        raise DragomanError(f"cannot work on {document.name}: {error.strerror}") from None
    except RecursionError:
        raise TooLarge(f"{document.name}: it is nested too deeply (limits.depth)") from None
    except Exception as error:
        raise document.refusal(f"it is damaged, or is not what it seems ({type(error).__name__})") from error


def encoded(unit: BareUnit) -> str:
    """A unit as JSON: all that its translation depends on, and not its id. This is a stored format."""

    def listed(marks: Sequence[Mark[int]]) -> list[Any]:
        return [[mark.start, mark.end, mark.tag, listed(mark.children), *mark.role.split()] for mark in marks]

    if isinstance(unit, Excerpt):
        return _ENCODER.encode({"text": unit.text, "line": unit.line})
    content = [unit.text, listed(unit.marks), unit.shown] if unit.marks or unit.kept else unit.text
    traits = {name: value for name in _TRAITS if (value := getattr(unit, name))}
    return _ENCODER.encode({"unit": content, **traits} if traits else content)


def decoded(stored: str | bytes) -> BareUnit:
    def marks(listed: list[Any]) -> list[Mark[int]]:
        return [Mark(start, end, tag, marks(children), *role) for start, end, tag, children, *role in listed]

    def unit(found: Any, **traits: Any) -> BareUnit:
        if isinstance(found, str):
            return Marked(found, **traits)
        if isinstance(found, dict):
            return unit(found.pop("unit"), **found) if "unit" in found else Excerpt(**found)
        return Marked(found[0], marks(found[1]), dict.fromkeys(found[2], 0), found[2], **traits)

    return unit(json.loads(stored))


_TRAITS = ("access_key", "is_singular", "is_approved")
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def bare(unit: Unit) -> BareUnit:
    """The unit with numbers for its tags."""
    if not (unit.marks or unit.kept):
        return unit
    numbers = count()
    return replace(
        unit, marks=retagged(unit.marks, lambda _: next(numbers)), kept=dict.fromkeys(unit.kept, 0)
    )


def _dressed(translation: BareUnit, unit: Unit) -> Unit:
    allowed = unit.text + "\n\t" * (translation.is_approved and unit.takes_lines)
    text = _FOREIGN.sub(lambda found: found[0] if found[0] in allowed else " ", translation.text)
    marks = retagged(translation.marks, list(unit.tags()).__getitem__) if unit.marks else ()
    key, is_approved = translation.access_key, translation.is_approved
    return Marked(text, marks, unit.kept, unit.shown, unit.id, access_key=key, is_approved=is_approved)
