"""What a window of less than 30 s costs each size of Whisper in errors, and what it saves in time.

Each answer is the model's first, without the checks that would have a bad one heard again.
"""

import time

import corpus
import report

from dragoman.audio.decoding.recording import RATE
from dragoman.engines.engines import Engines
from dragoman.flow import Audio
from dragoman.models import Need
from dragoman.models.hardware import Hardware, cores
from dragoman.models.tasks import Clip
from dragoman.settings import load

WINDOWS = (4, 8, 15, 30)
# A longer clip gets a longer window anyway.
LONGEST_SECONDS = 6


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--sizes", default="tiny,base,small,large-v3-turbo")
    parser.add_argument("--tuning", action="store_true", help="the half of the clips that is not reported")
    parser.add_argument("--clips", type=int)
    arguments = parser.parse_args()
    short = [clip for clip in corpus.clips(arguments.data) if len(clip.pcm()) <= 2 * RATE * LONGEST_SECONDS]
    clips = short[0 if arguments.tuning else 1 :: 2]
    clips = clips[:: max(len(clips) // (arguments.clips or len(clips)), 1)]
    library, rows = Engines(load().models).library, []
    for size in arguments.sizes.split(","):
        whisper = library.get(Need.recognizer(), size).load(Hardware(threads=cores()))
        taken, cells = whisper.shortest_window, []
        for window in WINDOWS:
            whisper.shortest_window, start = window, time.perf_counter()
            heard = whisper([Clip(Audio(clip.pcm(), RATE), clip.language) for clip in clips])
            seconds = (time.perf_counter() - start) / len(clips)
            wer = corpus.wer([clip.transcript for clip in clips], [each.text for each in heard])
            cell = f"{wer:.1f}%; {sum(not each.finished for each in heard)}; {seconds:.2f} s"
            cells.append(f"**{cell}**" if window == taken else cell)
        rows.append([size, *cells])
    caption = (
        f"WER, answers that ran away, and time a clip, for {len(clips)} clips. Dragoman's choice is in bold"
    )
    report.table(["Size", *(f"At least {window} s" for window in WINDOWS)], rows, caption)


if __name__ == "__main__":
    main()
