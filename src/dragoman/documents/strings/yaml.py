"""YAML. Its strings are translated where they stand. Nothing is constructed, and no alias is expanded."""

import json
import re
from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import yaml

from dragoman import languages
from dragoman.documents.document import Document, Walk, language_in
from dragoman.documents.strings.keyed import Keyed, KeyedFile
from dragoman.documents.strings.messages import keyed_message, missing_keys
from dragoman.documents.strings.outline import Outline
from dragoman.documents.strings.splices import Splices, path
from dragoman.documents.values import is_setting

_STRING_TAGS = (None, "!", "tag:yaml.org,2002:str")
_RESOLVER: Any = yaml.resolver.Resolver()
# Booleans and numbers to some parsers, though not to this one.
_ELSEWHERE = re.compile(r"[yYnN]|[-+]?[\d.]+[eE][-+]?\d+|0o[0-7]+")
# An anchor and a tag, which come before a scalar and count as part of it.
_PROPERTIES = re.compile(r"(?:[&!]\S*+(?:\s++|#[^\r\n]*+)*+)*+")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# Every number, date and indicator begins with something else than a letter.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)(?!.*(?:: | #|[: ]\Z))[^\W\d_][^\t\n]*")
_BLANKS = {"": "null", "~": "null", "null": "null", "''": '""', '""': '""', "{}": "{}", "[]": "[]"}
_LOCALE = re.compile(r"[a-z]{2}(?:[-_](?:[A-Za-z]{2,4}|\d{3}))?")
_REMARK = re.compile(r"(?:[ \t]++#[^\r\n]*+)?")
_CAUSES = {"\t": "it is indented with tabs; use spaces", "`": "remove the Markdown fence, or quote the value"}
# Codes of languages that are more often just words.
_WORDS = {"am", "an", "as", "be", "hr", "id", "io", "is", "it", "my", "no", "or", "os", "so", "to"}


class _Form(NamedTuple):
    """How a node is written. A file has few of these, which its nodes share."""

    is_string: bool = False
    style: str | None = None
    is_mapping: bool = False
    is_flow: bool = False


class _Tree(Outline):
    """A YAML document. A mapping's children are its keys and values in turn."""

    def __init__(self) -> None:
        super().__init__()
        self.scalars: list[str] = []
        self.forms: list[_Form] = []
        self.columns = array("q")
        self._known: dict[_Form, _Form] = {}

    def add_event(self, event: Any) -> int:
        if isinstance(event, yaml.ScalarEvent):
            form = _Form(_is_string(event), event.style)
        else:
            is_flow = isinstance(event, yaml.CollectionStartEvent) and bool(event.flow_style)
            form = _Form(is_mapping=isinstance(event, yaml.MappingStartEvent), is_flow=is_flow)
        self.scalars.append(getattr(event, "value", ""))
        self.forms.append(self._known.setdefault(form, form))
        self.columns.append(event.start_mark.column)
        return self.add(event.start_mark.index, event.end_mark.index)

    def add_end(self, node: int, event: Any) -> None:
        self.ends[node] = event.end_mark.index
        self.close(node)


@dataclass(frozen=True, slots=True)
class _Node:
    tree: _Tree
    number: int

    @property
    def scalar(self) -> str:
        return self.tree.scalars[self.number]

    @property
    def form(self) -> _Form:
        return self.tree.forms[self.number]

    @property
    def start(self) -> int:
        return self.tree.starts[self.number]

    @property
    def has_children(self) -> bool:
        return self.tree.has_children(self.number)

    def members(self) -> Iterator[tuple["_Node | None", "_Node"]]:
        children = (_Node(self.tree, child) for child in self.tree.children(self.number))
        if self.form.is_mapping:
            return zip(children, children, strict=True)
        return ((None, child) for child in children)


def _is_string(event: Any) -> bool:
    if not event.value or event.tag not in _STRING_TAGS:
        return False
    resolved = _RESOLVER.resolve(yaml.ScalarNode, event.value, event.implicit)
    is_other = resolved not in _STRING_TAGS or (event.implicit[0] and _ELSEWHERE.fullmatch(event.value))
    return bool(event.tag) or not is_other


def walk(document: Document) -> Walk[None]:
    document.write((yield from scalars(document, document.text())))


