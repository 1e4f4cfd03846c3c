"""Values that a program reads, told by their shape or by the key that they stand under."""

from collections.abc import Collection

import regex

# Text that a date or number pattern shows as it is.
_LITERAL = r"""\[[^\[\]]*+\]|'[^']*+'|"[^"]*+"|\\."""
_DATE_GAP = rf"(?:{_LITERAL}|[\s\d,./:;()|@·–年月日時时分秒년월일시분-])"
_DATE_FIELD = r"[yY]{2,4}|M{2,5}|[dD]{2,4}|E{2,6}|L{2,4}|c{3,4}|[HhKk]{2}|mm|ss|S{2,6}|tt|[Zzx]{2,4}|X{3}"
_DATE_WORD = rf"(?:(?:(?:{_DATE_FIELD})T?)++[aAZd]?|y?M{{1,4}}E?d?|[DMQwd]o|LTS?|jS|Ymd|[A-Za-z])(?![A-Za-z])"
# Without one of these, single letters are as likely to be a label, such as N/A.
_DATE_SIGN = (
    r"yy|YY|MM|dd|DD|EEE|HH|:mm|:ss|\b[GgHh]:i\b|\bLTS?\b|\AL{2,4}\Z|\A[hg] ?[aA]\Z"
    r"|\b[dDjyY]S?\W{1,2}[mMFnN]\b(?<!Y/N)|\b[mMFnN]\W{1,2}[dDjyY]S?\b(?<!N/[DY])"
)
_CSS_UNIT = "px|pt|r?em|[ds]p|ms|v[hw]"
_GO_FIELD = r"2006|Jan(?:uary)?|Mon(?:day)?|MST|PM|pm|[TZ]|15|[0_]?[1-7]|0++"


def _with_sign(whole: str, sign: str) -> str:
    """A shape that must also have a sign. That is sought last, since prose fails the shape at once."""
    return rf"(?=(?:{whole})\Z)(?={sign})(?s:.*)"


_SHAPES = {
    "address": r"(?:[a-zA-Z][a-zA-Z0-9+.-]*://|www\.|(?:mailto|tel|data|urn|jdbc|classpath):)\S++",
    "e-mail": r"[\w.+-]++@[\w-]++\.[\w.-]++",
    "colour": r"#[0-9a-fA-F]{3,8}|(?:rgb|hsl)a?\([^()]*+\)",
    "path": r"(?:[A-Za-z]:\\|\\\\)[^\n]*+|(?:~|\.{1,2})?/[!-~]++",
    "media type": r"(?:application|audio|font|image|text|video)/[\w.+-]++",
    "file": r"(?a:(?:[\w-]++/)*+[\w-]{2,}+(?:\.[\w-]++)*\.[a-z][\w-]++)",
    "dotted key": r"(?a:[\w-]++(?:\.[\w-]{2,}+){2,})",
    "identifier": r"(?a:_*+[^\W_]++(?:_++[^\W_]++)+|[a-z]{2,}+(?:[A-Z][a-z0-9]++)+)",
    "constant": r"true|false|null|UTF-8|utf-8|ltr|rtl|LTR|RTL|default:(?:LTR|mm)|_blank|_self",
    "locale": r"[a-z]{2}-[A-Z]{2}",
    "time zone": r"(?:Africa|America|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific)/[\w/+-]++",
    "hash or version": _with_sign("[0-9a-fA-F-]{7,}+", r".*\d") + r"|[A-Za-z0-9+/]{40,}+=*|v\d[\w.+-]*+",
    "shortcut": r"(?:(?:Ctrl|Alt|Shift|Cmd|Meta|CmdOrCtrl)\+|<(?:Control|Primary|Alt|Shift)>)++\w++",
    "lengths": _with_sign(
        rf"(?:(?:-?[\d.]++(?:{_CSS_UNIT}|%)?|auto|#\w++|(?:solid|dashed|dotted)(?: [a-z]++)?) ?)++",
        rf".*\d(?:{_CSS_UNIT})\b",
    ),
    "fonts": r"(?:[\w \"'-]++, ?)++(?:(?:sans-)?serif|monospace)",
    "style": r"(?:[a-z-]++: ?[^\s:;]++(?: [^\s:;]++){0,3}+; ?)++",
    "regular expression": r"\^\S.*\$|" + _with_sign(r"\S++", r".*?(?:\\[dwsb][+*{]|\[\^?(?:a-z|A-Z|0-9))"),
    "query": r"(?s:SELECT\s.{1,2000}?\sFROM\s.*|(?:INSERT INTO|DELETE FROM|UPDATE \w++ SET) [a-z].*)",
    "timestamp": r"\d{4}-\d\d-\d\d[T ][\d:.,+ -]++(?:Z|UTC)?",
    "date pattern": _with_sign(f"(?:{_DATE_GAP}|{_DATE_WORD})++", f"(?:{_LITERAL}|(?!{_DATE_SIGN}).)*+."),
    "date layout of Go": rf"(?=.*2006)(?=.*(?:Jan|01))(?=.*[0_ ]2\b|2\b)(?:{_GO_FIELD}|[ ,./:-])++",
    "number pattern": _with_sign(rf"(?:{_LITERAL}|[#0\W_]|[Eab](?![A-Za-z]))++", r".*?(?:#[,.#0]|\b0[.,]0)"),
}
_DATA = regex.compile("|".join(_SHAPES.values()))
# The others take more than linear time, and are never long.
_LONG_DATA = regex.compile(
    "|".join(_SHAPES[kind] for kind in ("address", "path", "hash or version", "query"))
)
_LONGEST_PATTERN = 300

