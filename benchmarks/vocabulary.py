"""Two talks, transcribed with their own names as a vocabulary, with the other's, and with none.

The settings were chosen on the first talk. The names were picked from the references by a model.
"""

import json
import re
from pathlib import Path

import corpus
import report

from dragoman import BlockingDragoman

NAMES = {
    "a": ["Sara Papi", "Trento", "Foundazione Bruno Kessler", "SimulST", "Matteo Negri", "Marco Turchi"],
    "b": ["David Vilar", "PaLM", "Google Translate", "NLP", "MT", "WMT", "LLMs"],
}


def right(transcript: str, reference: str, names: list[str]) -> int:
    """How many of the names that were said are there, whatever their case."""

    def count(text: str, name: str) -> int:
        return len(re.findall(rf"(?i)\b{name}\b", text))

    return sum(min(count(transcript, name), count(reference, name)) for name in names)


def main() -> None:
    data, rows, targets = corpus.parser(__doc__).parse_args().data, [], {}
    with BlockingDragoman() as dragoman:

        def as_a_file(path: Path, names: list[str] | None) -> str:
            return dragoman.transcribe(path, source="en", vocabulary=names).transcript

        def live(path: Path, names: list[str] | None) -> str:
            events = dragoman.live(corpus.Clip(path, "en", "", "").pcm(), source="en", vocabulary=names)
            return " ".join(each.text for each in events if each.final)

        for (talk, names), others in zip(NAMES.items(), reversed(NAMES.values()), strict=True):
            lines = (data / f"talks/{talk}.jsonl").read_text(encoding="utf-8").splitlines()
            reference = " ".join(json.loads(line)["en"] for line in lines)
            for name, hear in ((f"{talk}, as a file", as_a_file), (f"{talk}, live", live)):
                heard = [hear(data / f"talks/{talk}.flac", given) for given in (None, names, others)]
                plain, own, foreign = (corpus.wer([reference], [each]) for each in heard)
                said, before, after = (right(each, reference, names) for each in (reference, *heard[:2]))
                rates = (f"{each:.1f}%" for each in (plain, own, foreign))
                rows.append([name, f"{before} of {said}", f"{after} of {said}", *rates])
                targets[f"{name}: half of the misheard names"] = 2 * (after - before) >= said - before
                targets[f"{name}: WER does not rise"] = max(own, foreign) <= plain
    report.table(
        ["Talk", "Names right", "With its vocabulary", "WER", "With its vocabulary", "With the other's"], rows
    )
    report.verdicts(targets)


if __name__ == "__main__":
    main()
