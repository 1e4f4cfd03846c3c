"""From what a caller asks for, a profile or bare languages, to a plan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

from dragoman import languages
from dragoman.engines.engines import Engines
from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.services.custom import Custom
from dragoman.engines.services.registry import ServiceRegistry
from dragoman.engines.services.roles import ROLES
from dragoman.engines.trained import VersionInUse
from dragoman.errors import InputError, LanguageError, SettingsError, TooLarge, UnknownProfile
from dragoman.flow import Node, Urgency
from dragoman.flow.meta import Meta
from dragoman.pipelines.arguments import SpeakerOptions, check_alternatives, vocabulary_in
from dragoman.pipelines.descriptors import reading
from dragoman.pipelines.descriptors.binding import ResolvedNode, members
from dragoman.pipelines.descriptors.stages import Stage, stages
from dragoman.settings import LimitSettings, ProfileSettings, Role, Settings
from dragoman.text import vocabulary
from dragoman.text.details import WANTED, Wanted
from dragoman.text.lexicons.lexicon import Lexicon

LexiconKind = Literal["glossary", "memory"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """One piece of work's languages, and the stage that fills each of the three roles."""

    engines: Engines
    recognizer: Stage
    translator: Stage
    voice: Stage
    profile: str | None = None
    source: str | None = None
    targets: tuple[str, ...] = ()
    """Locales, which may have a region. No model or service is told of that: see `regions.py`."""
    limits: LimitSettings = field(default_factory=LimitSettings)
    wanted: Sequence[tuple[LexiconKind, str | Path]] = ()
    """The profile's glossary and memory, as files or as stored names. `Lexicons` makes them its `lexicon`."""
    lexicon: Lexicon | None = None
    one_target: bool = False
    """Whether the profile itself has exactly one."""
    tenant: str = ""
    turn: str | None = None
    """The line that its bulk work joins at a model, if not its tenant's."""
    alternatives: int = 0
    """How many other translations of each text are wanted."""
    vocabulary: tuple[str, ...] = ()
    """Names and rare words that its speakers may say."""
    speakers: SpeakerOptions | None = None
    """Set if a recording's speakers are to be told apart."""
    context: str | None = None
    """Where its texts are used, for a memory to choose by. A document's unit has its own."""

    engine: str | None = None
    """The trained engine that is wanted, which `TrainedEngines` makes its `trained` version."""
    profiles_engine: str | None = None
    trained: VersionInUse | None = None

    def using(self, trained: VersionInUse) -> Self:
        """The plan with a trained version in place of the library's model for that pair."""
        if not self.translator.is_trainable:
            raise InputError("a trained engine needs the built-in translator, and this profile has another")
        members = [
            replace(each, deployment=each.deployment.using(trained)) if each.deployment.is_trainable else each
            for each in self.translator.members
        ]
        return replace(self, translator=replace(self.translator, members=members), trained=trained)

    def expecting(self, entries: str | Sequence[str] | None) -> Self:
        """The plan with a caller's vocabulary before its own."""
        given = vocabulary.checked([entries] if isinstance(entries, str) else entries or ())
        return replace(self, vocabulary=tuple(dict.fromkeys((*given, *self.vocabulary))))

    def context_of(self, name: str | None = None) -> str | None:
        """The context of a text that may have a `name`. None if it makes no difference to the memories."""
        return self.lexicon.known_context(name or self.context) if self.lexicon else None

    def meta(self, urgency: Urgency) -> Meta:
        """The metadata with which its inputs enter a graph."""
        return {"urgency": urgency, "tenant": self.tenant, "turn": self.turn}

    def meta_for_results(self, urgency: Urgency, *, links: bool = False) -> dict[str, Any]:
        """The same, asking translators for the details that a `Result` has, and perhaps for `links`."""
        return {**self.meta(urgency), WANTED: Wanted(self.alternatives, links)}

    @property
    def languages(self) -> tuple[str, ...]:
        """The targets without their regions."""
        return tuple(dict.fromkeys(map(languages.normalize, self.targets)))

    @property
    def effort(self) -> int:
        """About how many times the usual work a text takes. Alternatives have a wide search of their own."""
        return 1 + self.alternatives

    @property
    def takes_whole_texts(self) -> bool:
        """Whether its translator is given each text as it is, and not cut into sentences."""
        return bool(self.translator.component and self.translator.component.whole)

    @property
    def bare_engine(self) -> Engine[str, Any] | None:
        """The model of `echo`, if texts can go straight to it: a graph would cost far more than it does."""
        deployment = self.translator.members[0].deployment
        if not self.takes_whole_texts or self.lexicon or deployment.order or deployment.shared:
            return None
        its = deployment.component
        return (
            its.engine(None, None)
            if isinstance(its, Custom) and not (its.protected or its.languages)
            else None
        )

    def require_routes(self, *, speech: bool) -> None:
        """Raise unless a model is known for every target. `speech` can also reach them through English."""
        if not (translator := self.translator.component) or not translator.finds_models:
            return
        for target in self.languages:
            if not (speech and self.recognizer.finds_models and translator.engines.covers("en", target)):
                translator.require(self.source or "en", target)


