"""The parameters of a tag that readers see, such as a tab's label or a figure's caption."""

import re
from collections.abc import Callable

from dragoman.documents.document import Walk, ask_text
from dragoman.documents.markdown.tags import CODE, CODE_ELEMENT, ELEMENT, TEMPLATE
from dragoman.text.spans import has_prose, spliced

_VISIBLE = re.compile(
    r"(?i)(?:link|tab|button|menu)?[-_]?(?:title|text)|alt|caption|content|description|header|heading|label"
    r"|placeholder|subtitle|summary|tooltip|tabname|aria-label|data-title"
)
_PARAMETER = re.compile(
    r"""\{\{[<%]/\*(?:(?!\{\{|\}\}).)*+  # A shortcode that is only shown.
    | (?:\{\{[<%]\s*+(?P<titled>tab|details|expand|collapse|notice\s++\w++)\s++(?:name=)?
      | (?<![\w:@.-])"?(?P<name>[\w-]++)"?(?:=\{?|:[ ]*+))?
      (?P<value>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\\n])*+')""",
    re.VERBOSE | re.DOTALL,
)
_CODE = re.compile(f"{CODE}|{CODE_ELEMENT}", re.VERBOSE)
_TAG = re.compile(f"{TEMPLATE}|{ELEMENT}", re.VERBOSE)
_IDENTIFIER = re.compile(r"(?i:true|false)|[a-z]++[A-Z]\S*+|[a-z]*+[\d_./:#-]\S++")
_MARKDOWN = re.compile(r"\]\(|`|\*\w|</?[a-z]")
_SYNTAX = "{}<>\\|"


def translated(tags: str, markdown: Callable[[str], Walk[str]]) -> Walk[str]:
    """Some tags with their visible parameters translated. `markdown` translates a value that has markup."""
    edits: list[tuple[int, int, str]] = []
    for found in _PARAMETER.finditer(_CODE.sub(_without_body, tags)):
        if not found["value"] or not (found["titled"] or _VISIBLE.fullmatch(found["name"] or "")):
            continue
        quote = found["value"][0]
        value = found["value"][1:-1].replace(f"\\{quote}", quote)
        if _IDENTIFIER.fullmatch(value) or not has_prose(value):
            continue
        said = yield from (markdown(value) if _MARKDOWN.search(value) else ask_text(value))
        if said != value:
            edits.append((found.start("value") + 1, found.end() - 1, _in_quotes(said, value, quote)))
    return spliced(tags, edits)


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
