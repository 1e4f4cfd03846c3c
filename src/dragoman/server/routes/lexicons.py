"""`/v1/glossaries` and `/v1/memories`, whose routes are alike."""

import json
import os
import re
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.responses import StreamingResponse

from dragoman.documents.exports.writing import FORMATS
from dragoman.errors import InputError, Problem, StorageFull, os_errors_as
from dragoman.pipelines.lexicons import search
from dragoman.pipelines.lexicons.edits import named
from dragoman.pipelines.lexicons.stored import Addition, NamedFiles, check_name
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.server.admission import ADMISSION
from dragoman.server.http import bodies, entries, forms, schemas
from dragoman.server.http.dependencies import KeyHolder, State, request_slot
from dragoman.server.state import ServerState
from dragoman.settings import LimitSettings
from dragoman.store import lexicons
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, NOTES, Entry, key_for
from dragoman.timestamps import rfc3339

router = APIRouter()

_MOST_FILES = 100
# With the wrong quotation marks it is still no table.
_JSON = re.compile(rb"""(?:\xef\xbb\xbf)?\s*(?:(?:\[\s*)?\{\s*(?:"[^"]*"|'[^']*')\s*:|\[\s*\]\s*$)""")
_FILE = {"application/octet-stream": schemas.BINARY, bodies.MULTIPART: schemas.in_form()}
_PAIRS = {"type": "object", "additionalProperties": {"type": "string"}}
_WHOLE = schemas.taking({"anyOf": [_PAIRS, entries.SCHEMA]}, _FILE)
_ADDED = schemas.taking(entries.SCHEMA, _FILE)
_DELETED = schemas.taking(entries.SCHEMA)
_Unnamed = Annotated[str, Query(description="The language of that side in entries that name none")]


class LexiconInfo(BaseModel):
    name: str
    title: str | None = Field(description="What a DeepL client called it")
    languages: list[str] = Field(description="`source` and `target`, if it does not name them")
    entries: int
    created: str


class LexiconReceipt(LexiconInfo):
    warnings: list[Problem] = Field(description="About the file, such as an encoding that was guessed")


async def _names(source: _Unnamed = "", target: _Unnamed = "") -> dict[str, str]:
    names = {side: key_for(name) for side, name in ((ANY_SOURCE, source), (ANY_TARGET, target)) if name}
    if len(set(names.values())) < len(names):
        raise InputError("source and target are the same language")
    return names


_Names = Annotated[dict[str, str], Depends(_names)]


def _add_routes(kind: LexiconKind, plural: str, formats: Sequence[str]) -> None:
    path = f"/v1/{plural}"

    async def find(state: State, caller: KeyHolder, name: str) -> lexicons.StoredLexicon:
        return await state.database.call(lexicons.find, caller.tenant, kind, name)

    @router.get(path, name=f"list_{plural}", response_model=schemas.list_of(plural, LexiconInfo))
    async def every(state: State, caller: KeyHolder) -> Any:
        """The tenant's own."""
        return {plural: list(map(_view, await state.database.call(lexicons.every, caller.tenant, kind)))}

    @router.put(f"{path}/{{name}}", name=f"put_{kind}", openapi_extra=_WHOLE)
    async def put(
        request: Request, state: State, caller: KeyHolder, name: str, names: _Names
    ) -> LexiconReceipt:
        """Store or replace one, from CSV, TSV, XLSX, TBX, TMX, XLIFF, PO, MO, or JSON: pairs or entries."""
        check_name(name)
        store, tenant = state.stored_lexicons, caller.tenant
        warnings: list[Problem] = []
        async with request_slot(state, tenant), AsyncExitStack() as cleanup:
            given: Addition | dict[str, Any] = await _body(request, state.settings.limits, kind, cleanup)
            if isinstance(given, dict):
                given = await _replacement(state, kind, given, await store.find(tenant, kind, name))
            stored = await store.put(tenant, kind, name, given, names, warnings)
        state.lexicons.forget(tenant, kind, name)
        return LexiconReceipt(**_view(stored).model_dump(), warnings=warnings)

    @router.get(f"{path}/{{name}}", name=f"show_{kind}")
    async def show(stored: Annotated[lexicons.StoredLexicon, Depends(find)]) -> LexiconInfo:
        """Its languages and size."""
        return _view(stored)

    @router.get(f"{path}/{{name}}/entries", name=f"{kind}_entries", **schemas.giving(bodies.NDJSON))
    async def read_entries(
        state: State,
        stored: Annotated[lexicons.StoredLexicon, Depends(find)],
        q: Annotated[str, Query(max_length=1024, description="Words that an entry must have")] = "",
        offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
        limit: Annotated[int | None, Query(ge=1, le=2**31)] = None,
    ) -> Response:
        """Its entries as NDJSON. Each line has a list of texts under each language."""
        await ADMISSION.get().take_turn("files")
        lines = search.page(await state.stored_lexicons.lines(stored.id), q, offset, limit)
        return StreamingResponse(_streamed(state, lines), media_type=bodies.NDJSON)

    media = [FORMATS[each].media for each in formats]

    @router.get(f"{path}/{{name}}/export", name=f"export_{kind}", **schemas.giving(*media))
    async def export(
        state: State,
        stored: Annotated[lexicons.StoredLexicon, Depends(find)],
        names: _Names,
        form: Annotated[str, Query(alias="format", description=" or ".join(formats))] = formats[0],
    ) -> Response:
        """All its entries, as a file."""
        if form not in formats:
            raise InputError(f"a {kind} is exported in the format {' or '.join(formats)}")
        await ADMISSION.get().take_turn("files")
        lines = await state.stored_lexicons.lines(stored.id)
        listed = (named(json.loads(line), names) if line else None for line in lines)
        languages = list(dict.fromkeys(names.get(each, each) for each in stored.languages))
        pieces = FORMATS[form].write(listed, languages)
        headers = {
            "content-disposition": f"attachment; filename*=UTF-8''{quote(f'{stored.name}.{form}', safe='')}",
            "content-security-policy": "sandbox",
        }
        return StreamingResponse(_streamed(state, map(str.encode, pieces)), 200, headers, FORMATS[form].media)

    @router.post(f"{path}/{{name}}/entries", name=f"add_{kind}_entries", openapi_extra=_ADDED)
    async def add_entries(
        request: Request, state: State, caller: KeyHolder, name: str, names: _Names
    ) -> LexiconReceipt:
        """Add or correct entries, or merge files. It is made if it is missing."""
        check_name(name)
        store, tenant = state.stored_lexicons, caller.tenant
        warnings: list[Problem] = []
        async with request_slot(state, tenant), AsyncExitStack() as cleanup:
            body = await _body(request, state.settings.limits, kind, cleanup)
            given = await _entries(state, kind, body) if isinstance(body, dict) else body
            stored = await store.add(tenant, kind, name, given, names, warnings)
        return LexiconReceipt(**_view(stored).model_dump(), warnings=warnings)

    @router.delete(
        f"{path}/{{name}}/entries",
        name=f"delete_{kind}_entries",
        openapi_extra=_DELETED,
        dependencies=[Depends(find)],
    )
    async def delete_entries(request: Request, state: State, caller: KeyHolder, name: str) -> LexiconInfo:
        """Delete entries. One that has only its source, and its context if any, stands for all with those."""
        async with request_slot(state, caller.tenant):
            fields = await bodies.from_body(request, listed="entries") or bodies.from_query(request)
            unwanted = await _entries(state, kind, fields, least=1)
            await ADMISSION.get().take_turn("files")
            return _view(await state.stored_lexicons.delete(caller.tenant, kind, name, unwanted))

    @router.delete(f"{path}/{{name}}", name=f"delete_{kind}", status_code=204)
    async def remove(state: State, caller: KeyHolder, name: str) -> None:
        """Delete one. Jobs that were submitted with it go on using it."""
        await state.database.call(lexicons.remove, caller.tenant, kind, name)
        state.lexicons.forget(caller.tenant, kind, name)


