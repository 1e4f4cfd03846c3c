"""The texts that a workbook has saved as its formulas' results. LibreOffice shows them on opening."""

import re
from collections.abc import Mapping

_PIECE = re.compile(r"\w+|\W")
# The longest text, in words and signs, that is looked for within a result.
_LONGEST = 40


def updated(result: str, said: Mapping[str, str]) -> str:
    """A result with the cells' texts that it shows or joins replaced by what is `said` for them."""
    if result in said:
        return said[result]
    pieces, written, start = _PIECE.findall(result), [], 0
    while start < len(pieces):
        ends = range(min(start + _LONGEST, len(pieces)), start, -1)
        end = next((end for end in ends if "".join(pieces[start:end]) in said), start + 1)
        text, start = "".join(pieces[start:end]), end
        written.append(said.get(text, text))
    return "".join(written)
