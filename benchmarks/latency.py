"""From the end of an English utterance to its first German speech, beside a plain chain."""

import asyncio
import statistics
from pathlib import Path

import contest
import corpus
import ctranslate2
import recognisers
import report
import serving

from dragoman import BlockingDragoman, Client
from dragoman.models import Need
from dragoman.models.hardware import Hardware, cores
from dragoman.models.tasks import Sentence
from dragoman.settings import load
from dragoman.text import sentences


def plain_chain() -> contest.System:
    """Its pause counts as heard exactly on time and at no cost, and it speaks only the first sentence."""
    transcribe = recognisers.faster_whisper()
    model = contest.model(Need.translator("en", "de"))
    speaker = contest.model(Need.voice("de"))
    words, voice = model.vocabulary, speaker.load(Hardware(threads=cores()))
    translator = contest.loaded(ctranslate2.Translator, str(model.path), intra_threads=cores())

    def interpret(path: Path) -> str:
        heard = transcribe(path, "en")
        batch = [
            model.encode(Sentence(sentence, "en", "de"))
            for sentence in sentences.split(heard, "en").sentences
        ]
        results = translator.translate_batch(batch, beam_size=model.beam)
        voice([speaker.utterance(words.decode(results[0].hypotheses[0]))])
        return heard

    return interpret


async def live(url: str, clips: list[corpus.Clip], target: str) -> list[serving.Utterance]:
    async with Client(url) as client:
        return await serving.say(client, clips, target, gap=1.2)


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    english, spanish = corpus.clips(data, "en"), corpus.clips(data, "es")
    plain, ours = [], []
    with contest.contest({"plain": plain_chain}) as systems, serving.server() as server:
        systems["plain"](english[0].path)
        asyncio.run(live(server.url, english[:1], "de"))
        for block in (english[first::3] for first in range(3)):
            plain += [load().live.pause + systems["plain"](clip.path)[0] for clip in block]
            ours += asyncio.run(live(server.url, block, "de"))
        heard = {"English": ours, "Spanish": asyncio.run(live(server.url, spanish, "en"))}
    heard["Both"] = heard["English"] + heard["Spanish"]
    with BlockingDragoman(settings={"models": {"recognizer": "base"}}) as dragoman:  # As live speech has.
        files = {
            clip: dragoman.transcribe(clip.path, source=clip.language).transcript
            for clip in english + spanish
        }

    delays = {"Plain chain": plain, "Dragoman, drafts on": serving.delays(ours)}
    share = statistics.median(serving.delays(ours)) / statistics.median(plain)
    report.table(
        ["System", "Median", "p95"],
        [
            [name, *(f"{serving.percentile(each, p):.2f} s" for p in (50, 95))]
            for name, each in delays.items()
        ],
    )
    drafts = statistics.mean(each.drafts for each in ours)
    report.say(
        f"The median is {share:.0%} of the plain chain's. An utterance had {drafts:.1f} drafts on average."
    )
    wer = {
        name: [
            corpus.wer([each.clip.transcript for each in utterances], texts)
            for texts in (
                [" ".join(each.finals) for each in utterances],
                [files[each.clip] for each in utterances],
            )
        ]
        for name, utterances in heard.items()
    }
    report.table(
        ["Clips", "WER, live", "WER, as files"], [[n, f"{a:.1f}%", f"{b:.1f}%"] for n, (a, b) in wer.items()]
    )
    report.verdicts(
        {
            "half the plain chain's delay": share <= 0.5,
            "English WER within 1 point of files": wer["English"][0] <= wer["English"][1] + 1,
            "pooled WER within 1 point of files": wer["Both"][0] <= wer["Both"][1] + 1,
        }
    )


if __name__ == "__main__":
    main()
