"""TER's count of edits, for segments on which sacreBLEU's own search would take seconds.

This is the same greedy search for moved phrases, with the distances worked out in C. Where two alignments are
equally good it may take the other, so a count can differ a little from sacreBLEU's.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from rapidfuzz.distance import Levenshtein

# TER's own limits: the words in a move, how far it goes, and the moves that are tried for one segment.
_LONGEST_MOVE, _FURTHEST_MOVE, _MOST_TRIED = 10, 50, 1000
# In a segment of more words no move is looked for, so one counts as several edits.
_LONGEST_SEARCHED = 1000


def edits(output: Sequence[str], reference: Sequence[str]) -> int:
    """The insertions, deletions, replacements and moves that make one list of words into the other."""
    numbers: dict[str, int] = {}
    given, wanted = (
        [numbers.setdefault(word, len(numbers)) for word in each] for each in (output, reference)
    )
    distance, moves = Levenshtein.distance(given, wanted), 0
    tries = _MOST_TRIED if max(len(given), len(wanted)) <= _LONGEST_SEARCHED else 0
    while tries and (moved := list(islice(_moves(given, wanted), tries))):
        tries -= len(moved)
        # Of equally good moves, the longest.
        nearer, _, given = min((Levenshtein.distance(each, wanted), -length, each) for length, each in moved)
        if nearer >= distance:
            break
        distance, moves = nearer, moves + 1
    return distance + moves


def _moves(given: list[int], wanted: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Each misplaced phrase's length, and the output with it moved to where the reference has it."""
    given_right, wanted_right = set[int](), set[int]()
    places: list[int] = []  # For each word of the reference, where it belongs in the output.
    for block in Levenshtein.opcodes(given, wanted):
        size = block.dest_end - block.dest_start
        places += [min(block.src_start + offset, block.src_end) for offset in range(size)]
        if block.tag == "equal":
            given_right.update(range(block.src_start, block.src_end))
            wanted_right.update(range(block.dest_start, block.dest_end))
    places.append(len(given))
    for start, found, length in _shared_phrases(given, wanted):
        end = start + length
        if given_right.issuperset(range(start, end)) or wanted_right.issuperset(range(found, found + length)):
            continue
        phrase, rest = given[start:end], given[:start] + given[end:]
        for place in dict.fromkeys(places[found : found + length + 1]):
            if not start <= place <= end:
                cut = place if place < start else place - length
                yield length, rest[:cut] + phrase + rest[cut:]


def _shared_phrases(given: list[int], wanted: list[int]) -> Iterator[tuple[int, int, int]]:
    """Where each starts in the output and in the reference, and its length."""
    starts: defaultdict[int, list[int]] = defaultdict(list)
    for place, word in enumerate(wanted):
        starts[word].append(place)
    for start, word in enumerate(given):
        for found in (place for place in starts[word] if abs(place - start) <= _FURTHEST_MOVE):
            both = zip(
                given[start : start + _LONGEST_MOVE], wanted[found : found + _LONGEST_MOVE], strict=False
            )
            for length, (one, other) in enumerate(both, 1):
                if one != other:
                    break
                yield start, found, length
