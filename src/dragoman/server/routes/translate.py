"""Synchronous translation."""

from functools import partial
from typing import Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from dragoman.errors import InputError
from dragoman.pipelines import serialize
from dragoman.server.http import bodies, disconnects, schemas, translating
from dragoman.server.state import state_of


class _AnyText(PathConvertor):
    regex = "(?s:.*)"


register_url_convertor("text", _AnyText())
# More than this is encoded off the event loop.
_FEW_RESULTS, _FEW_CHARACTERS = 500, 32_000

router = APIRouter()

_NAMES = schemas.TranslateRequest.model_fields
_BODY = schemas.body_of(schemas.TranslateRequest, **{"text/plain": {"schema": {"type": "string"}}})
_QUERY = {
    "parameters": [
        {"name": name, "in": "query", "required": name == "text", "schema": {"type": "string"}}
        for name in _NAMES
    ]
}
_IN_PATH: dict[str, Any] = {"response_model": schemas.Translations, "openapi_extra": {"security": []}}
_BESIDE_PATH: dict[str, Any] = _IN_PATH | {"openapi_extra": {"security": [], **_BODY}}


@router.get(
    "/v1/translate", response_model=schemas.Translations, openapi_extra=_QUERY, operation_id="translateQuery"
)
@router.post(
    "/v1/translate", response_model=schemas.Translations, openapi_extra=_BODY, operation_id="translate"
)
async def translate(request: Request) -> Response:
    """Translate one text or many. Results come in the order of the texts, and then of the targets."""
    return await _answer(request, None, {})


@router.post("/api/translate/{key}/{profile}", operation_id="translateBody", **_BESIDE_PATH)
async def translate_body(request: Request, key: str, profile: str) -> Response:
    """The key and the profile are in the path, and the text is in the body."""
    return await _answer(request, key, {"profile": profile})


@router.get("/api/translate/{key}/{profile}/{segment:text}", operation_id="translatePath", **_IN_PATH)
@router.post("/api/translate/{key}/{profile}/{segment:text}", operation_id="translatePathPost", **_IN_PATH)
async def translate_path(request: Request, key: str, profile: str, segment: str) -> Response:
    """Everything is in the path, percent-encoded. A proxy may log it, key and text included."""
    if not segment and request.method == "POST":
        return await translate_body(request, key, profile)
    # A question mark that was not encoded must not cost the rest of the segment.
    rest, request.scope["query_string"] = request.scope["query_string"], b""
    try:
        unquote_to_bytes(request.scope["raw_path"]).decode()
        segment += f"?{unquote_to_bytes(rest).decode()}" if rest else ""
    except UnicodeDecodeError:
        raise InputError("the path is not percent-encoded UTF-8") from None
    return await _answer(request, key, {"profile": profile, "text": segment})


async def _answer(request: Request, secret: str | None, in_path: dict[str, str]) -> Response:
    state = state_of(request)
    limits = state.settings.limits
    caller = await state.admit(request, secret)

    async def work() -> Response:
        given = bodies.named_in_query(request, _NAMES)
        if request.method == "POST" and "text" not in in_path:
            given |= await bodies.from_body(request, bodies.Limit(limits.request))
        asked = schemas.TranslateRequest.within(given | in_path, limits)
        return await disconnects.unless_hung_up(request, translated(asked))

    async def translated(asked: schemas.TranslateRequest) -> Response:
        plan = state.profiles.plan(asked.target, asked.source, asked.profile, tenant=caller.tenant)
        texts = asked.texts
        results = await translating.translated(
            state, caller, plan, texts, asked.format, asked.glossary, asked.memory
        )
        encoding = partial(serialize.encoded, {"translations": results})
        large = len(results) > _FEW_RESULTS or sum(len(each.text or "") for each in results) > _FEW_CHARACTERS
        return Response(
            await state.engines.threads.bulk(encoding) if large else encoding(), media_type="application/json"
        )

    return await state.attend(caller, work())
