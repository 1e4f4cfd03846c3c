"""Reading HLS playlists (RFC 8216), and the .m3u and .pls files that point to a stream."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import httpx2

from dragoman.pipelines.broadcasts.addresses import named_url
from dragoman.pipelines.broadcasts.failures import BroadcastError

LARGEST = 8 << 20

_BEGINNING = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*(#(?!!AMR)[ -~]{3}|\[playlist\]|[a-z][a-z0-9+.-]+:/)")
_ATTRIBUTE = re.compile(r'(?:^|,)\s*([A-Z0-9-]+)=(?:"([^"]*)"|([^,]*))')
_SOUND_CODEC = re.compile(r"(?i)mp4a|[ae]c-[34]|opus|flac|alac|mp3")
_MOST_CHOICES = 8
# In seconds.
_LONGEST_SEGMENT = 3600

_named = partial(named_url, by="the playlist")


@dataclass(frozen=True, slots=True)
class SegmentKey:
    """AES-128. With no `iv`, a segment's number serves."""

    name: str
    iv: bytes | None


@dataclass(frozen=True, slots=True)
class Resource:
    """A file or a `span` of its bytes, as its playlist names it."""

    name: str
    span: range | None = None
    key: SegmentKey | None = None


@dataclass(frozen=True, slots=True)
class MediaSegment:
    """`media` is None where the broadcaster has none. `header` is what fragments of MP4 begin with."""

    sequence: int
    seconds: float
    media: Resource | None
    header: Resource | None
    clock: float | None
    is_discontinuous: bool


@dataclass(slots=True)
class MediaPlaylist:
    url: httpx2.URL
    segments: list[MediaSegment] = field(default_factory=list)
    has_ended: bool = False

    @property
    def step(self) -> float:
        """The seconds between two new segments, at most."""
        return max((segment.seconds for segment in self.segments[-8:]), default=1.0)

    def url_of(self, name: str) -> httpx2.URL:
        return _named(self.url, name)


@dataclass(frozen=True, slots=True)
class Pointer:
    """Places with the same sound, the best first. `track` is the one still to be chosen there."""

    urls: list[httpx2.URL]
    track: int | None


def is_playlist(head: bytes, content_type: str) -> bool:
    is_text = bool(head) and not re.search(rb"[\x00-\x08\xff]", head)
    return is_text and bool(_BEGINNING.match(head) or re.search("(?i)mpegurl|scpls", content_type))


def parse(
    data: bytes, url: httpx2.URL, track: int | None = None, language: str | None = None
) -> MediaPlaylist | Pointer:
    """Of several sound tracks it takes the `track`, or else one in the `language`, or else the default."""
    lines = [line for each in data.decode("utf-8-sig", "replace").splitlines() if (line := each.strip())]
    tags = {line.partition(":")[0] for line in lines if line.startswith("#EXT-X-")}
    try:
        if tags & {"#EXT-X-STREAM-INF", "#EXT-X-MEDIA"}:
            return _master(lines, url, track, language)
        if tags:
            return _media(lines, url)
    except (ValueError, KeyError, OverflowError):
        raise BroadcastError("the stream's playlist is not valid HLS") from None
    if lines and lines[0].lower() == "[playlist]":
        names = [found[1] for line in lines if (found := re.fullmatch(r"(?i)file\d*\s*=\s*(.+)", line))]
    else:
        names = [line for line in lines if not line.startswith("#")]
    return _pointer(url, names, track)


def _pointer(url: httpx2.URL, names: list[str], track: int | None) -> Pointer:
    if not names:
        raise BroadcastError("the stream's playlist is empty")
    urls, refusals = [], []
    for name in names[:_MOST_CHOICES]:
        try:
            urls.append(_named(url, name))
        except BroadcastError as refusal:  # Stations list other protocols beside HTTP.
            refusals.append(refusal)
    if not urls:
        raise refusals[0]
    return Pointer(urls, track)


