"""Telling LaTeX, reStructuredText and Markdown apart by their content. Each would mangle the others' code."""

import re

_FENCED = re.compile(r"(?ms)^ {0,3}(```|~~~) ?[{\w].*?(?:^ {0,3}\1|\Z)")
_SIGNS = {
    "tex": re.compile(r"(?m)^\\(?:documentclass|usepackage|begin|chapter|(?:sub)*section)\*?[\[{]"),
    "rst": re.compile(r"(?m)^\.\. (?:(?:\|[^|\n]++\| )?[\w:-]+::(?: |$)|_[^:\n]++:(?: |$))"),
    "md": re.compile(r"(?m)^#{1,6} \w|\]\((?:https?://|[./#])"),
}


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
    # Markdown has LaTeX's formulas in it, and a plain text may quote a line of it.
    if "tex" in found and "md" not in found and (not claimed or re.match(r"\s*+[\\%]", text)):
        return (
            None if claimed == "md" and not re.search(r"\\(?:documentclass|chapter|section)", text) else "tex"
        )
    return "rst" if "rst" in found else None
