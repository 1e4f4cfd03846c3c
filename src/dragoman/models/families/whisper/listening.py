"""Checking Whisper's answers against the sound, and listening again.

Whisper loops, skips repeats and makes words of noise:

- If an answer that had a context is at all suspect, the stretch is heard again without one.
- If it is unsure of the language, the likeliest are each decoded, and the most probable reading wins.
- If it loops or is improbable, it is tried again with a full window.
- If it is improbable and Whisper doubts that there is speech, it is dropped.
- If a translation is garbled, or still loops in halves, it is dropped: its English is made up.
- If it has too few letters for its seconds of speech, or repeats itself, each half is recognised alone.
  That tells the speaker's repeats from the model's, and finds those that it skipped.
"""

import math
from bisect import bisect_left
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import accumulate

import regex

from dragoman.audio.stretch import Stretch
from dragoman.flow import together
from dragoman.flow.meta import Context
from dragoman.models.families.whisper.sound import FULL_WINDOW
from dragoman.models.tasks import Clip, Heard, Listen, Recognised, Word, as_heard, text_of
from dragoman.text.protection import checks

# A live sentence has no later words to lean on, as it would in a file. A beam makes up for them.
_BEAM = 6
# On CTranslate2, timing words costs a fifth more. Below these seconds, sharing the time out does as well.
_TIMED_FROM = 10.0
_SHORTEST_TO_SPLIT = 1.5
# In letters for each second of speech. Ordinary talk has 12 to 20, so a sentence said twice and written
# once comes to less than 10.
_SLOWEST, _FASTEST = 10.5, 35
# Words that take this many seconds, at under two thirds of the speaker's pace, hide a skipped phrase.
_HOLE = 3.0
# Two readings of the same speech differ by up to this many letters.
_SPELLING = 8
_SPELT_OUT = regex.compile(r"[\d%@/$€£]|\.(?=\w)|(?<=\p{Lu})\p{Lu}|w(?=w)|(?<=w)w")
_GARBLED, _DOUBTFUL, _FLUENT = -1.3, -0.8, -0.55
_PERHAPS_NOT_SPEECH, _NOT_SPEECH, _SURELY_NOT_SPEECH = 0.4, 0.6, 0.7
_A_BREATH = 0.6
# Nobody says so many letters in so many seconds.
_CRAMMED_LETTERS, _CRAMMED_SECONDS = 16, 0.3
# Seconds of what sounds like speech. Dropping more than the first is reported; more than the second may
# have real words among the noise.
_MORE_THAN_A_COUGH, _TOO_LONG_TO_DROP = 1.5, 4.0
# If the likeliest language is below the first probability, its rivals above the second are tried.
_UNSURE, _WORTH_A_TRY = 0.7, 0.05
_WORTH_SHOWING = 0.5
# A repeat of fewer characters is part of a word or a number, or a stumble, and no loop.
_SHORTEST_LOOP = 24
_ENDLESS_NUMBER = regex.compile(r"\s*[\d,.]*?(\d{1,3}?|[,.]\d{1,3}|\s000)\1{15,}[\d,.]*")


async def on_its_own(
    stretch: Stretch,
    listen: Listen,
    language: str | None,
    *,
    into_english: bool = False,
    passed_on: Container[str] = (),
) -> Recognised:
    clip = _clip(stretch, language, into_english)
    heard = await listen(
        replace(clip, passed_on=passed_on) if stretch.spoken() > _MORE_THAN_A_COUGH else clip
    )
    if heard.passed_on:
        return Recognised([], heard.language, heard.language_probability, passed_on=True)
    return await _checked(stretch, clip, heard, listen)


