"""Choosing a model for each need, and keeping to that choice."""

import copy
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from cachetools import TTLCache

from dragoman import languages
from dragoman.errors import InputError, LanguageError, SettingsError
from dragoman.models import catalogue, origins
from dragoman.models.catalogue import ModelListing, Preference
from dragoman.models.chooser import Chooser
from dragoman.models.failures import CONNECT, HubUnreachable, Unusable
from dragoman.models.installer import Installer
from dragoman.models.model import AnyModel, ToInstall
from dragoman.models.need import Need
from dragoman.models.routes import routes
from dragoman.models.storage.folder import Progress, Storage
from dragoman.models.storage.outage import Outage
from dragoman.models.storage.records import USUAL_QUALITY, Contents
from dragoman.settings import ModelSettings

log = logging.getLogger("dragoman.models")


class Library:
    """The models in one folder. Every method blocks; any number of threads and processes may call them.

    `device` finds what "auto" stands for. It is called only when a model has to be chosen.
    """

    def __init__(
        self,
        folder: Path,
        settings: ModelSettings,
        progress: Progress | None = None,
        device: Callable[[], str] = lambda: "cpu",
    ) -> None:
        hub_is_off = os.environ.get("HF_HUB_OFFLINE", "").lower() in {"1", "on", "true", "yes"}
        self._offline = settings.offline or hub_is_off
        # A device changes the order of a pair's models, and never which they are.
        self.preference = Preference(settings.quality, mirror=settings.mirror != "none")
        # One that is named need not be here: the models may be for export.
        self._device = device if settings.device == "auto" else lambda: settings.device
        self._overrides = _overrides(settings)
        self._storage = Storage(folder.absolute(), progress)
        self._installer = Installer(self._storage, settings)
        self._chooser = Chooser(self._installer, Outage(self._storage.folder, settings.mirror))
        # Choices that last only as long as this object: made without the network, or on a read-only folder.
        self._provisional: dict[Need, str | None] = {}
        self._repaired: TTLCache[str, bool] = TTLCache(1000, 600)

    def get(self, need: Need, named: str | None = None) -> AnyModel:
        """The model `named` here or in the settings, else the one chosen before, else the best to be had."""
        if named and not catalogue.may_serve(named, need):
            raise LanguageError(f"{named} is not a model for {need}")
        with self._storage.working():
            if named:
                return self._configured(need, named, "its service's model")
            return self._model(need, afresh=False)

    def pull(self, need: Need) -> AnyModel:
        """Choose again from the top. If the hub cannot be reached, this fails and the old choice stands."""
        with self._storage.working():
            return self._model(need, afresh=True)

    def route(self, source: str, target: str, *, afresh: bool = False) -> list[AnyModel]:
        """The models for the best of `routes` that can be had. `afresh` chooses them as `pull` does."""
        ways = routes(source, target, self.has_pair)
        direct = Need.translator(source, target)
        if ways and not ways[0]:
            return []
        with self._storage.working():
            if not ways or len(ways[-1]) < 2 or self._override(direct):
                return [self._model(direct, afresh)]
            failure: Unusable | HubUnreachable | None = None
            known_to_pivot = self._chosen().get(direct, "") is None
            if len(ways) > 1 and (afresh or not known_to_pivot):
                try:
                    return [self._model(direct, afresh)]
                except (Unusable, HubUnreachable) as error:
                    if afresh and isinstance(error, HubUnreachable):
                        raise
                    failure = error
            # The last leg first: if it cannot be had, nothing has been downloaded in vain.
            legs = [self._model(Need.translator(*pair), afresh) for pair in reversed(ways[-1])][::-1]
            if failure and self._settle(direct, None, for_good=isinstance(failure, Unusable)):
                log.info("Going through English for %s, because no direct model could be had", direct)
            return legs

    def pull_all(self) -> list[AnyModel]:
        """Choose again for every need that has been met so far, with any quality."""
        pulled = []
        with self._storage.working():
            met = [
                need for chosen in (*self._storage.chosen().values(), self._provisional) for need in chosen
            ]
            for need in dict.fromkeys(met):
                if need.source and need.target:
                    if routes(need.source, need.target, self.has_pair):
                        pulled += self.route(need.source, need.target, afresh=True)
                elif self.covers(need):
                    pulled.append(self.pull(need))
        return pulled

    def without_downloads(self) -> Self:
        """A view that has only what is installed, and whose choices bind nobody else."""
        view = copy.copy(self)
        view._offline, view._provisional = True, dict(self._provisional)
        return view

    def is_whole(self, model: AnyModel) -> bool:
        """Whether its files are there, with the sizes that they were installed with."""
        if model.path == self._storage.path(model.name):
            return self._storage.find(model.name) is not None
        return catalogue.needs_no_download(model.name) or model.path.exists()

    def repair(self, model: AnyModel) -> None:
        """Fetch again a model that looks whole and does not load. Its files stay until the new have passed.

        The cause may lie elsewhere, so this is done at most every ten minutes.
        """
        if not self._storage.find(model.name):
            self._repaired[model.name] = True  # It is about to be fetched like any that is not installed.
        if model.name in self._repaired or model.imported:
            return
        with self._storage.working(), suppress(Unusable):
            origin = origins.locate(self._override(model.need) or model.name)
            if isinstance(origin, ToInstall) and origin.name == model.name:
                log.warning("Fetching %s again, since it does not load", model.name)
                with suppress(HubUnreachable):
                    self._installer.reinstall(model.need, origin, offline=self._offline)
                    self._repaired[model.name] = True

    def recognition(self, language: str | None, device: str, *, live: bool) -> Need:
        """What is needed to hear a language. This does not block."""
        if language and self._override(own := Need.recognizer(language)):
            return own
        if self._override(Need.recognizer()):
            return Need.recognizer()
        return Need.recognizer(grade=replace(self.preference, device=device).hearing(language, live=live))

    def recognitions(self, sources: Sequence[str]) -> list[Need]:
        """All that is needed to hear these languages, live or recorded, named or detected."""
        needs = (
            self.recognition(language, self._device(), live=live)
            for language in (None, *sources)
            for live in (True, False)
        )
        return list(dict.fromkeys(needs))

    def speech(self, language: str, *, recorded: bool) -> Need:
        """What is needed to speak a language, for a recording or else at once. This does not block."""
        need = Need.voice(language, self.preference.speaking(recorded=recorded))
        usual = Need.voice(language)
        is_same = catalogue.choices(need, self.preference) == catalogue.choices(usual, self.preference)
        return usual if is_same or self._override(usual) else need

    def passed_on(self, device: str) -> frozenset[str]:
        """The languages whose recordings are not for the recogniser that tells a recording's language."""
        first = self.recognition(None, device, live=False)
        return frozenset(
            code for code in languages.codes() if self.recognition(code, device, live=False) != first
        )

    def is_configured(self, need: Need) -> bool:
        return self._override(need) is not None

    def pairs_at_hand(self) -> set[tuple[str, str]]:
        """Those of `pairs` whose models are installed, or are named in the settings."""
        needs, listed = [*self._overrides], catalogue.entries()
        for model in self.installed():
            needs += [*model.needs, *(listed[model.name].needs if model.name in listed else ())]
        return {(need.source, need.target) for need in needs if need.source and need.target} & self.pairs()

    def covers(self, need: Need) -> bool:
        """Whether any one model is known for a need. That says nothing of whether it can be had."""
        return bool(self._override(need) or self._is_listed(need) or self._remembered(need))

    def has_pair(self, source: str, target: str) -> bool:
        return self.covers(Need.translator(source, target))

    def pairs(self) -> set[tuple[str, str]]:
        """The catalogue's direct pairs, with those that settings and imports add."""
        own = [*self._overrides, *(need for need, name in self._chosen().items() if name)]
        return catalogue.pairs(self.preference) | {
            (need.source, need.target) for need in own if need.source and need.target
        }

    def installed(self) -> list[ModelListing]:
        with self._storage.working():
            serving = self._chosen() | {need: _name_of(wanted) for need, wanted in self._overrides.items()}
            found = []
            for manifest in self._storage.manifests():
                megabytes = sum(manifest.files.values()) / 1e6
                needs = tuple(need for need, name in serving.items() if name == manifest.name)
                found.append(ModelListing(manifest.name, megabytes, manifest.licence, needs))
            return found

    def remove(self, name: str) -> None:
        """Delete a model, and forget the choices that led to it."""
        with self._storage.working():
            self._require(name)
            self._storage.remove(name)

    def export(self, file: Path, names: Iterable[str] = ()) -> list[str]:
        """Write the named models, or all, with the choices that they serve. Returns their names."""
        with self._storage.working():
            wanted = [self._require(name) for name in names]
            models = [each for each in self._storage.manifests() if not wanted or each.name in wanted]
            if not models:
                raise InputError("there are no models to export; get some with `dragoman models pull`")
            exported = [manifest.name for manifest in models]

            def is_carried(name: str | None) -> bool:
                return name in exported or (
                    not wanted and (name is None or catalogue.needs_no_download(name))
                )

            carried = {
                quality: {need: name for need, name in chosen.items() if is_carried(name)}
                for quality, chosen in self._storage.chosen().items()
            }
            try:
                self._installer.export(file, Contents.of(carried, models=models))
            except OSError as error:
                raise InputError(f"cannot write {file}: {error.strerror}") from None
            return exported

    def import_(self, path: Path) -> list[str]:
        """Take in an exported archive or a model's package, all or nothing. Returns the models' names."""
        with self._storage.working():
            if not path.is_file():
                raise InputError(f"cannot import {path}: there is no such file")
            try:
                names = self._installer.import_(path)
            except Unusable as failure:
                raise InputError(f"cannot import {path}: {failure}") from None
            self._provisional.clear()
            return names

    def _model(self, need: Need, afresh: bool) -> AnyModel:
        if wanted := self._override(need):
            return self._configured(need, wanted, _setting(need))
        remembered = self._remembered(need)
        # An imported package is the user's own choice, which the catalogue has no business replacing.
        if remembered and (not afresh or remembered.imported or not self._is_listed(need)):
            return self._unless_dropped(remembered)
        return self._choose(need, afresh)

    def _unless_dropped(self, model: AnyModel) -> AnyModel:
        """A model that is retired, or that the settings leave out, serves only while no other can be had."""
        if catalogue.is_dropped(model.name, self.preference) and self._is_listed(model.need):
            with suppress(Unusable, HubUnreachable):
                return self._choose(model.need, afresh=False)
        return model

    def _configured(self, need: Need, wanted: str, setting: str) -> AnyModel:
        """A setting has no fallback: whoever named a model wants to hear that it is not being used."""
        try:
            origin = origins.locate(wanted)
            new = isinstance(origin, ToInstall) and not self._storage.find(origin.name)
            model = self._installer.obtain(need, origin, offline=self._offline)
        except Unusable as failure:
            raise Unusable(f"cannot use {wanted} for {need}: {failure}; change {setting}") from None
        except HubUnreachable as failure:
            raise HubUnreachable(f"cannot download {wanted} for {need}: {failure}; {CONNECT}") from None
        if new:
            log.info("Using %s for %s, as the settings ask", model.name, need)
        return model

    def _choose(self, need: Need, afresh: bool) -> AnyModel:
        if not self._is_listed(need):
            raise LanguageError(f"there is no model for {need}; name one as {_setting(need)} in the settings")
        entries = catalogue.choices(need, replace(self.preference, device=self._device()))
        try:
            taken = self._chooser.first_to_be_had(need, entries, offline=self._offline, afresh=afresh)
        except Unusable as failure:
            raise Unusable(
                f"no model for {need} could be had ({failure}); "
                f"name another as {_setting(need)} in the settings, or use `dragoman models import`"
            ) from None
        if self._settle(need, taken.model.name, for_good=taken.lasting) or afresh:
            log.info(
                "Using %s for %s%s, %s",
                taken.model.name,
                need,
                "" if taken.lasting else " for now",
                taken.why,
            )
        return taken.model

    def _is_listed(self, need: Need) -> bool:
        return bool(catalogue.choices(need, self.preference))

    def _settle(self, need: Need, name: str | None, *, for_good: bool) -> bool:
        """Record a choice, and say whether it is news."""
        news = self._chosen().get(need, "") != name
        self._provisional[need] = name
        if for_good:
            try:
                quality = self.preference.quality if need.task == "translate" else USUAL_QUALITY
                self._storage.remember({need: name}, quality)
                self._provisional.pop(need, None)
            except OSError as error:
                log.debug("Cannot remember the choice for %s: %s", need, error)
        return news

    def _chosen(self) -> dict[Need, str | None]:
        """Each quality has its own translators from the catalogue. All other choices are common to them."""
        stored = self._storage.chosen()
        common = {
            need: name
            for need, name in stored.get(USUAL_QUALITY, {}).items()
            if need.task != "translate" or (name and not catalogue.is_known(name))
        }
        return {**stored.get(self.preference.quality, {}), **common, **self._provisional}

    def _remembered(self, need: Need) -> AnyModel | None:
        chosen = self._chosen()
        for wider in need.widened():
            try:
                model = self._installer.at_hand(need, name) if (name := chosen.get(wider)) else None
            except Unusable:
                continue
            # A variant chooses for itself, but shares a package imported for the plain language.
            if model and (wider == need or model.imported):
                return model
        return None

    def _override(self, need: Need) -> str | None:
        return next((self._overrides[wider] for wider in need.widened() if wider in self._overrides), None)

    def _require(self, name: str) -> str:
        if not self._storage.find(name):
            raise InputError(f"no model called {name} is installed; see `dragoman models list`")
        return name


