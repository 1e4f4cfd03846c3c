"""`/v1/translate`, `/api/translate` and `/v1/speech`: work that the caller waits for."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, get_args
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field
from starlette.convertors import PathConvertor, register_url_convertor

from dragoman.audio.encode import MEDIA
from dragoman.errors import InputError
from dragoman.pipelines.results import Result
from dragoman.server.auth import Identity
from dragoman.server.http import bodies, schemas, translating
from dragoman.server.http.dependencies import KeyHolder, State, request_slot, while_connected
from dragoman.server.http.schemas import TranslateRequest
from dragoman.server.state import ServerState
from dragoman.settings import LimitSettings


class _AnyText(PathConvertor):
    """A path's last part, which may have line breaks as well as slashes."""

    regex = "(?s:.*)"


register_url_convertor("text", _AnyText())
_QUERY = {"parameters": schemas.in_query(TranslateRequest)}
_BODY = schemas.taking(TranslateRequest, {"text/plain": {"type": "string"}})


router = APIRouter(responses={200: {"model": schemas.list_of("translations", Result)}})


async def _key_in_path(request: Request, state: State, key: str) -> Identity:
    return await state.gate.admit(request, key)


_PathKeyHolder = Annotated[Identity, Depends(_key_in_path)]


@router.get("/v1/translate", operation_id="translateQuery", openapi_extra=_QUERY)
@router.post("/v1/translate", operation_id="translate", openapi_extra=_BODY)
async def translate(request: Request, state: State, caller: KeyHolder) -> Response:
    """Translate one text or many. Results come in the order of the texts, and then of the targets."""
    return await _respond(request, state, caller)


@router.post("/api/translate/{key}/{profile}", operation_id="translateBody", openapi_extra=_BODY)
async def translate_body(request: Request, state: State, caller: _PathKeyHolder, profile: str) -> Response:
    """The key and the profile are in the path, and the text is in the body."""
    return await _respond(request, state, caller, profile=profile)


@router.get("/api/translate/{key}/{profile}/{segment:text}", operation_id="translatePath")
@router.post("/api/translate/{key}/{profile}/{segment:text}", operation_id="translatePathPost")
async def translate_path(
    request: Request, state: State, caller: _PathKeyHolder, profile: str, segment: str
) -> Response:
    """Everything is in the path, percent-encoded. A proxy may log it, key and text included."""
    if not segment and request.method == "POST":
        return await _respond(request, state, caller, profile=profile)
    try:
        unquote_to_bytes(request.scope["raw_path"]).decode()
        # A question mark that was not encoded must not cost the rest of the segment.
        if rest := request.scope["query_string"]:
            segment += f"?{unquote_to_bytes(rest).decode()}"
    except UnicodeDecodeError:
        raise InputError("the path is not percent-encoded UTF-8") from None
    return await _respond(request, state, caller, profile=profile, text=segment)


async def _respond(request: Request, state: ServerState, caller: Identity, **in_path: Any) -> Response:
    async with request_slot(state, caller.tenant):
        fields = in_path if "text" in in_path else await TranslateRequest.gather(request) | in_path
        asked = await bodies.in_turn(request, partial(_checked, fields, state.settings.limits))
        plan = state.plan(caller, asked.source, asked.profile, asked.target, asked.engine, asked.alternatives)
        plan = replace(plan, context=asked.context)
        async with while_connected(request):
            results = await translating.translated(
                state, caller, plan, asked.texts, asked.format, asked.glossary, asked.memory
            )
        return await translating.answer(state, {"translations": results}, results)


def _checked(fields: dict[str, Any], limits: LimitSettings) -> TranslateRequest:
    text = fields.get("text")
    schemas.check_texts(text if isinstance(text, list) else [text], limits)
    return TranslateRequest.parse(fields)


_Format = Literal["wav", "mp3", "ogg", "flac"]


class SpeechRequest(schemas.RequestModel):
    text: str = Field(description="a string")
    language: str = Field(description="the text's language")
    profile: str | None = Field(None, description="the profile whose voice it is")
    format: _Format = Field("wav", description="wav, mp3, ogg or flac")


_SOUND = schemas.giving(*(MEDIA[form] for form in get_args(_Format)))


@router.post("/v1/speech", openapi_extra=schemas.taking(SpeechRequest), **_SOUND)
async def speak(request: Request, state: State, caller: KeyHolder) -> Response:
    """The text, spoken."""
    async with request_slot(state, caller.tenant):
        asked = await SpeechRequest.read(request)
        language = state.engines.language(asked.language)
        plan = state.speaking_plan(caller, asked.profile, language)
        async with while_connected(request):
            sound = await translating.spoken(state, caller, plan, asked.text, language, asked.format)
    return Response(sound, media_type=MEDIA[asked.format])