def scalars(document: Document, text: str, keys: Collection[str] | None = None) -> Walk[str]:
    """The text with its strings translated: all of them, or those under some top-level `keys`."""
    file = _File(document, text)
    for root in _roots(document, text):
        if keys is None:
            file.rename_language(root)
        yield from file.translate(root, "", keys)
    return file.result()


def index(document: Document) -> KeyedFile:
    text = document.text()
    roots = [
        _keyed(text, str(number or ""), root.start, root)
        for number, root in enumerate(_roots(document, text))
    ]
    # The root key of a Rails file may spell its language in another way, or with a region.
    if len(roots) == 1 and len(roots[0].children) == 1:
        [top] = roots[0].children
        code = _LOCALE.fullmatch(top.key) and language_in(top.key)
        if code and languages.base(code) == languages.base(languages.normalize(document.language)):
            top.key = document.language
    return KeyedFile(text, roots, is_indented=True)


def _keyed(text: str, key: str, start: int, node: _Node) -> Keyed:
    """A node as an entry. It starts at its key, or at the dash of a list's item."""
    end = node.tree.ends[node.number]
    entry = Keyed(key, start, end, place=node.start, has_commas=node.form.is_flow)
    for number, (name, value) in enumerate(node.members()):
        if name:
            child = _keyed(text, name.scalar, name.start, value)
            child.label = name.start, name.tree.ends[name.number]
        else:
            after = entry.children[-1].end if number else node.start
            first = value.start if node.form.is_flow else text.rindex("-", after, value.start)
            child = _keyed(text, str(number), first, value)
            child.label = first, first
        entry.children.append(child)
    if not entry.children:
        written = text[node.start : end]
        entry.end = start + len(text[start:end].rstrip())
        entry.is_blank, entry.blank_kind = written in _BLANKS, _BLANKS.get(written, "")
        entry.content = "" if entry.is_blank else node.scalar or written
    elif node.form.is_flow:
        entry.inside = node.start + len(text[node.start : entry.children[0].start].rstrip())
    else:
        remark = _REMARK.match(text, entry.children[-1].end)
        entry.inside, entry.end = entry.children[0].start, remark.end() if remark else end
    return entry


def _roots(document: Document, text: str) -> Iterator[_Node]:
    tree, opened = _Tree(), list[int]()
    try:
        for event in yaml.parse(text, yaml.CSafeLoader):
            if isinstance(event, yaml.NodeEvent):
                node = tree.add_event(event)
                if isinstance(event, yaml.CollectionStartEvent):
                    opened.append(node)
                    document.check_depth(len(opened))
            elif isinstance(event, yaml.CollectionEndEvent):
                tree.add_end(opened.pop(), event)
            elif isinstance(event, yaml.DocumentEndEvent):
                yield _Node(tree, 0)
                tree = _Tree()
    except yaml.MarkedYAMLError as error:
        # The scanner reads ahead, and has a higher limit of its own.
        if "nesting depth" in str(error.problem):
            document.check_depth(document.limits.depth + 1)
        mark = error.problem_mark
        cause = _CAUSES.get(text[mark.index : mark.index + 1] if mark else "")
        cause = cause or f"{error.problem} {error.context or ''}"
        raise document.refusal(f"not valid YAML: {cause.strip()}", mark.line + 1 if mark else None) from None
    except yaml.YAMLError:
        raise document.refusal("not valid YAML: it has a control character; remove or escape it") from None


