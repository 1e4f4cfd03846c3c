"""What happens around every request: its id, the screening, its errors, its line in the log, its metrics."""

import logging
import re
import secrets
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dragoman.errors import DragomanError
from dragoman.server import logs
from dragoman.server.admission import Admission
from dragoman.server.errors import LIBRETRANSLATE, ShuttingDown, path_of, response_for, status_of
from dragoman.server.http.bodies import Limit
from dragoman.server.state import ServerState

log = logging.getLogger("dragoman.server")

# A proxy's id is kept, so that its log and ours can be joined.
_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_METHODS = {"DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "WS"}
_STARTS = {"http.response.start", "websocket.accept", "websocket.http.response.start"}
_POLLED = {"/health", "/ready", "/metrics"}
# Other sites' pages may use LibreTranslate's routes, as they may its own. There are no cookies to lend them.
_CORS = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-allow-headers", b"authorization, content-type"),
    (b"access-control-max-age", b"86400"),
]


class RequestMiddleware:
    """ASGI middleware around every request and WebSocket."""

    def __init__(self, app: ASGIApp, state: ServerState) -> None:
        self._app = app
        self._state = state
        self._longest = Limit(state.settings.limits.request, "a URL")
        self._prefix = urlsplit(state.settings.server.public_url or "").path.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["root_path"], headers = self._prefix, Headers(scope=scope)
        given = headers.get("x-request-id", "")
        request_id = given if _ID.fullmatch(given) else secrets.token_hex(8)
        logs.request_id.set(request_id)
        began, status = time.perf_counter(), 0
        cross_origin = "origin" in headers and LIBRETRANSLATE.fullmatch(path_of(scope))

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] in _STARTS:
                status = message.get("status", 101)
                ours = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                if cross_origin and self._state.gate.is_settled:
                    ours += _CORS
                message["headers"] = [*message.get("headers", ()), *ours, (b"cache-control", b"no-store")]
            await send(message)

        admission = Admission(scope, self._state.connections, self._state.turns)
        self._state.under_way += 1
        try:
            if self._state.draining.is_set():
                raise ShuttingDown("the server is shutting down; try again")
            await self._state.gate.screen(headers, linked=path_of(scope) in ("/", "/docs"))
            self._longest.check(len(scope["raw_path"]) + len(scope["query_string"]))
            app = self._app
            if cross_origin and scope.get("method") == "OPTIONS":
                app = Response(status_code=204)
            elif scope["path"] == self._prefix and scope["type"] == "http":
                app = RedirectResponse(f"{self._prefix}/")  # The page's addresses are relative.
            async with admission:
                await app(scope, receive, send_with_headers)
        except Exception as raised:
            scope["error"] = error = _as_ours(raised, request_id)
            if not status:
                await response_for(scope, error)(scope, receive, send_with_headers)
        finally:
            self._state.under_way -= 1
            self._record(scope, status, time.perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Log and count a request by its route's template, since a path or a query may hold keys and text."""
        unrouted = scope["path"] if scope["path"] in (*_POLLED, "/openapi.json") else "other"
        route = getattr(scope.get("route"), "path_format", unrouted)
        method = scope.get("method", "WS")
        method = method if method in _METHODS else "OTHER"
        error: DragomanError | None = scope.get("error")
        status = status_of(error) if error else status or 404
        self._state.metrics.requests.labels(method, route, status).inc()
        if scope["type"] == "http":
            self._state.metrics.durations.labels(route).observe(seconds)
        if route not in _POLLED or (error and route != "/ready"):
            # Behind a proxy the address comes from a header.
            address = re.sub(r"[^\w.:-]", "?", scope["client"][0][:45]) if scope.get("client") else "-"
            cause = f" {error.code}" if error else ""
            if error and (status >= 500 or status == 422):
                cause += f": {error.summary}"
            tenant = scope.get("tenant", "-")
            log.info("%s %s %s %s %d %.0fms%s", address, tenant, method, route, status, 1000 * seconds, cause)


def _as_ours(error: Exception, request: str) -> DragomanError:
    if isinstance(error, DragomanError):
        return error
    log.error("Unexpected error", exc_info=error)
    return DragomanError(f"the server failed; its log has the details under {request}")
