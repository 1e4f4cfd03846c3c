"""Which of a file's sound tracks is heard. They are numbered from 1, in the file's order."""

from collections.abc import Sequence

from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from dragoman.errors import InputError, Problem

LEFT_OUT = "tracks_left_out"
# A message names so many tracks, each with so many characters of its title.
_MOST_NAMED, _LONGEST_TITLE = 8, 40


def sound_track(container: InputContainer, name: str, number: int | None) -> AudioStream:
    """The track with this `number`, or the one that a player would choose: the default, else the first."""
    tracks = container.streams.audio
    if not tracks:
        raise InputError(f"{name} has no sound track")
    if number is not None:
        if not 1 <= number <= len(tracks):
            raise InputError(f"{name} has no sound track {number}, but only {_named(tracks, tracks)}")
        tracks = (tracks[number - 1],)
    decodable = [stream for stream in tracks if stream.codec_context is not None]
    if not decodable:
        raise InputError(f"{name} has sound in a codec that is not supported")
    return max(decodable, key=lambda stream: Disposition.default in stream.disposition)


def left_out(container: InputContainer, heard: AudioStream, name: str) -> list[Problem]:
    """A warning that names the other sound tracks, if there are any."""
    tracks = container.streams.audio
    others = [track for track in tracks if track is not heard]
    if not others:
        return []
    message = (
        f"{name} has {len(tracks)} sound tracks, and only {_named([heard], tracks)} is heard; "
        f"for {_named(others, tracks)}, give its number with --track"
    )
    return [Problem(LEFT_OUT, message)]


def _named(some: Sequence[AudioStream], tracks: Sequence[AudioStream]) -> str:
    """Some of the tracks, as in "track 2 (Guest, eng) or track 3"."""
    names = []
    for track in some[:_MOST_NAMED]:
        tags = {key.lower(): value for key, value in track.metadata.items()}
        title = "".join(filter(str.isprintable, tags.get("title", tags.get("name", ""))[:_LONGEST_TITLE]))
        language = "".join(filter(str.isalpha, tags.get("language", "und")[:3]))
        details = ", ".join(each for each in (title, language) if each not in ("", "und"))
        names.append(f"track {tracks.index(track) + 1}" + (f" ({details})" if details else ""))
    if len(some) > _MOST_NAMED:
        names.append("a later one")
    return " or ".join(names)
