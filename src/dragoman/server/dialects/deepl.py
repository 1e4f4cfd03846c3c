"""DeepL's API, version 2: texts, languages, usage and documents."""

import math
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Response

from dragoman import languages as names
from dragoman.documents.tagged import Tagged
from dragoman.errors import InputError
from dragoman.pipelines.jobs import tasks
from dragoman.pipelines.jobs.downloads import NotReady
from dragoman.pipelines.text.texts import Form
from dragoman.server.dialects import tickets
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import as_json
from dragoman.server.http import translating
from dragoman.server.routes import info, jobs
from dragoman.store.jobs import lookup

router = APIRouter(prefix="/v2", include_in_schema=False)

KEY = "auth_key"
DeepLRequest = Annotated[Asking, reader(KEY)]

# What DeepL itself says where there is no quota.
_NO_LIMIT = 10**12
_VARIANTS = {
    "en": {"EN-GB": "English (British)", "EN-US": "English (American)"},
    "pt": {"PT-PT": "Portuguese (European)"},
    "zh": {"ZH": "Chinese", "ZH-HANS": "Chinese (simplified)"},
}
_TAGS = ("ignore_tags", "splitting_tags", "non_splitting_tags")


def code_of(language: str) -> str:
    """DeepL's code for a language as a source, which has no variants."""
    return "NB" if language == "no" else names.base(language).upper()


@router.api_route("/translate", methods=["GET", "POST"])
async def translate(asking: DeepLRequest) -> Response:
    state, caller, texts, options = asking.state, asking.caller, asking.texts("text"), _options(asking)
    plan = state.open_plan(caller, options["source"], options["profile"], options["target"])
    results = await translating.translated(
        state, caller, plan, texts, _form(asking), options["glossary"], options["memory"], strict=True
    )
    translations = [
        {
            "detected_source_language": code_of(result.source or "en"),
            "text": result.text,
            "billed_characters": len(text),
        }
        for result, (text, _) in zip(results, texts, strict=True)
    ]
    return as_json({"translations": translations})


@router.api_route("/languages", methods=["GET", "POST"])
async def languages(asking: DeepLRequest) -> Response:
    offered = info.offered_languages(asking.state)
    if asking.choice("type", ("source", "target")) == "source":
        sources = {code_of(each.code): names.name(names.base(each.code)) for each in offered if each.targets}
        return as_json([{"language": code, "name": name} for code, name in sources.items()])
    targets: dict[str, str] = {}
    for target in sorted({target for source in offered for target in source.targets}):
        code = target.upper() if "-" in target else code_of(target)
        targets |= _VARIANTS.get(target, {code: names.name(target)})
    listed = [{"language": code, "name": name, "supports_formality": False} for code, name in targets.items()]
    return as_json(listed)


@router.api_route("/usage", methods=["GET", "POST"])
async def usage(asking: DeepLRequest) -> Response:
    totals = await asking.state.meter.totals(asking.caller, datetime.now(UTC).date().replace(day=1))
    return as_json({"character_count": totals[asking.caller.tenant].characters, "character_limit": _NO_LIMIT})


@router.post("/document")
async def upload(asking: Annotated[Asking, reader(KEY, large="file")]) -> Response:
    asking.upload.filename = asking.one("filename") or asking.upload.filename
    output = (asking.one("output_format") or "").lower().removeprefix(".")
    job, ticket = await tickets.submit(asking, **_options(asking), output=output)
    return as_json({"document_id": job.id, "document_key": ticket})


@router.api_route("/document/{name}", methods=["GET", "POST"])
async def status(asking: DeepLRequest, name: str) -> Response:
    job = await _document(asking, name)
    fields: dict[str, Any] = {"status": "queued" if job.state == "queued" else "translating"}
    if cause := await tickets.failure(asking.state, job):
        fields = {"status": "error", "error_message": cause}
    elif job.finished:
        fields = {"status": "done", "billed_characters": tasks.characters(job)}
    elif eta := (await asking.state.etas.get(rough=True)).of_job(job)[0]:
        fields["seconds_remaining"] = math.ceil(eta)
    return as_json({"document_id": job.id, **fields})


@router.api_route("/document/{name}/result", methods=["GET", "POST"])
async def result(asking: DeepLRequest, name: str) -> Response:
    if not (job := await _document(asking, name)).finished:
        raise NotReady("the document is not ready")
    return await jobs.file_response(asking.state, asking.caller.tenant, job, 0)


async def _document(asking: Asking, name: str) -> lookup.StoredJob:
    return await tickets.find(asking.state, asking.caller.tenant, name, asking.needed("document_key"))


def _options(asking: Asking) -> dict[str, Any]:
    """The options that texts and documents share, under Dragoman's names."""
    asking.refuse("style_id", "custom_instructions")
    if (asking.one("formality") or "").lower() in ("more", "less"):
        raise InputError("formality is not supported by this server; prefer_more and prefer_less are ignored")
    asking.choice("formality", ("default", "prefer_more", "prefer_less"))
    glossaries = {*_listed(asking, "glossary_ids"), *_listed(asking, "glossary_id")}
    if len(glossaries) > 1:
        raise InputError("only one glossary at a time is supported by this server")
    return {
        "target": names.normalize(asking.needed("target_lang")),
        "source": asking.one("source_lang"),
        "profile": asking.one("profile"),
        "glossary": next(iter(glossaries), None),
        "memory": asking.one("translation_memory_id"),
    }


def _form(asking: Asking) -> Form:
    """The texts' format, from `tag_handling` and its lists of tags."""
    handling = asking.choice("tag_handling", ("", "xml", "html"))
    if handling == "html" and any(_listed(asking, name) for name in _TAGS):
        raise InputError(
            'lists of tags are supported only with the tag_handling xml; in html, use translate="no"'
        )
    if handling != "xml":
        return handling or "text"
    ignored, splitting, joining = (set(_listed(asking, name)) for name in _TAGS)
    return Tagged(ignored, splitting, joining, asking.one("outline_detection") not in ("0", "false"))


def _listed(asking: Asking, name: str) -> list[str]:
    return [part.strip() for each in asking.several(name) for part in each.split(",") if part.strip()]
