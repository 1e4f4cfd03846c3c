"""Spanish speech into English text and speech, and that speech recognised again."""

from pathlib import Path
from tempfile import TemporaryDirectory

import corpus
import report

from dragoman import BlockingDragoman


def main() -> None:
    clips = corpus.clips(corpus.parser(__doc__).parse_args().data, "es")
    rows, targets = [], {}
    with TemporaryDirectory() as folder, BlockingDragoman() as dragoman:
        speech = Path(folder, "english.wav")
        for label, source in {"Given": "es", "Detected": None}.items():
            texts, heard, right = [], [], 0
            for clip in clips:
                done = dragoman.translate_file(clip.path, "en", source=source, output=speech)
                texts.append(done.translations[0].text or "")
                heard.append(dragoman.transcribe(speech, source="en").transcript)
                right += done.source == "es"
            chrf = corpus.chrf([clip.english for clip in clips], texts)
            wer = corpus.wer(texts, heard)
            rows.append([label, f"{right} of {len(clips)}", f"{chrf:.1f}", f"{wer:.1f}%"])
            targets |= {f"{label}: chrF of 58": chrf >= 58, f"{label}: speech within 10% WER": wer <= 10}
    report.table(["Language", "Taken for Spanish", "chrF of the text", "WER of its speech"], rows)
    report.verdicts(targets)


if __name__ == "__main__":
    main()
