"""The one shape of whatever can stand in a graph's node: a built-in engine, or the operator's own service."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dragoman import languages
from dragoman.engines.engines import Engines
from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.services.roles import ROLES
from dragoman.engines.translation.translator import Leg, translator_service
from dragoman.errors import LanguageError, SettingsError
from dragoman.flow import Service
from dragoman.flow.service import kind
from dragoman.models.routes import routes
from dragoman.settings import Role

Served = Sequence[Sequence[str]]
"""Codes such as ("en",) and pairs such as ("es", "en"). None at all means every language."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Component(ABC):
    """A service that has been found and set up, but not yet given its languages.

    One that takes `whole` texts is a stand-in for a model, and is given everything as it is.
    """

    engines: Engines
    name: str
    role: Role | None = None
    languages: Served = ()
    drafts: bool = True
    whole: bool = False

    finds_models = False
    """Whether it takes a model from the library for each language, which may then have to be downloaded."""

    @property
    @abstractmethod
    def contents(self) -> tuple[type | None, type | None]:
        """What it takes and gives, as far as it says."""

    @abstractmethod
    async def route(self, source: str | None, target: str) -> Sequence[Leg]:
        """How it gets from one language to another, as a translator."""

    @abstractmethod
    async def prepare(self, source: str | None, target: str | None) -> list[Engine[Any, Any]]:
        """Get the models that it will use, as far as the languages are known."""

    @abstractmethod
    def adapt(self, role: Role | None, source: str | None, target: str | None) -> Service[Any, Any]:
        """Its service as a recogniser, as a voice, or with no role."""

    def bind(self, role: Role | None, source: str | None, target: str | None) -> Service[Any, Any]:
        if role == "translator" and target:
            return translator_service(self, self.engines, target)
        return self.adapt(role, source, target)

    def require(self, *needed: str | None) -> None:
        """Raise unless it serves a language, or a pair. None stands for one that is not known yet."""
        if not can_serve(self.languages, needed):
            served = ", ".join(map("-".join, self.languages))
            asked = "-".join(each or "any" for each in needed)
            raise LanguageError(f"{self.name} serves only {served}, not {asked}")

    def check_role(self, role: Role) -> None:
        takes, gives = ROLES[role]
        fits = self.contents[0] in (None, takes) and self.contents[1] in (None, gives)
        if not fits or (self.whole and takes is not gives):
            raise SettingsError(
                f"{self.name} cannot be its {role}, which turns {kind(takes)} into {kind(gives)}"
            )


def can_serve(served: Served, needed: Sequence[str | None]) -> bool:
    """As `languages.serves`, but a pair may also need no translating, or go through English."""
    if len(needed) == 2 and needed[0] and needed[1]:
        return bool(routes(needed[0], needed[1], lambda *pair: languages.serves(served, pair)))
    return languages.serves(served, needed)
