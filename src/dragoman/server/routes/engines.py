"""`/v1/engines`: a tenant's trained engines. Where a route says so, a name may end in `@VERSION`."""

from contextlib import AsyncExitStack
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator, Field
from starlette.datastructures import UploadFile
from starlette.responses import StreamingResponse

from dragoman.errors import InputError
from dragoman.evaluation import page
from dragoman.evaluation import report as reports
from dragoman.pipelines.training.status import MINUTES, TrainedEngine, checked_name
from dragoman.pipelines.training.submission import MOST_FILES, TrainingRequest
from dragoman.server.admission import ADMISSION
from dragoman.server.http import bodies, forms, schemas
from dragoman.server.http.dependencies import KeyHolder, State, request_slot, while_connected
from dragoman.server.http.schemas import RequestModel, ShortString, integer
from dragoman.server.routes.submissions import UrlField, vet_urls

router = APIRouter(prefix="/v1/engines")

_ZIP = "application/zip"
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; sandbox; frame-ancestors 'none'"


def _number(value: object) -> object:
    return float(value) if isinstance(value, str) else value


_Count = Annotated[int, Field(ge=0, lt=10**9), BeforeValidator(integer)]
_Minutes = Annotated[float, BeforeValidator(_number)]
_RETRAIN = "the number of new entries in its memory after which it is trained again, or 0 for never"


class TrainRequest(RequestModel):
    source: ShortString | None = Field(None, description="a language; an engine that exists has one")
    target: ShortString | None = Field(None, description="a language; an engine that exists has one")
    memory: schemas.NamesField = Field(
        None, description=f"the name of a stored memory to train on, {schemas.OR_LIST}"
    )
    base: ShortString | None = Field(None, description="the name of the model to start from")
    minutes: _Minutes = Field(MINUTES, description="a number of minutes")
    retrain_after: _Count | None = Field(None, description=_RETRAIN)
    on_success: UrlField = None
    on_failure: UrlField = None


class PromoteRequest(RequestModel):
    version: _Count | None = Field(None, description="a version's number; by default the newest")


class EngineChange(RequestModel):
    retrain_after: _Count | None = Field(description=_RETRAIN)


def _train_body() -> dict[str, Any]:
    form = schemas.in_form(TrainRequest)
    form["properties"]["file"] = {"type": "array", "items": schemas.BINARY}
    return schemas.taking(TrainRequest, {bodies.MULTIPART: form})


@router.get("", response_model=schemas.list_of("engines", TrainedEngine))
async def list_engines(state: State, caller: KeyHolder) -> Any:
    """The tenant's own, each with its versions and its latest training."""
    return {"engines": await state.trained.every(caller.tenant)}


@router.get("/{name}")
async def show_engine(state: State, caller: KeyHolder, name: str) -> TrainedEngine:
    """Its versions, and how its latest training is going."""
    return await state.trained.find(caller.tenant, name)


@router.post("/{name}/train", status_code=202, openapi_extra=_train_body())
async def train_engine(request: Request, state: State, caller: KeyHolder, name: str) -> TrainedEngine:
    """Train a new version, on files, a stored memory, or both. The data is checked before the answer."""
    checked_name(name)
    async with request_slot(state, caller.tenant), AsyncExitStack() as cleanup:
        await ADMISSION.get().take_turn("files")
        given = await bodies.from_long_query(request, TrainRequest.model_fields)
        uploads: list[UploadFile] = []
        if bodies.media_type(request) == bodies.MULTIPART:
            limit = bodies.Limit(
                state.settings.limits.document, "a training's files", "document", "send fewer"
            )
            uploads, fields = await forms.with_files(request, limit, cleanup, MOST_FILES)
        else:
            fields = await bodies.from_body(request)
        asked = await bodies.in_turn(request, partial(TrainRequest.parse, given | fields))
        await vet_urls(asked.on_success, asked.on_failure, state.settings.webhooks.allow)
        files = [(forms.file_name(each), each.file) for each in uploads]
        async with while_connected(request):
            wanted = TrainingRequest(tenant=caller.tenant, name=name, files=files, **asked.model_dump())
            await state.trained.submissions.submit(wanted)
    return await state.trained.find(caller.tenant, name)


