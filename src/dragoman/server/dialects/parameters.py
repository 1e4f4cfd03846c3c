"""A request in a dialect. Its fields come in the query, as JSON or as any form, and its key among them."""

from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, Literal

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response

from dragoman.errors import InputError
from dragoman.server.auth import Identity, bearer
from dragoman.server.http import bodies, disconnects, forms, schemas
from dragoman.server.http.bodies import Limit
from dragoman.server.state import ServerState, state_of


@dataclass(frozen=True, slots=True)
class Asking:
    request: Request
    state: ServerState
    caller: Identity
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
        if not (texts := self.several(name)):
            raise InputError(f"{name} is missing")
        schemas.check_texts(texts, self.state.settings.limits)
        return [(text, None) for text in texts]

    def refuse(self, *names: str) -> None:
        """Options that cannot be honoured, and whose being ignored would mislead."""
        for name in names:
            if self.given.get(name, self.given.get(f"{name}[]")) not in (None, "", [], False, "false"):
                raise InputError(f"{name} is not supported by this server")


Work = Callable[..., Coroutine[Any, Any, Response]]
Route = Callable[[Request], Coroutine[Any, Any, Response]]
# What may be larger than a request: nothing, the file in a form, or fields that are not in such a form.
Bulky = Literal[None, "file", "fields"]


def asked(key_field: str | None = None, large: Bulky = None) -> Callable[[Work], Route]:
    """Make a route of work, which is given an `Asking` and the path's parameters.

    It is done for an admitted caller, for as long as they wait.
    """

    def decorate(work: Work) -> Route:
        async def route(request: Request) -> Response:
            async with AsyncExitStack() as cleanup:
                asking = await _read(request, key_field, large, cleanup)

                async def working() -> Response:
                    return await disconnects.unless_hung_up(request, work(asking, **request.path_params))

                return await asking.state.attend(asking.caller, working())

        return route

    return decorate


async def _read(request: Request, key_field: str | None, large: Bulky, cleanup: AsyncExitStack) -> Asking:
    """A key in the body cannot be checked before that is read, so less may come with it."""
    state, given = state_of(request), bodies.from_query(request.scope["query_string"])
    limits = state.settings.limits

    def key() -> str | None:
        found = bearer(request.headers) or given.get(key_field or "")
        return found if isinstance(found, str) else None

    known = key() or key_field is None or await state.gate.mode() != "keys"
    caller = await state.admit(request, key()) if known else None

    async def body() -> UploadFile | None:
        limit = Limit(limits.request)
        if bodies.media_type(request) != forms.MULTIPART:
            if large == "fields" and caller:
                limit = Limit(limits.job, "a body", "job", "split it")
                await cleanup.enter_async_context(state.turn(caller.tenant, "files"))
            given.update(await bodies.from_body(request, limit))
            return None
        if large == "file" and caller:
            limit = Limit(limits.upload, "an upload", "upload", "split it")
        elif large == "file":
            limit = Limit(limits.job, "a form with its key", "job", "put the key in the query")
        file, others = await forms.read_any(request, bodies.chunks(request, limit), cleanup)
        given.update(others)
        return file

    file = await (state.attend(caller, body()) if caller else state.attend_guest("", body()))
    return Asking(request, state, caller or await state.admit(request, key()), given, file)
