"""A job's texts, from NDJSON or a list, each checked and named by its place if it is at fault."""

import codecs
import json
from collections.abc import Iterable
from typing import Any

from dragoman.errors import InputError, TooLarge, problem_of
from dragoman.pipelines.jobs import tasks
from dragoman.server.http import schemas
from dragoman.settings import LimitSettings
from dragoman.store.jobs.shapes import JobInput

_DECODER = json.JSONDecoder()
# JSON may spell a character with twelve.
_ESCAPED, _BESIDES = 12, 16_384


def of_item(item: Any, place: str, limits: LimitSettings, *, lenient: bool) -> JobInput:
    """If `lenient`, one that is at fault becomes an input that fails."""
    text: Any
    text, name = (item.get("text"), item.get("id")) if isinstance(item, dict) else (item, None)
    named = (
        name is None or type(name) is int or (type(name) is str and len(name) <= 1024 and _is_unicode(name))
    )
    plain = type(text) is str and (text is item or len(item) == 1 + ("id" in item))
    if plain and named and len(text) <= limits.characters and _is_unicode(text):
        return tasks.of_text(text, name)
    try:
        schemas.check_item(item, "it", limits)
        if isinstance(item, dict):
            schemas.Item.parse(item)
        raise InputError('it must be a string, or {"text", "id"}')
    except InputError as error:
        return _at_fault(error, place, name if named else None, lenient=lenient)


class Lines:
    """Takes NDJSON in chunks that are cut anywhere. Blank lines count as lines, but are no inputs."""

    def __init__(self, encoding: str, limits: LimitSettings, *, lenient: bool) -> None:
        self._encoding = encoding
        # A bad byte becomes a lone surrogate, so that its line can be named.
        narrow = not codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))
        self._decoder = codecs.getincrementaldecoder(encoding)(
            "surrogateescape" if narrow else "surrogatepass"
        )
        self._limits = limits
        self._longest = _ESCAPED * limits.characters + _BESIDES
        self._lenient = lenient
        self.empty = True
        self._count = 0
        self._rest = ""
        self._after_return = self._too_long = False

    def feed(self, chunk: bytes, *, last: bool = False) -> list[JobInput]:
        try:
            text = self._decoder.decode(chunk, last)
        except UnicodeError:
            raise InputError(
                f"line {self._count + 1} or a later one is not valid {self._encoding.upper()}"
            ) from None
        if text:
            text, self._after_return = text.removeprefix("\n" * self._after_return), text.endswith("\r")
        *lines, self._rest = (
            self._rest + text.replace("\r\n", "\n").replace("\r", "\n") + "\n" * last
        ).split("\n")
        inputs = list(self._inputs(lines))
        self.empty &= not inputs
        if len(self._rest) > self._longest:
            # Its end is not kept, however far off that is.
            self._rest, self._too_long = "", True
            self._overlong(self._count + 1)
        return inputs

    def _inputs(self, lines: list[str]) -> Iterable[JobInput]:
        for line in lines:
            self._count += 1
            if self._too_long:
                self._too_long = False
                yield self._overlong(self._count)
            elif line := line.strip(" \t\ufeff\x1a\x00"):
                yield self._input(line)

    def _input(self, line: str) -> JobInput:
        place = f"line {self._count}"
        try:
            if not _is_unicode(line):
                raise InputError(f"it is not valid {self._encoding.upper()}")
            item = _DECODER.decode(line)
        except json.JSONDecodeError as error:
            fault = InputError(
                f"it is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
            )
        except (RecursionError, ValueError):
            fault = InputError("its JSON is nested too deeply, or has a number that is too long")
        except InputError as error:
            fault = error
        else:
            return of_item(item, place, self._limits, lenient=self._lenient)
        return _at_fault(fault, place, None, lenient=self._lenient)

    def _overlong(self, number: int) -> JobInput:
        fault = TooLarge(
            f"it is too long for a text of {self._limits.characters:,} characters (limits.characters)"
        )
        return _at_fault(fault, f"line {number}", None, lenient=self._lenient)


def _at_fault(error: InputError, place: str, name: str | int | None, *, lenient: bool) -> JobInput:
    placed = type(error)(f"{place}: {str(error).encode(errors='replace').decode()}")
    if lenient:
        return tasks.of_invalid(problem_of(placed), name)
    raise placed from None


def _is_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False
