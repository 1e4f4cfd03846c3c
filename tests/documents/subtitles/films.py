"""Small subtitle files, and what their cues show once they are translated."""

from dragoman.documents.subtitles import srt
from tests.documents.kit import rewritten


def film(*cues, pause=0):
    times = [(index * (1 + pause), index * (1 + pause) + 1) for index in range(len(cues))]
    stamps = [" --> ".join(f"00:{time // 60:02}:{time % 60:02},000" for time in pair) for pair in times]
    return "".join(f"{index + 1}\n{stamps[index]}\n{cue}\n\n" for index, cue in enumerate(cues))


def shown(cues, engine, walk=srt.walk, **options):
    blocks = rewritten(walk, film(*cues), engine, **options).strip().split("\n\n")
    return [block.split("\n", 2)[2] for block in blocks]
