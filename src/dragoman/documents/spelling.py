"""How a text in markup spells its characters, so that its translation can spell them alike."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable

REFERENCE = re.compile(r"&(?:\#[0-9]{1,8}|\#[xX][0-9a-fA-F]{1,8}|[^\W\d][\w.:-]{0,63});")

_ALWAYS_ESCAPED = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_CHARACTER = re.compile(rf"(?s){REFERENCE.pattern}|.")


class Spelling:
    """Writes text with the character references of its original: `&#39;`, `&apos;` or a bare `'`.

    A character is spelt as it was each time in turn, and any further one as the last. So use one for a text.
    """

    def __init__(self, written: Iterable[str]) -> None:
        self._unused: defaultdict[str, list[str]] = defaultdict(list)
        for spelt in reversed([each for text in written for each in _CHARACTER.findall(text)]):
            # A bare & or < could become markup beside other words.
            if spelt not in ("&", "<"):
                self._unused[html.unescape(spelt)].append(spelt)

    def escaped(self, text: str) -> str:
        return "".join(map(self._spelt, text)).replace("]]>", "]]&gt;")

    def _spelt(self, character: str) -> str:
        if not (spellings := self._unused.get(character)):
            return _ALWAYS_ESCAPED.get(character, character)
        return spellings.pop() if len(spellings) > 1 else spellings[0]
