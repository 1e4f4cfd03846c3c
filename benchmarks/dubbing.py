"""Dubbing: when the lines are heard, drift and memory over an hour, and whether the dub can be understood.

A talk is put in the left channel of a video, so the right channel of its dub has only the new speech. Each
line is spoken again by itself, and is searched for there at every tempo.
"""

import json
import statistics
import subprocess
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import contest
import corpus
import numpy as np
import report

from dragoman import BlockingDragoman, Segment
from dragoman.audio.captions import subtitles
from dragoman.flow.meta import Passage

# Frames of loudness in a second, and the seconds around its time in which a line is searched for.
FRAMES, NEAR = 100, 8
TALK_SECONDS = 90
# eSpeak NG says a line the same way each time.
SETTINGS = {"models": {"voices": {"de": "espeak"}}}


@dataclass(frozen=True)
class Found:
    due: float
    start: float
    end: float
    speed: float
    likeness: float


def ffmpeg(*arguments: object) -> bytes:
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *map(str, arguments)])


def video(path: Path, talks: list[Path]) -> Path:
    sounds = {
        talk: ffmpeg("-i", talk, "-af", "apad", "-t", TALK_SECONDS, "-ar", 16_000, "-f", "s16le", "-")
        for talk in set(talks)
    }
    raw = path.with_suffix(".raw")
    raw.write_bytes(b"".join(sounds[talk] for talk in talks))
    picture = ["-f", "lavfi", "-i", f"color=s=32x32:r=30000/1001:d={TALK_SECONDS * len(talks)}"]
    codecs = ["-c:v", "libx264", "-preset", "ultrafast", "-af", "pan=stereo|c0=c0", "-c:a", "flac"]
    ffmpeg(*picture, "-f", "s16le", "-ar", 16_000, "-i", raw, *codecs, path)
    return path


def last_picture(path: Path) -> float:
    probe = ["ffprobe", "-v", "error", "-select_streams", "v", "-show_entries", "packet=pts_time"]
    return max(map(float, subprocess.check_output([*probe, "-of", "default=nw=1:nk=1", path]).split()))


def loudness(pcm: bytes, rate: int) -> np.ndarray:
    samples = np.abs(np.frombuffer(pcm, "<i2").astype(np.float32))
    edges = np.arange(0, len(samples) - 1, rate / FRAMES).astype(int)
    return np.sqrt(np.add.reduceat(samples, edges) / (rate / FRAMES))


def searched(dubbed: Path, lines: list[Segment], dragoman: BlockingDragoman) -> list[Found]:
    right = ffmpeg("-i", dubbed, "-map", "0:a:0", "-af", "pan=mono|c0=c1", "-ar", 8000, "-f", "s16le", "-")
    heard, found = np.pad(loudness(right, 8000), (0, 60 * FRAMES)), []
    for line in lines:
        speech = dragoman.speak(line.text, "de")
        alone = loudness(speech.pcm, speech.rate)
        loud = np.flatnonzero(alone > 0.1 * alone.max())
        alone, first = alone[loud[0] : loud[-1] + 1], max(round((line.start - NEAR) * FRAMES), 0)
        around = heard[first : first + 2 * NEAR * FRAMES + 2 * len(alone)].astype(np.float64)
        sums, squares = (np.cumsum(np.pad(each, (1, 0))) for each in (around, around**2))
        matches = []
        for speed in np.arange(0.9, 1.5, 0.005):
            shape = np.interp(np.arange(0, len(alone), speed), np.arange(len(alone)), alone)
            shape, width = shape - shape.mean(), len(shape)
            spread = squares[width:] - squares[:-width] - (sums[width:] - sums[:-width]) ** 2 / width
            likeness = np.correlate(around, shape) / np.sqrt((spread.clip(0) + 1) * (shape @ shape))
            start = (first + likeness.argmax()) / FRAMES
            matches.append(Found(line.start, start, start + width / FRAMES, speed, likeness.max()))
        found.append(max(matches, key=lambda each: each.likeness))
    return found


def on_time(found: list[Found]) -> float:
    """A line that correlates poorly everywhere has not been found, and counts as late."""
    return 100 * statistics.fmean(abs(each.start - each.due) <= 0.3 and each.likeness > 0.5 for each in found)


def overlaps(found: list[Found]) -> int:
    return sum(before.end > after.start for before, after in pairwise(found))


def row(name: str, found: list[Found]) -> list[str]:
    speeds = [each.speed for each in found if each.end - each.start > 2]  # A short line's is uncertain.
    latest, tempo = max(each.start - each.due for each in found), f"{min(speeds):.2f} to {max(speeds):.2f}"
    return [name, str(len(found)), f"{on_time(found):.0f}%", f"{latest:.2f} s", str(overlaps(found)), tempo]


