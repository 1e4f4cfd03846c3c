"""The file that carries models to a machine with no network: a zip of an index and each model's files."""

from pathlib import Path
from zipfile import ZipFile

from dragoman.models.failures import Unusable
from dragoman.models.progress import Progress
from dragoman.models.storage import zips
from dragoman.models.storage.folder import StagingFolder, Storage, replacing
from dragoman.models.storage.records import Contents, Manifest

INDEX = "dragoman-models.json"


def write(file: Path, contents: Contents, storage: Storage, progress: Progress) -> None:
    # Members are stored, since int8 weights hardly compress.
    with replacing(file) as output, ZipFile(output, "w") as archive:
        archive.writestr(INDEX, contents.to_bytes())
        for manifest in contents.models:
            done, total = 0, sum(manifest.files.values())
            for member, name in _members(manifest).items():
                with (
                    (storage.path(manifest.name) / name).open("rb") as source,
                    archive.open(member, "w", force_zip64=True) as packed,
                ):
                    while chunk := source.read(1 << 20):
                        done += packed.write(chunk)
                        progress(f"Exporting {manifest.name}", done, total)


def read_index(archive: ZipFile) -> Contents:
    try:
        return Contents.parse(zips.read_small(archive, INDEX), archive.filename)
    except (ValueError, RecursionError):
        raise Unusable("its index is damaged") from None


def unpack(archive: ZipFile, manifest: Manifest, stage: StagingFolder) -> None:
    members = _members(manifest)
    for member, name in members.items():
        if zips.size(archive, member) != manifest.files[name]:
            raise Unusable(f"its {member} is not the size that its index says")
    zips.unpack(archive, members, stage)


def _members(manifest: Manifest) -> dict[str, str]:
    return {f"models/{manifest.name}/{name}": name for name in manifest.files}
