"""Recognising short clips one at a time, from the file to its text, beside faster-whisper."""

from functools import partial

import contest
import corpus
import recognisers
import report


def main() -> None:
    clips = corpus.clips(corpus.parser(__doc__).parse_args().data)
    makers = {
        "faster-whisper": recognisers.faster_whisper,
        "faster-whisper, tuned": partial(recognisers.faster_whisper, tuned=True),
        "Dragoman": recognisers.dragoman,
    }
    with contest.contest(makers) as systems:
        for system in systems.values():
            system(clips[0].path, clips[0].language)
        turns = [{name: system(c.path, c.language) for name, system in systems.items()} for c in clips]

    def wer(name: str, *languages: str) -> float:
        pairs = [
            (c.transcript, turn[name][1])
            for c, turn in zip(clips, turns, strict=True)
            if c.language in languages
        ]
        return corpus.wer(*zip(*pairs, strict=True))

    seconds = {name: sum(turn[name][0] for turn in turns) / len(clips) for name in makers}
    report.table(
        ["System", "Seconds a clip", "Speed", "WER, pooled", "English", "Spanish"],
        [
            [
                name,
                f"{each:.2f}",
                f"{seconds['faster-whisper'] / each:.2f}×",
                *(f"{wer(name, *languages):.1f}%" for languages in (("en", "es"), ("en",), ("es",))),
            ]
            for name, each in seconds.items()
        ],
    )
    report.verdicts(
        {
            "4 times as fast as faster-whisper": seconds["faster-whisper"] >= 4 * seconds["Dragoman"],
            "WER within 1 point": wer("Dragoman", "en", "es") <= wer("faster-whisper", "en", "es") + 1,
        }
    )


if __name__ == "__main__":
    main()
