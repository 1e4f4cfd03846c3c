"""DeepL's glossaries: the tenant's stored ones that have two languages. An id is a stored name."""

import asyncio
import csv
import io
import uuid
from collections.abc import Generator
from typing import Annotated, Any

from fastapi import APIRouter, Response

from dragoman import languages
from dragoman.errors import InputError, NotFound
from dragoman.server.dialects.deepl import KEY, DeepLRequest, code_of
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import as_json
from dragoman.server.routes import info
from dragoman.store import lexicons
from dragoman.text.lexicons.glossary import ANY_SOURCE, Entry
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v2", include_in_schema=False)


@router.get("/glossary-language-pairs")
async def pairs(asking: DeepLRequest) -> Response:
    found = {
        (_code(each.code), _code(target))
        for each in info.offered_languages(asking.state)
        for target in each.targets
    }
    listed = [
        {"source_lang": source, "target_lang": target} for source, target in sorted(found) if source != target
    ]
    return as_json({"supported_languages": listed})


@router.post("/glossaries")
async def create(asking: Annotated[Asking, reader(KEY, large="fields")]) -> Response:
    if len(title := asking.needed("name")) > 1024 or not title.isprintable():
        raise InputError("name must be up to 1,024 printable characters")
    source, target = (languages.normalize(asking.needed(name)) for name in ("source_lang", "target_lang"))
    if source == target:
        raise InputError("source_lang and target_lang must differ")
    form = asking.choice("entries_format", ("tsv", "csv"))
    entries = _entries(asking.needed("entries"), form, source, target)
    stored = await asking.state.stored_lexicons.put(
        asking.caller.tenant, "glossary", str(uuid.uuid4()), entries, title
    )
    return as_json(_view(stored), 201)


@router.get("/glossaries")
async def every(asking: DeepLRequest) -> Response:
    found = await asking.state.database.call(lexicons.every, asking.caller.tenant, "glossary")
    return as_json({"glossaries": [_view(each) for each in found if _is_pair(each)]})


@router.get("/glossaries/{name}")
async def show(asking: DeepLRequest, name: str) -> Response:
    return as_json(_view(await _find(asking, name)))


@router.get("/glossaries/{name}/entries")
async def entries(asking: DeepLRequest, name: str) -> Response:
    stored = await _find(asking, name)
    rows = (
        "\t".join(" ".join(entry[language][0].split()) for language in stored.languages)
        for entry in asking.state.stored_lexicons.entries(stored.id)
    )
    return Response(await asyncio.to_thread(lambda: "\n".join(rows)), media_type="text/tab-separated-values")


@router.delete("/glossaries/{name}")
async def remove(asking: DeepLRequest, name: str) -> Response:
    await _find(asking, name)
    await asking.state.database.call(lexicons.remove, asking.caller.tenant, "glossary", name)
    return Response(status_code=204)


def _entries(text: str, form: str, source: str, target: str) -> Generator[Entry]:
    """Parse entries, which have no header. As a generator, this runs on the thread that stores them."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="")
    rows = csv.reader(lines) if form == "csv" else csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    found: dict[str, str] = {}
    try:
        for row in filter(any, rows):
            cells = [cell.strip() for cell in row]
            if len(cells) not in (2, 4) or not all(cells):
                raise InputError(f"entries, line {rows.line_num}: it must have a term and its translation")
            wanted = not cells[2:] or list(map(languages.normalize, cells[2:])) == [source, target]
            if wanted and found.setdefault(cells[0], cells[1]) != cells[1]:
                raise InputError(f"entries, line {rows.line_num}: its term has another translation above")
    except csv.Error:
        raise InputError(f"entries, line {rows.line_num}: not valid {form.upper()}") from None
    if not found:
        raise InputError("entries has none for these languages")
    yield from ({source: [term], target: [translation]} for term, translation in found.items())


async def _find(asking: Asking, name: str) -> lexicons.StoredLexicon:
    stored = await asking.state.database.call(lexicons.find, asking.caller.tenant, "glossary", name)
    if not _is_pair(stored):
        raise NotFound("that glossary is not for one pair of languages")
    return stored


def _is_pair(stored: lexicons.StoredLexicon) -> bool:
    return len(stored.languages) == 2 and ANY_SOURCE not in stored.languages


def _code(language: str) -> str:
    return code_of(language).lower()


def _view(stored: lexicons.StoredLexicon) -> dict[str, Any]:
    return {
        "glossary_id": stored.name,
        "name": stored.title or stored.name,
        "ready": True,
        "source_lang": _code(stored.languages[0]),
        "target_lang": _code(stored.languages[1]),
        "creation_time": rfc3339(stored.created),
        "entry_count": stored.entries,
    }
