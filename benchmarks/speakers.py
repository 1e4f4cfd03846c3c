"""How many speakers at once are interpreted into German speech, today and by the release."""

import asyncio

import builds
import corpus
import lectures
import report
import serving

from dragoman import Audio, DragomanError
from dragoman.audio.decoding.recording import RATE

GAP = 0.7
# A number is sustained if no stream is ended, and this share of sentences come within so many seconds.
SHARES, SUSTAINED = {"Clips": 95, "Talks": 80}, 3.0


def read_out(clips: list[corpus.Clip]) -> lectures.Lecture:
    pcm, sentences = b"", []
    for clip in clips:
        start, own = len(pcm) / 2 / RATE, clip.pcm()
        end = start + serving.true_end(Audio(own, RATE))
        sentences.append(lectures.Said(start, end, clip.transcript, ""))
        pcm += own + bytes(2 * int(GAP * RATE))
    return lectures.Lecture("clips", Audio(pcm, RATE), sentences)


async def crowd(url: str, talks: list[lectures.Lecture]) -> list[lectures.Told | None]:
    async def speak(number: int, talk: lectures.Lecture) -> lectures.Told | None:
        await asyncio.sleep(5 * number / len(talks))
        try:
            return await serving.play(url, talk.audio, speak="de")
        except DragomanError:
            return None

    return await asyncio.gather(*(speak(*each) for each in enumerate(talks)))


def measure(url: str, talks: list[lectures.Lecture], count: int, seconds: float) -> tuple[list[float], float]:
    """The sentences' delays, and each speaker's drafts a minute. They begin at different places."""
    parts = [lectures.excerpt(talks, each / count, seconds) for each in range(count)]
    streams = asyncio.run(crowd(url, parts))
    if None in streams:
        return [float("inf")], 0
    scores = map(lectures.Scores, parts, streams)
    drafts = sum(event.type == "transcript" and not event.final for told in streams for _, event in told)
    return [delay for each in scores for delay in each.sentence_delays()], drafts / count / seconds * 60


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=35, help="for each number of speakers")
    arguments = parser.parse_args()
    data, today, release = arguments.data, *builds.both()
    kinds = {"Clips": [read_out(corpus.clips(data, "en"))], "Talks": lectures.lectures(data)}
    rows, alone, most = [], {}, {}

    def sustains(build: builds.Build, url: str, kind: str, count: int) -> bool:
        delays, drafts = measure(url, kinds[kind], count, arguments.seconds * (2 if count == 1 else 1))
        median, high = (serving.percentile(delays, percent) for percent in (50, SHARES[kind]))
        alone.setdefault(build, median)
        figures = f"{median:.2f} s", f"{high:.2f} s", f"{drafts:.0f}", "yes" if high <= SUSTAINED else "no"
        rows.append([f"{kind}: {build.name.split()[0].lower()}", str(count), *figures])
        return high <= SUSTAINED

    for build in (release, today):
        with serving.server(build=build) as server:
            asyncio.run(serving.play(server.url, serving.opening(kinds["Talks"][0].audio), speak="de"))
            sustains(build, server.url, "Clips", 1)
            for kind in kinds:
                # From three speakers, or from three times the release's, up or down to the limit.
                count, step = (3, 1) if build is release else (3 * max(most[release, kind], 1), 3)
                rising = sustains(build, server.url, kind, count)
                step = step if rising else -1
                while 0 < (count := count + step) < 60 and sustains(build, server.url, kind, count) == rising:
                    pass
                most[build, kind] = count - step if rising else count
    header = ["Build", "Speakers", "Median delay", "p95 or p80", "Drafts a minute, each", "Sustained"]
    report.table(header, sorted(rows, key=lambda row: (row[0], int(row[1]))))
    tripled = {
        f"{kind.lower()}, three times the release's speakers": most[today, kind] >= 3 * most[release, kind]
        for kind in kinds
    }
    report.verdicts(
        {"one speaker's clips no slower than in the release": alone[today] <= alone[release], **tripled}
    )


if __name__ == "__main__":
    main()
