"""The server's own errors, and the HTTP response for any error, in each dialect."""

import math
import re
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response
from starlette.types import Scope
from starlette.websockets import WebSocketDisconnect

from dragoman.errors import (
    AuthError,
    Conflict,
    DragomanError,
    GraphError,
    InputError,
    LimitError,
    ModelError,
    NotFound,
    SettingsError,
    StorageFull,
    StoreError,
    TooLarge,
    UnknownProfile,
)
from dragoman.models import Unusable
from dragoman.pipelines import serialize
from dragoman.pipelines.training.extra import NoTrainer

# Starlette and uvicorn each have their own ways to say that a WebSocket's client has gone.
GONE = (WebSocketDisconnect, RuntimeError, OSError)
# The path tells which dialect an error is worded in.
LIBRETRANSLATE = re.compile(
    r"/(?:translate(?:_file)?|detect|languages|suggest|frontend/settings|download_file/.*)"
)
_OPENAI = re.compile(r"/v1/(?:audio|models)(?:/.*)?")


class NoKey(AuthError):
    """No key was sent at all. LibreTranslate has another status for this than for a wrong one."""


class Forbidden(InputError):
    code = "forbidden"


class WrongMethod(InputError):
    code = "method_not_allowed"


class WrongMediaType(InputError):
    code = "unsupported_media_type"


class ShuttingDown(DragomanError):
    code = "shutting_down"


class HungUp(DragomanError):
    """The caller disconnected. This is only ever logged."""

    code = "hung_up"


# The most specific kind of an error decides.
_STATUS: dict[type, int] = {
    DragomanError: 500,
    InputError: 400,
    AuthError: 401,
    Forbidden: 403,
    UnknownProfile: 404,
    NotFound: 404,
    WrongMethod: 405,
    Conflict: 409,
    TooLarge: 413,
    WrongMediaType: 415,
    Unusable: 422,  # No model can be had for the pair, so a retry would not help.
    LimitError: 429,
    HungUp: 499,
    GraphError: 500,
    SettingsError: 503,
    ModelError: 503,
    NoTrainer: 503,
    StoreError: 503,
    ShuttingDown: 503,
    StorageFull: 507,
}


def status_of(error: DragomanError) -> int:
    return next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)


def fatal(error: DragomanError) -> dict[str, object]:
    """A WebSocket's last event."""
    return {"type": "error", "code": error.code, "message": error.public, "fatal": True}


def response_for(scope: Scope, error: DragomanError, headers: Mapping[str, str] | None = None) -> Response:
    if isinstance(error, AuthError):
        headers = {"WWW-Authenticate": "Bearer"}
    elif isinstance(error, LimitError) or error.retry_after:
        headers = {"Retry-After": str(math.ceil(error.retry_after or 5))}
    status, body = _in_dialect(path_of(scope), error)
    return as_json(body, status, headers)


def _in_dialect(path: str, error: DragomanError) -> tuple[int, Any]:
    """The status and the body."""
    status, code, message = status_of(error), error.code, error.public
    if LIBRETRANSLATE.fullmatch(path):
        statuses = {401: 400 if isinstance(error, NoKey) else 403, 413: 400, 415: 400, 422: 400}
        return statuses.get(status, status), {"error": message}
    if path.startswith(("/v2/", "/v3/")):
        return {401: 403, 422: 400, 507: 456}.get(status, status), {"message": message}
    if _OPENAI.fullmatch(path):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        fields = {"message": message, "type": kind, "param": None, "code": code}
        if status == 429:
            fields["type"] = "rate_limit_error"
        elif status == 401:
            fields["code"] = "invalid_api_key"
        return {422: 400}.get(status, status), {"error": fields}
    return status, {"error": {"code": code, "message": message}}


def path_of(scope: Scope) -> str:
    """The request's path, without the prefix under which a proxy serves it."""
    path: str = scope["path"]
    root = scope.get("root_path", "")
    return path.removeprefix(root) if path.startswith(f"{root}/") else path


def as_json(body: object, status: int = 200, headers: Any = None) -> Response:
    """A JSON response. Unlike Starlette's, it can quote a caller's lone surrogate without failing."""
    return Response(serialize.encoded(body), status, headers, "application/json")