async def in_context(stretch: Stretch, listen: Listen, language: str | None, context: Context) -> Recognised:
    if stretch.spoken() < _A_BREATH and not context.known:  # It would be heard as a word of the context.
        context = Context()
    heard = await listen(Clip(stretch.audio, language, timed=True, beam=_BEAM, context=context))
    new, heard = _past_the_known(stretch, heard, context)
    is_sure = heard.language_probability >= _UNSURE and heard.log_probability >= _DOUBTFUL
    is_sound = not (
        _is_invented(heard, new) or _runs_away(heard, new) or _skips(heard, new) or _crams(heard.words)
    )
    if is_sure and is_sound and (not context.known or heard.language == context.language):
        return replace(as_heard(heard, new), fluent=_is_fluent(heard, new))
    if not new.speech:
        return Recognised([], heard.language, 0.0)
    plain = Clip(new.audio, language, timed=True)
    heard = await listen(plain) if context.language else heard
    is_garbled = heard.log_probability < _GARBLED and heard.no_speech_probability > _PERHAPS_NOT_SPEECH
    # A breath is not worth a full window, which live words would wait for.
    if is_garbled and new.spoken() < _A_BREATH:
        return Recognised([], heard.language, 0.0)
    return await _checked(new, plain, heard, listen)


async def once(stretch: Stretch, listen: Listen, language: str | None, context: Context) -> Recognised:
    """One try. A suspect answer gives no words, since another draft follows soon."""
    heard = await listen(Clip(stretch.audio, language, timed=True, context=context))
    new, heard = _past_the_known(stretch, heard, context)
    if _is_invented(heard, new) or _runs_away(heard, new) or heard.language_probability < _WORTH_SHOWING:
        return Recognised([], heard.language, heard.language_probability)
    return as_heard(heard, new)


def _past_the_known(stretch: Stretch, heard: Heard, context: Context) -> tuple[Stretch, Heard]:
    """The sound that follows the known words, and the answer on its clock."""
    skipped = context.known_seconds
    words = [(max(start - skipped, 0), max(end - skipped, 0), word) for start, end, word in heard.words]
    stops = [(time - skipped, chance) for time, chance in heard.stops]
    return stretch.part(skipped, stretch.audio.seconds), replace(heard, words=words, stops=stops)


def _is_fluent(heard: Heard, stretch: Stretch) -> bool:
    return heard.log_probability > _FLUENT and stretch.spoken() > _MORE_THAN_A_COUGH


def _clip(stretch: Stretch, language: str | None, into_english: bool) -> Clip:
    return Clip(stretch.audio, language, into_english, timed=stretch.audio.seconds >= _TIMED_FROM)


async def _checked(
    stretch: Stretch, clip: Clip, heard: Heard, listen: Listen, *, is_half: bool = False
) -> Recognised:
    seconds = stretch.audio.seconds
    if heard.language_probability < _UNSURE or (heard.rivals and heard.log_probability < _DOUBTFUL):
        heard = await _best_reading(heard, clip, listen)
    certainty, clip = heard.language_probability, replace(clip, language=heard.language)
    if seconds < FULL_WINDOW * 0.8 and (_runs_away(heard, stretch) or heard.log_probability < _DOUBTFUL):
        heard = await listen(replace(clip, thorough=True))
    invented = _is_invented(heard, stretch)
    if invented and stretch.spoken() < _TOO_LONG_TO_DROP:
        return Recognised([], heard.language, 0.0, unclear=stretch.spoken() > _MORE_THAN_A_COUGH)

    runs_away = invented or _runs_away(heard, stretch)
    is_garbled = heard.log_probability < _GARBLED
    if clip.into_english and (is_garbled or (runs_away and (is_half or seconds < _SHORTEST_TO_SPLIT))):
        return Recognised([], heard.language, certainty, unclear=True)
    is_unclear = runs_away or (is_garbled and stretch.spoken() > _MORE_THAN_A_COUGH)
    kept = replace(heard, text=without_loop(heard.text), words=[]) if runs_away else heard
    text, fluent = kept.text, _is_fluent(heard, stretch)
    whole = as_heard(kept, stretch, "en" if clip.into_english else None)
    whole = replace(whole, language_probability=certainty, unclear=is_unclear, fluent=fluent)
    repeats = runs_away or _echoes(text)
    if seconds < _SHORTEST_TO_SPLIT or not (repeats or _skips(heard, stretch)):
        return whole

    parts = [(half, _clip(half, heard.language, clip.into_english)) for half in stretch.halves()]
    again = await together(listen(clip) for _, clip in parts)
    sure = "".join(each.text for each in again if each.log_probability >= _DOUBTFUL)
    if not repeats and _letters(sure) <= _letters(text) + _SPELLING:
        return whole  # Nothing was skipped: the speaker is slow, and would be in every smaller piece too.
    halves = await together(
        _checked(*part, first, listen, is_half=True) for part, first in zip(parts, again, strict=True)
    )
    placed = [word for half in halves for word in half.words]
    if not runs_away and abs(_letters(text_of(placed)) - _letters(text)) <= _SPELLING:
        return whole  # A false alarm, and the whole had more context.
    return replace(whole, words=placed, stops=(), unclear=any(half.unclear for half in halves))


