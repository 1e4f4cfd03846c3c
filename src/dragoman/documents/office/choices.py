"""The labels of a list to choose from."""

from collections import Counter
from collections.abc import Iterable

from dragoman.documents.document import Walk, ask_text


def translated(labels: Iterable[str]) -> Walk[dict[str, str]]:
    """Each label's translation. Two that would read the same are told apart by their originals."""
    said = {}
    for label in dict.fromkeys(labels):
        said[label] = yield from ask_text(label)
    counts = Counter(said.values())
    return {old: f"{new} ({old})" if counts[new] > 1 and new != old else new for old, new in said.items()}
