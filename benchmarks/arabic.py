"""Arabic speech into English subtitles, on news that a synthetic voice reads."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import corpus
import jiwer
import report

from dragoman import BlockingDragoman
from dragoman.audio.decoding.recording import Recording


def letters(text: str) -> str:
    """Without vowel marks, punctuation, or the differences that writers are free to ignore."""
    plain = text.translate(str.maketrans("أإآىة", "ااايه"))
    return " ".join(re.findall(r"\w+", re.sub("[\u064b-\u0652\u0640]", "", plain)))


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--lines", type=int, default=8)
    arguments = parser.parse_args()
    arabic, english = (" ".join(corpus.news(arguments.data, code, arguments.lines)) for code in ("ar", "en"))
    rows = []
    with TemporaryDirectory() as folder:
        broadcast = Path(folder, "broadcast.wav")
        with BlockingDragoman() as dragoman:
            dragoman.speak(arabic, "ar", output=broadcast)
        with Recording(broadcast, broadcast.name) as recording:
            length = sum(chunk.seconds for chunk in recording)
        for quality in ("fast", "balanced"):
            with BlockingDragoman(settings={"models": {"quality": quality}}) as dragoman:
                done = dragoman.translate_file(broadcast, "en", source="ar", output=Path(folder, "en.vtt"))
            [result] = done.translations
            rows.append(
                [
                    quality,
                    result.engine,
                    f"{100 * jiwer.cer(letters(arabic), letters(done.transcript)):.0f}%",
                    f"{100 * jiwer.wer(letters(arabic), letters(done.transcript)):.0f}%",
                    f"{corpus.chrf([english], [result.text]):.1f}",
                    ", ".join(sorted({warning.code for warning in result.warnings})) or "None",
                ]
            )
    other = " ".join(corpus.news(arguments.data, "en", 1000)[-arguments.lines :])
    report.table(
        ["Quality", "English by", "Letters wrong", "WER", "chrF of the English", "Warnings"],
        rows,
        f"{arguments.lines} lines, {length:.0f} s of speech",
    )
    report.say(f"As many lines of unrelated English news score {corpus.chrf([english], [other]):.1f}.")


if __name__ == "__main__":
    main()
