"""The labels that a page of a Sphinx project must keep.

With the extension `autosectionlabel`, a title is its own label, so a translated title breaks each reference
to it. Only the project as a whole shows which titles are referred to. Its `conf.py` is read, and never run.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from dragoman.documents.formats import FORMATS
from dragoman.errors import InputError
from dragoman.pipelines.io.outputs import extension_of
from dragoman.settings import LimitSettings
from dragoman.text import encoding

_PAGES = FORMATS["rst"].extensions
_EXTENSION = re.compile(r"(?m)^[^#\n]*?sphinx\.ext\.autosectionlabel")
_PREFIX = re.compile(r"(?m)^autosectionlabel_prefix_document\b[^=\n]*+= *+(?:True|1)")
_MAXDEPTH = re.compile(r"(?m)^autosectionlabel_maxdepth\b[^=\n]*+= *+(\d{1,4})")
_EXCLUSIONS = re.compile(r"(?m)^exclude_patterns\b[^=\n]*+= *+\[([^\[\]]*+)\]")


class SphinxProjects:
    """Finds the project that a page is in. Each project is read once."""

    def __init__(self) -> None:
        self._labels: dict[Path, dict[Path, list[str]]] = {}

    def labels_of(self, file: object) -> list[str]:
        """The labels that a file's titles have, and that its project refers to. This blocks."""
        if not isinstance(file, str | os.PathLike) or extension_of(Path(file)) not in _PAGES:
            return []
        page = Path(os.path.realpath(Path(file).parent), Path(file).name)
        if (root := next(filter(_is_project, page.parents), None)) is None:
            return []
        if root not in self._labels:
            self._labels[root] = _labels_by_page(root)
        return self._labels[root].get(page, [])


def _is_project(folder: Path) -> bool:
    return bool(_EXTENSION.search(_text_of(folder / "conf.py")))


def _labels_by_page(root: Path) -> dict[Path, list[str]]:
    # docutils is slow to import, and the client has no other use for it.
    from dragoman.documents.rst import inline, lines, sections

    settings = _text_of(root / "conf.py")
    has_prefix = bool(_PREFIX.search(settings))
    maxdepth = int(found[1]) if (found := _MAXDEPTH.search(settings)) else 0
    exclusions = re.findall(r"""["']([^"'\n]++)["']""", "".join(_EXCLUSIONS.findall(settings)))
    # Of two pages with one label, Sphinx gives it to the later. An excluded one may still be included.
    sources = sorted(
        (not _is_excluded(name, exclusions), name.with_suffix("").as_posix(), root / name)
        for name in _sources_in(root)
    )
    owners: dict[str, Path] = {}
    used = sections.labels_used(settings)
    for _, docname, file in sources:
        text = _text_of(file)
        used |= sections.labels_used(text)
        if extension_of(file) in _PAGES:
            for title, section in sections.sections_in(lines.numbered(text.splitlines())).items():
                if not maxdepth or section.depth < maxdepth:
                    owners[inline.name_of(f"{docname}:{title}") if has_prefix else title] = file
    labels: defaultdict[Path, list[str]] = defaultdict(list)
    for label in sorted(used & owners.keys()):
        labels[owners[label]].append(label)
    return labels


def _sources_in(root: Path) -> Iterator[PurePath]:
    """The names of a project's pages, without those of a copy or a virtual environment within it."""
    for parent, folders, files in os.walk(root):
        folder = Path(parent)
        if folder != root and (folder.name.startswith(".") or "pyvenv.cfg" in files or _is_project(folder)):
            folders.clear()
            continue
        yield from (
            folder.relative_to(root) / each for each in files if extension_of(each) in (*_PAGES, "md")
        )


def _is_excluded(name: PurePath, patterns: Sequence[str]) -> bool:
    return any(
        fnmatchcase(each.as_posix(), pattern) for each in (name, *name.parents) for pattern in patterns
    )


def _text_of(file: Path) -> str:
    """Nothing if it cannot be read. That is reported when the file itself is translated."""
    with suppress(OSError, InputError):
        if file.is_file() and file.stat().st_size <= LimitSettings().document:
            return encoding.decode(file.read_bytes(), file.name, [])
    return ""
