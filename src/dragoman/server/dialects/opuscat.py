"""OPUS-CAT's API, for its plug-ins in Trados, memoQ and OmegaT. A model tag is a profile or an engine."""

import re
from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman import languages as names
from dragoman.errors import InputError, Problem
from dragoman.pipelines.plans import default_profile
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.training.status import TrainedEngine, name_and_version
from dragoman.server.dialects import opuscat_tags, warnings
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import as_json, path_of
from dragoman.server.http import schemas, translating, warning_codes
from dragoman.server.routes import info

router = APIRouter(prefix="/MTRestService", include_in_schema=False)

_Request = Annotated[Asking, reader("tokenCode")]
# A plug-in adds `:PORT` to the address that it is given, even if that has a path.
_PATH = re.compile(r"(?:/opus-cat/(?P<key>[^/]+)(?:/:\d*)?)?/MTRestService/(?P<action>\w+)", re.IGNORECASE)


class PluginPaths:
    """ASGI middleware that leads the plug-ins' spellings of a path to its route.

    Their case varies. None of them has a setting for a key, so one may come before the path.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._paths = {path.lower(): path for route in router.routes if (path := getattr(route, "path", ""))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = _PATH.fullmatch(path_of(scope))
        if found and (path := self._paths.get(f"{router.prefix}/{found['action']}".lower())):
            scope["path"] = scope["root_path"] + path
            if found["key"]:
                key = f"Bearer {found['key']}".encode(errors="replace")
                scope["headers"] = [(b"authorization", key), *scope["headers"]]
        await self._app(scope, receive, send)


@router.get("/TranslateJson")
@router.post("/TranslatePost")
async def translate(asking: _Request) -> Response:
    segment, translation, found = await _translation(asking)

    def answer() -> Response:
        fields = {"translation": translation, "Translation": translation, **warnings.field(found)}
        aligned = opuscat_tags.alignment(segment, translation)
        return as_json(fields | aligned, headers=warning_codes.header(found))

    return await asking.state.engines.threads.in_lane(answer, bulk=len(segment) > opuscat_tags.SHORT)


@router.get("/Translate")
async def translate_to_string(asking: _Request) -> Response:
    _, translation, found = await _translation(asking)
    return as_json(translation, headers=warning_codes.header(found))


@router.post("/PreOrderBatch")
async def preorder(asking: Annotated[Asking, reader("tokenCode", listed="input")]) -> Response:
    """Fill the cache with the segments that come next. It is a hint, so those over the limit are left out."""
    state, (plan, found) = asking.state, await _plan(asking)
    segments = asking.several("input")[: state.settings.limits.texts]
    schemas.check_texts(segments, state.settings.limits)
    for form, texts in (await asking.step(lambda: opuscat_tags.by_form(segments))).items():
        given = [(text, None) for text in texts]
        await translating.translated(state, asking.caller, plan, given, form, unseen=True)
    return Response(headers=warning_codes.header(found))


@router.get("/ListSupportedLanguagePairs")
async def language_pairs(asking: _Request) -> Response:
    state = asking.state
    pairs = {(each.code, target) for each in info.offered_languages(state) for target in each.targets}
    pairs |= {(engine.source, engine.target) for engine in await _live_engines(asking)}
    for plan in state.profiles.named.values():
        pairs |= {(plan.source, target) for target in plan.targets if plan.source}
    listed = {(_code(source), _code(target)) for source, target in pairs}
    return as_json(sorted(f"{source}-{target}" for source, target in listed if source != target))


@router.get("/GetLanguagePairModelTags")
async def model_tags(asking: _Request) -> Response:
    profiles = asking.state.profiles
    tags = [
        name
        for name, plan in profiles.named.items()
        if default_profile.serves(profiles, name, *_pair(asking, plan.source, plan.targets))
    ]
    for engine in await _live_engines(asking):
        if _pair(asking, engine.source, [engine.target]) == (engine.source, engine.target):
            tags.append(engine.name if engine.name not in profiles.named else f"{engine.name}@{engine.live}")
    return as_json(tags)


@router.get("/CheckModelStatus")
async def model_status(asking: _Request) -> Response:
    """A sentence for the plug-in's dialog. That shows no error's message, so a refusal is one too."""
    try:
        plan, found = await _plan(asking)
        plan = await asking.state.equip(plan)
        plan.require_routes(speech=False)
    except InputError as error:
        return as_json(f"Dragoman cannot translate this: {error.public}.")
    means = [f"the profile {plan.profile}"] if plan.profile else []
    if plan.trained and (plan.trained.version.source, plan.trained.version.target) == (
        plan.source,
        *plan.targets,
    ):
        means.append(f"the engine {plan.trained.version.label}")
    pair = f"{names.name(plan.source or '')} into {names.name(plan.targets[0])}"
    notes = "".join(f"; {warning.message}" for warning in found)
    return as_json(f"Dragoman translates {pair} with {' and '.join(means) or 'its usual models'}{notes}.")


async def _translation(asking: Asking) -> tuple[str, str, list[Problem]]:
    """The segment, its translation, and the warnings."""
    segment = asking.one("input") or ""
    schemas.check_texts([segment], asking.state.settings.limits)
    plan, found = await _plan(asking)
    [(form, [text])] = (await asking.step(lambda: opuscat_tags.by_form([segment]))).items()
    [result] = await translating.translated(
        asking.state, asking.caller, plan, [(text, None)], form, strict=True
    )
    translation = result.text or ""
    if form != "text":
        translation = await asking.step(lambda: opuscat_tags.as_words(result.text or ""))
    return segment, translation, [*result.warnings, *found]


async def _plan(asking: Asking) -> tuple[Plan, list[Problem]]:
    """The plan for a pair and a tag. Trados sends one tag for all of a project's pairs, so it may not fit."""
    state, caller = asking.state, asking.caller
    tag = (asking.one("modelTag") or "").strip('"')  # memoQ's empty tag is two quotation marks.
    if profile := state.profiles.named.get(tag):
        source, target = _pair(asking, profile.source, profile.targets)
        if default_profile.serves(state.profiles, tag, source, target):
            return state.plan(caller, source, tag, target, None), []
    elif tag:
        version = await state.trained.files.pin(caller.tenant, *name_and_version(tag))
        source, target = _pair(asking, version.source, [version.target])
        if (source, target) == (version.source, version.target):
            return state.plan(caller, source, None, target, tag), []
    own = state.profiles.named.get(caller.profile or "")
    source, target = _pair(asking, own.source, own.targets) if own else _pair(asking)
    ignored = [Problem("option_ignored", f"the tag {tag} is for other languages")] if tag else []
    return state.plan(caller, source, None, target, None), ignored


def _pair(asking: Asking, source: str | None = None, targets: Iterable[str] = ()) -> tuple[str, str]:
    """The languages that are asked for. Trados sends no region, so those of a tag may add theirs."""

    def closest(field: str, own: list[str]) -> str:
        asked = names.normalize(asking.needed(field))
        return asked if asked in own else next((each for each in own if names.base(each) == asked), asked)

    return closest("srcLangCode", [source] if source else []), closest("trgLangCode", list(targets))


async def _live_engines(asking: Asking) -> list[TrainedEngine]:
    return [each for each in await asking.state.trained.every(asking.caller.tenant) if each.live is not None]


def _code(language: str) -> str:
    """Trados's code. A pair is split at its hyphen, so there can be no variant."""
    return {"no": "nb", "tl": "fil"}.get(language, names.base(language))
