"""Two talks, transcribed with their own names as a vocabulary, with the other's, and with none.

The settings were chosen on the first talk. The names were picked from the references by a model.
"""

import json
import re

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
        for (talk, names), others in zip(NAMES.items(), reversed(NAMES.values()), strict=True):
            lines = (data / f"talks/{talk}.jsonl").read_text(encoding="utf-8").splitlines()
            reference = " ".join(json.loads(line)["en"] for line in lines)
            heard = [
                dragoman.transcribe(data / f"talks/{talk}.flac", source="en", vocabulary=given).transcript
                for given in (None, names, others)
            ]
            plain, own, foreign = (corpus.wer([reference], [each]) for each in heard)
            said, before, after = (right(each, reference, names) for each in (reference, *heard[:2]))
            rows.append(
                [
                    talk,
                    f"{before} of {said}",
                    f"{after} of {said}",
                    *(f"{each:.1f}%" for each in (plain, own, foreign)),
                ]
            )
            targets[f"talk {talk}: half of the misheard names come right"] = (
                2 * (after - before) >= said - before
            )
            targets[f"talk {talk}: WER does not rise"] = max(own, foreign) <= plain
    report.table(
        ["Talk", "Names right", "With its vocabulary", "WER", "With its vocabulary", "With the other's"], rows
    )
    report.verdicts(targets)


if __name__ == "__main__":
    main()
