"""The labels that a page of a Sphinx project must keep.

With the extension `autosectionlabel`, a title is its own label, so a translated title breaks each reference
to it. Only the project as a whole shows which titles are referred to. Its `conf.py` is read, and never run.
"""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from dragoman.errors import InputError
from dragoman.settings import LimitSettings
from dragoman.text import encoding

_PAGES = (".rst", ".rest")
_WITH_REFERENCES = (*_PAGES, ".md", ".py")
_EXTENSION = re.compile(r"(?m)^[^#\n]*?sphinx\.ext\.autosectionlabel")
_PREFIX = re.compile(r"(?m)^autosectionlabel_prefix_document\b[^=\n]*+= *+(?:True|1)")
_MAXDEPTH = re.compile(r"(?m)^autosectionlabel_maxdepth\b[^=\n]*+= *+(\d{1,4})")


class SphinxProjects:
    """Finds the project that a page is in. Each project is read once."""

    def __init__(self) -> None:
        self._labels: dict[Path, dict[Path, list[str]]] = {}

    def labels_of(self, file: object) -> list[str]:
        """The labels that a file's titles have, and that its project refers to. This blocks."""
        if not isinstance(file, str | os.PathLike) or Path(file).suffix.lower() not in _PAGES:
            return []
        page = Path(os.path.realpath(Path(file).parent), Path(file).name)
        root = next((folder for folder in page.parents if os.access(folder / "conf.py", os.R_OK)), None)
        if root is None:
            return []
        if root not in self._labels:
            self._labels[root] = _labels_by_page(root)
        return self._labels[root].get(page, [])


def _labels_by_page(root: Path) -> dict[Path, list[str]]:
    settings = _text_of(root / "conf.py")
    if not _EXTENSION.search(settings):
        return {}
    # These are slow to import, and the client has no other use for them.
    from dragoman.documents.rst import inline, lines, sections
    from dragoman.pipelines.files.folders import files_in

    has_prefix = bool(_PREFIX.search(settings))
    maxdepth = int(found[1]) if (found := _MAXDEPTH.search(settings)) else 0
    owners: dict[str, Path] = {}
    used: set[str] = set()
    sources = (file for file in files_in(root) if file.suffix.lower() in _WITH_REFERENCES)
    # In Sphinx's order, since of two pages with one label the later gets it.
    for docname, file in sorted(
        (each.relative_to(root).with_suffix("").as_posix(), each) for each in sources
    ):
        text = _text_of(file)
        used |= sections.labels_used(text)
        if file.suffix.lower() in _PAGES:
            for title, section in sections.sections_in(lines.numbered(text.splitlines())).items():
                if not maxdepth or section.depth < maxdepth:
                    owners[inline.name_of(f"{docname}:{title}") if has_prefix else title] = file
    labels: defaultdict[Path, list[str]] = defaultdict(list)
    for label in sorted(used & owners.keys()):
        labels[owners[label]].append(label)
    return labels


def _text_of(file: Path) -> str:
    """Nothing if it cannot be read. That is reported when the file itself is translated."""
    with suppress(OSError, InputError):
        if file.is_file() and file.stat().st_size <= LimitSettings().document:
            return encoding.decode(file.read_bytes(), file.name, [])
    return ""