async def _best_reading(heard: Heard, clip: Clip, listen: Listen) -> Heard:
    """An accent fools detection, but the words come far more easily in the right language."""
    rivals = [(language, chance) for language, chance in heard.rivals if chance >= _WORTH_A_TRY]
    tried = await together(listen(replace(clip, language=language)) for language, _ in rivals)
    readings = [
        replace(other, language_probability=chance) for other, (_, chance) in zip(tried, rivals, strict=True)
    ]
    return max([heard, *(reading for reading in readings if reading.finished)], key=_ease)


def _ease(heard: Heard) -> float:
    return heard.log_probability + 0.3 * math.log(max(heard.language_probability, 1e-9))


def _letters(text: str) -> float:
    """How long a text takes to say, in ordinary letters. Digits and what is spelt out take several each."""
    return checks.weight(text) + 3 * len(_SPELT_OUT.findall(text))


def _runs_away(heard: Heard, stretch: Stretch) -> bool:
    return not heard.finished or checks.weight(heard.text) > _FASTEST * stretch.spoken() + 15


def _is_invented(heard: Heard, stretch: Stretch) -> bool:
    if stretch.spoken() < _A_BREATH and heard.no_speech_probability > _SURELY_NOT_SPEECH:
        return True  # It may be a fluent "Thank you."
    doubtful = heard.log_probability < _DOUBTFUL or not heard.finished
    return not any(map(str.isalnum, heard.text)) or (doubtful and heard.no_speech_probability > _NOT_SPEECH)


def _skips(heard: Heard, stretch: Stretch) -> bool:
    pace = _letters(heard.text) / max(stretch.spoken() - 0.2, 0.1)
    if not heard.words:
        return pace < _SLOWEST
    # Timed words show holes, so a slow speaker need not be doubted for every stretch.
    if pace < _SLOWEST * 2 / 3:
        return True
    clock = [0.0, *(stretch.spoken(0.0, start) for start, _, _ in heard.words[1:]), stretch.spoken()]
    written = [0.0, *accumulate(_letters(word) for _, _, word in heard.words)]
    for first, start in enumerate(clock):
        last = bisect_left(clock, start + _HOLE)
        if last < len(clock) and (written[last] - written[first]) / (clock[last] - start) < pace * 2 / 3:
            return True
    return False


def _crams(words: Sequence[Word]) -> bool:
    """Words that were not said have no sound to be timed by. That tells a loop from a speaker's repeat."""
    written = [0.0, *accumulate(checks.weight(word) for _, _, word in words)]
    ends = (bisect_left(written, before + _CRAMMED_LETTERS) for before in written)
    return any(
        last <= len(words) and words[last - 1][1] - words[first][0] < _CRAMMED_SECONDS
        for first, last in enumerate(ends)
    )


def _echoes(text: str) -> bool:
    """A repeat that is more than a stumble. The model often miscounts these."""
    plain = " ".join(regex.findall(r"\w+", text.casefold())) + " "
    shortest = max(2, min(20, len(plain) // 4))
    repeated = regex.search(rf"\b(\w[\w ]{{{shortest - 2},}}? )\1", plain)
    return repeated is not None or checks.repeats(plain) > 3


def without_loop(text: str) -> str:
    """With each loop said once. A number that never ends is dropped, since its value is unknown."""

    def once(run: regex.Match[str]) -> str:
        in_a_number = regex.fullmatch(r"[\d,.]+|0*\s0*", run[1])
        return run[0] if len(run[0]) < _SHORTEST_LOOP or in_a_number else run[1]

    return regex.sub(r"(?s)(.+?)\1{2,}", once, _ENDLESS_NUMBER.sub("", text))
