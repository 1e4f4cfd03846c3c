"""LibreTranslate's API."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import quote

from cachetools.func import ttl_cache
from fastapi import APIRouter, Depends, Response

from dragoman import languages as names
from dragoman.documents.formats import BY_EXTENSION
from dragoman.errors import DragomanError, InputError
from dragoman.flow import finishing
from dragoman.pipelines import serialize
from dragoman.pipelines.arguments import MOST_ALTERNATIVES
from dragoman.server.admission import ADMISSION
from dragoman.server.dialects import tickets, warnings
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import Forbidden, as_json
from dragoman.server.http import schemas, translating, warning_codes
from dragoman.server.http.dependencies import State, request_slot
from dragoman.server.routes import info, jobs
from dragoman.server.state import ServerState, base_url
from dragoman.store.jobs import control, lookup
from dragoman.text.detect import detect as detect_language
from dragoman.text.lexicons.entry import key_for

router = APIRouter(include_in_schema=False)

_Request = Annotated[Asking, reader("api_key")]
_CODES = {"zh": "zh-Hans", "no": "nb"}
# A suggestion whose language is detected with less confidence is refused.
_SURE = 0.8
# Clients look for these too: older LibreTranslate's codes, Discourse's `no` and `iw`, and Weblate's `fil`.
_ALIASES = {"zh": "zh", "zh-Hant": "zt", "pt-BR": "pb", "no": "no", "he": "iw", "tl": "fil"}


@router.post("/translate")
async def translate(asking: _Request) -> Response:
    texts, many = asking.texts("q"), isinstance(asking.given.get("q", []), list)
    if not (many or texts[0][0]):
        raise InputError("q is missing")
    state, caller, form = asking.state, asking.caller, asking.choice("format", ("text", "html"))
    alternatives = _alternatives(asking.one("alternatives") or "0")
    target = names.locale(asking.needed("target"))
    plan = state.open_plan(
        caller, asking.needed("source"), asking.one("profile"), target, asking.one("engine")
    )
    plan = replace(plan, alternatives=alternatives)
    results = await translating.translated(state, caller, plan, texts, form, strict=True)
    columns: dict[str, list[Any]] = {"translatedText": [result.text for result in results]}
    if asking.needed("source").lower() == "auto":  # Clients look for it, even if a profile has a source.
        columns["detectedLanguage"] = await asking.step(
            lambda: [
                _detected(text, [result.source or "en"])
                for (text, _), result in zip(texts, results, strict=True)
            ]
        )
    if alternatives:
        columns["alternatives"] = [result.alternatives for result in results]
    if every := [warning for result in results for warning in result.warnings]:
        columns["warnings"] = [result.warnings for result in results]
    fields = {name: column if many else column[0] for name, column in columns.items()}
    return await translating.answer(state, fields, results, warning_codes.header(every))


@router.post("/detect")
async def detect(asking: _Request) -> Response:
    text = "\n".join(text for text, _ in asking.texts("q"))
    return as_json([await asking.step(lambda: _detected(text, asking.state.engines.offered))])


@router.api_route("/languages", methods=["GET", "POST"])
async def languages(state: State) -> Response:
    """The languages on offer, under each of their codes. LibreTranslate lists each among its own targets."""
    return Response(_listed(state), media_type="application/json")


# It takes milliseconds, and needs no key.
@ttl_cache(4, 10)
def _listed(state: ServerState) -> bytes:
    listed = [
        {
            "code": code,
            "name": each.name if code == _code(each.code) else f"{each.name} ({code})",
            "targets": sorted(code for target in [each.code, *each.targets] for code in _codes(target)),
        }
        for each in info.offered_languages(state)
        for code in _codes(each.code)
    ]
    return serialize.encoded(listed)


@router.post("/translate_file")
async def translate_file(asking: Annotated[Asking, reader("api_key", large="file")]) -> Response:
    """Translate a file as a job, and wait for it. The job is deleted if the caller hangs up."""
    state, tenant, target = asking.state, asking.caller.tenant, names.locale(asking.needed("target"))
    job, ticket = await tickets.submit(
        asking,
        target=target,
        source=asking.needed("source"),
        profile=asking.one("profile"),
        engine=asking.one("engine"),
    )
    try:
        pause = 0.02
        while not job.finished:
            await asyncio.sleep(pause := min(1.5 * pause, 1))
            job = await state.database.call(lookup.find, tenant, job.id)
    except BaseException:
        with suppress(DragomanError):
            await finishing(state.database.call(control.remove, tenant, job.id))
        raise
    if cause := await tickets.failure(state, job):
        raise DragomanError(cause)
    name = quote(f"{job.id}-{ticket}.{jobs.file_name(job, 0)}", safe="")
    found = await tickets.warnings_of(state, job)
    fields = {
        "translatedFileUrl": f"{base_url(asking.request)}/download_file/{name}",
        **warnings.field(found),
    }
    return as_json(fields, headers=warning_codes.header(found))


@router.get("/download_file/{name}")
async def download_file(state: State, name: str) -> Response:
    job, _, ticket = name.partition(".")[0].partition("-")
    tenant = await state.database.call(lookup.owner, job)
    found = await tickets.find(state, tenant, job, ticket)
    ADMISSION.get().claim(tenant, guest=True)
    async with request_slot(state, tenant, guest=True):
        return await tickets.download(state, tenant, found)


@router.get("/frontend/settings")
async def frontend_settings(state: State) -> Response:
    keys, offered = await state.gate.mode() == "keys", info.offered_languages(state)
    target = next((each for each in offered if each.code != "en"), None)
    return as_json(
        {
            "charLimit": state.settings.limits.characters,
            "frontendTimeout": 500,
            "apiKeys": keys,
            "keyRequired": keys,
            "suggestions": bool(state.settings.server.suggestions),
            "filesTranslation": True,
            "supportedFilesFormat": [f".{extension}" for extension in BY_EXTENSION],
            "language": {
                "source": {"code": "auto", "name": "Auto Detect"},
                "target": {
                    "code": _code(target.code if target else "en"),
                    "name": target.name if target else "English",
                },
            },
        }
    )


async def _memory_for_suggestions(state: State) -> str:
    if not state.settings.server.suggestions:
        raise Forbidden("Suggestions are disabled on this server.")
    return state.settings.server.suggestions


@router.post("/suggest")
async def suggest(memory: Annotated[str, Depends(_memory_for_suggestions)], asking: _Request) -> Response:
    """Add `s`, as the translation of `q`, to the tenant's memory of the name that the operator has chosen."""
    state, target = asking.state, key_for(asking.needed("target"))
    text, translation = _suggested(asking, "q"), _suggested(asking, "s")
    if (source := asking.needed("source")).lower() == "auto":
        found = await asking.step(lambda: detect_language(text, state.engines.offered))
        if not found or found.confidence < _SURE:
            raise InputError("the language of q is not certain; give it as source")
        source = found.language
    if (source := names.normalize(source)) == names.normalize(target):
        raise InputError("source and target are the same language")
    entry = {source: [text], target: [translation]}
    await state.stored_lexicons.add(asking.caller.tenant, "memory", memory, [entry])
    return as_json({"success": True})


def _suggested(asking: Asking, name: str) -> str:
    if not (text := asking.needed(name).strip()):
        raise InputError(f"{name} is missing")
    schemas.check_item(text, name, asking.state.settings.limits)
    return text


def _alternatives(given: str) -> int:
    """LibreTranslate has no limit by default, so a client that asks for too many gets as many as it may."""
    if not given.removeprefix("-").isdecimal():
        raise InputError("alternatives must be a number")
    return int(min(max(float(given), 0), MOST_ALTERNATIVES))


def _code(code: str) -> str:
    return _CODES.get(code, code)


def _codes(code: str) -> list[str]:
    return [_code(code), _ALIASES[code]] if code in _ALIASES else [_code(code)]


def _detected(text: str, among: list[str]) -> dict[str, Any]:
    """A text's language. LibreTranslate calls a text with no words English, with no confidence."""
    found = detect_language(text, among)
    return {
        "confidence": round(100 * found.confidence, 1) if found else 0.0,
        "language": _code(found.language if found else "en"),
    }
