"""Putting models into the library. Nothing is kept that has not passed its probe."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from dragoman.errors import ModelError
from dragoman.models import catalogue, families, origins
from dragoman.models.failures import Unusable
from dragoman.models.model import InPlace, Model, Origin
from dragoman.models.need import Need
from dragoman.models.storage import archive, zips
from dragoman.models.storage.folder import StagingFolder, Storage
from dragoman.models.storage.records import Manifest
from dragoman.settings import ModelSettings


class Installer:
    def __init__(self, storage: Storage, settings: ModelSettings) -> None:
        self._storage = storage
        self._settings = settings

    def at_hand(self, need: Need, name: str) -> Model[Any, Any] | None:
        """The named model, if having it takes no work."""
        if manifest := self._storage.find(name):
            return self._set_up(need, InPlace(name, manifest.family, self._storage.path(name)))
        if catalogue.needs_no_download(name) and isinstance(origin := origins.published(name), InPlace):
            return self._set_up(need, origin)
        return None

    def obtain(self, need: Need, origin: Origin, *, offline: bool) -> Model[Any, Any]:
        if isinstance(origin, InPlace):
            return self._set_up(need, origin)
        if model := self.at_hand(need, origin.name):
            return model
        with self._storage.stage(origin.name, offline=offline) as stage:
            # Whoever held the lock before us has probably done the work.
            if model := self.at_hand(need, origin.name):
                return model
            manifest = self._approve(need, origin.install(stage), stage)
            self._storage.keep(stage, manifest)
        return self._set_up(need, InPlace(origin.name, manifest.family, self._storage.path(origin.name)))

    def import_(self, file: Path) -> list[str]:
        """Take in an exported archive or a family's own package, and return the names of its models."""
        with zips.opened(file) as opened:
            if archive.INDEX in opened.namelist():
                return self._import_export(opened)
        need, package = origins.package(file)
        with self._storage.stage(package.name) as stage:
            self._storage.keep(stage, self._approve(need, package.install(stage), stage))
        self._storage.remember({need: package.name})
        return [package.name]

    def _import_export(self, opened: ZipFile) -> list[str]:
        contents = archive.read_index(opened)
        # Locks are taken in one order, so that two imports cannot wait for each other.
        folders = {self._storage.path(manifest.name): manifest for manifest in contents.models}
        manifests = [folders[folder] for folder in sorted(folders)]
        with ExitStack() as held:
            stages = [held.enter_context(self._storage.stage(manifest.name)) for manifest in manifests]
            for stage, manifest in zip(stages, manifests, strict=True):
                archive.unpack(opened, manifest, stage)
                try:
                    self._approve(manifest.probed_for, manifest.family, stage)
                except Unusable as failure:
                    raise Unusable(f"{manifest.name}: {failure}") from None
            for stage, manifest in zip(stages, manifests, strict=True):
                self._storage.keep(stage, manifest)
        self._storage.remember(contents.chosen)
        return [manifest.name for manifest in manifests]

    def _set_up(self, need: Need, found: InPlace) -> Model[Any, Any]:
        family = families.named(found.family)
        if family.task != need.task:
            raise Unusable(f"a {found.family} model cannot {need.task}")
        model = family(found.name, found.path, need, self._settings)
        model.check()
        return model

    def _approve(self, need: Need, family: str, stage: StagingFolder) -> Manifest:
        model = self._set_up(need, InPlace(stage.name, family, stage.model))
        try:
            with model.loading():
                if fault := model.probe():
                    raise ModelError(f"{model.name} {fault}")
        except ModelError as error:
            raise Unusable(f"it failed its test ({error})") from None
        licence = catalogue.licence(stage.name)
        return Manifest(name=stage.name, family=family, licence=licence, probed_for=need, files=stage.sizes())
