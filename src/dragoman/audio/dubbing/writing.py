"""A dubbed file: sound alone, or a video with its picture copied and the dub as its first sound track."""

import heapq
import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import IO, Any

import av
import langcodes
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.stream import Disposition, Stream

from dragoman import languages
from dragoman.audio.dubbing import tracks
from dragoman.audio.dubbing.mixing import Dub
from dragoman.audio.dubbing.original import Original, silence
from dragoman.audio.dubbing.tracks import Packets
from dragoman.audio.encode import SOUND_FORMATS, VIDEO_FORMATS, SoundFormat
from dragoman.errors import InputError, Problem
from dragoman.timestamps import duration

# Speech alone has nothing that a higher rate than the first would keep.
_SPEECH_RATE, _FULL_RATE = 24_000, 48_000
# So many of the original's other sound tracks and subtitles are kept.
_MOST_TRACKS = 32
# In seconds: how much is written in one step, and how late a line may be without a warning.
_STEP, _LATE = 10, 0.3
# These cannot hide pictures that are needed only to decode others.
_NO_EDIT_LIST = ("mkv", "webm")
# FFmpeg's table of QuickTime's languages spells these in its own way.
_QUICKTIME = {"fr": "fra", "sv": "sve"}


def silent(name: str) -> InputError:
    return InputError(f"{name} has no sound track; dub its subtitles instead, and give it with --recording")


def check(original: Original | None, extension: str) -> None:
    """Raise unless a file with this extension can be made from the original."""
    if extension not in VIDEO_FORMATS:
        return
    if original is None:
        raise InputError(
            f"subtitles have no picture for a .{extension} file; give the video with --recording"
        )
    if not original.pictures:
        raise InputError(
            f"{original.name} has no picture; ask for its dub as sound: .mp3 or .wav with --timed"
        )
    for picture in original.pictures:
        if not _holds(extension, picture):
            codec = (
                picture.codec_context.codec.canonical_name if picture.codec_context else "an unknown codec"
            )
            others = " or ".join(f".{each}" for each in VIDEO_FORMATS if _holds(each, picture))
            remedy = f"ask for {others}" if others else "convert the video first"
            raise InputError(
                f"the picture of {original.name} is {codec}, which .{extension} cannot hold, "
                f"and it is never encoded again; {remedy}"
            )


