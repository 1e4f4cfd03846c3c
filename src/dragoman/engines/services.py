"""From a service's name and options to its supply."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

from pydantic import ValidationError

from dragoman.engines import linked, making
from dragoman.engines.loader import Engines
from dragoman.engines.supply import Elsewhere, Supply
from dragoman.errors import SettingsError, suggestion
from dragoman.settings import ServiceSettings
from dragoman.settings.files import explain
from dragoman.settings.services import DEFINING, KEYS, PLACING, Use

# The settings that a caller may choose for a worker's service. The rest name things to run or to reach.
CALLERS_CHOICE = frozenset(
    {"model", "seconds", "weights", "role", "languages", "protect", "drafts", "options"}
)

_BUILT_IN = {use: {"use": use} for use in get_args(Use)}
# Stands in the settings of a function that was given, and needs no importing.
_GIVEN = "given:function"


@dataclass(frozen=True, slots=True)
class Services:
    """Those that are `defined`, the built-ins, those of other packages and those of workers, in that order.

    A worker is `hosting`, and runs each itself. If `hopeful`, a service's worker need not be there yet.
    """

    engines: Engines
    defined: Mapping[str, ServiceSettings]
    elsewhere: Elsewhere
    hosting: bool = False
    hopeful: bool = False

    def including(self, more: Mapping[str, ServiceSettings]) -> Self:
        return replace(self, defined={**self.defined, **more})

    @property
    def names(self) -> list[str]:
        built_in = (use for use in _BUILT_IN if use != "chat")
        return list(dict.fromkeys([*built_in, *self.defined, *linked.registered()]))

    def get(self, service: Any, options: Mapping[str, Any] | None = None, name: str | None = None) -> Supply:
        """`service` is a name or a function. With `options` it is one of its own, which is called `name`."""
        options = options or {}
        settings, given = self._settings(service, options), None if isinstance(service, str) else service
        chosen = {key: value for key, value in options.items() if key not in PLACING}
        called = name if name and (chosen or given) else str(service)
        wanted = None if self.hosting or given else _wanted(service, chosen, called, settings)
        if settings.where == "workers" and not self.hosting:
            if wanted is None:
                raise SettingsError(
                    "to run on workers, it must be defined in their settings, with all its options"
                )
            stand_in = making.stand_in(called, settings, self.elsewhere.offer(service))
            return Supply(stand_in, settings, None, wanted, self.elsewhere)
        if settings.kind == "workers":
            raise SettingsError(f"give either {' or '.join(DEFINING)}")

        def make() -> Any:
            return making.make(self.engines, self.elsewhere, called, settings, given)

        component = make() if given else self.engines.kept((called, repr(dict(settings))), make)
        order = linked.imported(settings.order, settings.folder) if settings.order else None
        return Supply(component, settings, order, wanted, self.elsewhere)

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
        if service in linked.registered():
            return {"python": linked.registered()[service], **own}
        declared = service in self.defined or options.get("where") == "workers"
        if declared or self.elsewhere.offer(service) or (self.hopeful and self.elsewhere.expects(service)):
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