def _name_of(wanted: str) -> str | None:
    try:
        return origins.locate(wanted).name
    except Unusable:
        return None


def _overrides(settings: ModelSettings) -> dict[Need, str]:
    overrides = {Need.voice(languages.normalize(key)): wanted for key, wanted in settings.voices.items()}
    for key, wanted in settings.translators.items():
        if not (pair := languages.pair(key)):
            raise SettingsError(f"models.translators.{key}: name a pair of languages, such as en-de")
        overrides[Need.translator(*pair)] = wanted
    for key, wanted in settings.recognizers.items():
        overrides[Need.recognizer(languages.normalize(key))] = wanted
    if settings.recognizer:
        overrides[Need.recognizer()] = settings.recognizer
    if settings.segmentation:
        overrides[Need.segmentation()] = settings.segmentation
    if settings.voiceprints:
        overrides[Need.voiceprints()] = settings.voiceprints
    return overrides


def _setting(need: Need) -> str:
    match need.task:
        case "recognize":
            return f"models.recognizers.{need.source}" if need.source else "models.recognizer"
        case "translate":
            return f"models.translators.{need.source}-{need.target}"
        case "speak":
            return f"models.voices.{need.target}"
        case "segment":
            return "models.segmentation"
        case "identify":
            return "models.voiceprints"
