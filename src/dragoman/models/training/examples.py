"""From people's translations to a model's tokens, and the characters that it lacks for them."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from dragoman.models.backends.added_tokens import AddedTokens
from dragoman.models.backends.seq2seq import Example, Seq2SeqModel
from dragoman.models.backends.vocabulary import END, UNKNOWN, Tokens
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.protection import spelling
from dragoman.text.protection.examples import as_seen

# A character is learnt if so many sentences have it. A rarer one would only be written in the wrong places.
_SIGHTINGS, _MOST_ADDED = 3, 500
_MOST_READ = 10_000
# In tokens. Attention's memory grows with the square of it.
_LONGEST = 256


def lacking(model: Seq2SeqModel, pairs: Sequence[SentencePair]) -> AddedTokens:
    """The characters that the translations need and that the model cannot write, and letters it cannot read.

    A symbol that it cannot read needs no token, since a mask carries it through.
    """
    source, target = model.vocabulary.source, model.vocabulary.target
    needy = islice((pair for pair in pairs if not all(map(model.writes, set(pair.target)))), _MOST_READ)
    answers = (answer for pair in needy for _, answer in as_seen(*pair, model.reads, model.pair))
    written = _frequent(answers, lambda each: not model.writes(each))
    read = _frequent((pair.source for pair in pairs), lambda each: each.isalpha() and not model.reads(each))
    if source.tokens == target.tokens:
        read = written = list(dict.fromkeys([*written, *read]))
    return AddedTokens(_with_likenesses(read, source), _with_likenesses(written, target))


def examples_of(model: Seq2SeqModel, pair: SentencePair) -> Iterator[Example]:
    """Its sentences as the model will see them. A character that it cannot write is respelt if it can be."""
    for text, answer in as_seen(*pair, model.reads, model.pair):
        if found := example(model, text, spelling.respell(answer, model.writes)):
            yield found


def example(model: Seq2SeqModel, text: str, answer: str) -> Example | None:
    """None if it is too long, or the model cannot write the answer."""
    source, target = model.vocabulary.source, model.vocabulary.target
    asked, written = [*model.prompt(*model.pair), *source.split(text), END], [*target.split(answer), END]
    if UNKNOWN in written or max(len(asked), len(written)) > min(_LONGEST, model.positions):
        return None
    return Example([source.numbers[each] for each in asked], [target.numbers[each] for each in written])


def _frequent(texts: Iterable[str], is_lacking: Callable[[str], bool]) -> list[str]:
    counts = Counter(character for text in texts for character in sorted(set(text)))
    found = [
        character
        for character, count in counts.most_common()
        if count >= _SIGHTINGS and unicodedata.category(character)[0] != "C" and is_lacking(character)
    ]
    return found[:_MOST_ADDED]


def _with_likenesses(characters: Sequence[str], tokens: Tokens) -> dict[str, int]:
    """Each that is no token yet, with the one most like it: ä for Ä, or a space for a no-break space."""

    def likeness(character: str) -> int:
        near = spelling.respell(character, tokens.numbers.__contains__)[:1].replace(" ", "▁")
        return tokens.numbers.get(near, tokens.numbers[UNKNOWN])

    return {each: likeness(each) for each in characters if each not in tokens.numbers}