class Profiles:
    """Every service and profile is checked when this is made, so that a mistake shows at the start."""

    def __init__(self, settings: Settings, services: ServiceRegistry) -> None:
        self._engines, self._limits = services.engines, settings.limits
        self._waiting_for_workers = replace(services, wait_for_workers=True)
        for name in settings.services:
            with blaming_setting(f"services.{name}"):
                services.get(name)
        self._bare = self._build(ProfileSettings())
        self.named: dict[str, Plan] = {}
        for name, profile in settings.profiles.items():
            with blaming_setting(f"profiles.{name}"):
                self.named[name] = replace(self._build(profile), profile=name)

    def plan(
        self,
        target: str | Sequence[str] | None,
        source: str | None = None,
        profile: str | None = None,
        *,
        tenant: str = "",
        alternatives: int = 0,
        engine: str | None = None,
        needs_target: bool = True,
    ) -> Plan:
        """A caller may fill in what the profile leaves open, and choose among its targets."""
        check_alternatives(alternatives)
        base = self.open(source, profile, engine)
        if needs_target and not (target or base.targets or base.engine):
            raise InputError("say what to translate into: give a target language, or a profile that has one")
        targets = self.targets(target) if target else base.targets
        if base.targets:
            targets = tuple(dict.fromkeys(_among(base.targets, each) for each in targets))
        return _checked(replace(base, targets=targets, tenant=tenant, alternatives=alternatives))

    def open(self, source: str | None = None, profile: str | None = None, engine: str | None = None) -> Plan:
        """A plan that need not have a target."""
        base = self._find(profile) if profile else self._bare
        source = named_language(self._engines, source)
        if source and base.source and source != base.source:
            raise LanguageError(f"this profile translates only from {base.source}")
        return replace(base, source=source or base.source, engine=engine or base.engine)

    def _find(self, name: str) -> Plan:
        if name in self.named:
            return self.named[name]
        if pair := languages.pair(name):
            source = named_language(self._engines, pair[0])
            return replace(self._bare, source=source, targets=self.targets(pair[1]))
        known = f"one of {', '.join(self.named)}" if self.named else "settings that have it (--config)"
        raise UnknownProfile(
            f"unknown profile {name[:64]!r}; use {known}, or a pair of languages such as en-de"
        )

    def _build(self, profile: ProfileSettings) -> Plan:
        source, target = profile.source, profile.target
        own: dict[Role, Stage] = {}
        if profile.graph:
            descriptor = reading.read(profile.graph)
            found = members(descriptor, self._waiting_for_workers)
            with descriptor.places.blaming():
                own = stages(descriptor.graph, found)
            source, target = source or descriptor.source, target or [*filter(None, [descriptor.target])]
        for role in ROLES:
            name = getattr(profile, role)
            if role not in own:
                deployment = self._waiting_for_workers.get(name)
                deployment.component.check_role(role)
                own[role] = Stage(role, [ResolvedNode(Node(name, name), deployment, role, {})])
            elif name != role:
                raise SettingsError(f"its graph has a {role} already; remove {role} from the profile")
        wanted = [(kind, given) for kind in get_args(LexiconKind) for given in getattr(profile, kind)]
        for kind, given in wanted:
            if isinstance(given, Path) and not given.is_file():
                raise SettingsError(f"there is no file {given} for its {kind}")
        plan = Plan(
            engines=self._engines,
            limits=self._limits,
            wanted=wanted,
            vocabulary=vocabulary_in(profile.vocabulary),
            engine=profile.engine,
            profiles_engine=profile.engine,
            one_target=len(target) == 1,
            source=named_language(self._engines, source),
            targets=self.targets(target) if target else (),
            recognizer=own["recognizer"],
            translator=own["translator"],
            voice=own["voice"],
        )
        if profile.engine and not plan.translator.is_trainable:
            raise SettingsError("a trained engine needs the built-in translator; remove one of the two")
        return _checked(plan)

    def targets(self, names: str | Sequence[str]) -> tuple[str, ...]:
        """The locales of languages that are on offer."""
        listed = names if isinstance(names, str) else ",".join(names)
        if listed.count(",") + 1 > self._limits.targets:
            raise TooLarge(f"there may be at most {self._limits.targets} target languages (limits.targets)")
        locales = languages.locales(names)
        for each in locales:
            self._engines.language(each)
        return tuple(locales)


def _among(offered: Sequence[str], target: str) -> str:
    """A profile serves any region of its targets. One that names none gets the profile's own."""
    if not (own := languages.nearest(target, offered)):
        raise LanguageError(f"this profile translates only into {', '.join(offered)}")
    return own if languages.includes(target, own) else target


def named_language(engines: Engines, name: str | None) -> str | None:
    """A language's code, or None if it is to be detected."""
    return None if not name or name.lower() == "auto" else engines.language(name)


def _checked(plan: Plan) -> Plan:
    """A translator that names its languages must serve these. A graph may have other ways."""
    if (translator := plan.translator.component) and translator.languages:
        for target in plan.languages:
            translator.require(plan.source, target)
    return plan


@contextmanager
def blaming_setting(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise SettingsError(f"{name}: {error}") from None
