"""Subtitles of any format. A unit is the cues that a sentence lies in, and only their words are rewritten.

A subtitle library would not do: each drops the tags, settings and comments that it has no place for.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from dragoman.documents.document import Attributed, Document, Unit, Walk, ask
from dragoman.documents.subtitles import cue_text, entities, grouping, rolling, sharing, speakers
from dragoman.documents.subtitles.cue_text import CueTurn, Syntax
from dragoman.documents.subtitles.cues import Cue, Refusal
from dragoman.documents.subtitles.rolling import Roll
from dragoman.text.markup import Marked, MarkupPiece, marked
from dragoman.text.scripts import glue
from dragoman.text.spans import spliced


def translated(
    document: Document, find: Callable[[str, Refusal], Iterator[Cue]], syntax: Syntax
) -> Walk[str]:
    """A file's new text, given how to `find` its cues and the `syntax` of their text."""
    text = document.text()
    if not (cues := list(find(text, document.refusal))):
        raise document.refusal("it has no cue, so it is not a subtitle file of the kind that it seems")
    bodies = yield from translated_bodies(document, text, cues, syntax)
    return spliced(text, ((*cue.span, body) for cue, body in zip(cues, bodies, strict=True)))


def translated_bodies(document: Document, text: str, cues: Sequence[Cue], syntax: Syntax) -> Walk[list[str]]:
    """Each cue's new text."""
    turns, rolls = turns_of(document, text, cues, syntax)
    repeats: defaultdict[CueTurn, list[CueTurn]] = defaultdict(list)
    for turn in (turn for own in turns for turn in own):
        if turn.original:
            repeats[turn.original].append(turn)
    speaker = ""
    for group in grouping.groups(cues, turns, rolls):
        pieces: list[MarkupPiece] = [*group[0].pieces]
        for before, turn in pairwise(group):
            pieces += [("text", glue(before.text, turn.text)), *turn.pieces]
        unit: Unit = marked(pieces)
        if group[0].speaker not in ("", speaker) and unit.has_words:
            speaker = group[0].speaker
            unit = Attributed(unit.text, unit.marks, label=syntax.read(speaker))
        translation = yield from ask(unit)
        if translation and translation.text.strip() and translation.text != unit.text:
            _rewrite(group, translation, repeats, syntax)
    return ["".join(turn.source for turn in own) for own in turns]


def turns_of(
    document: Document, text: str, cues: Sequence[Cue], syntax: Syntax
) -> tuple[list[list[CueTurn]], list[Roll]]:
    """Each cue's turns, and how it rolls."""
    bodies = [text[slice(*cue.span)] for cue in cues]
    lines = [cue_text.bare_lines(body, syntax) for body in bodies]
    names = speakers.names_in(lines)
    for own in lines:
        own[:] = filter(None, (line[speakers.lead_of(line, names).length :] for line in own))
    rolls = list(rolling.rolls(cues, bodies, lines))
    turns: list[list[CueTurn]] = []
    for body, roll in zip(bodies, rolls, strict=True):
        turns.append(cue_text.turns(body, syntax, names, document.check_depth, by_line=roll.singly))
        if roll.repeats:
            rolling.link(turns[-2], turns[-1])
    return turns, rolls


def _rewrite(
    group: Sequence[CueTurn], translation: Unit, repeats: Mapping[CueTurn, Sequence[CueTurn]], syntax: Syntax
) -> None:
    """Put a translation into the turns of its group, and into those that repeat them."""
    escape = syntax.escape
    if syntax.has_entities:
        escape = entities.escape_as_in("".join(turn.source for turn in group), escape)
    shares = sharing.written_shares(translation, group, escape)
    for turn, share in zip(group, shares, strict=True):
        turn.source = turn.head + share + turn.tail
    if not any(turn in repeats for turn in group):
        return
    for turn, share, words in zip(group, shares, sharing.plain_shares(translation, group), strict=True):
        for repeat in repeats.get(turn, ()):
            own = share
            if (repeat.tags, repeat.breaks) != (turn.tags, turn.breaks):
                [own] = sharing.written_shares(Marked(words), [replace(repeat, points=repeat.tags)], escape)
            repeat.source = repeat.head + own + repeat.tail
