"""Faster or slower speech, at the same pitch."""

import math
from contextlib import suppress
from fractions import Fraction
from typing import cast

import av.filter
from av.audio.frame import AudioFrame

from dragoman.flow import Audio


def hastened(audio: Audio, speed: float) -> Audio:
    """The audio at `speed` times its tempo, from 0.25 to 4."""
    if speed == 1 or not audio.pcm:
        return audio
    graph, parts = av.filter.Graph(), []
    source = graph.add_abuffer(
        format="s16", sample_rate=audio.rate, layout="mono", time_base=Fraction(1, audio.rate)
    )
    # One filter goes no lower than a half.
    steps = [graph.add("atempo", str(math.sqrt(speed))) for _ in range(2)]
    graph.link_nodes(source, *steps, graph.add("abuffersink")).configure()
    frame = AudioFrame("s16", "mono", len(audio.pcm) // 2)
    frame.planes[0].update(audio.pcm)
    frame.sample_rate, frame.pts = audio.rate, 0
    graph.push(frame)
    graph.push(None)
    with suppress(av.EOFError):
        while True:
            parts.append(cast(AudioFrame, graph.pull()).to_ndarray().tobytes())
    return Audio(b"".join(parts), audio.rate)
