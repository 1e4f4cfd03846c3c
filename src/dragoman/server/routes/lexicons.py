"""`/v1/glossaries` and `/v1/memories`, whose routes are alike."""

import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field
from starlette.responses import StreamingResponse

from dragoman.errors import InputError, Problem, StorageFull, os_errors_as
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.server.admission import ADMISSION
from dragoman.server.http import bodies, forms, schemas
from dragoman.server.http.dependencies import KeyHolder, State, request_slot
from dragoman.settings import LimitSettings
from dragoman.store import lexicons
from dragoman.timestamps import rfc3339

router = APIRouter()

_NAME = re.compile(r"\w[\w -]{0,63}(?<! )")
_BODY = schemas.taking(
    {"type": "object", "additionalProperties": {"type": "string"}},
    {"application/octet-stream": schemas.BINARY, bodies.MULTIPART: schemas.in_form()},
)


class LexiconInfo(BaseModel):
    name: str
    title: str | None = Field(description="What a DeepL client called it")
    languages: list[str] = Field(description="`source` and `target`, if it does not name them")
    entries: int
    created: str


class LexiconReceipt(LexiconInfo):
    warnings: list[Problem] = Field(description="About the file, such as an encoding that was guessed")


def _add_routes(kind: LexiconKind, plural: str) -> None:
    path = f"/v1/{plural}"

    async def find(state: State, caller: KeyHolder, name: str) -> lexicons.StoredLexicon:
        return await state.database.call(lexicons.find, caller.tenant, kind, name)

    @router.get(path, name=f"list_{plural}", response_model=schemas.list_of(plural, LexiconInfo))
    async def every(state: State, caller: KeyHolder) -> Any:
        """The tenant's own."""
        return {plural: list(map(_view, await state.database.call(lexicons.every, caller.tenant, kind)))}

    @router.put(f"{path}/{{name}}", name=f"put_{kind}", openapi_extra=_BODY)
    async def put(request: Request, state: State, caller: KeyHolder, name: str) -> LexiconReceipt:
        """Store or replace one, from CSV, TSV, XLSX, TBX, TMX, XLIFF, PO, MO, or a JSON object of pairs."""
        if not _NAME.fullmatch(name):
            raise InputError("a name is up to 64 letters, digits, spaces, hyphens and underscores")
        tenant = caller.tenant
        async with request_slot(state, tenant), AsyncExitStack() as cleanup:
            content = await _content(request, state.settings.limits, kind, cleanup)
            warnings: list[Problem] = []
            stored = await state.stored_lexicons.put(tenant, kind, name, content, warnings=warnings)
        state.lexicons.forget(tenant, kind, name)
        return LexiconReceipt(**_view(stored).model_dump(), warnings=warnings)

    @router.get(f"{path}/{{name}}", name=f"show_{kind}")
    async def show(stored: Annotated[lexicons.StoredLexicon, Depends(find)]) -> LexiconInfo:
        """Its languages and size."""
        return _view(stored)

    @router.get(f"{path}/{{name}}/entries", name=f"{kind}_entries", **schemas.giving(bodies.NDJSON))
    async def entries(state: State, stored: Annotated[lexicons.StoredLexicon, Depends(find)]) -> Response:
        """Its entries as NDJSON. Each line has a list of texts under each language."""
        await ADMISSION.get().take_turn("files")
        lines = await state.stored_lexicons.lines(stored.id)

        async def body() -> AsyncIterator[bytes]:
            while some := await state.engines.threads.bulk(lambda: b"".join(islice(lines, 100))):
                yield some

        return StreamingResponse(body(), media_type=bodies.NDJSON)

    @router.delete(f"{path}/{{name}}", name=f"delete_{kind}", status_code=204)
    async def remove(state: State, caller: KeyHolder, name: str) -> None:
        """Delete one. Jobs that were submitted with it go on using it."""
        await state.database.call(lexicons.remove, caller.tenant, kind, name)
        state.lexicons.forget(caller.tenant, kind, name)


_add_routes("glossary", "glossaries")
_add_routes("memory", "memories")


async def _content(
    request: Request, limits: LimitSettings, kind: LexiconKind, cleanup: AsyncExitStack
) -> dict[str, Any] | BinaryIO:
    """The body: pairs from JSON, or else a file, which lasts until `cleanup` is left."""
    media = bodies.media_type(request)
    if media == "application/json":
        limit = bodies.Limit(limits.job, "JSON", "job", "send a file")
        if not (pairs := await bodies.from_body(request, limit, "files")):
            raise InputError(f"the {kind} is empty")
        return pairs
    limit = bodies.Limit(limits.document, f"a {kind}", "document", "split it")
    if media == bodies.MULTIPART:
        upload, _ = await forms.from_multipart(request, limit, cleanup)
        return forms.required_file(upload).file
    with os_errors_as(StorageFull, "cannot hold the upload in a temporary file"):
        file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        async for chunk in forms.spooled(request, limit):
            file.write(chunk)
    return file


def _view(stored: lexicons.StoredLexicon) -> LexiconInfo:
    return LexiconInfo.model_validate(asdict(stored) | {"created": rfc3339(stored.created)})
