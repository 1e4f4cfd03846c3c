"""From a service's name and options to its deployment."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, get_args

from pydantic import ValidationError

from dragoman.engines.engines import Engines
from dragoman.engines.services import factory, python
from dragoman.engines.services.deployment import Deployment, Workers
from dragoman.errors import SettingsError, suggestion
from dragoman.settings import ServiceSettings
from dragoman.settings.files import explain
from dragoman.settings.services import DEFINING, KEYS, PLACING, Use

# The settings that a caller may choose for a worker's service. The rest name things to run or to reach.
CALLERS_CHOICE = frozenset(
    {"model", "seconds", "weights", "role", "languages", "protect", "cache", "drafts", "options"}
)

_BUILT_IN = {use: {"use": use} for use in get_args(Use)}
# Stands in the settings of a function that was given, and needs no importing.
_GIVEN = "given:function"


@dataclass(frozen=True, slots=True)
class ServiceRegistry:
    """Looks up services by name: those `defined` in settings, then built-ins, plug-ins and workers' offers.

    `on_worker`, every service runs in this process. With `wait_for_workers`, a name that no worker offers
    yet is no error.
    """

    engines: Engines
    defined: Mapping[str, ServiceSettings]
    workers: Workers
    on_worker: bool = False
    wait_for_workers: bool = False

    def including(self, more: Mapping[str, ServiceSettings]) -> Self:
        return replace(self, defined={**self.defined, **more})

    @property
    def names(self) -> list[str]:
        built_in = (use for use in _BUILT_IN if use != "chat")
        return list(dict.fromkeys([*built_in, *self.defined, *python.registered()]))

    def get(
        self, service: Any, options: Mapping[str, Any] | None = None, name: str | None = None
    ) -> Deployment:
        """Find a service, given as a name or a function. `options` make a variant of it, called `name`."""
        options = options or {}
        settings = self._settings(service, options)
        given = None if isinstance(service, str) else service
        chosen = {key: value for key, value in options.items() if key not in PLACING}
        called = name if name and (chosen or given) else str(service)
        wanted = None if self.on_worker or given else _wanted(service, chosen, called, settings)
        if settings.where == "workers" and not self.on_worker:
            if wanted is None:
                raise SettingsError(
                    "to run on workers, it must be defined in their settings, with all its options"
                )
            stand_in = factory.stand_in(self.engines, called, settings, self.workers.offer(service))
            return Deployment(stand_in, settings, None, wanted, self.workers)
        if settings.kind == "workers":
            raise SettingsError(f"give either {' or '.join(DEFINING)}")

        make = partial(factory.make, self.engines, self.workers, called, settings, given)
        component = make() if given else self.engines.kept((called, repr(dict(settings))), make)
        order = python.imported(settings.order, settings.folder) if settings.order else None
        return Deployment(component, settings, order, wanted, self.workers)

    def _settings(self, service: Any, options: Mapping[str, Any]) -> ServiceSettings:
        """Options override what the service's settings say. A function gets those that are no setting."""
        base = {} if options.keys() & set(DEFINING) else self._definition(service, options)
        chosen = {**base, **options}
        if "python" in chosen or not chosen.keys() & set(DEFINING):
            known = (
                ("python", "folder", *PLACING, *KEYS["python"])
                if "python" in chosen
                else ServiceSettings.model_fields
            )
            own = {key: chosen.pop(key) for key in options if key not in known}
            chosen["options"] = {**base.get("options", {}), **options.get("options", {}), **own}
        try:
            return ServiceSettings.model_validate(chosen)
        except ValidationError as error:
            raise SettingsError(explain(error, ServiceSettings, "option")) from None

    def _definition(self, service: Any, options: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(service, str):
            return {"python": _GIVEN}
        own = self.defined[service].model_dump(exclude_defaults=True) if service in self.defined else {}
        if own.keys() & set(DEFINING):
            return own
        if service in _BUILT_IN:
            return {**_BUILT_IN[service], **own}
        if service in python.registered():
            return {"python": python.registered()[service], **own}
        declared = service in self.defined or options.get("where") == "workers"
        if (
            declared
            or self.workers.offer(service)
            or (self.wait_for_workers and self.workers.expects(service))
        ):
            return {"where": "workers", **own}
        hint = suggestion(service, self.names)
        hint = hint if hint.endswith("?") else f"{hint}, or define it as [services.{service}]"
        raise SettingsError(f"there is no service named {service}{hint}")


def _wanted(
    service: str, options: Mapping[str, Any], called: str, settings: ServiceSettings
) -> tuple[str, dict[str, Any]] | None:
    """How a worker is asked for it, if one can be."""
    if options.keys() & set(DEFINING):
        return (service, {}) if settings.where == "workers" else None
    if settings.where == "local" or not is_callers_choice(options):
        return None
    try:
        return service, json.loads(json.dumps({"options": options, "called": called} if options else {}))
    except (TypeError, ValueError):
        return None


def is_callers_choice(options: Mapping[str, Any]) -> bool:
    return not (options.keys() & ServiceSettings.model_fields.keys()) - CALLERS_CHOICE
