"""The routes of glossaries and of translation memories, which are alike."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack
from itertools import islice
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, create_model
from starlette.responses import StreamingResponse

from dragoman.errors import InputError, StoreError
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.server.http import bodies, forms, schemas
from dragoman.server.routes.submissions import NDJSON
from dragoman.server.state import state_of
from dragoman.store import lexicons
from dragoman.timestamps import rfc3339

router = APIRouter()

_NAME = re.compile(r"\w[\w -]{0,63}(?<! )")
_BODIES = {
    "application/octet-stream": {"schema": schemas.FILE},
    "application/json": {"schema": {"type": "object", "additionalProperties": {"type": "string"}}},
    forms.MULTIPART: {
        "schema": {"type": "object", "required": ["file"], "properties": {"file": schemas.FILE}}
    },
}
_BODY = {"requestBody": {"required": True, "content": _BODIES}}


class Lexicon(BaseModel):
    name: str
    title: str | None = Field(description="What a DeepL client called it")
    languages: list[str] = Field(description="`source` and `target`, if it does not name them")
    entries: int
    created: str


def _routes(kind: LexiconKind, plural: str) -> None:
    path = f"/v1/{plural}"
    listed: dict[str, Any] = {plural: (list[Lexicon], ...)}

    @router.get(path, name=f"list_{plural}", response_model=create_model(plural.title(), **listed))
    async def every(request: Request) -> dict[str, list[Lexicon]]:
        """The tenant's own."""
        state = state_of(request)
        found = await state.database.call(lexicons.every, (await state.admit(request)).tenant, kind)
        return {plural: list(map(_view, found))}

    @router.put(f"{path}/{{name}}", name=f"put_{kind}", openapi_extra=_BODY)
    async def put(request: Request, name: str) -> Lexicon:
        """Store or replace one, from CSV, TSV, TBX, TMX, or a JSON object of texts and translations."""
        state = state_of(request)
        caller = await state.admit(request)
        if not _NAME.fullmatch(name):
            raise InputError("a name is up to 64 letters, digits, spaces, hyphens and underscores")
        return _view(await state.attend(caller, _put(request, caller.tenant, kind, name)))

    @router.get(f"{path}/{{name}}", name=f"show_{kind}")
    async def show(request: Request, name: str) -> Lexicon:
        """Its languages and size."""
        return _view(await _find(request, kind, name))

    @router.get(f"{path}/{{name}}/entries", name=f"{kind}_entries", **schemas.giving(NDJSON[0]))
    async def entries(request: Request, name: str) -> Response:
        """As NDJSON. Each line has a list of texts under each language."""
        lines = state_of(request).stored_lexicons.lines((await _find(request, kind, name)).id)
        chunks: Iterator[bytes] = iter(lambda: b"".join(islice(lines, 1000)), b"")
        return StreamingResponse(chunks, media_type=NDJSON[0])

    @router.delete(f"{path}/{{name}}", name=f"delete_{kind}", status_code=204)
    async def remove(request: Request, name: str) -> None:
        """Jobs that were submitted with it go on using it."""
        state = state_of(request)
        await state.database.call(lexicons.remove, (await state.admit(request)).tenant, kind, name)


_routes("glossary", "glossaries")
_routes("memory", "memories")


async def _put(request: Request, tenant: str, kind: LexiconKind, name: str) -> lexicons.StoredLexicon:
    state, media = state_of(request), bodies.media_type(request)
    limits = state.settings.limits
    limit = bodies.Limit(limits.document, f"a {kind}", "document", "split it")
    async with AsyncExitStack() as cleanup:
        await cleanup.enter_async_context(state.turn(tenant, "files"))
        if media == "application/json":
            pairs = await bodies.from_body(request, bodies.Limit(limits.job, "JSON", "job", "send a file"))
            if not pairs:
                raise InputError(f"the {kind} is empty")
            return await state.stored_lexicons.put(tenant, kind, name, pairs)
        if media == forms.MULTIPART:
            upload, _ = await forms.read(request, bodies.chunks(request, limit), cleanup)
            return await state.stored_lexicons.put(tenant, kind, name, upload.file)
        try:
            file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            async for chunk in bodies.chunks(request, limit):
                file.write(chunk)
        except OSError as error:
            raise StoreError(f"cannot hold the upload in a temporary file: {error.strerror}") from None
        return await state.stored_lexicons.put(tenant, kind, name, file)


async def _find(request: Request, kind: LexiconKind, name: str) -> lexicons.StoredLexicon:
    state = state_of(request)
    return await state.database.call(lexicons.find, (await state.admit(request)).tenant, kind, name)


def _view(stored: lexicons.StoredLexicon) -> Lexicon:
    created = rfc3339(stored.created) or ""
    return Lexicon(
        name=stored.name or "",
        title=stored.title,
        languages=list(stored.languages),
        entries=stored.entries,
        created=created,
    )
