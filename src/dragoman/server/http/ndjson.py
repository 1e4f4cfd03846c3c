"""A job's inputs, from NDJSON or from a list. An invalid one is named by its line or its index."""

from collections.abc import Iterator
from typing import Any

from dragoman.errors import InputError, TooLarge, problem_of
from dragoman.pipelines.jobs import tasks
from dragoman.server.http import bodies, schemas
from dragoman.settings import LimitSettings
from dragoman.store.jobs.shapes import JobInput

MEDIA_TYPES = (bodies.NDJSON, "application/ndjson", "application/jsonl", "application/x-jsonlines")

# In bytes: a character that JSON spells as two escapes, and all that a line has beside its text.
_LONGEST_CHARACTER, _LINE_OVERHEAD = 12, 16_384


def of_item(item: Any, place: str, limits: LimitSettings, *, lenient: bool) -> JobInput:
    """The input for a string or `{"text", "id"}`. If `lenient`, an invalid one is an input that fails."""
    text: Any
    text, name = (item.get("text"), item.get("id")) if isinstance(item, dict) else (item, None)
    # These checks are much quicker than the model's, which is asked only to say what is wrong.
    valid_id = (
        name is None or type(name) is int or (type(name) is str and len(name) <= 1024 and _is_unicode(name))
    )
    valid_shape = type(text) is str and (text is item or item.keys() <= {"text", "id"})
    if valid_shape and valid_id and len(text) <= limits.characters and _is_unicode(text):
        return tasks.of_text(text, name)
    try:
        schemas.check_item(item, "it", limits)
        if isinstance(item, dict):
            schemas.TextItem.parse(item)
        raise InputError('it must be a string, or {"text", "id"}')
    except InputError as error:
        return _invalid(error, place, name if valid_id else None, lenient=lenient)


class Lines:
    """An incremental reader of NDJSON in UTF-8. Blank lines are numbered, but are no inputs."""

    def __init__(self, limits: LimitSettings, *, lenient: bool) -> None:
        self._limits = limits
        self._longest = _LONGEST_CHARACTER * limits.characters + _LINE_OVERHEAD
        self._lenient = lenient
        self.empty = True
        self._count = 0
        self._rest = b""
        self._too_long = False

    def feed(self, chunk: bytes, *, last: bool = False) -> list[JobInput]:
        """The inputs whose lines this chunk completes. It may be cut anywhere."""
        lines = (self._rest + chunk).splitlines(keepends=True)
        self._rest = b""
        if lines and not last and not lines[-1].endswith(b"\n"):  # After a CR, an LF may yet follow.
            self._rest = lines.pop()
        inputs = list(self._inputs(lines))
        self.empty &= not inputs
        if len(self._rest) > self._longest:
            # It is dropped as it comes, but for its last byte, which may be its end.
            self._rest, self._too_long = self._rest[-1:], True
            if not self._lenient:
                raise _placed(self._overlong(), f"line {self._count + 1}")
        return inputs

    def _inputs(self, lines: list[bytes]) -> Iterator[JobInput]:
        for line in lines:
            self._count += 1
            place = f"line {self._count}"
            try:
                if self._too_long or len(line) > self._longest:
                    self._too_long = False
                    raise self._overlong()
                if not (text := bodies.decoded(line, "it").strip(" \t\r\n")):
                    continue
                item = bodies.parsed(text, "it")
            except InputError as error:
                yield _invalid(error, place, None, lenient=self._lenient)
            else:
                yield of_item(item, place, self._limits, lenient=self._lenient)

    def _overlong(self) -> TooLarge:
        most = self._limits.characters
        return TooLarge(f"it is too long for a text of {most:,} characters (limits.characters)")


def _invalid(error: InputError, place: str, name: str | int | None, *, lenient: bool) -> JobInput:
    if lenient:
        return tasks.of_invalid(problem_of(_placed(error, place)), name)
    raise _placed(error, place) from None


def _placed(error: InputError, place: str) -> InputError:
    return type(error)(f"{place}: {str(error).encode(errors='replace').decode()}")


def _is_unicode(text: str) -> bool:
    """Whether it has no lone surrogate."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False
