"""A request in a dialect. Its fields come in the query, as JSON or as any form, and its key among them."""

from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from starlette.datastructures import UploadFile
from starlette.requests import Request

from dragoman.errors import InputError, TooLarge
from dragoman.server import answering, fields, forms, shapes
from dragoman.server.access import Caller, bearer
from dragoman.server.state import State, state_of

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Asking:
    request: Request
    state: State
    caller: Caller
    given: dict[str, Any]
    file: UploadFile | None

    @property
    def upload(self) -> UploadFile:
        if self.file is None:
            raise InputError("file is missing; send a form, with the file in that field")
        return self.file

    def one(self, name: str) -> str | None:
        """Whatever its type in JSON, it is given as a form would have it."""
        value = self.given.get(name)
        if isinstance(value, list | dict):
            raise InputError(f"{name} must be one value")
        return None if value in (None, "") else str(value).lower() if isinstance(value, bool) else str(value)

    def needed(self, name: str) -> str:
        if (value := self.one(name)) is None:
            raise InputError(f"{name} is missing")
        return value

    def choice(self, name: str, choices: Iterable[str]) -> str:
        """The first is the default."""
        default, *_ = listed = list(choices)
        if (value := (self.one(name) or default).lower()) not in listed:
            raise InputError(f"{name} must be {' or '.join(filter(None, listed))}")
        return value

    def several(self, name: str) -> list[str]:
        value = self.given.get(name, self.given.get(f"{name}[]"))
        listed = [] if value is None else value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in listed):
            raise InputError(f"{name} must be a string, or a list of strings")
        return listed

    def texts(self, name: str) -> list[tuple[str, None]]:
        limits, texts = self.state.settings.limits, self.several(name)
        if not texts:
            raise InputError(f"{name} is missing")
        if len(texts) > limits.texts:
            raise TooLarge(
                f"a request may have at most {limits.texts:,} texts (limits.texts), not {len(texts):,}"
            )
        for index, text in enumerate(texts):
            shapes.check_item(text, f"text {index}", limits)
        return [(text, None) for text in texts]

    def refuse(self, *names: str) -> None:
        """Options that cannot be honoured, and whose being ignored would mislead."""
        for name in names:
            if self.given.get(name, self.given.get(f"{name}[]")) not in (None, "", [], False, "false"):
                raise InputError(f"{name} is not supported by this server")


async def answered(
    request: Request,
    work: Callable[[Asking], Coroutine[Any, Any, T]],
    key_field: str | None = None,
    *,
    uploading: bool = False,
) -> T:
    """Do the `work` for an admitted caller, for as long as they wait.

    A key in the body cannot be checked before that is read, so such an upload is held to `limits.job`.
    """
    state, given = state_of(request), fields.from_query(request.scope["query_string"])
    limits = state.settings.limits

    def key() -> str | None:
        found = bearer(request.headers) or given.get(key_field or "")
        return found if isinstance(found, str) else None

    known = key() or key_field is None or await state.gate.mode() != "keys"
    caller = await state.admit(request, key()) if known else None
    limit = fields.Limit(limits.request)
    if uploading:
        limit = fields.Limit(limits.upload, "an upload", "upload", "split it")
        limit = (
            limit
            if caller
            else fields.Limit(limits.job, "a form with its key", "job", "put the key in the query")
        )

    async def reading(cleanup: AsyncExitStack) -> UploadFile | None:
        if fields.media_type(request) != forms.MULTIPART:
            given.update(
                await fields.from_body(
                    request, limit._replace(size=min(limit.size, limits.job) if caller else limits.request)
                )
            )
            return None
        file, others = await forms.read_any(request, fields.chunks(request, limit), cleanup)
        given.update(others)
        return file

    async with AsyncExitStack() as cleanup:
        file = await (
            state.attend(caller, reading(cleanup)) if caller else state.attend_guest("", reading(cleanup))
        )
        caller = caller or await state.admit(request, key())
        asking = Asking(request, state, caller, given, file)

        async def working() -> T:
            return await answering.unless_hung_up(request, work(asking))

        return await state.attend(caller, working())
