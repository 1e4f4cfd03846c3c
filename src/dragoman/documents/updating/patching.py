"""Putting some of one file's entries into another, and taking some out. All else stays as it is written."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from dragoman.documents.strings.keyed import Keyed, KeyedFile, KeyPath

_COMMA = re.compile(r"(?:\s|/\*.*?\*/)*+,")
_COMMENT = re.compile(r"[ \t]*+(?:(?:#|//)[^\r\n]*+|<!--[^\r\n]*?-->)")
_NAMESPACE = re.compile(r"""\sxmlns:([\w.-]+)\s*=\s*(?:"[^"]*"|'[^']*')""")


@dataclass(slots=True)
class _Slot:
    """A group's member with what surrounds it, in the order of the text."""

    member: Keyed
    space: str
    remarks: str
    """The comments above it, with the space after them."""
    body: str
    comma: str
    comment: str


class Patch:
    """The `old` file with the entries `taken` from the `new` one, and without those that are `dropped`.

    A dropped entry's comments go with it only if it is `unedited`, and the new file has lost them too.
    """

    def __init__(
        self,
        old: KeyedFile,
        new: KeyedFile,
        taken: Iterable[KeyPath],
        dropped: Iterable[KeyPath] = (),
        unedited: Collection[KeyPath] = (),
    ) -> None:
        self._old, self._new, self._unedited = old, new, unedited
        self._taken, self._dropped = _with_groups(taken), _with_groups(dropped)
        self._newline = "\r\n" if "\r\n" in old.text else "\n"

    def result(self) -> str:
        if not self._old.members:
            comments = self._old.text.rstrip()
            if self._new.text.replace("\r", "").startswith(comments.replace("\r", "")):
                return self._new.text
            return comments + 2 * self._newline + self._new.text
        old, new = (Keyed("", 0, len(each.text), children=each.members) for each in (self._old, self._new))
        return self._group(old, new, ())

    def _group(self, old: Keyed, new: Keyed, path: KeyPath) -> str:
        before, tail = _slots(self._old.text, old)
        offered = _slots(self._new.text, new)[0]
        space = self._usual_space(old, before)
        staying, orphaned = self._survivors(before, new, path)
        after = self._with_additions(staying, before, offered, path, space)
        if not (after or path):  # A file with no entries left keeps its heading.
            return orphaned.rstrip() + tail if (orphaned + tail).strip() else self._new.text
        first = before[0]
        for number, slot in enumerate(after):
            if not number:
                slot.space = first.space
            elif slot.member is first.member or (after[number - 1].comment and "\n" not in slot.space):
                slot.space = space if "\n" in space or not after[number - 1].comment else self._newline
            if old.has_commas:
                slot.comma = (slot.comma or ",") if number < len(after) - 1 or before[-1].comma else ""
        inner = "".join(each.space + each.remarks + each.body + each.comma + each.comment for each in after)
        opening = self._old.text[old.start : old.inside]
        return _declaring(opening, self._new.text[new.start : new.inside], inner) + inner + tail

    def _survivors(self, slots: list[_Slot], new: Keyed, path: KeyPath) -> tuple[list[_Slot], str]:
        """The slots that stay, with their new text. They inherit the comments and blank lines of the rest.

        If none stays, those comments come second.
        """
        others = {member.key: member for member in new.children}
        staying: list[_Slot] = []
        space = remarks = ""
        for slot in map(replace, slots):
            own, member = (*path, slot.member.key), slot.member
            other = others.get(member.key)
            if other and other.children and member.children and _is_list(other) == _is_list(member):
                if own in self._taken or own in self._dropped:
                    slot.body = self._group(member, other, own)
            elif other and own in self._taken:
                slot.body = self._fitted(self._new.text_of(other), other, indentation(self._old, member))
            elif own in self._dropped:
                space = max(space, slot.space, key=_lines) if space else slot.space
                if own not in self._unedited or slot.remarks.partition("\n")[0].strip() in self._new.text:
                    remarks += slot.remarks
                continue
            slot.space, slot.remarks = max(slot.space, space, key=_lines), remarks + slot.remarks
            staying.append(slot)
            space = remarks = ""
        if remarks and staying:
            staying[-1].comment += space + remarks.rstrip()
        return staying, "" if staying else remarks

    def _with_additions(
        self, staying: list[_Slot], before: list[_Slot], offered: list[_Slot], path: KeyPath, space: str
    ) -> list[_Slot]:
        """Put each new member after the one that it follows in the new file."""
        present, known = {slot.member.key for slot in staying}, {slot.member.key for slot in before}
        following: defaultdict[str | None, list[_Slot]] = defaultdict(list)
        last = None
        for slot in offered:
            if slot.member.key in present:
                last = slot.member.key
            elif slot.member.key not in known and (*path, slot.member.key) in self._taken:
                following[last].append(self._added(slot, space))
        slots, added = [], following[None]
        for slot in staying:
            for each in added:
                if each.remarks and each.remarks.split() == slot.remarks.split():  # It now heads a section.
                    each.space, each.remarks, slot.space, slot.remarks = slot.space, slot.remarks, space, ""
                elif each.remarks.strip() in self._old.text:
                    each.remarks = ""
            slots += [*added, slot]
            added = following[slot.member.key]
        return slots + added

    def _added(self, slot: _Slot, space: str) -> _Slot:
        indent = space.lstrip("\r\n")
        body = self._fitted(slot.body, slot.member, indent)
        if "\n" not in space:
            return _Slot(slot.member, space, "", body, "", "")
        remarks = slot.remarks and self._fitted(slot.remarks.rstrip(), slot.member, indent) + space
        blank_lines = self._newline * (_lines(slot.space) - 1)
        return _Slot(slot.member, blank_lines + space, remarks, body, "", slot.comment)

    def _usual_space(self, group: Keyed, slots: list[_Slot]) -> str:
        """What separates two of a group's members."""
        model = slots[:2][-1]
        if group.has_commas and "\n" not in model.space + model.remarks:
            return model.space if len(slots) > 1 else " "
        return self._newline + indentation(self._old, model.member)

    def _fitted(self, text: str, member: Keyed, indent: str) -> str:
        """Text from the new file, with the old file's line ends and indentation."""
        if "\n" not in text:
            return text
        return shifted(self._new, member, text, indent).replace("\r\n", "\n").replace("\n", self._newline)


