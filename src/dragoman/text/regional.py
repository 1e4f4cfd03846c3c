"""The spelling in which a region differs from what its language's model writes, where a rule gives it."""

from dragoman.text import spans

# Switzerland and Liechtenstein have no ß.
_WITHOUT_SHARP_S = ("de-CH", "de-LI")


def is_respelt(locale: str) -> bool:
    return locale in _WITHOUT_SHARP_S


def respelt(text: str, locale: str) -> str:
    """A text as a region spells it. Addresses, placeholders and code stay as they are."""
    if not is_respelt(locale) or not ("ß" in text or "ẞ" in text):
        return text
    edges = [0, *(edge for span in spans.protected(text) for edge in span), len(text)]
    prose = zip(edges[::2], edges[1::2], strict=True)
    changes = ((start, end, text[start:end].replace("ß", "ss").replace("ẞ", "SS")) for start, end in prose)
    return spans.spliced(text, changes)
