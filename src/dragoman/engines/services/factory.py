"""From a service's settings to its component."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dragoman import languages
from dragoman.engines.engines import Engines
from dragoman.engines.services import python
from dragoman.engines.services.builtin import BuiltIn
from dragoman.engines.services.chat import Chat
from dragoman.engines.services.custom import Custom
from dragoman.engines.services.deployment import Component, Workers
from dragoman.engines.services.programs import Program, Warden
from dragoman.engines.services.roles import ROLES
from dragoman.engines.services.untrusted import distrusted
from dragoman.engines.translation import combiners
from dragoman.engines.translation.detector import detector
from dragoman.errors import ModelError, SettingsError
from dragoman.flow import Audio, Emit, Inbox, Service
from dragoman.flow.service import kind
from dragoman.settings import Role, ServiceSettings

_CONTENT: dict[str, type] = {"text": str, "audio": Audio, "bytes": bytes}


def make(
    engines: Engines, workers: Workers, name: str, settings: ServiceSettings, given: Any = None
) -> Component:
    """A function that is `given` needs no importing."""
    if role := _built_in_role(settings):
        return BuiltIn(
            name, role, engines.naming(ROLES[role][0], settings.model) if settings.model else engines
        )
    if settings.python:
        found = given or python.imported(settings.python, settings.folder)
        custom = python.linked(engines, name, found, settings.options, None if given else settings.python)
    elif settings.xmlrpc:
        call = distrusted(name, workers.xmlrpc(name, settings.xmlrpc, settings.timeout))
        custom = Custom(name, Service(call, engine=name), drafts=False)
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


def stand_in(name: str, settings: ServiceSettings, offer: Any) -> Custom:
    """For a service that only workers run. It has the service's shape, as far as that is known."""

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        raise ModelError(f"{name} runs only on workers")

    role = settings.role or _built_in_role(settings) or ("translator" if settings.use == "chat" else None)
    role = role or (offer.role if offer and offer.role in ROLES else None)
    said = (offer.takes, offer.gives) if offer else (settings.input or "", settings.output or "")
    takes, gives = ROLES[role][1:] if role else (_CONTENT.get(each) for each in said)
    return Custom(name, Service(call, takes, gives), whole=settings.use == "echo", role=role)


def _built_in_role(settings: ServiceSettings) -> Role | None:
    return next((role for role in ROLES if role == settings.use), None)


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
    program = Program(name, settings, engines.kept(Warden, Warden), lanes=bool(engines.timeout))
    program.check()
    engines.kept(program, lambda: program)
    return Custom(name, Service(program, program.takes, program.gives, name), drafts=False)


_MAKERS: dict[str, Callable[[Engines, str, ServiceSettings], Custom]] = {
    "command": _program,
    "echo": lambda engines, name, its: python.echo(engines, name, its.seconds),
    "chat": lambda _, name, its: Custom(
        name, Service(Chat(name, its), str, str), role="translator", protected=True, drafts=False
    ),
    "consensus": lambda _, name, its: Custom(name, combiners.combiner(combiners.by_consensus, its.weights)),
    "vote": lambda _, name, its: Custom(name, combiners.combiner(combiners.by_voting, its.weights)),
    "detector": lambda engines, name, _: Custom(name, detector(engines)),
}