def indentation(file: KeyedFile, member: Keyed) -> str:
    """That of the line on which a member starts. The dash of a list's item counts as a space."""
    start = file.text.rfind("\n", max(member.start - 1000, 0), member.start) + 1
    line = file.text[start : min(member.start, start + 1000)]
    return line[: len(line) - len(line.lstrip(" \t-"))].replace("-", " ")


def shifted(file: KeyedFile, member: Keyed, text: str, indent: str) -> str:
    """A member's `text`, for a place with another indentation."""
    if not file.is_indented or "\n" not in text:
        return text
    return re.sub(rf"\n{indentation(file, member)}(?![\r\n])", f"\n{indent}", text)


def _slots(text: str, group: Keyed) -> tuple[list[_Slot], str]:
    """A group's slots, and the text that closes it."""
    slots, place = [], group.inside
    limits = [*(member.start for member in group.children[1:]), group.end]
    for member, limit in zip(group.children, limits, strict=False):
        gap = text[place : member.start]
        comma = _COMMA.match(text, member.end, limit) if group.has_commas else None
        place = comma.end() if comma else member.end
        comment = found[0] if (found := _COMMENT.match(text, place, limit)) else ""
        space = gap[: len(gap) - len(gap.lstrip())]
        body = text[member.start : member.end]
        slots.append(_Slot(member, space, gap[len(space) :], body, text[member.end : place], comment))
        place += len(comment)
    return slots, text[place : group.end]


def _declaring(opening: str, other: str, inner: str) -> str:
    """An XML start tag, with those of the `other` tag's namespaces that its content has come to need."""
    if not opening.startswith("<"):
        return opening
    for found in _NAMESPACE.finditer(other):
        if f"xmlns:{found[1]}" not in opening and re.search(rf"[<\s]{re.escape(found[1])}:\w", inner):
            opening = f"{opening[:-1]} {found[0].lstrip()}>"
    return opening


def _is_list(group: Keyed) -> bool:
    label = group.children[0].label
    return label is not None and label[0] == label[1]


def _with_groups(paths: Iterable[KeyPath]) -> set[KeyPath]:
    return {path[:length] for path in paths for length in range(1, len(path) + 1)}


def _lines(space: str) -> int:
    return space.count("\n")
