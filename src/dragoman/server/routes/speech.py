"""Speaking a text."""

from dataclasses import replace
from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from pydantic import Field

from dragoman.audio.encode import MEDIA
from dragoman.server.http import disconnects, schemas, translating
from dragoman.server.state import state_of

router = APIRouter()

_Format = Literal["wav", "mp3", "ogg", "flac"]


class SpeechRequest(schemas.Asked):
    text: str = Field(description="a string")
    language: str = Field(description="the text's language")
    profile: str | None = Field(None, description="the profile whose voice it is")
    format: _Format = Field("wav", description="wav, mp3, ogg or flac")


@router.post(
    "/v1/speech",
    openapi_extra=schemas.body_of(SpeechRequest),
    **schemas.giving(*(MEDIA[form] for form in get_args(_Format))),
)
async def speak(request: Request) -> Response:
    """The text, spoken."""
    state = state_of(request)
    caller = await state.admit(request)

    async def work() -> Response:
        asked = await SpeechRequest.read(request)
        plan = replace(state.profiles.open(profile=asked.profile), tenant=caller.tenant)
        speaking = translating.spoken(
            state, caller, plan, asked.text, plan.engines.language(asked.language), asked.format
        )
        return Response(await disconnects.unless_hung_up(request, speaking), media_type=MEDIA[asked.format])

    return await state.attend(caller, work())
