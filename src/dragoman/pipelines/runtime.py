"""What every kind of process builds from its settings: a command, the Python API, a server or a worker."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING, Self

from dragoman.engines.engines import Engines
from dragoman.engines.services.registry import ServiceRegistry
from dragoman.models import Progress
from dragoman.pipelines.lexicons.loading import Given, Lexicons
from dragoman.pipelines.plans.cluster import Cluster
from dragoman.pipelines.plans.profiles import Plan, Profiles
from dragoman.settings import Settings

if TYPE_CHECKING:
    from dragoman.pipelines.training.engines import TrainedEngines
    from dragoman.store import Database


class Runtime:
    """One process's engines, services, profiles and lexicons.

    One that is `serving` many callers has a bulk lane and a cache of sentences.
    """

    def __init__(
        self, settings: Settings, progress: Progress | None = None, *, serving: bool = False
    ) -> None:
        self.settings = settings
        cache_size = settings.server.cache if serving else 0
        self.engines = Engines(settings.models, progress, serving=serving, cache_size=cache_size)
        self.cluster = Cluster(settings.cluster, self.engines)
        self.services = ServiceRegistry(self.engines, settings.services, self.cluster)
        self.lexicons = Lexicons(settings.limits, self.engines.threads)

    @cached_property
    def profiles(self) -> Profiles:
        """Checked on first use. One file may serve every machine, and a worker need not have all it names."""
        return Profiles(self.settings, self.services)

    @cached_property
    def database(self) -> "Database":
        """Most commands never need it."""
        from dragoman.store import Database

        return self.engines.kept(Database, lambda: Database(self.settings.server.database))

    @cached_property
    def trained(self) -> "TrainedEngines":
        """Tenants' engines."""
        from dragoman.pipelines.training.engines import TrainedEngines

        self.engines.copies.prune()
        trained = TrainedEngines(self.database, self.engines, self.settings)
        self.cluster.read_part = trained.files.read
        return trained

    async def equip(
        self, plan: Plan, glossary: Given = None, memory: Given = None, *, any_target: bool = False
    ) -> Plan:
        """The plan with all that it names of its tenant's: a trained engine, glossaries and memories."""
        if plan.engine:
            plan = await self.trained.equip(plan, any_target=any_target)
        return await self.lexicons.equip(plan, glossary, memory)

    async def close(self) -> None:
        """Stop any download, and unload the models."""
        await self.cluster.close()
        await asyncio.to_thread(self.engines.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