class _File(Splices):
    def __init__(self, document: Document, text: str) -> None:
        super().__init__(text)
        self._document = document

    def rename_language(self, root: _Node) -> None:
        """Rename a root key that is the code of the file's language, as in Rails."""
        members = list(islice(root.members(), 2))
        if len(members) != 1 or not (key := members[0][0]) or not members[0][1].has_children:
            return
        document, code = self._document, _LOCALE.fullmatch(key.scalar) and language_in(key.scalar)
        named = [*re.findall(r"[^\W_]+", document.name), languages.base(document.source or "")]
        if code and (key.scalar not in _WORDS or key.scalar in named):
            document.declared = code
            if document.language != code:
                self.replace(*self._span(key), _inline(document.language, key.form.style, False))

    def translate(
        self, parent: _Node, name: str, only: Collection[str] | None = None, under: str | None = ""
    ) -> Walk[None]:
        """Translate a node that stands `under` a key, or under None as an item of a list."""
        members = [(None, parent)] if parent.form.is_string else parent.members()
        keys = {key.scalar for key, _ in parent.members() if key}
        flow = parent.form.is_flow
        plurals = {
            key.scalar: value.scalar
            for key, value in (parent.members() if any(each.endswith("one") for each in keys) else ())
            if key and key.scalar.endswith("other") and value.form.is_string
        }
        for number, (key, value) in enumerate(members):
            own = path(name, key.scalar if key else number)
            if only is not None and own not in only:
                continue
            if value.has_children:
                yield from self.translate(value, own, under=key.scalar if key else None)
            elif value.form.is_string:
                if is_setting(
                    key.scalar if key else under or "", value.scalar, keys, in_record=under is None
                ):
                    continue
                new = value.scalar
                if self._document.wants(value.start):
                    new = yield from keyed_message(
                        self._document, new, own, key.scalar if key else "", keys, plurals
                    )
                if new != value.scalar:
                    self._put(value, new, flow)
                if key:
                    self._complete(key, keys, _inline(new, value.form.style, flow), flow)

    def _span(self, node: _Node) -> tuple[int, int]:
        start = node.tree.starts[node.number]
        properties = _PROPERTIES.match(self.text, start)
        return properties.end() if properties else start, node.tree.ends[node.number]

    def _put(self, node: _Node, new: str, flow: bool) -> None:
        start, end = self._span(node)
        if node.form.style not in ("|", ">"):
            self.replace(start, end, _inline(new, node.form.style, flow))
            return
        # The header and the blank lines at either end stay, so indentation and chomping mean the same.
        source = self.text[start:end].rstrip(" \t\r\n")
        head = re.match(r"[^\r\n]*(?:[ \t]*[\r\n])+([ \t]*)", source)
        own = re.match(r"(?:[ \t]*\n)*([ \t]*)", node.scalar)
        assert head
        assert own
        core = _UNPRINTABLE.sub(" ", new).strip(" \t\n") or node.scalar.strip(" \t\n")
        lines = (own[1] + core).split("\n")
        if node.form.style == ">":
            old = source[head.start(1) :].splitlines()
            folded = [line for line in node.scalar.split("\n") if line.strip()]
            wrapped = len([line for line in old if line.strip()]) > len(folded)
            lines = list(_unfolded(lines, max(map(len, old)) if wrapped else len(new)))
        indent = " " * (len(head[1]) - len(own[1]))
        body = self.newline.join(line and indent + line for line in lines)
        self.replace(start + head.start(1), start + len(source), body)

    def _complete(self, key: _Node, keys: set[str], written: str, flow: bool) -> None:
        start, column = key.tree.starts[key.number], key.tree.columns[key.number]
        forms = missing_keys(self._document.language, key.scalar, keys)
        # After the indicator of an explicit key, more keys would become a part of that one.
        if forms and not self.text[max(start - 40, 0) : start].rstrip(" ").endswith("?"):
            keys.update(forms)
            gap = ", " if flow else self.newline + " " * column
            self.insert(start, "".join(f"{_inline(form, '', flow)}: {written}{gap}" for form in forms))


def _inline(text: str, style: str | None, flow: bool) -> str:
    """A scalar on one line: in the `style` that it had if that can hold it, and else in double quotes."""
    if not _UNPRINTABLE.search(text) and "\n" not in text:
        if style == "'":
            return "'" + text.replace("'", "''") + "'"
        if not style and _PLAIN.fullmatch(text) and not (flow and re.search(r"[][{},:?]", text)):
            return text
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def _unfolded(lines: list[str], width: int) -> Iterator[str]:
    """The lines that fold to these. One break between two lines that are not indented reads as a space."""
    folds = False
    for line in lines:
        if line[:1] in ("", " ", "\t"):
            folds &= not line
            yield line
            continue
        if folds:
            yield ""
        folds, (row, *words) = True, re.split(r"(?<=\S) (?=\S)", line)
        for word in words:
            if len(row) + len(word) >= width:
                yield row
                row = word
            else:
                row += f" {word}"
        yield row
