"""Opening a container safely, finding its sound track, and saying why when that cannot be done."""

import re

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from dragoman.audio.decoding.endings import wav_data_end
from dragoman.audio.decoding.source import ByteSource
from dragoman.errors import InputError

#: Containers that record when each packet plays. In the rest FFmpeg makes timestamps up, by counting.
TIMED_FORMATS = frozenset(
    {"asf", "avi", "dv", "flac", "flv", "live_flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "nut", "ogg"}
    | {"rm", "wtv"}
)
_UNTIMED_FORMATS = frozenset(
    {"aac", "ac3", "aiff", "amr", "ape", "au", "caf", "dsf", "dss", "dts", "eac3", "loas", "mp3", "mpc"}
    | {"mpc8", "nistsphere", "qcp", "sox", "tak", "truehd", "tta", "voc", "w64", "wav", "wv"}
)

# A file must not make FFmpeg open other files or URLs, and either whitelist alone prevents that: no format on
# the first refers to other files, and with no protocol allowed, one that did could open nothing.
_CONFINED = {
    "format_whitelist": ",".join(sorted(TIMED_FORMATS | _UNTIMED_FORMATS)),
    "protocol_whitelist": "none",
}

# These only choose the words of a refusal; FFmpeg has already said no.
_DIAGNOSES = {
    rb"(\xef\xbb\xbf)?\s*#EXTM3U": "is an HLS or M3U playlist, not a recording; give the media file itself",
    rb"ffconcat": "is a concat playlist, not a recording; give the media file itself",
    rb"v=0\r?\n": "is an SDP stream description, not a recording; give the media file itself",
    rb".*<MPD\b": "is a DASH manifest, not a recording; give the media file itself",
    rb"....ftyp": "is cut short or damaged: its MP4 index is missing",
    rb"RIFF....(WAVE|AVI )|fLaC|OggS|ID3|\x1a\x45\xdf\xa3": "is cut short, or its header is damaged",
}
_IMAGE = re.compile(
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}|....ftyp(avi[fs]|hei[cx]|mif1)"
)
_UNRECOGNISED = "is not audio or video in a known format, or its beginning is missing"


def open_container(source: ByteSource, name: str) -> InputContainer:
    """Open a file with FFmpeg, or raise an `InputError` that says why it is no recording."""
    if not source.head:
        raise InputError(f"{name} is empty")
    if _IMAGE.match(source.head):
        raise InputError(f"{name} is an image, whose text cannot be read; extract the text with an OCR tool")
    options = _CONFINED | _format_options(source.head)
    try:
        return av.open(source, "r", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        if source.error:
            raise unreadable(name, source.error) from error
        causes = (cause for sign, cause in _DIAGNOSES.items() if re.match(sign, source.head, re.DOTALL))
        raise InputError(f"{name} {next(causes, _UNRECOGNISED)}") from error


def _format_options(head: bytes) -> dict[str, str]:
    if (data_end := wav_data_end(head)) is not None:
        # Left to probe, FFmpeg spends 30 ms looking for other formats disguised as the samples.
        return {"max_probe_packets": "1", "ignore_length": "1" if data_end == 0 else "0"}
    if re.match(rb"\xff[\xf0\xf1\xf8\xf9]", head):
        # Raw AAC needs no parser, and with one, packets' positions would hide the damage that was skipped.
        return {"fflags": "+noparse"}
    # A transport stream may renumber its tracks midway, and the sound would then seem to end there.
    return {"merge_pmt_versions": "1"}


def sound_track(container: InputContainer, name: str) -> AudioStream:
    """The track that a player would choose: the default one, else the first."""
    if not container.streams.audio:
        raise InputError(f"{name} has no sound track")
    decodable = [stream for stream in container.streams.audio if stream.codec_context is not None]
    if not decodable:
        raise InputError(f"{name} has sound in a codec that is not supported")
    return max(decodable, key=lambda stream: Disposition.default in stream.disposition)


def unreadable(name: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder, not a recording")
    return InputError(f"{name} cannot be read: {error.strerror or error}")
