"""A channel's settings, checked when the server starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dragoman.errors import SettingsError
from dragoman.pipelines.broadcasts.addresses import given_url
from dragoman.pipelines.plans.profiles import Plan, Profiles, blaming_setting
from dragoman.queues.webhooks import allowed_addresses
from dragoman.settings import ChannelSettings, Settings
from dragoman.store.transcripts.lines import SpokenLine
from dragoman.text.search.query import mentions
from dragoman.text.search.words import words


@dataclass(frozen=True, slots=True)
class ChannelPlan:
    name: str
    settings: ChannelSettings
    plan: Plan

    @property
    def key(self) -> tuple[str, str]:
        return self.settings.tenant, self.name

    @property
    def task(self) -> dict[str, Any]:
        """What its tenant is shown of its settings."""
        return {"source": self.plan.source, "target": self.plan.targets, "keywords": self.settings.keywords}

    def keywords_in(self, line: SpokenLine) -> Sequence[str]:
        """Those that the line has, as it was heard or in a translation."""
        versions = line.versions()
        return [
            keyword
            for keyword in dict.fromkeys(self.settings.keywords)
            if any(mentions(text, language, keyword) for language, text in versions)
        ]


async def checked(settings: Settings, profiles: Profiles) -> list[ChannelPlan]:
    found = []
    for name, own in settings.channels.items():
        with blaming_setting(f"channels.{name}.url"):
            given_url(own.url)
        for key in ("on_keyword", "on_failure"):
            with blaming_setting(f"channels.{name}.{key}"):
                if url := getattr(own, key):
                    await allowed_addresses.vet(url, settings.webhooks.allow)
        if not all(map(words, own.keywords)):
            raise SettingsError(f"channels.{name}.keywords: each needs a word or a number")
        with blaming_setting(f"channels.{name}"):
            plan = profiles.plan(own.target, own.source, own.profile, tenant=own.tenant, needs_target=False)
            plan.require_routes(speech=True)
        # At a model it has a line of its own, and so does not wait behind all of its tenant's jobs.
        found.append(ChannelPlan(name, own, replace(plan, turn=f"{own.tenant}/channels")))
    return found
