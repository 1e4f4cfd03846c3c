"""`/v1/speech`: text to speech."""

from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from pydantic import Field

from dragoman.audio.encode import MEDIA
from dragoman.server.http import schemas, translating
from dragoman.server.http.cancellation import while_connected
from dragoman.server.http.dependencies import KeyHolder, State, request_slot

router = APIRouter()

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
        plan = state.open_plan(caller, None, asked.profile)
        language = plan.engines.language(asked.language)
        async with while_connected(request):
            sound = await translating.spoken(state, caller, plan, asked.text, language, asked.format)
    return Response(sound, media_type=MEDIA[asked.format])
