"""The FastAPI application: its routers, middleware and OpenAPI description."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from dragoman.errors import InputError, NotFound
from dragoman.server.dialects import deepl, deepl_glossaries, deepl_languages, libretranslate, openai, opuscat
from dragoman.server.errors import WrongMethod, response_for
from dragoman.server.http import schemas
from dragoman.server.http.middleware import RequestMiddleware
from dragoman.server.routes import (
    channels,
    engines,
    info,
    jobs,
    lexicons,
    live,
    notifications,
    page,
    queues,
    review,
    search,
    talks,
    translate,
)
from dragoman.server.routes.submissions import JobChange, JobRequest
from dragoman.server.state import ServerState

_ROUTES = (
    *(translate, jobs, review, queues, notifications, lexicons, engines),
    *(live, talks, channels, search, info, page),
)
_DIALECTS = (libretranslate, deepl, deepl_glossaries, deepl_languages, openai, opuscat)
_REQUESTS = (
    schemas.TranslateRequest,
    translate.SpeechRequest,
    JobRequest,
    JobChange,
    review.CorrectionRequest,
    talks.TalkRequest,
    search.KeepRequest,
    engines.TrainRequest,
    engines.PromoteRequest,
    engines.EngineChange,
)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The description, with the request models added: routes read their own bodies."""
        if self.openapi_schema is None:
            inputs: list[Any] = [(model, "validation") for model in _REQUESTS]
            _, found = models_json_schema(inputs, ref_template=schemas.REFERENCE)
            super().openapi()["components"]["schemas"] |= found["$defs"]
        return super().openapi()


def make_app(state: ServerState) -> FastAPI:
    public_url = state.settings.server.public_url
    app = _App(
        title="Dragoman",
        version=version("dragoman"),
        description="Translation of speech, text and documents. `/v1/live` is a WebSocket.",
        servers=[{"url": public_url.rstrip("/")}] if public_url else None,
        root_path_in_servers=False,
        redirect_slashes=False,
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # Spans would hold paths and queries, with their keys and text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": schemas.ErrorBody}, "5XX": {"model": schemas.ErrorBody}},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _no_route, RequestValidationError: _invalid},
    )
    app.state.dragoman = state
    for module in (*_ROUTES, *_DIALECTS):
        app.include_router(module.router)
    app.add_middleware(opuscat.PluginPaths)
    app.add_middleware(RequestMiddleware, state=state)
    return app


async def _no_route(request: Request, error: HTTPException) -> Response:
    if error.status_code == 405:
        return response_for(request.scope, WrongMethod("this route does not take that method"), error.headers)
    return response_for(request.scope, NotFound("there is no such route; they are listed at /openapi.json"))


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    cause = "must be a day, such as 2026-01-31" if first["type"].startswith("date") else first["msg"]
    return response_for(request.scope, InputError(f"{first['loc'][:2][-1]}: {cause}"))
