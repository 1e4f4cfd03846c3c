"""DeepL's glossaries. An id is a stored name, and version 2 sees those that have one dictionary."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Response

from dragoman.errors import Conflict, InputError, NotFound
from dragoman.pipelines.lexicons.dictionaries import Direction, direction
from dragoman.server.admission import ADMISSION
from dragoman.server.dialects import deepl_dictionaries as dictionaries
from dragoman.server.dialects.deepl import KEY, DeepLRequest
from dragoman.server.dialects.deepl_languages import code_of
from dragoman.server.dialects.parameters import Asking, reader
from dragoman.server.errors import as_json
from dragoman.store import lexicons
from dragoman.store.lexicons import Dictionary, StoredLexicon
from dragoman.text.lexicons.entry import ANY_SOURCE
from dragoman.timestamps import rfc3339

router = APIRouter(include_in_schema=False)

_Upload = Annotated[Asking, reader(KEY, large="fields")]
_Content = dict[Direction, dict[str, str]]


@router.post("/v2/glossaries")
async def create_pair(asking: _Upload) -> Response:
    return as_json(_pair_view(await _create(asking, await dictionaries.one_in(asking))), 201)


@router.get("/v2/glossaries")
async def every_pair(asking: DeepLRequest) -> Response:
    found = await _every(asking)
    return as_json({"glossaries": [_pair_view(each) for each in found if len(_dictionaries(each)) == 1]})


@router.get("/v2/glossaries/{name}")
async def show_pair(asking: DeepLRequest, name: str) -> Response:
    return as_json(_pair_view(await _find_pair(asking, name)))


@router.get("/v2/glossaries/{name}/entries")
async def entries_of_pair(asking: DeepLRequest, name: str) -> Response:
    [terms] = (await _content(asking, await _find_pair(asking, name))).values()
    rows = await asking.state.engines.threads.bulk(lambda: dictionaries.as_tsv(terms))
    return Response(rows.encode(errors="replace"), media_type="text/tab-separated-values")


@router.post("/v3/glossaries")
async def create(asking: _Upload) -> Response:
    if not (content := await dictionaries.listed_in(asking)):
        raise InputError("dictionaries is missing")
    return as_json(_view(await _create(asking, content)), 201)


@router.get("/v3/glossaries")
async def every(asking: DeepLRequest) -> Response:
    return as_json({"glossaries": list(map(_view, await _every(asking)))})


@router.get("/v3/glossaries/{name}")
async def show(asking: DeepLRequest, name: str) -> Response:
    return as_json(_view(await _find(asking, name)))


@router.get("/v3/glossaries/{name}/entries")
async def entries(asking: DeepLRequest, name: str) -> Response:
    content = await _content(asking, await _find(asking, name))
    source, target = _present(asking, content)
    rows = await asking.state.engines.threads.bulk(lambda: dictionaries.as_tsv(content[source, target]))
    fields = {"source_lang": code_of(source), "target_lang": code_of(target)}
    return as_json({"dictionaries": [{**fields, "entries": rows, "entries_format": "tsv"}]})


@router.patch("/v3/glossaries/{name}")
async def update(asking: _Upload, name: str) -> Response:
    """Rename it, or add entries. A term that is there already gets its new translation."""
    added = await dictionaries.listed_in(asking)

    def merge(content: _Content) -> None:
        for key, terms in added.items():
            content.setdefault(key, {}).update(terms)

    return as_json(_view(await _edit(asking, name, merge, _title(asking) if asking.one("name") else None)))


@router.put("/v3/glossaries/{name}/dictionaries")
async def replace_dictionary(asking: _Upload, name: str) -> Response:
    given = await dictionaries.one_in(asking)
    await _edit(asking, name, lambda content: content.update(given))
    [(key, terms)] = given.items()
    return as_json(_dictionary_view(Dictionary(*key, len(terms))))


@router.delete("/v3/glossaries/{name}/dictionaries")
async def remove_dictionary(asking: DeepLRequest, name: str) -> Response:
    await _edit(asking, name, lambda content: content.pop(_present(asking, content)))
    return Response(status_code=204)


@router.delete("/v2/glossaries/{name}")
@router.delete("/v3/glossaries/{name}")
async def remove(asking: DeepLRequest, name: str) -> Response:
    await _find(asking, name)
    await asking.state.database.call(lexicons.remove, asking.caller.tenant, "glossary", name)
    asking.state.lexicons.forget(asking.caller.tenant, "glossary", name)
    return Response(status_code=204)


async def _create(asking: Asking, content: _Content) -> StoredLexicon:
    store = asking.state.stored_lexicons
    return await store.put_dictionaries(asking.caller.tenant, str(uuid.uuid4()), _title(asking), content)


async def _edit(
    asking: Asking, name: str, change: Callable[[_Content], object], title: str | None = None
) -> StoredLexicon:
    """Store a changed version. If another caller's came first, the change is made to that."""
    store, tenant = asking.state.stored_lexicons, asking.caller.tenant
    while True:
        stored = await _find(asking, name)
        if not stored.title:  # Its synonyms and its other direction would be lost.
            raise InputError("that glossary was stored through /v1/glossaries; replace it there")
        change(content := await _content(asking, stored))
        with suppress(Conflict):
            return await store.put_dictionaries(tenant, name, title or stored.title, content, stored)


