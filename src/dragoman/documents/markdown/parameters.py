"""The parameters of a tag that readers see, such as a tab's label or a figure's caption."""

import re
from collections.abc import Callable, Collection, Iterator

from dragoman.documents.document import Walk, ask_text
from dragoman.documents.markdown.tags import CODE, CODE_ELEMENT, ELEMENT, TEMPLATE
from dragoman.text.spans import has_prose, spliced

_CAPTION = re.compile(
    r"(?i)(?:link|tab|button|menu|data|aria|data-toc)?[-_]?(?:title|label)|alt|caption|description|header"
    r"|heading|placeholder|subtitle|summary|tooltip|tabname|question"
)
# These hold a tag's content, which is prose unless the tag is for code or for search engines.
_CONTENT = re.compile(r"(?i)(?:link|button)?[-_]?text|content|body|message|answer")
_NO_PROSE = re.compile(r"(?i)code|snippet|terminal|command|copy|<meta$")
_PART = re.compile(
    r"""\{\{[<%]/\*(?:(?!\{\{|\}\}).)*+  # A shortcode that is only shown.
    | (?:\{%[ ]*+(?:tab[ ]++[\w-]++|details)[ ]++ | (?<=[\w"'}]>)\s*+(?=[^<>{}]*+</[A-Za-z]))
      (?P<bare>\w[^<>{}%="`]*+)(?=%\}|</)  # A title with no quotes, or text in JSX.
    | (?:\{\{[<%]\s*+
          (?P<titled>tab|details|expand|collapse|spoiler|badge|(?:notice|admonition)\s++\w++)\s++(?:name=)?
        | (?<![\w:@.-])"?(?P<name>[\w-]++)"?(?:=\{?|:\s*+))?
      (?P<value>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)
    | (?P<tag><meta\s++\w++="[\w:]*?(?:description|title)"|<[\w.]++|\{\{[<%]\s*+[\w-]++)""",
    re.VERBOSE | re.DOTALL,
)
_CODE = re.compile(f"{CODE}|{CODE_ELEMENT}", re.VERBOSE)
_TAG = re.compile(f"{TEMPLATE}|{ELEMENT}", re.VERBOSE)
_IDENTIFIER = re.compile(r"(?i:true|false)|[a-z]++[A-Z]\S*+|[a-z]*+[\d_./:#-]\S++")
_MARKDOWN = re.compile(r"\]\(|`|\*\w|</?[a-z]|\$?\{")
_SYNTAX = "{}<>\\|"


def translated(tags: str, markdown: Callable[[str], Walk[str]], names: Collection[str]) -> Walk[str]:
    """Some tags with their visible parameters translated.

    `markdown` translates a value that has markup. A value among the lower-case `names` stays as it is.
    """
    edits: list[tuple[int, int, str]] = []
    for start, end, quote in _visible(_CODE.sub(_without_body, tags)):
        value = tags[start:end].replace(f"\\{quote}", quote)
        if _IDENTIFIER.fullmatch(value) or value.lower() in names or not has_prose(value):
            continue
        said = yield from (markdown(value) if _MARKDOWN.search(value) else ask_text(value))
        if said != value:
            edits.append((start, end, _in_quotes(said, value, quote)))
    return spliced(tags, edits)


def _visible(tags: str) -> Iterator[tuple[int, int, str]]:
    """The range of each value that readers see, and the quote that would end it."""
    tag = ""
    for found in _PART.finditer(tags):
        tag, name, value = found["tag"] or tag, found["name"] or "", found["value"]
        is_prose = _CONTENT.fullmatch(name) and not _NO_PROSE.search(tag)
        if found["bare"]:
            yield found.start("bare"), found.start("bare") + len(found["bare"].rstrip()), '"'
        elif not value or (value[0] == "`" and ("\n" in value or "${" in value)):
            continue
        elif found["titled"] or is_prose or _CAPTION.fullmatch(name):
            yield found.start("value") + 1, found.end() - 1, value[0]


def _without_body(code: re.Match[str]) -> str:
    """A pair of tags around code, with spaces for all but the first tag."""
    return (first[0] if (first := _TAG.match(code[0])) else "").ljust(len(code[0]))


def _in_quotes(said: str, value: str, quote: str) -> str:
    """A translation that cannot end its parameter or its tag. The sites have no way of escaping in common."""
    said = said.translate({ord(sign): None for sign in _SYNTAX if sign not in value})
    if quote in value:
        return " ".join(said.split()).replace(quote, f"\\{quote}")
    opening, closing = "“”" if quote == '"' else "‘’"
    return re.sub(rf"(?<!\S){quote}", opening, " ".join(said.split())).replace(quote, closing)
