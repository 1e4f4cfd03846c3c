"""Reading a dialect's request, whose fields and key may come in the query, as JSON or as any form."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from fastapi import Depends
from starlette.datastructures import UploadFile
from starlette.requests import Request

from dragoman.errors import InputError
from dragoman.flow.tenancy import TENANT
from dragoman.server.admission import ADMISSION
from dragoman.server.auth import Identity, bearer
from dragoman.server.http import bodies, forms, schemas
from dragoman.server.http.bodies import Limit
from dragoman.server.http.dependencies import State, request_slot, while_connected
from dragoman.server.state import ServerState

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Asking:
    """A dialect's request: its caller, and its fields with the ways to read them."""

    request: Request
    state: ServerState
    caller: Identity
    given: dict[str, Any]
    file: UploadFile | None

    @property
    def upload(self) -> UploadFile:
        return forms.required_file(self.file)

    def one(self, name: str) -> str | None:
        """A single value as a string, whatever its type in JSON. None if it is missing or empty."""
        value = self.given.get(name)
        if isinstance(value, list | dict):
            raise InputError(f"{name} must be one value")
        if value in (None, ""):
            return None
        return str(value).lower() if isinstance(value, bool) else str(value)

    def needed(self, name: str) -> str:
        if (value := self.one(name)) is None:
            raise InputError(f"{name} is missing")
        return value

    def choice(self, name: str, choices: Iterable[str]) -> str:
        """One of the `choices`, of which the first is the default."""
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
        if not (texts := self.several(name)):
            raise InputError(f"{name} is missing")
        schemas.check_texts(texts, self.state.settings.limits)
        return [(text, None) for text in texts]

    async def step(self, work: Callable[[], T]) -> T:
        """Do work that grows with the request in its tenant's turn."""
        return await self.state.engines.threads.in_lane(work, bulk=ADMISSION.get().is_large)

    def refuse(self, *names: str) -> None:
        """Raise if any of these options is set: it cannot be honoured, and to ignore it would mislead."""
        for name in names:
            if self.given.get(name, self.given.get(f"{name}[]")) not in (None, "", [], False, "false"):
                raise InputError(f"{name} is not supported by this server")


def reader(
    key_field: str | None = None, large: Literal["file", "fields"] | None = None, listed: str | None = None
) -> Any:
    """A dependency that gives an `Asking`. Its route holds a request slot, and ends if the caller hangs up.

    `key_field` may hold the key. `large` is what may exceed `limits.request`: the file of a multipart form,
    or the fields of any other body. A key in the body is checked only once that is read, so less may come.
    `listed` is the field that a bare list in JSON stands for.
    """

    async def read(request: Request, state: State) -> AsyncIterator[Asking]:
        given, limits, file = await bodies.from_long_query(request), state.settings.limits, None

        def key() -> str | None:
            found = bearer(request.headers) or given.get(key_field or "")
            return found if isinstance(found, str) else None

        caller = None
        if key() or key_field is None or await state.gate.mode() != "keys":
            caller = await state.gate.admit(request, key())
        async with AsyncExitStack() as cleanup:
            async with request_slot(state, TENANT.get(), guest=caller is None):
                limit = Limit(limits.request)
                if bodies.media_type(request) == bodies.MULTIPART:
                    if large == "file" and caller:
                        limit = forms.upload_limit(limits)
                    elif large == "file":
                        limit = Limit(limits.job, "a form with its key", "job", "put the key in the query")
                    file, fields = await forms.from_multipart(request, limit, cleanup)
                else:
                    if large == "fields" and caller:
                        limit = Limit(limits.job, "a body", "job", "split it")
                    fields = await bodies.from_body(request, limit, "files" if large else "requests", listed)
            given.update(fields)
            caller = caller or await state.gate.admit(request, key())
            if ADMISSION.get().is_large:
                await ADMISSION.get().take_turn("requests")
            async with request_slot(state, caller.tenant), while_connected(request):
                yield Asking(request, state, caller, given, file)

    return Depends(read, scope="function")
