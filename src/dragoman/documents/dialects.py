"""Telling LaTeX, reStructuredText and Markdown apart by their content. Each would mangle the others' code."""

import re

_FENCED = re.compile(r"(?ms)^ {0,3}(```|~~~) ?[{\w].*?(?:^ {0,3}\1|\Z)")
_SIGNS = {
    "tex": re.compile(r"(?m)^\\(?:documentclass|usepackage|begin|chapter|(?:sub)*section)\*?[\[{]"),
    "rst": re.compile(r"(?m)^\.\. (?:(?:\|[^|\n]++\| )?[\w:-]+::(?: |$)|_[^:\n]++:(?: |$))"),
    "md": re.compile(r"(?m)^#{1,6} \w|\]\((?:https?://|[./#])"),
}
_TITLE = re.compile(r"(?m)^ ?\w.*+\n([-=~^*#])\1{3,}+$")
_FEWEST_SIGNS = 3


def dialect_of(beginning: str, claimed: str | None) -> str | None:
    """The format that a text has signs of, if it has none of the one that its name claims."""
    text = re.sub(r"\r\n?", "\n", beginning)
    outside = _FENCED.sub("", text)
    found = [name for name, signs in _SIGNS.items() if signs.search(outside)]
    if claimed in found:
        return None
    if (
        claimed in ("rst", "tex")
        and (outside != text or "md" in found)
        and not re.search(r"::\n|\\\w", outside)
    ):
        return "md"
    if "tex" in found and "md" not in found and _is_latex(text, claimed):
        return "tex"
    return "rst" if "rst" in found and _is_rst(outside) else None


def _is_latex(text: str, claimed: str | None) -> bool:
    """Markdown has LaTeX's formulas in it, and prose may quote a few lines of it."""
    if claimed == "md" and not re.search(r"\\(?:documentclass|chapter|section)", text):
        return False
    if re.match(r"\s*+[\\%]", text):
        return True
    # A chapter may begin with prose, but a whole paper does not.
    return not claimed and "\\documentclass" not in text and len(_SIGNS["tex"].findall(text)) >= _FEWEST_SIGNS


def _is_rst(text: str) -> bool:
    """Prose may quote a directive or two."""
    signs = _SIGNS["rst"]
    return (
        bool(signs.match(text.lstrip()) or _TITLE.search(text)) or len(signs.findall(text)) >= _FEWEST_SIGNS
    )
