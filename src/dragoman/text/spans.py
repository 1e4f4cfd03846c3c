"""The parts of a text that are not prose, and must come through translation letter for letter."""

from collections.abc import Iterable

import regex

from dragoman.text.markup import TOKEN
from dragoman.text.scripts import ADJOINING, WIDE_MARKS

TextRange = tuple[int, int]

# Chinese prose touches an address on both sides, so its letters do not count as part of the same word.
_W = rf"[^\W{ADJOINING}]"
_LABEL = rf"(?:{_W}|-)"
_HOST = rf"{_LABEL}++(?:\.{_LABEL}++)+"
_OUTSIDE = rf"\s<>\"“”«»(){WIDE_MARKS}{ADJOINING}"
_PART = rf"\([^\s()]*+\)|(?<=[/=\\])[{ADJOINING}]++"
# The last character of an address is never the sentence's own punctuation.
_ADDRESS = rf"(?:[^{_OUTSIDE}]|{_PART})*(?:[^{_OUTSIDE}'‘’.,;:!?\[\]{{}}]|{_PART})"
_ENDING = (
    r"\.(?:com|org|net|io|gov|edu|txt|pdf|docx?|xlsx?|csv|json|ya?ml|toml|xml|html?|py|js|exe|zip|png|jpe?g)"
)
_NAME = r"[A-Za-z][A-Za-z0-9_:.-]{0,60}+"
_VALUE = r"""\\?"[^"\n]{0,500}+"|\\?'[^'\n]{0,500}+'|\{[^<>\n]{0,200}?\}++|[^\s"'<>]{1,500}+"""
_ATTRIBUTE = rf"[@:#]?{_NAME}(?: ?= ?(?:{_VALUE}))?|\{{[^<>\n]{{0,200}}?\}}++|%[sd]"
_FLAG = r"(?:async|auto\w+|checked|controls|defer|disabled|download|hidden|multiple|open|required|selected)\b"
# By grammar alone, "a<b and c>d" holds a tag with two attributes.
_COMPARISON = rf"(?<={_W})<{_NAME} (?!{_FLAG}){_NAME}(?: [^=]|>)"
_PRINTF = r"%(?:\d+\$|\(\w+\))?[-+#0]*+(?:\d++|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|z)?[@cdeEfgGiopsuxX]"

# Names with dots: ASP.NET, os.path.join(), .gitignore. An abbreviation, or a sentence that follows the last
# with no space, looks much the same.
_SEGMENT = r"[A-Za-z_][A-Za-z0-9_]{0,63}+"
_ABBREVIATION = (
    rf"(?:[A-Za-z]{{1,2}}\.){{1,9}}[A-Za-z](?!{_W})|[A-Za-z]\.[A-Za-z]{{2}}(?!{_W})|[A-Z]{{2}}\.(?:UU|AA|HH|OO)\b"
    r"|(?:Mrs?|Ms|Dr|Prof|St|Mt|No|Nr|Dipl|etc|vs|bzw|ca|approx)\."
)
_OPENER = (
    r"(?:I|A|It|He|We|In|If|So|As|At|My|No|Es|Er|Im|Il|Je|Le|La|El|En|(?i:The|This|That|There|Then|They|These|She|You"
    r"|Your|Our|But|And|For|Now|Also|When|What|Why|How|Can|Next|After|However|Please|Thanks?|Der|Die|Das|Ein|Eine|Ich|Wir|Sie|Aber|Und"
    r"|Dann|Bitte|Les|Une|Elle|Nous|Vous|Mais|Los|Las|Una|Pero|Por))"
)
_RUN_ON = rf"{_SEGMENT}\.{_OPENER}[\s,'’]|[a-z]{{3,20}}(?:ed|ing|ly)\.[A-Z][a-z]+\s"
_DOTTED = (
    rf"(?<!{_W}|\.)(?:(?!{_ABBREVIATION}|{_RUN_ON}){_SEGMENT}(?:\.{_SEGMENT}){{1,20}}+"
    rf"|(?<![^\s(\"“'‘*{ADJOINING}])\.(?!{_OPENER}\b){_SEGMENT}(?:\.{_SEGMENT}){{0,20}}+)(?!{_W})(?:\(\)|/{_ADDRESS})?"
)

SYMBOLS = (
    r"(?:[#*0-9]\ufe0f?\u20e3"
    r"|(?!°)[\p{Extended_Pictographic}\p{So}\p{Regional_Indicator}]"
    r"[\p{Emoji_Modifier}\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*)"
)

# A note mark that is only characters. One in brackets must follow punctuation, unlike an array's index.
TYPED_NOTE = regex.compile(
    r"""(?=[⁰¹²³⁴-⁹†‡\[])
    (?:(?<=\p{Ll}{4}|[\p{L}\d)][.,;:!?"”’»]{1,2})[⁰¹²³⁴-⁹†‡]{1,4}(?:[,˒⁻][⁰¹²³⁴-⁹]{1,3}){0,20}
    | (?<=\p{Ll}{2}[.,;!?"”’»]{1,2})(?:\[\d{1,3}(?:[,–-][ ]?\d{1,3}){0,20}\]){1,20})(?![\w(\[])""",
    regex.VERBOSE,
)

