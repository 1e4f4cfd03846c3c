"""DeepL's API, version 2: texts, usage and documents."""

import math
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Response

from dragoman import languages as names
from dragoman.documents.tagged import Tagged
from dragoman.errors import InputError, Problem
from dragoman.pipelines.jobs import tasks
from dragoman.pipelines.jobs.downloads import NotReady
from dragoman.pipelines.text.texts import Form
from dragoman.server.dialects import tickets, warnings
from dragoman.server.dialects.deepl_languages import code_of
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import as_json
from dragoman.server.http import translating, warning_codes
from dragoman.store.jobs import lookup
from dragoman.text import wrapping

router = APIRouter(prefix="/v2", include_in_schema=False)

KEY = "auth_key"
DeepLRequest = Annotated[Asking, reader(KEY)]

# What DeepL itself says where there is no quota.
_NO_LIMIT = 10**12
_TAGS = ("ignore_tags", "splitting_tags", "non_splitting_tags")


@router.api_route("/translate", methods=["GET", "POST"])
async def translate(asking: DeepLRequest) -> Response:
    state, caller, texts, options = asking.state, asking.caller, asking.texts("text"), _options(asking)
    plan = state.open_plan(
        caller, options["source"], options["profile"], options["target"], options["engine"]
    )
    form = _form(asking)
    unwraps = form == "text" and _unwraps(asking)

    def unwrapped() -> list[tuple[str, list[wrapping.SoftBreak]]]:
        return [wrapping.unwrap(text, wrapping.breaks_within_sentences(text)) for text, _ in texts]

    lines = await asking.step(unwrapped) if unwraps else [(text, []) for text, _ in texts]
    asked = [(joined, None) for joined, _ in lines]
    results = await translating.translated(
        state, caller, plan, asked, form, options["glossary"], options["memory"], strict=True
    )
    ignored = warnings.of_ignored(asking, "context")

    def answer() -> Response:
        translations = [
            {
                "detected_source_language": code_of(result.source or "en").upper(),
                "text": wrapping.rewrap(result.text or "", *line) if unwraps else result.text,
                "billed_characters": len(text),
                **warnings.field([*result.warnings, *ignored]),
            }
            for result, (text, _), line in zip(results, texts, lines, strict=True)
        ]
        every = [*(warning for result in results for warning in result.warnings), *ignored]
        return as_json({"translations": translations}, headers=warning_codes.header(every))

    return await asking.step(answer)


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
    found: list[Problem] = []
    if cause := await tickets.failure(asking.state, job):
        fields = {"status": "error", "error_message": cause}
    elif job.finished:
        found = await tickets.warnings_of(asking.state, job)
        fields = {"status": "done", "billed_characters": tasks.characters(job), **warnings.field(found)}
    elif eta := (await asking.state.etas.get(rough=True)).of_job(job)[0]:
        fields["seconds_remaining"] = math.ceil(eta)
    return as_json({"document_id": job.id, **fields}, headers=warning_codes.header(found))


@router.api_route("/document/{name}/result", methods=["GET", "POST"])
async def result(asking: DeepLRequest, name: str) -> Response:
    if not (job := await _document(asking, name)).finished:
        raise NotReady("the document is not ready")
    return await tickets.download(asking.state, asking.caller.tenant, job)


async def _document(asking: Asking, name: str) -> lookup.StoredJob:
    return await tickets.find(asking.state, asking.caller.tenant, name, asking.needed("document_key"))


def _options(asking: Asking) -> dict[str, Any]:
    """The options that texts and documents share, under Dragoman's names."""
    asking.refuse("style_id", "custom_instructions")
    if (asking.one("formality") or "").lower() in ("more", "less"):
        raise InputError("formality is not supported by this server; prefer_more and prefer_less are ignored")
    asking.choice("formality", ("default", "prefer_more", "prefer_less"))
    return {
        "target": names.locale(asking.needed("target_lang")),
        "source": asking.one("source_lang"),
        "profile": asking.one("profile"),
        "engine": asking.one("engine"),
        "glossary": [*_listed(asking, "glossary_ids"), *_listed(asking, "glossary_id")],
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
    outline = asking.one("outline_detection") not in ("0", "false")
    return Tagged(ignored, splitting, joining, outline, _unwraps(asking))


def _unwraps(asking: Asking) -> bool:
    """Whether the caller says that a line break does not end a sentence."""
    return asking.one("split_sentences") in ("0", "false", "nonewlines")


def _listed(asking: Asking, name: str) -> list[str]:
    return [part.strip() for each in asking.several(name) for part in each.split(",") if part.strip()]
