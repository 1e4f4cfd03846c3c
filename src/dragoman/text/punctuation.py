"""Punctuation between Chinese or Japanese, whose marks are full-width, and all other languages."""

import regex

from dragoman.languages import base, normalize

# Full-width marks have their space built in.
_NARROW = {
    **dict.fromkeys("。．｡", ". "),
    **dict.fromkeys("、，､", ", "),
    **dict.fromkeys("「『《〈｢", ' "'),
    **dict.fromkeys("」』》〉｣", '" '),
    **dict.fromkeys("【〔［", " ["),
    **dict.fromkeys("】〕］", "] "),
    **dict.fromkeys("・･\u3000", " "),
    **dict.fromkeys("〜～", "~"),
    "！": "! ",
    "？": "? ",
    "：": ": ",
    "；": "; ",
    "（": " (",
    "）": ") ",
}
MARKS = "".join(_NARROW)
_RUN = regex.compile(rf" ?[{MARKS}]+ ?")

_LETTER = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_HAS_LETTER = regex.compile(rf"[{_LETTER}]")
_BEFORE = rf"(?<=[{_LETTER}”」』》）] ?)"
_AFTER = rf"(?= ?[{_LETTER}“「『《（])"
_MARK = regex.compile(
    rf" ?(?:{_BEFORE}(?<mark>[,;:!?]+)|(?<mark>[,;:!?]+)(?:{_AFTER}|$)"
    # A full stop may also be part of an ellipsis, a number, an abbreviation or a foreign name.
    rf"|{_BEFORE}(?<mark>\.)(?=[\s”」]|$)|(?<=[^\s.])(?<!\.\w{{1,2}})(?<mark>\.)$) ?"
)
_QUOTATION = regex.compile(r' ?"\s*([^"]*?)\s*" ?')
_BRACKETS = regex.compile(rf" ?\((?=[^()]*[{_LETTER}])([^()]*+)\) ?")
_WIDE = str.maketrans(",;:!?.", "，；：！？。")
_CURLY, _CORNERS = str.maketrans("「」『』", "“”‘’"), str.maketrans("“”", "「」")
_ENDS_WIDE = regex.compile(r"(?r)[。！？；：，、][”」』）]*$")


def is_wide(language: str) -> bool:
    return base(language) in ("ja", "yue", "zh")


def ends_wide(text: str) -> bool:
    """Whether a text ends in a mark that needs no space after it."""
    return _ENDS_WIDE.match(text) is not None


def with_quotes_of(text: str, language: str) -> str:
    """A text with the quotation marks of a wide language."""
    return text.translate(_CURLY if normalize(language) == "zh" else _CORNERS)


def narrowed(text: str) -> str:
    """A text with ASCII marks, and the spaces that those need."""

    def marks(run: regex.Match[str]) -> str:
        before, after = text[max(run.start() - 1, 0) : run.start()], text[run.end() : run.end() + 1]
        if before.isdecimal() and after.isdecimal() and run[0] in "，．：":
            return _NARROW[run[0]].strip()
        spelt = "".join(_NARROW.get(mark, mark) for mark in run[0])
        spelt = regex.sub(r'(?<=\S) +(?=[.,!?;:)\]]|" )|(?<=[(\[]| ") +(?=\S)|(?<= ) +', "", spelt)
        spelt = spelt if before or run[0][0] == " " else spelt.lstrip()
        return spelt.rstrip() if run[0][-1] != " " and after in ".,!?;:)" else spelt

    return _RUN.sub(marks, text)


def fitted(translation: str, language: str) -> str:
    """A model's output with its language's own marks. Many write ASCII in Chinese, or copy the source's."""
    has_letters = not translation.isascii() and _HAS_LETTER.search(translation)
    if not is_wide(language):
        return translation if has_letters else narrowed(translation)
    if not has_letters:
        return translation
    if translation.count('"') % 2 == 0:
        translation = _QUOTATION.sub(with_quotes_of(r"“\1”", language), translation)
    translation = _BRACKETS.sub(r"（\1）", translation)
    comma = "、" if language == "ja" else "，"
    return _MARK.sub(lambda found: found["mark"].replace(",", comma).translate(_WIDE), translation)