_add_routes("glossary", "glossaries", ("tbx", "csv"))
_add_routes("memory", "memories", ("tmx",))


async def _streamed(state: ServerState, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while some := await state.engines.threads.bulk(lambda: list(islice(pieces, 500))):
        if chunk := b"".join(some):
            yield chunk


async def _body(
    request: Request, limits: LimitSettings, kind: LexiconKind, cleanup: AsyncExitStack
) -> dict[str, Any] | NamedFiles:
    """The fields of JSON, in which a list is `entries`, or else files."""
    if bodies.media_type(request) == "application/json":
        return await bodies.from_body(request, _json_limit(limits), "files", "entries")
    (_, file), *others = files = await _files(request, limits, kind, cleanup)
    # curl calls whatever it is given a form, and what GET gives has an entry on each line.
    file.seek(0)
    if others or not _JSON.match(file.read(256)):
        return files
    _json_limit(limits).check(size := file.seek(0, os.SEEK_END))
    if size > bodies.SMALL:
        await ADMISSION.get().take_turn("files")
    file.seek(0)
    first, *more = await bodies.in_turn(request, lambda: bodies.values_in(file.read()))
    if more:
        return {"entries": [first, *more]}
    return first if isinstance(first, dict) else {"entries": first}


async def _replacement(
    state: ServerState, kind: LexiconKind, fields: dict[str, Any], old: lexicons.StoredLexicon | None
) -> dict[str, Any] | list[Entry]:
    """Pairs, or entries in a list or as `GET` gives them."""
    if not fields or fields == {"entries": []}:
        raise InputError(f"the {kind} is empty")
    if isinstance(next(iter(fields.values())), list):
        return await _entries(state, kind, fields)
    if old and len(fields) > 1 and all(key in (*old.languages, *NOTES) for key in fields):
        raise InputError(f"this is one entry, and PUT replaces the whole {kind}; POST it to /entries")
    return fields


async def _entries(
    state: ServerState, kind: LexiconKind, fields: dict[str, Any], least: int = 2
) -> list[Entry]:
    found: list[Entry] = []
    await state.engines.threads.each(
        found.append, entries.entries_in(fields, kind, state.settings.limits, least=least)
    )
    return found


def _json_limit(limits: LimitSettings) -> bodies.Limit:
    return bodies.Limit(limits.job, "JSON", "job", "send a file")


async def _files(
    request: Request, limits: LimitSettings, kind: LexiconKind, cleanup: AsyncExitStack
) -> NamedFiles:
    """The body, or a form's files. They last until `cleanup` is left."""
    limit = bodies.Limit(limits.document, f"a {kind}", "document", "split it")
    if bodies.media_type(request) == bodies.MULTIPART:
        uploads, _ = await forms.with_files(request, limit, cleanup, _MOST_FILES)
        if len(uploads) > 1:
            return tuple((forms.file_name(each), each.file) for each in uploads)
        return ((f"the {kind}", forms.required_file(next(iter(uploads), None)).file),)
    with os_errors_as(StorageFull, "cannot hold the upload in a temporary file"):
        file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        async for chunk in forms.spooled(request, limit):
            file.write(chunk)
    return ((f"the {kind}", file),)


def _view(stored: lexicons.StoredLexicon) -> LexiconInfo:
    return LexiconInfo.model_validate(asdict(stored) | {"created": rfc3339(stored.created)})
