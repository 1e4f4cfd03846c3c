"""Services and models that are written in Python: given, imported, or registered by another package."""

import inspect
import pkgutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from dragoman.engines.engines import Engines
from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.runtime.model_pool import Recipe
from dragoman.engines.services.custom import Custom
from dragoman.errors import ModelError, SettingsError, suggestion
from dragoman.flow import Emit, Inbox, Message, Service
from dragoman.flow.model import DeclaredModel

_LANGUAGES = ("source", "target")


@cache
def registered() -> dict[str, str]:
    """Where each service of the installed packages is. None is imported until it is named."""
    return {
        each.name: f"{each.module}:{each.attr}" for each in metadata.entry_points(group="dragoman.services")
    }


def imported(reference: str, folder: Path | None = None) -> Any:
    """A module that is not installed may lie in `folder`, beside the file that names it."""
    module = reference.partition(":")[0].partition(".")[0]
    is_beside = folder and ((folder / f"{module}.py").exists() or (folder / module).is_dir())
    if is_beside and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:
        raise SettingsError(f"cannot import {reference} ({error!r})") from None


def from_python(
    engines: Engines, name: str, found: Any, options: Mapping[str, Any], reference: str | None = None
) -> Custom:
    """A function or a class as a component. A model's process in the bulk lane imports its `reference`."""
    its = _declared(found, reference or name)
    languages = _check_options(its, options, reference or name)
    if isinstance(its, Service):
        if languages:
            raise SettingsError(f"{reference or name} finds its {languages[0]} in each message's meta")
        call = partial(its.call, **options) if options else its.call
        service = replace(its, call=call, engine=name)
        return Custom(engines=engines, name=name, service=service, timeout=engines.timeout)

    @cache
    def engine(*codes: str | None) -> Engine[Any, Any]:
        chosen = {**options, **dict(zip(languages, codes, strict=True))}
        recipe: Recipe[Any, Any] = Recipe(
            name=name,
            key=(name, reference or id(its.call), repr(chosen)),
            build=partial(_build, name, reference or its, chosen),
            limit=its.batch,
            workers=its.workers,
            memory=its.megabytes << 20,
        )
        return engines.lanes.of_recipe(recipe)

    def engine_if_known(source: str | None, target: str | None) -> Engine[Any, Any] | None:
        codes = [{"source": source, "target": target}[each] for each in languages]
        return engine(*codes) if all(codes) else None

    call = _serving(lambda message: engine(*map(message.meta.get, languages)))
    service = Service(call, its.takes, its.gives, name)
    return Custom(engines=engines, name=name, service=service, engine=engine_if_known)


def echo(engines: Engines, name: str, seconds: float) -> Custom:
    """Gives its input back after holding each item. It stands in for a model when trying a set-up out."""

    def hold(items: list[Any]) -> list[Any]:
        time.sleep(seconds)
        return items

    live, bulk = (
        Recipe(
            name=name, key=(name, seconds, bulk), build=lambda: hold, bulk=bulk, limit=1 if seconds else 256
        )
        for bulk in (False, True)
    )
    engine = Engine(live, bulk, engines.pool)
    service: Service[Any, Any] = Service(_serving(lambda _: engine), engine=name)
    return Custom(
        engines=engines, name=name, service=service, engine=lambda *_: engine, whole=True, cached=False
    )


def _serving(engine: Callable[[Message[Any]], Engine[Any, Any]]) -> Callable[..., Any]:
    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        async for message in inbox:
            await emit(await engine(message).serving(message)(message.content))

    return call


def _build(
    name: str, found: str | DeclaredModel, options: Mapping[str, Any]
) -> Callable[[list[Any]], Sequence[Any]]:
    try:
        its = pkgutil.resolve_name(found) if isinstance(found, str) else found
        return (its if isinstance(its, DeclaredModel) else DeclaredModel(its)).build(**options)
    except Exception as error:
        raise ModelError(f"cannot load {name}: {error!r}") from error


def _declared(found: Any, name: str) -> Service[Any, Any] | DeclaredModel:
    if isinstance(found, Service | DeclaredModel):
        return found
    if not callable(found):
        raise SettingsError(f"{name} is not a function")
    is_async = inspect.iscoroutinefunction(found) or inspect.iscoroutinefunction(type(found).__call__)
    return Service(found) if is_async else DeclaredModel(found)


def _check_options(
    its: Service[Any, Any] | DeclaredModel, options: Mapping[str, Any], name: str
) -> list[str]:
    """Return the languages that it needs to be told."""
    given = ["inbox", "emit"]
    if not isinstance(its, Service):
        given = [] if inspect.isclass(its.call) else ["items"]
    shapes = "an async function of (inbox, emit), or a plain function from a list to a list"
    if inspect.isasyncgenfunction(its.call):
        raise SettingsError(f"{name} yields its results; await emit(...) instead")
    try:
        signature = inspect.signature(its.call)
        taken = signature.bind_partial(*given).arguments
    except (TypeError, ValueError):
        raise SettingsError(f"{name} must be {shapes}") from None
    rest = [each for each in signature.parameters.values() if each.name not in taken]
    named = [each for each in rest if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    known, takes_any = [each.name for each in named], any(each.kind == each.VAR_KEYWORD for each in rest)
    for option in options:
        if option not in known and not takes_any:
            raise SettingsError(f"{name} has no option {option}{suggestion(option, known)}")
    needed = [each.name for each in named if each.default is each.empty and each.name not in options]
    if lacking := [each for each in needed if each not in _LANGUAGES]:
        raise SettingsError(f"{name} needs the option {lacking[0]}; beside its options, it must be {shapes}")
    return needed