COLUMNS = ["Lines", "Start within 0.3 s", "Latest", "Overlaps", "Tempo"]


def sentences(data: Path, name: str) -> list[dict]:
    return list(map(json.loads, (data / f"talks/{name}.jsonl").read_text().splitlines()))


def talks(data: Path, folder: Path, dragoman: BlockingDragoman) -> dict[str, bool]:
    found, output = {}, folder / "dubbed.mp4"
    for name in "ab":
        talk, cues = video(folder / "talk.mkv", [data / f"talks/{name}.flac"]), folder / "talk.srt"
        german = (Passage(each["start"], each["end"], each["de"]) for each in sentences(data, name))
        cues.write_text(subtitles.write(german, "srt"))
        ways = {"its sound": (talk, {}), "people's German": (cues, {"recording": talk})}
        for way, (file, options) in ways.items():
            [result] = dragoman.translate_file(file, "de", output=output, **options).translations
            found[f"{name}, from {way}"] = searched(output, result.segments, dragoman)
    report.table(["Talk", *COLUMNS], [row(*each) for each in sorted(found.items())])
    from_sound = [line for name, own in found.items() if "sound" in name for line in own]
    return {
        "95% of the talks' lines on time, from their sound": on_time(from_sound) >= 95,
        "none overlap": not any(map(overlaps, found.values())),
    }


def with_tiny_recogniser() -> contest.System:
    """It takes half the time. The rest of the process is then a larger share of its memory."""
    ours = BlockingDragoman(settings={"models": {**SETTINGS["models"], "recognizer": "tiny"}})
    return lambda path, output: ours.translate_file(path, "de", source="en", output=output).translations[0]


def hour(data: Path, folder: Path, dragoman: BlockingDragoman) -> dict[str, bool]:
    rows, peaks, output = [], {}, folder / "dubbed.mp4"
    for minutes in (6, 60):
        names = "ab" * (minutes // 3)
        talk = video(folder / "talks.mkv", [data / f"talks/{name}.flac" for name in names])
        with contest.contest({"Dragoman": with_tiny_recogniser}) as systems:
            _, result = systems["Dragoman"](talk, output)
            peaks[minutes] = systems["Dragoman"].peak_megabytes()
        found = searched(output, result.segments, dragoman)
        rows.append([*row(f"{minutes} minutes", found), f"{peaks[minutes]:,.0f} MB"])
    report.table(["Both talks, repeated", *COLUMNS, "Peak memory"], rows)

    # Against the data's own times, so that a drift in the recogniser's would show too.
    starts = np.array([each.start for each in found])
    due = [
        TALK_SECONDS * at + each["start"] for at, name in enumerate(names) for each in sentences(data, name)
    ]
    offsets = [starts[np.abs(starts - time).argmin()] - time for time in due]
    first, last = statistics.median(offsets[: len(due) // 10]), statistics.median(offsets[-len(due) // 10 :])
    picture = last_picture(output) - last_picture(talk)
    report.say(
        f"At the median, a line starts {first:+.2f} s from its sentence's time in the data in the first six "
        f"minutes, and {last:+.2f} s in the last six. The last picture has moved by {picture:.3f} s."
    )
    return {
        "95% of the hour's lines on time": on_time(found) >= 95,
        "none overlap in an hour": not overlaps(found),
        "no drift (under 0.1 s)": abs(last - first) + abs(picture) < 0.1,
        "an hour within 20% of six minutes' memory": peaks[60] <= 1.2 * peaks[6],
    }


def spanish(data: Path, folder: Path, dragoman: BlockingDragoman) -> dict[str, bool]:
    corpus.record(talk := folder / "spanish.wav", corpus.clips(data, "es"), 2)
    output = folder / "english.mp3"
    [result] = dragoman.translate_file(talk, "en", source="es", output=output, timed=True).translations
    wer = corpus.wer([result.text], [dragoman.transcribe(output, source="en").transcript])
    report.say(
        f"Two minutes of Spanish clips were dubbed into English. Recognised again, with the Spanish below, "
        f"the dub has a WER of {wer:.1f}% against its own {len(result.text.split())} words."
    )
    return {"the dub is recognised within 10% WER": wer <= 10}


def main() -> None:
    parts = {part.__name__: part for part in (talks, hour, spanish)}
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", choices=parts)
    arguments, targets = parser.parse_args(), {}
    with TemporaryDirectory() as folder, BlockingDragoman(settings=SETTINGS) as dragoman:
        for name in [arguments.only] if arguments.only else parts:
            targets |= parts[name](arguments.data, Path(folder), dragoman)
    report.verdicts(targets)


if __name__ == "__main__":
    main()
