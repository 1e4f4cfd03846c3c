"""What one listener is told. It is read at their own pace, so a slow one costs and delays nothing."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import nullcontext

from dragoman.pipelines.results import Event
from dragoman.pipelines.talks.channel import AT_ONCE, Channel
from dragoman.pipelines.talks.lines import withdrawn
from dragoman.pipelines.talks.talk import Talk

# In seconds. A voice that has fallen behind skips segments, and says nothing of the last.
_FOR_THE_VOICE = 30


async def events(
    talk: Talk, channel: Channel | None, after: int | None, *, aloud: bool
) -> AsyncGenerator[Event | dict[str, str]]:
    """From the segment that follows `after`, or from now. It ends when the speaker has finished."""
    after, lines, rewinds = talk.last_segment if after is None else after, talk.lines, len(talk.rewinds)
    # The lines that they have had as transcripts, have had as translations, and have had filled in.
    heard = told = filled = talk.count_to(after)
    if channel:
        await channel.load(aloud=aloud)
    with channel.heard(aloud=aloud) if channel else nullcontext():
        played = channel.sounded if channel else 0
        yield Event(type="ready", segment=min(after, talk.last_segment))
        state, draft, rough = "", None, None
        while True:
            changed = talk.changed(channel)
            if channel and channel.failure:
                raise channel.failure
            if rewinds < len(talk.rewinds):
                heard, told, filled = (min(each, talk.rewinds[rewinds]) for each in (heard, told, filled))
                rewinds += 1
            elif channel and filled <= told < min(channel.start, len(lines)):
                filled = min(told + AT_ONCE, channel.start, len(lines))
                await channel.fill(lines[told:filled])
            elif channel and told < heard and lines[told] in channel.said:
                yield channel.said[lines[told]].event
                told += 1
            elif heard < len(lines):
                yield lines[heard].event
                heard += 1
            elif channel and aloud and played < channel.sounded:
                played = max(played, channel.sounded - len(channel.sounds)) + 1
                yield channel.sounds[played - 1 - channel.sounded]
            elif talk.draft and talk.draft is not draft:
                yield (draft := talk.draft).event
            elif draft and not talk.draft and draft.segment > talk.last_segment:  # Its server was lost.
                yield withdrawn(draft.event, final=False)
                if rough and rough.segment == draft.segment:
                    yield withdrawn(rough, final=False)
                draft = None
            elif channel and (latest := channel.draft) and latest is not rough:
                rough = latest
                if talk.draft and talk.draft.segment == latest.segment and told == heard:
                    yield latest
            elif talk.state == "ended":
                if not channel or (told == heard and not (aloud and channel.unspoken)):
                    return
                try:
                    await asyncio.wait_for(changed.wait(), _FOR_THE_VOICE if told == heard else None)
                except TimeoutError:
                    return
            elif talk.state != state:
                yield {"type": "speaker", "state": (state := talk.state)}
            else:
                await changed.wait()
