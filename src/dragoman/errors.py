"""Dragoman's exceptions.

A message is one line that names the cause and, where there is one, the remedy. It never quotes the text
being translated, so it is safe to log. The exception is what another program said: log the `summary`.
"""

import difflib
import logging
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

# All of an absolute path but its last part. A folder's name may have spaces.
_FOLDERS = re.compile(r"(?<![\w:/.\]])~?/(?:[^/\s][^/\n:;,()'\"]{0,255}/)+")


@dataclass(frozen=True, slots=True)
class Problem:
    """An error or a warning as a result carries it: a stable `code`, and a `message` for people."""

    code: str
    message: str


class DragomanError(Exception):
    """The root of every error that Dragoman raises on purpose."""

    code = "failed"
    retry_after: float | None = None
    """The seconds after which another try may succeed, if that is known."""

    @property
    def summary(self) -> str:
        """The part of the message that is safe to log."""
        return str(self)

    @property
    def public(self) -> str:
        """The message for a tenant, in which a file of the operator's has its name and not its path."""
        return _FOLDERS.sub("", str(self))


class InputError(DragomanError):
    """The caller's input or request is at fault; trying again unchanged will not help."""

    code = "bad_input"

    @property
    def public(self) -> str:
        """Its paths are the caller's own, unless the settings or a graph are at fault."""
        return super().public if isinstance(self, SettingsError | GraphError) else str(self)


class LanguageError(InputError):
    """A language is unknown, or no model covers it."""

    code = "unsupported_language"


class UnknownProfile(InputError):
    code = "unknown_profile"


class NotFound(InputError):
    code = "not_found"


class Conflict(InputError):
    """The request does not fit the state of a job or a talk."""

    code = "conflict"


class TooLarge(InputError):
    """Something is over a limit on its size."""

    code = "too_large"


class SettingsError(InputError):
    """A setting is unknown or has a wrong value."""

    code = "bad_settings"


class GraphError(InputError):
    """Services are wired in a way that cannot run. `node` is the one to look at, if there is one."""

    code = "bad_graph"
    node: str | None = None

    def __init__(self, message: str, node: str | None = None) -> None:
        super().__init__(message)
        self.node = node


class ModelError(DragomanError):
    """An engine is down: its model could not be downloaded, converted, loaded or reached."""

    code = "model_unavailable"


class ComponentError(DragomanError):
    """A program or an endpoint failed on one input. What it `said` may quote that input."""

    code = "service_failed"

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message, " ".join("".join(c if c.isprintable() else " " for c in said).split()))

    def __str__(self) -> str:
        return ": ".join(filter(None, self.args))

    @property
    def summary(self) -> str:
        return str(self.args[0])


class StoreError(DragomanError):
    """The database cannot be opened, read or written."""

    code = "store_unavailable"


class DatabaseError(StoreError):
    """What a database's driver said, which names its file or its host."""

    @property
    def public(self) -> str:
        return "cannot use the database; the server's log says why"


class StorageFull(StoreError):
    """A tenant has its share of the storage, or the disk is full."""

    code = "storage_full"


class AuthError(InputError):
    """A key is needed, and none was given, or it is unknown or revoked."""

    code = "unauthorized"


class LimitError(DragomanError):
    """There is too much at once. It may succeed later."""

    code = "too_many"

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Overloaded(LimitError):
    code = "overloaded"


def explained(error: Exception) -> DragomanError:
    """Any error as a `DragomanError`. A library's message may quote a user's text, so only its type stays."""
    if isinstance(error, DragomanError):
        return error
    kind = ModelError if isinstance(error, ConnectionRefusedError) else DragomanError
    ours = kind(f"an engine failed with {type(error).__name__}")
    ours.__cause__ = error
    if frames := list(traceback.walk_tb(error.__traceback__)):
        frame, line = frames[-1]
        _log_origin(type(error).__name__, frame.f_code.co_filename, line)
    return ours


@lru_cache(256)
def _log_origin(kind: str, file: str, line: int) -> None:
    """Log where an error was raised. The cache makes that once, though it may fail every item of a job."""
    logging.getLogger(__name__).warning("%s was raised in %s, line %d", kind, file, line)


@contextmanager
def os_errors_as(kind: type[DragomanError], failure: str) -> Iterator[None]:
    """Raise an `OSError` as a `kind` of ours, whose message is the `failure` and then the system's reason."""
    try:
        yield
    except OSError as error:
        raise kind(f"{failure}: {error.strerror or error}") from None


def problem_of(error: Exception) -> Problem:
    ours = explained(error)
    return Problem(ours.code, ours.public)


def suggestion(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """How a message about an unknown name ends: with the one that was meant, or else with the choices."""
    by_spelling = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(name[:64].lower(), by_spelling, 1, likeness):
        return f"; did you mean {by_spelling[close[0]]}?"
    return f"; choose from {', '.join(by_spelling.values())}" if by_spelling else ""
