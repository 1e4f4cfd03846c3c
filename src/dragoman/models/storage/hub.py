"""A repository on the Hugging Face hub.

huggingface_hub supplies the address, the token, the HTTP session and its cache. The transfer is ours, because
its own retries for a long time, keeps a second copy, and reports a refusal and an outage as the same error.
"""

import hashlib
import os
import re
from pathlib import Path

import httpx2
import huggingface_hub
from huggingface_hub import constants, get_session

from dragoman.models.failures import OFFLINE, HubUnreachable, Unusable
from dragoman.models.storage.files import Files
from dragoman.models.storage.folder import StagingFolder

_CONNECT_SECONDS = 10
# The hub answers 401 for a repository that does not exist, so as not to reveal private ones.
_REFUSALS = {401, 403, 410, 451}
_SMALL = 1 << 22  # Files under this size are done too soon to be worth a progress bar.


class Repository(Files):
    """Takes each file from the hub's cache if it is there, and otherwise downloads it into the stage."""

    def __init__(self, name: str, stage: StagingFolder) -> None:
        self._name = name
        self._stage = stage
        self._found: dict[str, Path] = {}
        self._absent: set[str] = set()

    def find(self, *names: str) -> Path | None:
        for look in (self._found.get, self._cached, self._download):
            for name in names:
                if path := look(name):
                    self._found[name] = path
                    return path
        return None

    def refusal(self, cause: str) -> Unusable:
        return Unusable(cause if self._found else "the hub does not have it (HTTP 404)")

    def optional(self, name: str) -> Path | None:
        return self._cached(name) if self._stage.offline else self.find(name)

    def place(self, file: Path, folder: Path) -> None:
        if file.parent == self._stage.scratch:
            file.rename(folder / file.name)
        else:
            super().place(file, folder)

    def _cached(self, name: str) -> Path | None:
        path = huggingface_hub.try_to_load_from_cache(self._name, name)
        return Path(path) if isinstance(path, str) else None

    def _download(self, name: str) -> Path | None:
        if name in self._absent:
            return None
        if self._stage.offline:
            raise HubUnreachable(OFFLINE)
        endpoint = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
        url = huggingface_hub.hf_hub_url(self._name, name, endpoint=endpoint)
        host = httpx2.URL(url).host
        timeout = httpx2.Timeout(max(constants.HF_HUB_DOWNLOAD_TIMEOUT, 30), connect=_CONNECT_SECONDS)
        try:
            with get_session().stream("GET", url, headers=_headers(), timeout=timeout) as reply:
                if reply.status_code == 404:
                    self._absent.add(name)
                    return None
                if reply.status_code in _REFUSALS:
                    raise Unusable(f"the hub refused it (HTTP {reply.status_code})")
                if reply.status_code != 200:
                    raise HubUnreachable(f"{host} answered HTTP {reply.status_code}")
                if reply.headers.get("content-type", "").startswith("text/html"):
                    raise HubUnreachable(f"a web page, perhaps a network's sign-in, answered for {host}")
                return self._save(reply, self._stage.scratch / Path(name).name)
        except (httpx2.ReadError, httpx2.ReadTimeout, httpx2.RemoteProtocolError):
            raise HubUnreachable(f"the connection to {host} was lost") from None
        except httpx2.HTTPError as error:
            raise HubUnreachable(f"{host} cannot be reached: {str(error) or type(error).__name__}") from None

    def _save(self, reply: httpx2.Response, file: Path) -> Path:
        length = reply.headers.get("content-length")
        total = int(length) if length else None
        digest = hashlib.sha256()
        with file.open("wb") as output:
            for chunk in reply.iter_bytes(1 << 18):
                output.write(chunk)
                digest.update(chunk)
                if total is None or total >= _SMALL or file.suffix in {".bin", ".onnx", ".safetensors"}:
                    self._stage.progress(f"Downloading {self._stage.name}", reply.num_bytes_downloaded, total)
        if _promised_digest(reply) not in {None, digest.hexdigest()}:
            raise HubUnreachable(f"{file.name} arrived damaged")
        return file


def _headers() -> dict[str, str]:
    # The library's own user agent describes this machine's software for the hub's statistics; ours does not.
    headers = {"user-agent": "dragoman", "accept-encoding": "identity"}
    if not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := huggingface_hub.get_token()):
        headers["authorization"] = f"Bearer {token}"
    return headers


def _promised_digest(reply: httpx2.Response) -> str | None:
    """The SHA-256 that the hub gives for a large file as it redirects to its storage."""
    tags = (step.headers.get("x-linked-etag", "").strip('"') for step in [*reply.history, reply])
    return next((tag for tag in tags if re.fullmatch("[0-9a-f]{64}", tag)), None)
