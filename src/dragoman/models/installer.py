"""Putting models into the library, and exporting them. Nothing is kept that has not passed its probe.

An export carries models to a machine with no network. It is a zip of an index and each model's files.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from dragoman.errors import ModelError
from dragoman.models import catalogue, families, origins
from dragoman.models.failures import Unusable
from dragoman.models.model import AnyModel, InPlace, Origin, ToInstall
from dragoman.models.need import Need
from dragoman.models.storage import zips
from dragoman.models.storage.folder import StagingFolder, Storage, replacing
from dragoman.models.storage.records import Contents, Manifest
from dragoman.settings import ModelSettings

_INDEX = "dragoman-models.json"


@dataclass(frozen=True, slots=True)
class Installer:
    storage: Storage
    settings: ModelSettings

    def at_hand(self, need: Need, name: str) -> AnyModel | None:
        """The named model, if having it takes no work."""
        if manifest := self.storage.find(name):
            return self._set_up(need, InPlace(name, manifest.family, self.storage.path(name)))
        if catalogue.needs_no_download(name) and isinstance(origin := origins.published(name), InPlace):
            return self._set_up(need, origin)
        return None

    def obtain(self, need: Need, origin: Origin, *, offline: bool) -> AnyModel:
        if isinstance(origin, InPlace):
            return self._set_up(need, origin)
        if model := self.at_hand(need, origin.name):
            return model
        with self.storage.stage(origin.name, offline=offline, mirror=self.settings.mirror) as stage:
            # Whoever held the lock before us has probably done the work.
            if model := self.at_hand(need, origin.name):
                return model
            manifest = self._approve(need, origin.install(stage), stage)
            self.storage.keep(stage, manifest)
        return self._set_up(need, InPlace(origin.name, manifest.family, self.storage.path(origin.name)))

    def reinstall(self, need: Need, origin: ToInstall, *, offline: bool) -> None:
        with self.storage.stage(origin.name, offline=offline, mirror=self.settings.mirror) as stage:
            self.storage.keep(stage, self._approve(need, origin.install(stage), stage))

    def export(self, file: Path, contents: Contents) -> None:
        # Members are stored, since int8 weights hardly compress.
        with replacing(file) as output, ZipFile(output, "w") as archive:
            archive.writestr(_INDEX, contents.to_bytes())
            for manifest in contents.models:
                done, total = 0, sum(manifest.files.values())
                for member, name in _members(manifest).items():
                    path = self.storage.path(manifest.name) / name
                    with path.open("rb") as source, archive.open(member, "w", force_zip64=True) as packed:
                        while chunk := source.read(1 << 20):
                            done += packed.write(chunk)
                            self.storage.report(f"Exporting {manifest.name}", done, total)

    def import_(self, file: Path) -> list[str]:
        """Take in an exported archive or a family's own package, and return the names of its models."""
        with zips.opened(file) as opened:
            if _INDEX in opened.namelist():
                return self._import_export(opened)
        need, package = origins.package(file)
        with self.storage.stage(package.name) as stage:
            self.storage.keep(stage, self._approve(need, package.install(stage), stage))
        self.storage.remember({need: package.name})
        return [package.name]

    def _import_export(self, opened: ZipFile) -> list[str]:
        try:
            contents = Contents.parse(zips.read_small(opened, _INDEX), opened.filename)
        except (ValueError, RecursionError):
            raise Unusable("its index is damaged") from None
        # Locks are taken in one order, so that two imports cannot wait for each other.
        folders = {self.storage.path(manifest.name): manifest for manifest in contents.models}
        manifests = [folders[folder] for folder in sorted(folders)]
        with ExitStack() as held:
            stages = [held.enter_context(self.storage.stage(manifest.name)) for manifest in manifests]
            for stage, manifest in zip(stages, manifests, strict=True):
                members = _members(manifest)
                for member, name in members.items():
                    if zips.size(opened, member) != manifest.files[name]:
                        raise Unusable(f"its {member} is not the size that its index says")
                zips.unpack(opened, members, stage)
                try:
                    self._approve(manifest.probed_for, manifest.family, stage)
                except Unusable as failure:
                    raise Unusable(f"{manifest.name}: {failure}") from None
            for stage, manifest in zip(stages, manifests, strict=True):
                self.storage.keep(stage, manifest)
        for quality, chosen in contents.by_quality.items():
            self.storage.remember(chosen, quality)
        return [manifest.name for manifest in manifests]

    def _set_up(self, need: Need, found: InPlace) -> AnyModel:
        family = families.named(found.family)
        if family.task != need.task:
            raise Unusable(f"a {found.family} model cannot {need.task}")
        model = family(found.name, found.path, need, self.settings)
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
        sizes = {file.name: file.stat().st_size for file in sorted(stage.model.iterdir())}
        return Manifest(name=stage.name, family=family, licence=licence, probed_for=need, files=sizes)


def _members(manifest: Manifest) -> dict[str, str]:
    """A model's files, by their names in an export."""
    return {f"models/{manifest.name}/{name}": name for name in manifest.files}
