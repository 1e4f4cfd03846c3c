"""The spelling in which a region differs from what its language's model writes, where a rule gives it."""

from collections.abc import Collection

import regex

from dragoman.text import spans

# Switzerland and Liechtenstein have no ß.
_WITHOUT_SHARP_S = ("de-CH", "de-LI")
_SHARP_S, _DOUBLE_S = regex.compile("[ßẞ]"), {"ß": "ss", "ẞ": "SS"}


def is_respelt(locale: str) -> bool:
    return locale in _WITHOUT_SHARP_S


def respelt(text: str, locale: str, exact: Collection[str] = ()) -> str:
    """A text as a region spells it. Addresses, placeholders, code and the `exact` terms stay as they are."""
    if not is_respelt(locale) or not ("ß" in text or "ẞ" in text):
        return text
    edges = [0, *(edge for span in spans.protected(text) for edge in span), len(text)]
    prose = zip(edges[::2], edges[1::2], strict=True)
    kept = {term for term in exact if "ß" in term or "ẞ" in term}
    pattern = regex.compile(r"\L<kept>|[ßẞ]", kept=kept, cache_pattern=False) if kept else _SHARP_S

    def changed(found: regex.Match[str]) -> str:
        return _DOUBLE_S.get(found[0], found[0])

    changes = ((start, end, pattern.sub(changed, text[start:end])) for start, end in prose)
    return spans.spliced(text, changes)
