"""OpenAI's audio API. A `model` that is a profile's name chooses that profile, and any other names none."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Response

from dragoman import languages
from dragoman.audio.captions import subtitles
from dragoman.audio.encode import MEDIA
from dragoman.documents.formats import FORMATS
from dragoman.errors import InputError, NotFound
from dragoman.flow import Message
from dragoman.flow.meta import Passage, with_label
from dragoman.pipelines.arguments import SpeakerOptions, speaker_options
from dragoman.pipelines.io.uploaded_audio import Upload
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.speech import recordings
from dragoman.server.dialects import warnings
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import as_json
from dragoman.server.http import forms, translating, warning_codes
from dragoman.store import Usage
from dragoman.text import vocabulary
from dragoman.text.detect import detect

router = APIRouter(prefix="/v1", include_in_schema=False)

_Request = Annotated[Asking, reader()]
_Upload = Annotated[Asking, reader(large="file")]

_DEFAULTS = ("whisper-1", "tts-1")
_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse"
_SOUNDS = {"mp3": "mp3", "opus": "ogg", "aac": "aac", "flac": "flac", "wav": "wav", "pcm": "pcm"}


@router.post("/audio/transcriptions")
async def transcribe(asking: _Upload) -> Response:
    return await _transcription(asking, replace(_plan(asking, asking.one("language")), targets=()))


@router.post("/audio/translations")
async def translate(asking: _Upload) -> Response:
    plan = _plan(asking, asking.one("language"), "en")
    return await _transcription(asking, await asking.state.equip(plan))


@router.post("/audio/speech")
async def speak(asking: _Request) -> Response:
    text, form = asking.needed("input"), _SOUNDS[asking.choice("response_format", _SOUNDS)]
    asking.choice("stream_format", ["audio"])
    try:
        speed = float(asking.one("speed") or 1)
    except ValueError:
        speed = 0
    if not 0.25 <= speed <= 4:
        raise InputError("speed must be from 0.25 to 4")
    language = await _language(asking)
    plan = asking.state.speaking_plan(asking.caller, _profile(asking), language)
    sound = await translating.spoken(asking.state, asking.caller, plan, text, language, form, speed)
    return Response(
        sound, 200, warning_codes.header(warnings.of_ignored(asking, "instructions")), MEDIA[form]
    )


@router.get("/models")
async def models(asking: _Request) -> Response:
    return as_json({"object": "list", "data": list(_models(asking))})


@router.get("/models/{name:path}")
async def model(asking: _Request, name: str) -> Response:
    if found := next((each for each in _models(asking) if each["id"] == name), None):
        return as_json(found)
    raise NotFound("there is no such model")


def _models(asking: Asking) -> Iterator[dict[str, Any]]:
    for name in dict.fromkeys([*_DEFAULTS, *asking.state.profiles.named]):
        yield {"id": name, "object": "model", "created": 0, "owned_by": "dragoman"}


def _plan(asking: Asking, source: str | None, target: str | None = None) -> Plan:
    return asking.state.open_plan(asking.caller, source, _profile(asking), target, asking.one("engine"))


def _profile(asking: Asking) -> str | None:
    name = asking.one("model")
    return name if name in asking.state.profiles.named else None


async def _language(asking: Asking) -> str:
    """The language to speak: the one that `voice` names, or for one of OpenAI's voices the text's own."""
    voice = asking.given.get("voice")
    voice = voice.get("id") if isinstance(voice, dict) else voice
    if voice and str(voice).lower() not in _VOICES.split():
        try:
            return asking.state.engines.language(str(voice))
        except InputError as error:
            raise InputError(f"voice must be one of OpenAI's, or a language: {error}") from None
    found = await asking.step(lambda: detect(asking.needed("input"), asking.state.engines.offered))
    return found.language if found else "en"


async def _transcription(asking: Asking, plan: Plan) -> Response:
    form = asking.choice("response_format", ("json", "text", "srt", "vtt", "verbose_json", "diarized_json"))
    asking.refuse("stream", "include", "known_speaker_names", "known_speaker_references")
    if not (granularities := set(asking.several("timestamp_granularities"))) <= {"word", "segment"}:
        raise InputError("timestamp_granularities may have word and segment")
    if granularities and form != "verbose_json":
        raise InputError("timestamp_granularities needs the response_format verbose_json")
    state, upload = asking.state, asking.upload
    said: list[Message[str]] = []

    def keep(message: Message[str]) -> None:
        if message.node == (plan.targets[0] if plan.targets else graphs.TRANSCRIPT):
            said.append(message)

    given = Upload(upload.file, forms.file_name(upload), state.decoder, state.readers, _track(asking))
    plan = plan.expecting(vocabulary.in_prompt(asking.one("prompt") or ""))
    plan = replace(plan, speakers=_speakers(asking, form))
    heard, results = await recordings.listen(plan, given, {}, None, keep)
    state.meter.count(asking.caller, Usage(requests=1, audio_seconds=given.heard))
    text = (results[0].text or "") if results else heard.transcript
    found = [*heard.warnings, *(warning for result in results for warning in result.warnings)]
    found = list(dict.fromkeys(found))
    header = warning_codes.header(found)
    usage = {"type": "duration", "seconds": math.ceil(given.heard)}
    if form == "json":
        return as_json({"text": text, "usage": usage, **warnings.field(found)}, 200, header)
    passages = [passage for message in said for passage in message.known["passages"]]
    if form == "diarized_json":
        task, segments = "translate" if results else "transcribe", list(_diarized(passages))
        body = {"task": task, "duration": round(given.heard, 2), "text": text, "segments": segments}
        return as_json({**body, "usage": usage, **warnings.field(found)}, 200, header)
    if form == "text":
        if plan.speakers:
            text = "\n".join(with_label(each.text, each.speaker) for each in passages)
        return Response(f"{text}\n".encode(errors="replace"), 200, header, "text/plain")
    if form != "verbose_json":
        cues = await asking.step(lambda: subtitles.render(passages, "srt" if form == "srt" else "vtt"))
        return Response(cues.encode(errors="replace"), 200, header, FORMATS[form].media)
    verbose: dict[str, Any] = {
        "task": "translate" if results else "transcribe",
        "language": languages.name((results[0].target if results else heard.source) or "en").lower(),
        "duration": round(given.heard, 2),
        "text": text,
        "segments": [{"id": number, **segment} for number, segment in enumerate(_segments(said))],
    }
    if "word" in granularities:
        words = (word for passage in passages for word in passage.words)
        verbose["words"] = [
            {"word": word.strip(), "start": round(start, 2), "end": round(end, 2)}
            for start, end, word in words
        ]
    return as_json(verbose | warnings.field(found), 200, header)


def _track(asking: Asking) -> int | None:
    track = asking.one("track")
    if track and not (track.isdecimal() and len(track) <= 4):
        raise InputError("track must be the number of a sound track, from 1")
    return int(track) if track else None


def _speakers(asking: Asking, form: str) -> SpeakerOptions | None:
    asking.refuse("speakers_from")
    count = asking.one("speaker_count")
    if count and not (count.isdecimal() and len(count) <= 4):
        raise InputError("speaker_count must be a number")
    is_wanted = asking.choice("speakers", ("false", "true")) == "true" or form == "diarized_json"
    return speaker_options(is_wanted, int(count) if count else None, None)


def _diarized(passages: list[Passage]) -> Iterator[dict[str, Any]]:
    for number, passage in enumerate(passages):
        yield {
            "type": "transcript.text.segment",
            "id": f"seg_{number}",
            "start": round(passage.start, 2),
            "end": round(passage.end, 2),
            "text": passage.text,
            "speaker": passage.speaker,
        }


def _segments(said: list[Message[str]]) -> Iterator[dict[str, Any]]:
    """OpenAI's segments. Each is a sentence, with the scores of its stretch, if the recogniser gives any."""
    for message in said:
        confidence = message.known.get("confidence")
        for passage in message.known["passages"]:
            letters = passage.text.encode(errors="replace")
            yield {
                "seek": 0,
                "start": round(passage.start, 2),
                "end": round(passage.end, 2),
                "text": f" {passage.text}",
                "tokens": [],
                "temperature": 0.0,
                "avg_logprob": math.log(confidence) if confidence else None,
                "compression_ratio": len(letters) / len(zlib.compress(letters)),
                "no_speech_prob": message.known.get("no_speech"),
                **({"speaker": passage.speaker} if passage.speaker else {}),
            }
