"""Makes the sample and the story with Piper's English voice: python -m tests.support.speech.record

The voice never says a thing the same way twice, so the recordings are kept and the tests do not make them.
"""

import numpy as np

from dragoman import BlockingDragoman
from tests.audio.signals import ffmpeg
from tests.support.speech import HELLO, HELLO_SENTENCES, STORY, STORY_SENTENCES

if __name__ == "__main__":
    with BlockingDragoman() as dragoman:
        dragoman.speak(" ".join(HELLO_SENTENCES), "en", output=HELLO)
        story = dragoman.speak(" ".join(STORY_SENTENCES), "en")
    # The story has no pauses: every silence is shortened to 40 ms.
    frames = np.frombuffer(story.pcm, "<i2")[: len(story.pcm) // 440 * 220].reshape(-1, 220)
    loud = np.abs(frames.astype(int)).max(axis=1) > 600
    sound = frames[np.convolve(loud, np.ones(5), "same") > 0].tobytes()
    ffmpeg(
        "-f", "s16le", "-ar", str(story.rate), "-i", "-", "-c:a", "libopus", "-b:a", "20k", STORY, stdin=sound
    )
