"""Putting models on the shelf. Nothing is kept that has not passed the probe."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

from dragoman.errors import ModelError
from dragoman.models import archive, argos, catalogue, zips
from dragoman.models.failures import Unusable
from dragoman.models.need import ESPEAK, Family, Model, Need
from dragoman.models.origins import InPlace, ToShelve
from dragoman.models.progress import Progress
from dragoman.models.records import Manifest
from dragoman.models.serving import serve
from dragoman.models.storage import StagingFolder, Storage

Probe = Callable[[Need, Model], None]
"""Tries a new model out, and raises ModelError if it does not work."""


class Installer:
    def __init__(self, storage: Storage, probe: Probe, progress: Progress) -> None:
        self._storage = storage
        self._probe = probe
        self._progress = progress

    def shelved(self, need: Need, name: str) -> Model | None:
        """The named model, if having it takes no work."""
        if name == ESPEAK:
            return serve(need, name, "espeak", None)
        manifest = self._storage.find(name)
        return serve(need, name, manifest.family, self._storage.path(name)) if manifest else None

    def obtain(self, need: Need, origin: InPlace | ToShelve) -> Model:
        if isinstance(origin, InPlace):
            return serve(need, origin.name, origin.family, origin.path)
        if model := self.shelved(need, origin.name):
            return model
        with self._storage.stage(origin.name) as stage:
            # Whoever held the lock before us has probably done the work.
            if model := self.shelved(need, origin.name):
                return model
            manifest = self._approve(need, origin.name, origin.build(stage), stage)
            self._storage.keep(stage, manifest)
        return serve(need, manifest.name, manifest.family, self._storage.path(manifest.name))

    def import_(self, file: Path) -> list[str]:
        """Take in an exported archive or an Argos package, and return the names of its models."""
        with zips.opened(file) as opened:
            return (
                self._import_export(opened)
                if archive.INDEX in opened.namelist()
                else self._import_argos(opened)
            )

    def _import_argos(self, opened: ZipFile) -> list[str]:
        package = argos.describe(opened)
        with self._storage.stage(package.name) as stage:
            argos.unpack(opened, stage.model, self._progress)
            self._storage.keep(stage, self._approve(package.need, package.name, "argos", stage))
        self._storage.remember({package.need: package.name})
        return [package.name]

    def _import_export(self, opened: ZipFile) -> list[str]:
        contents = archive.read_index(opened)
        # Locks are taken in one order, so that two imports cannot wait for each other.
        folders = {self._storage.path(manifest.name): manifest for manifest in contents.models}
        manifests = [folders[folder] for folder in sorted(folders)]
        with ExitStack() as held:
            stages = [held.enter_context(self._storage.stage(manifest.name)) for manifest in manifests]
            for stage, manifest in zip(stages, manifests, strict=True):
                archive.unpack(opened, manifest, stage.model, self._progress)
                try:
                    self._approve(manifest.probed_for, manifest.name, manifest.family, stage)
                except Unusable as failure:
                    raise Unusable(f"{manifest.name}: {failure}") from None
            for stage, manifest in zip(stages, manifests, strict=True):
                self._storage.keep(stage, manifest)
        self._storage.remember(contents.chosen)
        return [manifest.name for manifest in manifests]

    def _approve(self, need: Need, name: str, family: Family, stage: StagingFolder) -> Manifest:
        model = serve(need, name, family, stage.model)
        try:
            self._probe(need, model)
        except ModelError as error:
            raise Unusable(f"it failed its test ({error})") from None
        return Manifest(
            name=name, family=family, licence=catalogue.licence(name), probed_for=need, files=stage.sizes()
        )
