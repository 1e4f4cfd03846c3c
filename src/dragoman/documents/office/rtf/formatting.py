"""The formatting of characters that is in force, and the control words that bring it about elsewhere."""

import re
from dataclasses import dataclass, field, replace

from dragoman.documents.office.paragraphs import Style, shift_by

_SWITCHES = "b i caps scaps strike striked outl shad embo impr v deleted revised noproof webhidden"
_VALUES = (
    "f fs cf cb cs highlight chcbpat chcfpat chshdng ulc up dn expnd expndtw kerning charscalex animtext "
    "revauth revdttm revauthdel revdttmdel strokewidth strokec"
)
# These make no difference to a reader.
_UNSEEN = "lang langfe langnp langfenp insrsid charrsid delrsid cgrid kerning noproof"
# Which of a run's scripts the words after them are for, and the properties that each script has of its own.
_DIRECTIONS, _WIDTHS = ("ltrch", "rtlch"), ("loch", "hich", "dbch")
_ASSOCIATED = ("af", "afs", "ab", "ai", "alang", "acf", "aul")
_UNDERLINE = re.compile(r"ul(?:none|w|d|db|th\w*|(?:l|)dash\w*|\w*wave)?")
_NAMES = {*_SWITCHES.split(), *_VALUES.split(), *_UNSEEN.split()}
_OFF_AT_ZERO = {*_SWITCHES.split(), "ul", "cf", "highlight", "up", "dn", "expnd", "expndtw", "ab", "ai"}
_TWINS = {"b": "ab", "i": "ai", "fs": "afs"}


@dataclass(frozen=True, slots=True)
class RunFormat:
    """`words` has the control word for each property. `skip` is the length of what follows a `\\u`."""

    words: dict[str, str] = field(default_factory=dict)
    direction: str = "ltrch"
    width: str = ""
    skip: int = 1

    def after(self, name: str, number: str | None) -> "RunFormat | None":
        """The formatting after a control word. None if that is not about characters."""
        if name == "plain":
            return RunFormat(skip=self.skip)
        if name == "uc":
            return replace(self, skip=max(int(number or 1), 0))
        if name in _DIRECTIONS:
            return replace(self, direction=name, width="")
        if name in _WIDTHS:
            return replace(self, width=name)
        if name == "fcs":
            return self
        if name in _ASSOCIATED:
            key = f"{self.width or 'rtlch'} {name}"
        elif name in ("super", "sub", "nosupersub"):
            key = "shift"
        elif not (key := "ul" if _UNDERLINE.fullmatch(name) else name if name in _NAMES else ""):
            return None
        words = {other: word for other, word in self.words.items() if other != key}
        if name not in ("ulnone", "nosupersub") and not (number == "0" and name in _OFF_AT_ZERO):
            words[key] = f"\\{name}{number or ''}"
        return replace(self, words=words)

    def number(self, key: str) -> int | None:
        found = re.search(r"-?\d+", self.words.get(key, ""))
        return int(found[0]) if found else None

    @property
    def associated_font(self) -> int | None:
        script = "rtlch" if self.direction == "rtlch" else self.width
        return self.number(f"{script} af")

    @property
    def is_hidden(self) -> bool:
        return "v" in self.words or "deleted" in self.words

    def style(self, face: str = "") -> Style:
        """`face` is the typeface of its font."""
        own = self.words
        if self.direction == "rtlch":
            twins = {name: own.get(f"rtlch {twin}") for name, twin in _TWINS.items()}
            own = own | {name: word.replace("\\a", "\\") for name, word in twins.items() if word}
        # Programs choose another font for another script, so it only counts for Latin letters.
        is_latin = self.width not in ("hich", "dbch") and self.direction != "rtlch"
        unseen = [*_UNSEEN.split(), "f"]
        seen = frozenset(word for key, word in own.items() if key not in unseen and " " not in key)
        look = seen, face if is_latin else ""
        height = {"\\super": 1, "\\sub": -1}.get(own.get("shift", ""), ("up" in own) - ("dn" in own))
        source = replace(self, words=own)
        return Style(look, source, shift_by(height), (source.number("fs") or 24) / 2)

    def words_from(self, other: "RunFormat") -> str:
        """The control words that turn some `other` formatting into this one, for left-to-right text."""
        is_reset = not other.words.keys() <= self.words.keys()
        new = {key: word for key, word in self.words.items() if is_reset or other.words.get(key) != word}
        scripts = "".join(f"\\{key.split()[0]}{word}" for key, word in new.items() if " " in key)
        is_selected = scripts or other.direction == "rtlch" or other.width in ("hich", "dbch")
        own = "".join(word for key, word in new.items() if " " not in key)
        skip = f"\\uc{self.skip}" * (self.skip != other.skip)
        return "\\plain" * is_reset + scripts + "\\ltrch\\loch" * bool(is_selected) + own + skip

    def for_complex_script(self) -> str:
        """The words that give Arabic, Hindi or Thai the same weight, slant and size."""
        size = self.number("fs") or 24
        return f"\\rtlch\\ab{'0' * ('b' not in self.words)}\\ai{'0' * ('i' not in self.words)}\\afs{size}"
