"""Each family's usual voice: how much of its speech is recognised again, and how fast it speaks."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import corpus
import report

from dragoman import BlockingDragoman

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support import kokoro


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--sentences", type=int, default=8)
    arguments = parser.parse_args()
    folder, rows = str(kokoro.folder()), []
    with BlockingDragoman() as listener, TemporaryDirectory() as scratch:
        for language in ("en", "es", "fr"):
            news = corpus.news(arguments.data, language, 1000)
            plain = [line for line in news if 60 < len(line) < 110 and line[1:].islower()]
            text, file = " ".join(plain[: arguments.sentences]), Path(scratch, "speech.wav")
            piper = {"Piper": "en_US-ljspeech-medium"} if language == "en" else {}
            for name, voice in {"Kokoro": folder, **piper, "eSpeak NG": "espeak"}.items():
                with BlockingDragoman(settings={"models": {"voices": {language: voice}}}) as speaker:
                    speaker.speak("1", language)
                    before = time.process_time()
                    seconds = speaker.speak(text, language, output=file).seconds
                    cost = (time.process_time() - before) / seconds
                wer = corpus.wer([text], [listener.transcribe(file, source=language).transcript])
                rows.append([f"{name}, {language}", str(len(text.split())), f"{wer:.0f}%", f"{cost:.3f}"])
    report.table(["Voice", "Words", "WER, recognised again", "CPU seconds for each second"], rows)


if __name__ == "__main__":
    main()