@dataclass(frozen=True, slots=True)
class DubbedFile:
    """What is to be written. Unless it is `spoken`, a video keeps its sound and gains only subtitles."""

    dub: Dub
    original: Original | None
    extension: str
    source: str | None
    target: str | None
    spoken: bool = True

    def write(self, file: IO[bytes], warnings: list[Problem]) -> Generator[float]:
        """Write it a step at a time, and yield the seconds that are done. The file must be able to seek."""
        video = VIDEO_FORMATS.get(self.extension)
        form = video.sound if video else SOUND_FORMATS[self.extension]
        warnings += self._lateness()
        with self._opened(file, form) as output:
            feeds = self._video(output, warnings) if video else [self._mix(output, form)[1]]
            done = 0.0
            for time, packet in heapq.merge(*feeds, key=itemgetter(0)):
                output.mux_one(packet)
                if time >= done + _STEP:
                    yield (done := time)
        file.flush()

    @property
    def _seconds(self) -> float | None:
        return self.original.seconds if self.original else None

    @contextmanager
    def _opened(self, file: IO[bytes], form: SoundFormat) -> Iterator[OutputContainer]:
        output = av.open(file, "w", form.container, container_options=form.options)
        try:
            yield output
            output.close()
        except av.FFmpegError as error:
            if isinstance(error, OSError | MemoryError) or not self.original:
                raise
            cause = f"{self.original.name} is damaged, and cannot be copied into .{self.extension}"
            raise InputError(f"{cause}: {error.strerror}") from None
        finally:
            with suppress(OSError, av.FFmpegError):  # The first error is the one worth seeing.
                output.close()

    def _mix(self, output: OutputContainer, form: SoundFormat) -> tuple[Stream, Packets]:
        heard = self.original.heard if self.original else None
        is_narrow = self.extension not in VIDEO_FORMATS and not (heard and heard.rate > _SPEECH_RATE)
        layout, rate = _layout(heard), _SPEECH_RATE if is_narrow else _FULL_RATE
        stream = tracks.add_sound(output, form, layout, rate)
        if self.original and heard:
            under = self.original.sound(heard, layout, rate)
        else:  # Players take a file with no frames for a broken one.
            under = silence(0.1, layout, rate)
        mix = self.dub.mixed(under, stream.layout.nb_channels, rate, self._seconds)
        return stream, tracks.encoded(stream, mix)

    def _video(self, output: OutputContainer, warnings: list[Problem]) -> list[Packets]:
        assert self.original
        original, form, feeds = self.original, VIDEO_FORMATS[self.extension], []
        streams = original.container.streams
        output.metadata.update(original.container.metadata)
        output.set_chapters(_chapters(original))
        copies = {each.index: tracks.add_copy(output, each) for each in original.pictures}
        if self.spoken:
            dubbed, feed = self._mix(output, form.sound)
            self._label(dubbed, self.target, Disposition.default | Disposition.dub)
            feeds.append(feed)

        sounds = sorted(streams.audio, key=lambda each: each is not original.heard)
        left_out: list[Stream] = [*sounds[_MOST_TRACKS:], *streams.subtitles[_MOST_TRACKS:]]
        for sound in sounds[:_MOST_TRACKS]:
            if _holds(self.extension, sound):
                kept = copies[sound.index] = tracks.add_copy(output, sound)
            elif sound.codec_context:
                kept = again = tracks.add_sound(output, form.sound, _layout(sound), _FULL_RATE)
                kept.metadata.update(sound.metadata)
                feeds.append(tracks.encoded(again, original.sound(sound, _layout(sound), _FULL_RATE)))
            else:
                left_out.append(sound)
                continue
            kept.disposition = sound.disposition & ~Disposition.default
            if sound is original.heard:
                kept.disposition |= Disposition.original if self.spoken else Disposition.default
                if self.source and sound.language in (None, "und"):
                    kept.metadata["language"] = self._code(self.source)

        if passages := self.dub.captions(self._seconds):
            captions = tracks.add_captions(output, form.subtitles)
            shown = Disposition(0) if self.spoken else Disposition.default
            self._label(captions, self.target or self.source, shown)
            feeds.append(tracks.captions(captions, form.subtitles, passages))
        for other in streams.subtitles[:_MOST_TRACKS]:
            if _holds(self.extension, other):
                kept = copies[other.index] = tracks.add_copy(output, other)
                kept.disposition &= ~Disposition.default
            else:
                left_out.append(other)
        for font in streams.attachments if self.extension == "mkv" else ():
            output.add_stream_from_template(font)
        if left_out:
            message = (
                f"{len(left_out)} of the other tracks of {original.name} cannot go into .{self.extension}"
            )
            warnings.append(Problem("tracks_not_copied", message))
        if self.extension in _NO_EDIT_LIST and (hidden := original.hidden_seconds()) > _LATE:
            message = (
                f"{original.name} hides {hidden:.1f} s that were trimmed from its start. In "
                f".{self.extension} they show, and everything is that much later; ask for .mp4 or .mov"
            )
            warnings.append(Problem("trim_undone", message))
        return [tracks.copied(original, copies), *feeds]

    def _label(self, stream: Stream, language: str | None, disposition: Disposition) -> None:
        stream.disposition = disposition
        if language:
            name = languages.name(languages.normalize(language))
            stream.metadata.update(language=self._code(language), title=name, handler_name=name)

    def _code(self, language: str) -> str:
        """ISO 639-2 has two codes for some languages. MP4 takes one, and the others the other."""
        code = languages.base(languages.normalize(language))
        if self.extension == "mov" and code in _QUICKTIME:
            return _QUICKTIME[code]
        with suppress(LookupError, ValueError):
            return langcodes.Language.get(code, False).to_alpha3("T" if self.extension == "mp4" else "B")
        return "und"

    def _lateness(self) -> list[Problem]:
        delays = [(at.start - line.start, line.start) for line, at in self.dub.schedule(self._seconds) if at]
        if not (late := [each for each in delays if each[0] > _LATE]):
            return []
        delay, time = max(late)
        message = (
            f"{len(late):,} of {len(delays):,} lines start late, since those before them are too long; "
            f"the latest, at {duration(int(time))}, by {delay:.1f} s"
        )
        return [Problem("lines_late", message)]


def _layout(stream: AudioStream | None) -> str:
    return "stereo" if stream and stream.layout.nb_channels > 1 else "mono"


def _chapters(original: Original) -> list[Any]:
    chapters = original.container.chapters()
    for each in chapters:
        offset = round(original.origin / (each["time_base"] or 1))
        each["start"], each["end"] = max(each["start"] - offset, 0), max(each["end"] - offset, 0)
    return chapters


def _holds(extension: str, stream: Stream) -> bool:
    """Whether a stream can be copied into such a file. Some are refused only when the header is written."""
    codec = stream.codec_context.name if stream.codec_context else ""
    if extension == "mp4" and codec.startswith(("pcm_", "vorbis")):  # FFmpeg would, but few players can.
        return False
    try:
        with av.open(io.BytesIO(), "w", VIDEO_FORMATS[extension].sound.container) as trial:
            tracks.add_copy(trial, stream)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True
