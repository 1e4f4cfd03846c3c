"""From a service's name and options to the thing itself."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self, get_args

from pydantic import ValidationError

from dragoman.engines import combiners, linked
from dragoman.engines.builtin import BuiltIn
from dragoman.engines.chat import Chat
from dragoman.engines.custom import Custom
from dragoman.engines.detector import detector
from dragoman.engines.loader import Engines
from dragoman.engines.programs import Program, Warden
from dragoman.engines.roles import ROLES
from dragoman.errors import SettingsError, suggestion
from dragoman.flow import Service
from dragoman.flow.service import kind
from dragoman.settings import Role, ServiceSettings
from dragoman.settings.files import explain
from dragoman.settings.services import DEFINING, KEYS, Use
from dragoman.text import languages

Component = BuiltIn | Custom

_BUILT_IN = {use: {"use": use} for use in get_args(Use)}
# Stands in the settings of a function that was given, and needs no importing.
_GIVEN = "given:function"


class Services:
    """Those that are `defined`, the built-ins, and those of other packages, in that order."""

    def __init__(self, engines: Engines, defined: Mapping[str, ServiceSettings]) -> None:
        self.engines = engines
        self.defined = defined

    def including(self, more: Mapping[str, ServiceSettings]) -> Self:
        return type(self)(self.engines, {**self.defined, **more})

    @property
    def names(self) -> list[str]:
        return list(
            dict.fromkeys([*(use for use in _BUILT_IN if use != "chat"), *self.defined, *linked.registered()])
        )

    def get(
        self, service: Any, options: Mapping[str, Any] | None = None, name: str | None = None
    ) -> Component:
        """`service` is a name or a function. With `options` it is one of its own, which is called `name`."""
        settings = self.settings(service, options or {})
        given = None if isinstance(service, str) else service
        called = name if name and (options or given) else str(service)
        if given:
            return self._make(called, settings, given)
        return self.engines.kept((called, repr(dict(settings))), lambda: self._make(called, settings))

    def settings(self, service: Any, options: Mapping[str, Any]) -> ServiceSettings:
        """Options override what the service's settings say. A function gets those that are no setting."""
        if not options and isinstance(service, str) and service in self.defined:
            return self.defined[service]
        base = {} if options.keys() & set(DEFINING) else self._definition(service)
        chosen = {**base, **options}
        if "python" in chosen:
            own = {key: chosen.pop(key) for key in options if key not in ("python", *KEYS["python"])}
            chosen["options"] = {**base.get("options", {}), **options.get("options", {}), **own}
        try:
            return ServiceSettings.model_validate(chosen)
        except ValidationError as error:
            raise SettingsError(explain(error, ServiceSettings, "option")) from None

    def _definition(self, service: Any) -> dict[str, Any]:
        if not isinstance(service, str):
            return {"python": _GIVEN}
        if service in self.defined:
            return self.defined[service].model_dump(exclude_defaults=True)
        if service in _BUILT_IN:
            return _BUILT_IN[service]
        if service in linked.registered():
            return {"python": linked.registered()[service]}
        hint = suggestion(service, self.names)
        hint = hint if hint.endswith("?") else f"{hint}, or define it as [services.{service}]"
        raise SettingsError(f"there is no service named {service}{hint}")

    def _make(self, name: str, settings: ServiceSettings, given: Any = None) -> Component:
        engines = self.engines
        if settings.use in ROLES:
            role = next(role for role in ROLES if role == settings.use)
            return BuiltIn(
                name, role, engines.naming(ROLES[role][0], settings.model) if settings.model else engines
            )
        if settings.python:
            found = given or linked.imported(settings.python, settings.folder)
            custom = linked.linked(engines, name, found, settings.options, None if given else settings.python)
        else:
            custom = _MAKERS[settings.kind](engines, name, settings)
        custom = replace(
            custom,
            role=settings.role or custom.role,
            languages=[languages.pair(each) or (languages.normalize(each),) for each in settings.languages],
            protected=custom.protected if settings.protect is None else settings.protect,
            drafts=custom.drafts if settings.drafts is None else settings.drafts,
        )
        if custom.role:
            check_role(custom, custom.role)
        return custom


def check_role(component: Component, role: Role) -> None:
    _, takes, gives = ROLES[role]
    if isinstance(component, Custom):
        its = component.service
        fits = (
            its.takes in (None, takes)
            and its.gives in (None, gives)
            and (takes is gives or not component.whole)
        )
    else:
        fits = component.role == role
    if not fits:
        raise SettingsError(
            f"{component.name} cannot be its {role}, which turns {kind(takes)} into {kind(gives)}"
        )


def _program(engines: Engines, name: str, settings: ServiceSettings) -> Custom:
    program = Program(name, settings, engines.kept(Warden, Warden), lanes=bool(engines.patience))
    program.check()
    engines.kept(program, lambda: program)
    return Custom(name, Service(program, program.takes, program.gives, name), drafts=False)


_MAKERS: dict[str, Callable[[Engines, str, ServiceSettings], Custom]] = {
    "command": _program,
    "echo": lambda engines, name, its: linked.echo(engines, name, its.seconds),
    "chat": lambda _, name, its: Custom(
        name, Service(Chat(name, its), str, str), role="translator", protected=True, drafts=False
    ),
    "consensus": lambda _, name, its: Custom(name, combiners.combiner(combiners.by_consensus, its.weights)),
    "vote": lambda _, name, its: Custom(name, combiners.combiner(combiners.by_voting, its.weights)),
    "detector": lambda engines, name, _: Custom(name, detector(engines)),
}