def _master(lines: list[str], url: httpx2.URL, track: int | None, language: str | None) -> Pointer:
    """Pictures are of no use here, so it prefers sound alone, and then the fewest bytes."""
    variants, renditions, described = [], [], None
    for tag, value in _tagged(lines):
        if tag == "#EXT-X-MEDIA" and (rendition := _attributes(value)).get("TYPE") == "AUDIO":
            renditions.append(rendition)
        elif tag == "#EXT-X-STREAM-INF":
            described = _attributes(value)
        elif not tag and described is not None:
            variants.append(described | {"URI": value})
            described = None
    variants.sort(
        key=lambda each: (not _SOUND_CODEC.search(each.get("CODECS", "mp4a")), int(each.get("BANDWIDTH", 0)))
    )
    if variants:
        renditions = [each for each in renditions if each.get("GROUP-ID") == variants[0].get("AUDIO")]
    names = [each["URI"] for each in variants]
    if not renditions:
        return _pointer(url, names, track)
    if track is not None and not 1 <= track <= len(renditions):
        raise BroadcastError(f"the stream has no sound track {track}, but only {len(renditions)}")

    def fitness(rendition: dict[str, str]) -> tuple[bool, bool]:
        is_in_language = rendition.get("LANGUAGE", "").lower().partition("-")[0] == language
        return is_in_language, rendition.get("DEFAULT") == "YES"

    chosen = renditions[track - 1] if track else max(renditions, key=fitness)
    return _pointer(url, [chosen["URI"]] if "URI" in chosen else names, None)


def _media(lines: list[str], url: httpx2.URL) -> MediaPlaylist:
    playlist, first = MediaPlaylist(url), 0
    header = key = clock = None
    own: dict[str, str] = {}  # The tags of the next segment alone.
    span = range(0)
    for tag, value in _tagged(lines):
        if tag == "#EXT-X-MEDIA-SEQUENCE":
            first = int(value)
        elif tag == "#EXT-X-ENDLIST" or (tag, value) == ("#EXT-X-PLAYLIST-TYPE", "VOD"):
            playlist.has_ended = True
        elif tag == "#EXT-X-KEY":
            key = _key(_attributes(value), url)
        elif tag == "#EXT-X-MAP":
            named = _attributes(value)
            part = _span(named["BYTERANGE"], 0) if "BYTERANGE" in named else None
            header = Resource(_checked(url, named["URI"]), part, key)
        elif tag:
            own[tag] = value
        else:
            sequence, seconds = first + len(playlist.segments), float(own["#EXTINF"].partition(",")[0])
            if not (0 <= seconds <= _LONGEST_SEGMENT and 0 <= sequence < 1 << 63):
                raise ValueError
            is_part = "#EXT-X-BYTERANGE" in own
            span = _span(own["#EXT-X-BYTERANGE"], span.stop) if is_part else span
            media = Resource(_checked(url, value), span if is_part else None, key)
            is_discontinuous = "#EXT-X-DISCONTINUITY" in own
            clock = _clock(own.get("#EXT-X-PROGRAM-DATE-TIME", "")) or (None if is_discontinuous else clock)
            present = None if "#EXT-X-GAP" in own else media
            playlist.segments.append(
                MediaSegment(sequence, seconds, present, header, clock, is_discontinuous)
            )
            clock, own = clock and clock + seconds, {}
    return playlist


def _tagged(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each tag with its value. A line that names a file has no tag."""
    for line in lines:
        tag, _, value = line.partition(":")
        yield (tag, value) if line.startswith("#") else ("", line)


def _attributes(value: str) -> dict[str, str]:
    return {name: quoted or bare for name, quoted, bare in _ATTRIBUTE.findall(value[:4096])}


def _checked(url: httpx2.URL, name: str) -> str:
    """A name is resolved when it is fetched. One of another protocol is refused at once."""
    if ":" in name and not name.startswith(("http://", "https://")):
        _named(url, name)
    return name


def _key(named: dict[str, str], url: httpx2.URL) -> SegmentKey | None:
    if named["METHOD"] == "NONE":
        return None
    if named["METHOD"] != "AES-128" or named.get("KEYFORMAT", "identity") != "identity":
        raise BroadcastError("the stream is protected by DRM, and cannot be decoded")
    return SegmentKey(
        _checked(url, named["URI"]), int(named["IV"], 16).to_bytes(16) if "IV" in named else None
    )


def _span(value: str, after: int) -> range:
    length, _, start = value.partition("@")
    span = range(int(start or after), int(start or after) + int(length))
    if span.start < 0 or not span:
        raise ValueError
    return span


def _clock(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
