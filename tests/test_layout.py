"""The shape of the source tree."""

import ast
from collections import Counter, defaultdict

from tests.support.paths import ROOT

SOURCE = ROOT / "src/dragoman"


def test_no_folder_has_over_twenty_files():
    files = [file for file in SOURCE.rglob("*") if file.is_file() and "__pycache__" not in file.parts]
    assert {
        folder: count for folder, count in Counter(file.parent for file in files).items() if count > 20
    } == {}


def public_types(file):
    for node in ast.parse(file.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign) and "TypeVar(" not in ast.unparse(node.value):
            yield from (
                each.id for each in node.targets if isinstance(each, ast.Name) and not each.id.isupper()
            )


def test_a_public_types_name_has_one_meaning():
    homes = defaultdict(list)
    for file in SOURCE.rglob("*.py"):
        for name in public_types(file):
            if name[0].isupper():
                homes[name].append(str(file.relative_to(SOURCE)))
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
