"""The services that a worker offers, and how a caller's request becomes one of them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dragoman.engines.services.deployment import Deployment
from dragoman.engines.services.registry import is_callers_choice
from dragoman.engines.services.roles import ROLES
from dragoman.engines.trained import PinnedVersion, ReadPart
from dragoman.errors import GraphError, InputError, ModelError, SettingsError, suggestion
from dragoman.flow import Service
from dragoman.flow.service import kind
from dragoman.pipelines.plans import preload
from dragoman.pipelines.plans.profiles import Profiles
from dragoman.pipelines.runtime import Runtime

log = logging.getLogger(__name__)


class Host:
    """A worker's services: those `names`, or else all that can run here and need not stay with a caller."""

    def __init__(self, runtime: Runtime, names: Sequence[str]) -> None:
        self._settings, self._engines, self._named = runtime.settings, runtime.engines, bool(names)
        self.cluster = runtime.cluster
        self._services = replace(runtime.services, on_worker=True)
        # One file may serve every machine, and its profiles are the servers' business.
        bare = runtime.settings.model_copy(update={"profiles": {}, "services": {}})
        self._bare = Profiles(bare, replace(runtime.services, defined={}))
        self.deployments: dict[str, Deployment] = {}
        for name in names or self._services.names:
            try:
                deployment = self._services.get(name)
            except InputError as error:
                if names:
                    raise SettingsError(f"--service {name}: {error}") from None
                log.warning("Not offering %s: %s", name, error)
                continue
            if names or deployment.settings.where != "local":
                self.deployments[name] = deployment

    def offers(self) -> list[dict[str, Any]]:
        def offer(name: str, deployment: Deployment) -> dict[str, Any]:
            its = deployment.component
            served = self._engines.offered if its.finds_models else [*map(">".join, its.languages)]
            takes, gives = map(kind, its.contents)
            return {"name": name, "role": its.role, "takes": takes, "gives": gives, "languages": served}

        return [offer(*each) for each in self.deployments.items()]

    async def load(self) -> None:
        """What `models.preload` asks of the engines here, and the models of services that were named."""
        wanted, profiles = self._settings.models.preload, self._settings.profiles
        if isinstance(wanted, list):
            pairs = {
                name: [f"{its.source or 'en'}-{to}" for to in its.target] for name, its in profiles.items()
            }
            wanted = [
                each
                for name in wanted
                for each in pairs.get(name, [name])
                if _engine_of(each) in self.deployments
            ]
        await preload.at_start(self._bare, wanted)
        if self._named:
            for deployment in self.deployments.values():
                for engine in await deployment.prepare(deployment.component.role, None, None):
                    await engine.load()

    def bind(self, name: str, request: Mapping[str, Any], read: ReadPart | None = None) -> Service[Any, Any]:
        if name not in self.deployments:
            raise ModelError(f"this worker does not offer {name[:64]}{suggestion(name, self.deployments)}")
        deployment, options = self.deployments[name], request.get("options")
        if options:
            if not is_callers_choice(options):
                raise GraphError(
                    "a caller cannot choose what a worker runs or reaches; define it in the worker's settings"
                )
            deployment = self._services.get(name, options, str(request["called"]))
        if pin := request.get("trained"):
            if not (read and deployment.is_trainable):
                raise GraphError(f"{name} cannot run a trained engine here")
            deployment = deployment.using(self._engines.copies.using(PinnedVersion(**pin), read))
        role, its = request.get("role") or deployment.component.role, deployment.component
        source, target = (
            code and self._engines.language(code) for code in map(request.get, ("source", "target"))
        )
        if role:
            its.check_role(role)
        if role == "translator" and not target:
            raise GraphError(f"{name} needs a target language")
        return deployment.bind(role, source, target, request.get("own") or {})


def _engine_of(preloaded: str) -> str:
    return preloaded.partition(":")[0] if preloaded.partition(":")[0] in ROLES else "translator"