_KEY_WORDS = regex.compile(r"\p{Lu}?\p{Ll}++|\p{Lu}++(?!\p{Ll})")
# A key that ends in one of these names something, and one of the others chooses among a program's options.
_NAMING = regex.compile(
    "u?u?ids?|keys?|slug|handle|sku|code|ref|icon|types?|kind|class(?:es|name)?|component|template|layout|"
    "locale|lang|currency|timezone|encoding|charset|font|href|url|src|path|route|permalink"
)
_CHOOSING = regex.compile(
    "action|align(?:ment)?|anchor|animation|autocomplete|colou?r|default|dir(?:ection)?|display|driver|"
    "easing|engine|enum|env(?:ironment)?|event|fields?|format|justify|language|level|method|mode|model|"
    "operator|order|orientation|overflow|permissions?|placement|platform|position|priority|protocol|"
    "provider|rel|required|roles?|scheme|scopes?|severity|shape|size|sort|state|status|strategy|style|"
    "target|theme|transition|trigger|variant|visibility|weight|widget"
)
# Beside one of these, which is what people see, a name or a value is what the program gets.
_LABELS = {"label", "title", "text", "caption", "displayname", "display_name", "placeholder"}
_TOKEN = regex.compile(r"[a-z][a-z0-9]*+(?:[-:./+][a-z0-9]++)*+|[A-Z][A-Z0-9]++(?:-[A-Z0-9]++)*+")
_WORD = regex.compile(r"[A-Za-z][\w:./+#-]*+(?<![.:])")
# A typeface's name is in title case, and so may be a label, which however speaks of fonts or text.
_TYPEFACE = regex.compile(r"(?!.*(?i:font|face|family|text|style|default))[A-Z]\w*+(?: [A-Z\d]\w*+){0,3}")
_CLASSES = regex.compile(r"(?=.*-)[a-z][\w:/ -]*+")


def is_data(text: str) -> bool:
    """Whether it is for a program to read: an address, a colour, a path, an identifier or a pattern."""
    text = text.strip()
    return (_DATA if len(text) <= _LONGEST_PATTERN else _LONG_DATA).fullmatch(text) is not None


def is_setting(key: str, text: str, beside: Collection[str] = (), *, in_record: bool = False) -> bool:
    """Whether a value is a program's own word, as in `"type": "button"`, given the keys `beside` its own.

    A catalogue has the same keys for its labels, but those have a capital or repeat the key, as in
    `"type": "Type"`. That does not count `in_record`, as in a list's item or a table's row.
    """
    words = [word.lower() for word in _KEY_WORDS.findall(key[-60:])]
    if not words or len(text) > 200:
        return False
    last = words[-1]
    if words[-2:] == ["class", "name"] or last in ("class", "classes", "cls", "css"):
        last = "class"
        if _CLASSES.fullmatch(text):
            return True
    if (last in ("font", "typeface") or words[-2:] == ["font", "family"]) and _TYPEFACE.fullmatch(text):
        return True
    if not _WORD.fullmatch(text):
        return False
    if key in ("am", "pm"):
        return text.lower() == key
    if text.lower() in words and not in_record:
        return False
    if _NAMING.fullmatch(last) and (in_record or key[0] in "@$_" or "apiVersion" in beside):
        return True
    if key in ("name", "value"):
        return _TOKEN.fullmatch(text) is not None and any(each.lower() in _LABELS for each in beside)
    return bool((_NAMING.fullmatch(last) or _CHOOSING.fullmatch(last)) and _TOKEN.fullmatch(text))
