"""A talk's plan as it is stored, so that any server can make it again."""

from dataclasses import asdict, replace
from typing import Any

from dragoman.errors import LanguageError
from dragoman.pipelines.lexicons.loading import Given, Lexicons
from dragoman.pipelines.plans.profiles import Plan, Profiles
from dragoman.pipelines.training.engines import TrainedEngines
from dragoman.store.talks import StoredTalk
from dragoman.text.vocabulary import MOST_ENTRIES


class TalkPlans:
    """As a job does, a talk keeps the versions of its engine, glossaries and memories that it began with."""

    def __init__(self, profiles: Profiles, lexicons: Lexicons, trained: TrainedEngines) -> None:
        self.profiles, self._lexicons, self._trained = profiles, lexicons, trained

    async def with_engine(self, plan: Plan) -> Plan:
        """The plan with the version of its engine that a new talk would keep."""
        return await self._trained.equip(plan, any_target=True)

    async def describe(self, plan: Plan, glossary: Given, memory: Given) -> dict[str, Any]:
        """The `task` of a new talk."""
        plan = await self.with_engine(plan)
        await self._trained.hold(plan)
        pins = await self._lexicons.pins(plan, glossary, memory)
        lexicon = (await self._lexicons.pinned(plan, pins)).lexicon
        if not plan.targets and lexicon and lexicon.serves_one_target:
            raise LanguageError(
                "the glossary or memory does not name its languages, so give the talk one target"
            )
        task: dict[str, Any] = {"profile": plan.profile, "source": plan.source, "targets": plan.targets}
        task |= {"vocabulary": plan.vocabulary[:MOST_ENTRIES], "lexicons": pins}
        if plan.trained:
            task["engine"] = asdict(plan.trained.version)
        return task

    def outline(self, talk: StoredTalk) -> Plan:
        """Its plan without what takes long to load: the glossaries and memories."""
        task = talk.task
        plan = self.profiles.open(task["source"], task["profile"])
        plan = replace(
            plan, tenant=talk.tenant, targets=tuple(task["targets"]), vocabulary=tuple(task["vocabulary"])
        )
        return self._trained.pinned(plan, task.get("engine"))

    async def whole(self, talk: StoredTalk) -> Plan:
        return await self._lexicons.pinned(self.outline(talk), talk.task["lexicons"])
