"""Which of an XLIFF file's segments are people's work."""

from dragoman.documents.bilingual import pairs, segments
from dragoman.documents.bilingual.cat_tools import Status
from dragoman.documents.bilingual.pairs import SegmentPair
from dragoman.documents.review import inline

# Where a target came from, if not from a translator.
_SUGGESTIONS = ("mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match")


def is_finished(pair: SegmentPair) -> bool:
    """Whether a person has translated a segment, or has confirmed what a machine or a memory suggested.

    In a review file, a target that has been changed is finished whatever its state says.
    """
    if pair.target is None or is_old_match(pair):
        return False
    if inline.is_edited(pair.holder):
        return segments.is_filled(pair.target, pair.source)
    if not pair.is_filled or (pair.is_copy and not inline.is_stamped(pair.holder)):
        return False
    if (status := pair.status) is not Status.UNKNOWN:
        return status is Status.SETTLED
    if pair.state == "initial" or pair.holder.get("subState") == pairs.UNREVIEWED:
        return False
    if pair.state == "translated":
        return True
    return (
        not inline.is_stamped(pair.holder)
        and pairs.inherited(pair.target, "state-qualifier") not in _SUGGESTIONS
    )


def is_old_match(pair: SegmentPair) -> bool:
    """Whether a review file still has the exact match that it went out with, which may be outdated by now."""
    is_match = pair.target is not None and pair.target.get("state-qualifier") == "exact-match"
    return is_match and inline.is_unchanged(pair.holder)


def may_hide_an_edit(pair: SegmentPair) -> bool:
    """Whether it is a machine's draft by its state, with no checksum to show that it still is one."""
    if pair.target is None or inline.is_stamped(pair.holder) or not pair.is_filled or is_finished(pair):
        return False
    return (
        pair.target.get("state-qualifier") == "mt-suggestion"
        or pair.holder.get("subState") == pairs.UNREVIEWED
    )
