"""Every setting, with its default."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ByteSize, Field

from dragoman.settings.services import ServiceSettings
from dragoman.settings.values import (
    Addresses,
    Count,
    Durations,
    FilesOrNames,
    Hosts,
    Megabytes,
    Mirror,
    Names,
    Port,
    Quality,
    Reference,
    Seconds,
    Section,
    StoredName,
    Url,
    seconds_in,
)

MOZILLA = "https://storage.googleapis.com/moz-fx-translations-data--303e-prod-translations-data"


class ModelSettings(Section):
    languages: Names = []
    preload: Annotated[bool | Names, Field(union_mode="left_to_right")] = False
    memory: Megabytes | None = None
    timeout: Seconds = 300
    offline: bool = False
    mirror: Mirror = Field(default=MOZILLA, repr=False)
    quality: Quality = "balanced"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int | None = Field(default=None, ge=1)
    beam: int | None = Field(default=None, ge=1, le=16)
    # Each value below is a model's name or a folder, and replaces the catalogue's choices.
    recognizer: str | None = None
    recognizers: dict[str, str] = {}
    translators: dict[str, str] = {}
    voices: dict[str, str] = {}
    segmentation: str | None = None
    voiceprints: str | None = None


class ServerSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8700, ge=0, le=65535)
    auth: Literal["auto", "keys", "none"] = "auto"
    database: str | None = Field(default=None, repr=False)
    consumers: int = Field(default=1, ge=0, le=256)
    public_url: Url | None = None
    certificate: Path | None = None
    private_key: Path | None = None
    trusted_proxies: Names = []
    # The stored memory that LibreTranslate's /suggest adds to, in the caller's tenant.
    suggestions: StoredName | None = None
    cache: ByteSize = ByteSize(64_000_000)
    drain: Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(seconds_in)] = 25


class LimitSettings(Section):
    request: ByteSize = ByteSize(1 << 20)
    job: ByteSize = ByteSize(32 << 20)
    upload: ByteSize = ByteSize(2 << 30)
    document: ByteSize = ByteSize(128 << 20)
    unpacked: ByteSize = ByteSize(1 << 30)
    reader: Megabytes = ByteSize(512 << 20)
    training: Megabytes = ByteSize(4 << 30)
    minutes: Count = 1440
    storage: ByteSize = ByteSize(20 << 30)
    members: Count = 10_000
    pages: Count = 1000
    scans: Count = 100
    glossaries: Count = 1000
    engines: Count = 100
    terms: Count = 500_000
    entries: ByteSize = ByteSize(256 << 20)
    texts: Count = 1000
    targets: Count = 64
    characters: Count = 100_000
    depth: Annotated[Count, Field(le=200)] = 200
    requests: Count = 1000
    queues: Count = 5000
    streams: Count = 64
    talks: Count = 1000
    listeners: Count = 5000
    speech: Count = 10_000
    idle: Seconds = 900
    frame: ByteSize = ByteSize(4 << 20)
    unread: ByteSize = ByteSize(8 << 20)


class LiveSettings(Section):
    pause: float = Field(default=0.4, ge=0.1, le=3)
    longest: float = Field(default=12, ge=3, le=29)
    drafts: bool = True
    lag: Seconds = 20
    talk: Seconds = 12 * 3600
    # These three are for sound from a URL.
    stall: Seconds = 20
    reconnect: Seconds = 60
    backlog: Annotated[Seconds, Field(le=3600)] = 300


class QueueSettings(Section):
    attempts: int = Field(default=3, ge=1, le=100)
    backoff: Seconds = 2
    lease: Annotated[Seconds, Field(ge=1, le=3600)] = 15
    retention: Seconds = 7 * 86_400


class WebhookSettings(Section):
    allow: Hosts = []
    timeout: Seconds = 15
    schedule: Durations = [
        *(5, 30, 300, 1800),
        *(3600 * hours for hours in (2, 5, 10, 14, 20, 24)),
    ]


class ProfileSettings(Section):
    source: str | None = None
    target: Names = []
    recognizer: str = "recognizer"
    translator: str = "translator"
    voice: str = "voice"
    graph: Path | None = None
    glossary: FilesOrNames = []
    memory: FilesOrNames = []
    vocabulary: list[str] | Path = []
    engine: str | None = None


class ChannelSettings(Section):
    url: str = Field(repr=False)
    tenant: str = Field(default="default", pattern=r"^\w([\w.@+ -]{0,62}[\w.@+-])?$")
    source: str | None = None
    target: Names = []
    profile: str | None = None
    keywords: Annotated[Names, Field(max_length=1000)] = []
    on_keyword: str | None = Field(default=None, repr=False)
    # For gaps, stalls and the end. Left unset, they go to `on_keyword` too.
    on_failure: str | None = Field(default=None, repr=False)
    retention: Seconds = 30 * 86_400


class ClusterSettings(Section):
    credentials: Path | None = None
    workers: Addresses = []
    # Left unset it is on, but does not by itself make a cluster of this machine.
    discovery: bool | None = None
    interfaces: Names = []
    name: str = Field(default="dragoman", pattern=r"^[\w.-]{1,60}$")
    policy: Reference | None = None
    host: str | None = None
    port: Port | None = None
    join: Addresses = []

    @property
    def configured(self) -> bool:
        return bool(self.credentials or self.workers or self.discovery or self.port is not None)


class ClientSettings(Section):
    url: str = "http://127.0.0.1:8700"
    key: str | None = Field(default=None, repr=False, coerce_numbers_to_str=True)


class Settings(Section):
    models: ModelSettings = ModelSettings()
    server: ServerSettings = ServerSettings()
    limits: LimitSettings = LimitSettings()
    live: LiveSettings = LiveSettings()
    queues: QueueSettings = QueueSettings()
    webhooks: WebhookSettings = WebhookSettings()
    services: dict[str, ServiceSettings] = {}
    profiles: dict[str, ProfileSettings] = {}
    channels: dict[StoredName, ChannelSettings] = {}
    cluster: ClusterSettings = ClusterSettings()
    client: ClientSettings = ClientSettings()