@router.post("/{name}/cancel")
async def cancel_training(state: State, caller: KeyHolder, name: str) -> TrainedEngine:
    """Stop its training. Its versions stay as they are."""
    return await state.trained.cancel(caller.tenant, name)


@router.post("/{name}/promote", openapi_extra=schemas.taking(PromoteRequest, required=False))
async def promote_engine(request: Request, state: State, caller: KeyHolder, name: str) -> TrainedEngine:
    """Make a version live, whatever its scores."""
    return await state.trained.promote(
        caller.tenant, _versioned(name, (await PromoteRequest.read(request)).version)
    )


@router.post("/{name}/rollback")
async def rollback_engine(state: State, caller: KeyHolder, name: str) -> TrainedEngine:
    """Make the version live that was so before. Before the first, that is the base model."""
    return await state.trained.roll_back(caller.tenant, name)


@router.patch("/{name}", openapi_extra=schemas.taking(EngineChange))
async def change_engine(request: Request, state: State, caller: KeyHolder, name: str) -> TrainedEngine:
    """Say when it retrains by itself."""
    return await state.trained.set_retraining(
        caller.tenant, name, (await EngineChange.read(request)).retrain_after
    )


@router.delete("/{name}", status_code=204)
async def delete_engine(state: State, caller: KeyHolder, name: str) -> None:
    """Delete an engine, or with `@VERSION` one that is not live. Its jobs go on using it."""
    await state.trained.remove(caller.tenant, name)


@router.get("/{name}/report", **schemas.giving("text/html", "application/json"))
async def engine_report(
    request: Request,
    state: State,
    caller: KeyHolder,
    name: str,
    version: int | None = None,
    format: Literal["html", "json"] | None = None,  # noqa: A002
) -> Response:
    """The newest version's report, or another's. It is a page, unless `format` or `Accept` says JSON."""
    label, report = await state.trained.report(caller.tenant, _versioned(name, version))
    in_bulk_lane = state.engines.threads.bulk
    if format == "json" or (not format and request.headers.get("accept", "").startswith("application/json")):
        return Response(await in_bulk_lane(partial(reports.to_json, report)), media_type="application/json")
    html = await in_bulk_lane(partial(page.page, report, label))
    return Response(html, headers={"content-security-policy": _REPORT_POLICY}, media_type="text/html")


@router.get("/{name}/export", **schemas.giving(_ZIP))
async def export_engine(state: State, caller: KeyHolder, name: str, version: int | None = None) -> Response:
    """The live version, or another, as one file."""
    await ADMISSION.get().take_turn("files")
    return StreamingResponse(
        await state.trained.export(caller.tenant, _versioned(name, version)), media_type=_ZIP
    )


@router.post(
    "/{name}/import",
    status_code=201,
    openapi_extra=schemas.taking(None, {bodies.MULTIPART: schemas.in_form()}),
)
async def import_engine(request: Request, state: State, caller: KeyHolder, name: str) -> TrainedEngine:
    """Add an exported version. It goes live only if the engine has no live one."""
    checked_name(name)
    async with request_slot(state, caller.tenant), AsyncExitStack() as cleanup:
        await ADMISSION.get().take_turn("files")
        if bodies.media_type(request) != bodies.MULTIPART:
            forms.required_file(None)
        limit = bodies.Limit(state.settings.limits.unpacked, "an engine", "unpacked", "train a smaller base")
        upload, _ = await forms.from_multipart(request, limit, cleanup)
        async with while_connected(request):
            return await state.trained.import_(caller.tenant, name, forms.required_file(upload).file)


def _versioned(name: str, version: int | None) -> str:
    if version is not None and "@" in name:
        raise InputError("give the version once: after the name, or as version")
    return name if version is None else f"{name}@{version}"
