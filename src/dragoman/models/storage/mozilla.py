"""Mozilla's registry of translation models, or a mirror of it: `db/models.json`, and the files that it lists.

The registry's `baseUrl` is not followed, so a plain copy is a mirror, and it cannot name another host.
"""

import gzip
import hashlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
from pydantic import BaseModel, Field, ValidationError
from pydantic.alias_generators import to_camel

from dragoman.models.failures import OFFLINE, HubUnreachable, Unusable
from dragoman.models.storage.folder import StagingFolder

# It is short because the hub's models are the next choice, and a firewall may drop requests in silence.
_ANSWER_SECONDS = 5
_STALL_SECONDS = 30
# In bytes. Released weights have up to 60 MB, the other files up to 7 MB, and the registry 0.2 MB.
_LARGEST_WEIGHTS, _LARGEST_OTHER = 500 << 20, 64 << 20
_CHUNK = 1 << 18
# Where a pair has several released, the first is taken. The first two score alike, and the first is smaller.
_ARCHITECTURES = ("base-memory", "base", "tiny")


class _File(BaseModel, alias_generator=to_camel):
    path: str = Field(pattern=r"^[\w-][\w.+-]*(/[\w-][\w.+-]*)*$", max_length=500)


class _Weights(_File):
    uncompressed_size: int = Field(gt=0, le=_LARGEST_WEIGHTS)
    uncompressed_hash: str = Field(pattern=r"^[0-9a-f]{64}$")


class _Files(BaseModel, alias_generator=to_camel):
    model: _Weights
    lexical_shortlist: _File | None = None
    vocab: _File | None = None
    src_vocab: _File | None = None
    trg_vocab: _File | None = None


class _Release(BaseModel, alias_generator=to_camel):
    """Only the release that is wanted has its `files` checked, so a fault in another does no harm."""

    architecture: str | None = None
    release_status: str | None = None
    files: Any = None


class _Index(BaseModel):
    models: dict[str, list[_Release]]


def download(pair: str, stage: StagingFolder) -> Path:
    """Fetch and unpack the released model for a pair in Mozilla's codes, and return its folder."""
    if stage.mirror == "none":
        raise Unusable('models.mirror is "none"')
    if stage.offline:
        raise HubUnreachable(OFFLINE)
    folder = stage.scratch / "released"
    folder.mkdir()
    headers = {"user-agent": "dragoman", "accept-encoding": "identity"}
    with httpx2.Client(base_url=stage.mirror, headers=headers, follow_redirects=True) as client:
        files = _released(_index(client, stage.scratch / "models.json"), pair)
        # The names are ours, so nothing that the registry says is used as a place to write.
        others = {
            f"vocab.{pair}.spm": files.vocab,
            f"srcvocab.{pair}.spm": files.src_vocab,
            f"trgvocab.{pair}.spm": files.trg_vocab,
            f"lex.{pair}.bin": files.lexical_shortlist,
        }
        for name, file in others.items():
            if file:
                _fetch(client, file.path, folder / name, _LARGEST_OTHER)
        weights, size = folder / f"model.{pair}.bin", files.model.uncompressed_size

        def report(done: int, total: int | None) -> None:
            stage.progress(f"Downloading {stage.name}", done, total)

        _fetch(client, files.model.path, weights, size, report)
    with weights.open("rb") as opened:
        digest = hashlib.file_digest(opened, "sha256").hexdigest()
    if (weights.stat().st_size, digest) != (size, files.model.uncompressed_hash):
        raise Unusable("its weights do not have the size and SHA-256 that the registry gives")
    return folder


def _index(client: httpx2.Client, file: Path) -> _Index:
    """Whatever goes wrong here is the host's fault or the network's, and says nothing of a model."""
    try:
        _fetch(client, "db/models.json", file, _LARGEST_OTHER, patience=_ANSWER_SECONDS)
        return _Index.model_validate_json(file.read_bytes())
    except Unusable as failure:
        raise HubUnreachable(str(failure)) from None
    except ValidationError:
        raise HubUnreachable(
            f"{client.base_url.host} answered with something other than a registry"
        ) from None


def _released(index: _Index, pair: str) -> _Files:
    released = {
        release.architecture: release
        for release in index.models.get(pair, [])
        if (release.release_status or "").startswith("Release")
    }
    if not (architecture := next((each for each in _ARCHITECTURES if each in released), None)):
        raise Unusable(f"the registry has no released model for {pair}")
    try:
        return _Files.model_validate(released[architecture].files)
    except ValidationError as error:
        field = ".".join(map(str, ("files", *error.errors()[0]["loc"])))
        raise Unusable(f"its entry in the registry has no valid {field}") from None


def _fetch(
    client: httpx2.Client,
    path: str,
    file: Path,
    most: int,
    report: Callable[[int, int | None], None] = lambda *_: None,
    patience: float = _STALL_SECONDS,
) -> None:
    """Download a file, which unpacked may have `most` bytes."""
    host, packed = client.base_url.host, file.with_name(".download")
    try:
        with client.stream("GET", path, timeout=httpx2.Timeout(patience, connect=_ANSWER_SECONDS)) as reply:
            if reply.status_code != 200:
                failure = Unusable if reply.status_code in {401, 403, 404, 410} else HubUnreachable
                raise failure(f"{host} answered HTTP {reply.status_code} for {Path(path).name}")
            length = reply.headers.get("content-length")
            with packed.open("wb") as output:
                for chunk in reply.iter_raw(_CHUNK):
                    output.write(chunk)
                    if output.tell() > most + _CHUNK:  # Packing can make a file a little larger.
                        raise Unusable(f"{Path(path).name} is over {most:,} bytes")
                    report(output.tell(), int(length) if length else None)
    except httpx2.HTTPError as error:
        raise HubUnreachable(f"{host} cannot be reached: {str(error) or type(error).__name__}") from None
    _unpack(packed, file, most, Path(path).name)


def _unpack(packed: Path, file: Path, most: int, name: str) -> None:
    """A server may have unpacked the file already, so its first bytes decide."""
    with packed.open("rb") as raw, file.open("wb") as output:
        source = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            while chunk := source.read(_CHUNK):
                output.write(chunk)
                if output.tell() > most:
                    raise Unusable(f"{name} unpacks to over {most:,} bytes")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise HubUnreachable(f"{name} arrived damaged") from None
    packed.unlink()
