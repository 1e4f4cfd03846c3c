"""From a service's name and options to its deployment."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, get_args

from pydantic import ValidationError

from dragoman import languages
from dragoman.engines.engines import Engines
from dragoman.engines.services import python
from dragoman.engines.services.builtin import BuiltIn, detector
from dragoman.engines.services.chat import Chat
from dragoman.engines.services.component import Component
from dragoman.engines.services.custom import Custom
from dragoman.engines.services.deployment import Deployment, Workers
from dragoman.engines.services.programs.process import Warden
from dragoman.engines.services.programs.program import Program
from dragoman.engines.services.roles import ROLES
from dragoman.engines.services.untrusted import distrusted
from dragoman.engines.translation import combiners
from dragoman.errors import ModelError, SettingsError, suggestion
from dragoman.flow import Audio, Emit, Inbox, Service
from dragoman.settings import Role, ServiceSettings
from dragoman.settings.files import explain
from dragoman.settings.services import DEFINING, KEYS, PLACING, Use

# The settings that a caller may choose for a worker's service. The rest name things to run or to reach.
CALLERS_CHOICE = frozenset(
    {"model", "seconds", "weights", "role", "languages", "protect", "cache", "drafts", "options"}
)

_BUILT_IN = get_args(Use)
_CONTENT: dict[str, type] = {"text": str, "audio": Audio, "bytes": bytes}
_PYTHON_SETTINGS = ("python", "folder", *PLACING, *KEYS["python"])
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
            stand_in = self._stand_in(called, settings, self.workers.offer(service))
            return Deployment(stand_in, settings, None, wanted, self.workers)
        if settings.kind == "workers":
            raise SettingsError(f"give either {' or '.join(DEFINING)}")

        make = partial(self._component, called, settings, given)
        component = make() if given else self.engines.kept((called, repr(dict(settings))), make)
        order = python.imported(settings.order, settings.folder) if settings.order else None
        return Deployment(component, settings, order, wanted, self.workers)

    def _settings(self, service: Any, options: Mapping[str, Any]) -> ServiceSettings:
        """Options override what the service's settings say. A function gets those that are no setting."""
        base = {} if options.keys() & set(DEFINING) else self._definition(service, options)
        chosen = {**base, **options}
        if "python" in chosen or not chosen.keys() & set(DEFINING):
            known = _PYTHON_SETTINGS if "python" in chosen else ServiceSettings.model_fields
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
            return {"use": service, **own}
        if service in python.registered():
            return {"python": python.registered()[service], **own}
        declared = service in self.defined or options.get("where") == "workers"
        known = declared or self.workers.offer(service)
        if known or (self.wait_for_workers and self.workers.expects(service)):
            return {"where": "workers", **own}
        hint = suggestion(service, self.names)
        hint = hint if hint.endswith("?") else f"{hint}, or define it as [services.{service}]"
        raise SettingsError(f"there is no service named {service}{hint}")

    def _component(self, name: str, settings: ServiceSettings, given: Any) -> Component:
        if role := _built_in_role(settings):
            return BuiltIn(engines=self.engines.naming(settings.model), name=name, role=role)
        custom = self._custom(name, settings, given)
        custom = replace(
            custom,
            role=settings.role or custom.role,
            languages=[languages.pair(each) or (languages.normalize(each),) for each in settings.languages],
            protected=custom.protected if settings.protect is None else settings.protect,
            cached=custom.cached and settings.cache,
            drafts=custom.drafts if settings.drafts is None else settings.drafts,
        )
        if custom.role:
            custom.check_role(custom.role)
        return custom

    def _custom(self, name: str, settings: ServiceSettings, given: Any) -> Custom:
        engines = self.engines
        if settings.python:
            found = given or python.imported(settings.python, settings.folder)
            reference = None if given else settings.python
            return python.from_python(engines, name, found, settings.options, reference)
        custom = partial(Custom, engines=engines, name=name)
        if settings.xmlrpc:
            call = distrusted(name, self.workers.xmlrpc(name, settings.xmlrpc, settings.timeout))
            return custom(service=Service(call, engine=name), drafts=False)
        if settings.command:
            program = Program(name, settings, engines.kept(Warden, Warden), lanes=bool(engines.timeout))
            engines.kept(program, lambda: program)
            return custom(service=Service(program, program.takes, program.gives, name), drafts=False)
        match settings.use:
            case "echo":
                return python.echo(engines, name, settings.seconds)
            case "chat":
                service = Service(Chat(name, settings), str, str)
                return custom(
                    service=service, role="translator", protected=True, drafts=False, takes_terms=True
                )
            case "detector":
                return custom(service=detector(engines))
        combine = combiners.by_voting if settings.use == "vote" else combiners.by_consensus
        return custom(service=combiners.combiner(combine, settings.weights))

    def _stand_in(self, name: str, settings: ServiceSettings, offer: Any) -> Custom:
        """For a service that only workers run. It has the service's shape, as far as that is known."""

        async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
            raise ModelError(f"{name} runs only on workers")

        role = settings.role or ("translator" if settings.use == "chat" else _built_in_role(settings))
        role = role or (offer.role if offer and offer.role in ROLES else None)
        said = (offer.takes, offer.gives) if offer else (settings.input or "", settings.output or "")
        takes, gives = ROLES[role] if role else (_CONTENT.get(each) for each in said)
        service, whole = Service(call, takes, gives), settings.use == "echo"
        return Custom(engines=self.engines, name=name, service=service, whole=whole, role=role)


def _built_in_role(settings: ServiceSettings) -> Role | None:
    return next((role for role in ROLES if role == settings.use), None)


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
