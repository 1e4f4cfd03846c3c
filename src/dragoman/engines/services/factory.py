"""From a service's settings to its component."""

from dataclasses import replace
from functools import partial
from typing import Any

from dragoman import languages
from dragoman.engines.engines import Engines
from dragoman.engines.services import python
from dragoman.engines.services.builtin import BuiltIn
from dragoman.engines.services.chat import Chat
from dragoman.engines.services.component import Component
from dragoman.engines.services.custom import Custom
from dragoman.engines.services.deployment import Workers
from dragoman.engines.services.programs import Program, Warden
from dragoman.engines.services.roles import ROLES
from dragoman.engines.services.untrusted import distrusted
from dragoman.engines.translation import combiners
from dragoman.engines.translation.detector import detector
from dragoman.errors import ModelError
from dragoman.flow import Audio, Emit, Inbox, Service
from dragoman.settings import Role, ServiceSettings

_CONTENT: dict[str, type] = {"text": str, "audio": Audio, "bytes": bytes}


def make(
    engines: Engines, workers: Workers, name: str, settings: ServiceSettings, given: Any = None
) -> Component:
    """A function that is `given` needs no importing."""
    if role := _built_in_role(settings):
        return BuiltIn(engines=engines.naming(settings.model), name=name, role=role)
    custom = _custom(engines, workers, name, settings, given)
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


def stand_in(engines: Engines, name: str, settings: ServiceSettings, offer: Any) -> Custom:
    """For a service that only workers run. It has the service's shape, as far as that is known."""

    async def call(inbox: Inbox[Any], emit: Emit[Any]) -> None:
        raise ModelError(f"{name} runs only on workers")

    role = settings.role or _built_in_role(settings) or ("translator" if settings.use == "chat" else None)
    role = role or (offer.role if offer and offer.role in ROLES else None)
    said = (offer.takes, offer.gives) if offer else (settings.input or "", settings.output or "")
    takes, gives = ROLES[role] if role else (_CONTENT.get(each) for each in said)
    service = Service(call, takes, gives)
    return Custom(engines=engines, name=name, service=service, whole=settings.use == "echo", role=role)


def _built_in_role(settings: ServiceSettings) -> Role | None:
    return next((role for role in ROLES if role == settings.use), None)


def _custom(engines: Engines, workers: Workers, name: str, settings: ServiceSettings, given: Any) -> Custom:
    if settings.python:
        found = given or python.imported(settings.python, settings.folder)
        return python.from_python(engines, name, found, settings.options, None if given else settings.python)
    custom = partial(Custom, engines=engines, name=name)
    if settings.xmlrpc:
        call = distrusted(name, workers.xmlrpc(name, settings.xmlrpc, settings.timeout))
        return custom(service=Service(call, engine=name), drafts=False)
    if settings.command:
        program = Program(name, settings, engines.kept(Warden, Warden), lanes=bool(engines.timeout))
        program.check()
        engines.kept(program, lambda: program)
        return custom(service=Service(program, program.takes, program.gives, name), drafts=False)
    match settings.use:
        case "echo":
            return python.echo(engines, name, settings.seconds)
        case "chat":
            service = Service(Chat(name, settings), str, str)
            return custom(service=service, role="translator", protected=True, drafts=False)
        case "detector":
            return custom(service=detector(engines))
    combine = combiners.by_voting if settings.use == "vote" else combiners.by_consensus
    return custom(service=combiners.combiner(combine, settings.weights))
