"""The table of routes."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from starlette.exceptions import HTTPException

from dragoman.errors import InputError
from dragoman.server.dialects import deepl, deepl_glossaries, libretranslate, openai
from dragoman.server.errors import refusal
from dragoman.server.http import job_schemas, schemas
from dragoman.server.http.middleware import Envelope
from dragoman.server.routes import (
    info,
    jobs,
    lexicons,
    listening,
    live,
    monitoring,
    notifications,
    page,
    queues,
    speech,
    talks,
    translate,
)
from dragoman.server.state import ServerState


def make_app(state: ServerState) -> FastAPI:
    public_url = state.settings.server.public_url
    app = FastAPI(
        root_path_in_servers=False,
        redirect_slashes=False,
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # Spans would hold paths and queries, with their keys and text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": schemas.Failure}, "5XX": {"model": schemas.Failure}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.dragoman = state
    own = (
        translate,
        speech,
        jobs,
        queues,
        notifications,
        lexicons,
        live,
        talks,
        listening,
        monitoring,
        info,
        page,
    )
    for routes in (*own, libretranslate, deepl, deepl_glossaries, openai):
        app.include_router(routes.router)
    app.add_exception_handler(HTTPException, _no_route)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_middleware(Envelope, state=state)
    app.openapi = cache(lambda: _describe(app, public_url))  # type: ignore[method-assign]
    return app


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 405:
        return refusal(
            request.scope, 405, "method_not_allowed", "this route does not take that method", error.headers
        )
    return refusal(
        request.scope,
        error.status_code,
        "not_found",
        "there is no such route; they are listed at /openapi.json",
    )


async def _invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    cause = "must be a day, such as 2026-01-31" if first["type"].startswith("date") else first["msg"]
    return refusal(request.scope, 400, InputError.code, f"{first['loc'][:2][-1]}: {cause}")


def _describe(app: FastAPI, public_url: str | None) -> dict[str, Any]:
    document = get_openapi(
        title="Dragoman",
        version=version("dragoman"),
        description="Translation of speech, text and documents. `/v1/live` is a WebSocket.",
        routes=app.routes,
        servers=[{"url": public_url.rstrip("/")}] if public_url else None,
    )
    for shape in (
        schemas.TranslateRequest,
        job_schemas.JobRequest,
        job_schemas.JobChange,
        speech.SpeechRequest,
        talks.TalkRequest,
    ):
        body = shape.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= {**body.pop("$defs", {}), shape.__name__: body}
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}]
    return document