async def _content(asking: Asking, stored: StoredLexicon) -> _Content:
    await ADMISSION.get().take_turn("files")  # All of it is held in memory.
    return await asking.state.stored_lexicons.dictionaries(stored)


def _title(asking: Asking) -> str:
    if len(title := asking.needed("name")) > 1024 or not title.isprintable():
        raise InputError("name must be up to 1,024 printable characters")
    return title


def _present(asking: Asking, content: _Content) -> Direction:
    """The direction that the request names, which must have a dictionary."""
    if (wanted := dictionaries.direction_in(asking)) not in content:
        raise NotFound("that glossary has no dictionary for this source_lang and target_lang")
    return wanted


async def _every(asking: Asking) -> list[StoredLexicon]:
    found = await asking.state.database.call(lexicons.every, asking.caller.tenant, "glossary")
    return [each for each in found if each.title or _dictionaries(each)]


async def _find(asking: Asking, name: str) -> StoredLexicon:
    stored = await asking.state.database.call(lexicons.find, asking.caller.tenant, "glossary", name)
    if not (stored.title or _dictionaries(stored)):
        raise NotFound("that glossary is not for one pair of languages")
    return stored


async def _find_pair(asking: Asking, name: str) -> StoredLexicon:
    if len(_dictionaries(stored := await _find(asking, name))) != 1:
        raise NotFound("that glossary is not for one pair of languages; use version 3")
    return stored


def _dictionaries(stored: StoredLexicon) -> Sequence[Dictionary]:
    """Its dictionaries. A glossary of Dragoman's own kind counts as one, if it names just two languages."""
    if stored.dictionaries or len(stored.languages) != 2 or ANY_SOURCE in stored.languages:
        return stored.dictionaries
    return [Dictionary(*direction(*stored.languages), stored.entries)]


def _view(stored: StoredLexicon) -> dict[str, Any]:
    return {
        "glossary_id": stored.name,
        "name": stored.title or stored.name,
        "creation_time": rfc3339(stored.created),
        "dictionaries": list(map(_dictionary_view, _dictionaries(stored))),
    }


def _pair_view(stored: StoredLexicon) -> dict[str, Any]:
    view = _view(stored)
    [dictionary] = view.pop("dictionaries")
    return {**view, **dictionary, "ready": True}


def _dictionary_view(dictionary: Dictionary) -> dict[str, Any]:
    source, target, count = dictionary
    return {"source_lang": code_of(source), "target_lang": code_of(target), "entry_count": count}
