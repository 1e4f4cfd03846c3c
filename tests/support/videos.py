"""Small videos, and what the programs ffmpeg and ffprobe find in them."""

import json
import subprocess

import numpy as np

from tests.audio.signals import ffmpeg

RATE = 16_000
# A hum, under which a dub's speech is easy to find.
HUM = ("-f", "lavfi", "-i", "aevalsrc=0.5*sin(2*PI*50*t):d=8")


def video(path, *options, sound=HUM, seconds=8):
    picture = ("-f", "lavfi", "-i", f"testsrc=s=64x48:r=10:d={seconds}")
    ffmpeg(*picture, *sound, "-pix_fmt", "yuv420p", *options, path)
    return path


def streams(path):
    return json.loads(
        subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", path])
    )["streams"]


def sound(path, track=0, *filters):
    """On the file's own clock."""
    chain = ",".join(["aresample=async=1:first_pts=0", *filters])
    raw = ffmpeg("-i", path, "-map", f"0:a:{track}", "-af", chain, "-ac", 1, "-ar", RATE, "-f", "f32le", "-")
    return np.frombuffer(raw, "<f4")


def spoken(path):
    """The times between which there is more than the hum, with no pause of half a second."""
    loud = np.flatnonzero(np.abs(sound(path, 0, *["highpass=300"] * 2)) > 0.03) / RATE
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > 0.5) + 1)
    return [(float(run[0]), float(run[-1])) for run in runs if len(run)]


def captions(path):
    return ffmpeg("-i", path, "-map", "0:s:0", "-f", "srt", "-").decode()
