"""One speaker who never pauses, into German speech, for ten minutes."""

import asyncio
import statistics

import corpus
import lectures
import report
import serving


def voice_lags(told: lectures.Told) -> list[tuple[float, float]]:
    """When each segment's speech begins to play, and how long after its last word that is."""
    ends = {event.segment: event.end for _, event in lectures.finals(told, "transcript")}
    lags, until = [], 0.0
    for time, event in told:
        if event.audio:
            begins = max(time, until)
            until = begins + event.audio.seconds
            if event.segment in ends:
                lags.append((begins, begins - ends.pop(event.segment)))
    return lags


async def endure(server: serving.Server, talk: lectures.Lecture) -> tuple[lectures.Told, list[float]]:
    """The events, and the server's memory after each fifth."""

    async def watch() -> list[float]:
        return [await asyncio.sleep(talk.audio.seconds / 5) or server.megabytes() for _ in range(5)]

    return await asyncio.gather(serving.play(server.url, talk.audio, speak="de"), watch())


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    hurried = [each.without_pauses() for each in lectures.lectures(arguments.data)]
    talk = lectures.excerpt(hurried, 0, 60 * arguments.minutes, between=0.1)
    with serving.server() as server:
        told, memory = asyncio.run(endure(server, talk))
    fifth, fifths = talk.audio.seconds / 5, [[] for _ in range(5)]
    for time, lag in voice_lags(told):
        fifths[min(int(time / fifth), 4)].append(lag)
    report.table(
        ["Up to minute", "The voice is behind: median", "At most", "At the end", "Server's memory"],
        [
            [
                f"{number * fifth / 60:.0f}",
                *(f"{each:.1f} s" for each in (statistics.median(lags), max(lags), lags[-1])),
                f"{megabytes:.0f} MB",
            ]
            for number, (lags, megabytes) in enumerate(zip(fifths, memory, strict=True), 1)
        ],
    )
    report.verdicts(
        {
            "in the last fifth, the voice is a median of at most 6 s behind": statistics.median(fifths[4])
            <= 6,
            "and so at the end": fifths[4][-1] <= 6,
            "memory within 10% of the first fifth's": memory[4] <= 1.1 * memory[0],
        }
    )


if __name__ == "__main__":
    main()
