"""Scripts in which a word's end cannot be told from a space. Each name is the inside of a character class."""

import regex

# The last four are signs that Unicode gives to no script, though only kana use them.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ーｰﾞﾟ"
# Korean has spaces, but writes its particles straight after a number, a name or an address.
ADJOINING = rf"{UNSPACED}\p{{Hangul}}"
# Full-width punctuation has its space built in.
WIDE_MARKS = "，。、；：！？（）「」『』《》【】"

_TIGHT = regex.compile(rf"[{UNSPACED}{WIDE_MARKS}]{{2}}")


def glue(before: str, after: str) -> str:
    """What stands for a line break between two texts."""
    return "" if _TIGHT.fullmatch(before[-1:] + after[:1]) else " "