_KINDS = {
    # After a letter, a backtick is someone's apostrophe.
    "code": rf"```[^\n]{{1,500}}?```|(?<!{_W})`[^`\n]{{1,500}}`",
    "url": rf"(?<!{_W})(?:[a-zA-Z][a-zA-Z0-9+]{{1,15}}://|www\.|mailto:){_ADDRESS}",
    "email": rf"(?<!{_W}|[.+-])(?:{_W}|[.+-]){{1,64}}+@{_HOST}",
    "bracketed address": r"<[A-Za-z0-9][\w.+-]{0,64}+(?:@|://)[^\s<>]{1,500}+>",
    "path": (
        rf"(?:(?<!{_W}|/)(?:[A-Za-z]:\\|\\\\|~/|\.{{1,2}}/|/(?=(?:{_W}|[.-])++/))|(?<![\w/])/(?=[\w.-]++/))"
        + _ADDRESS
    ),
    "relative path": (
        r"(?<![A-Za-z0-9_/.-])(?:[a-z0-9_.-]{2,64}+/){1,20}+[A-Za-z0-9_-]{2,64}+"
        rf"(?:\.[a-z][a-z0-9_-]{{0,30}}+){{1,4}}+(?!{_W}|/)"
    ),
    "scoped name": rf"(?<!{_W}){_SEGMENT}(?:::{_SEGMENT}){{1,20}}+(?:\(\))?",
    "file or host": (
        rf"(?:(?<!{_LABEL}){_LABEL}{{1,64}}+(?:\.{_LABEL}{{1,64}}+){{0,8}}|(?<=[{ADJOINING}]))"
        rf"{_ENDING}(?!{_W})(?:\.(?!{_OPENER}\b){_SEGMENT}){{0,20}}+(?:/{_ADDRESS})?"
    ),
    "dotted name": _DOTTED,
    "template": r"\{\{\{?[^{}\n]{0,200}\}\}\}?|\{%[^\n]{0,200}?%\}",
    "field": r"[$%#]?\{[^{}\s]{0,200}\}|\{\w+, ?[^{}\n]{1,60}\}",
    "variable": rf"%[A-Z_][A-Z0-9_]+%|\$[A-Za-z_]{_W}*|\$\(\w+\)|{TOKEN.pattern}|\[\[[^\[\]\n]{{1,100}}\]\]",
    "printf": rf"(?<!\d){_PRINTF}|%%|(?<!{_W}|%)%\d(?!{_W})",
    "tag": rf"(?=<)(?!{_COMPARISON})</?(?:\d{{1,4}}|{_NAME}(?> ++(?:{_ATTRIBUTE})){{0,40}}+) *+/?>",
    "entity": r"&(?:[a-zA-Z]{2,10}|#\d{1,7}|#x[0-9a-fA-F]{1,6});",
    "escape": r"\\[nrt]",
    "identifier": rf"(?<!{_W})_*+[A-Za-z0-9]{{1,64}}+(?:_++[A-Za-z0-9]++)+_*|(?<!{_LABEL})--[a-z]{_LABEL}*",
    "handle": rf"(?<!\w)[@#][{ADJOINING}]\w*|(?<!{_W})[@#](?=\p{{L}}){_W}+(?:@{_HOST})?",
    # Tokenizers flatten these, and 10² must not become 102.
    "raised digit": r"(?<![A-Za-z0-9])[A-Za-z0-9]*\p{No}+",
    "blob": rf"(?<![!-~])[!-~]{{79,}}(?:{_W}|[=/])",
    "symbol": SYMBOLS,
}
_PROTECTED = regex.compile("|".join(_KINDS.values()))
# Every kind has one of these in it. Most sentences have none, and this search is far cheaper.
_SIGN = regex.compile(r"[^\p{L}\p{M}\d\s,.;!?()'\"‘’“”–—-]|\.\w|--|\u20e3|(?<!\S)\S{80}")
_BY_POSITION = regex.compile(rf"(?!%\d+\$|%\(){_PRINTF}|\{{\}}")


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """A text with each range replaced. The ranges must be in order."""
    parts, place = [], 0
    for start, end, new in changes:
        parts += [text[place:start], new]
        place = end
    return "".join(parts) + text[place:]


def protected(text: str) -> list[TextRange]:
    """The ranges of a text's placeholders, addresses, code and symbols."""
    return [match.span() for match in pattern.finditer(text)] if (pattern := _needed(text)) else []


def fills_by_position(placeholder: str) -> bool:
    """Whether a program would put the wrong value into it (`%s`, `{}`) if it changed places with another."""
    return _BY_POSITION.search(placeholder) is not None


def has_prose(text: str) -> bool:
    return any(map(str.isalpha, pattern.sub("", text) if (pattern := _needed(text)) else text))


def _needed(text: str) -> regex.Pattern[str] | None:
    """The cheapest pattern that finds all that is protected in a text. Often that is only terms' tokens."""
    if not _SIGN.search(text):
        return None
    only_tokens = "[X" in text and not _SIGN.search(TOKEN.sub(lambda token: "x" * len(token[0]), text))
    return TOKEN if only_tokens else _PROTECTED
