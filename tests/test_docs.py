"""The manual against the tree that it describes."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples/README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    assert not broken


@pytest.mark.parametrize("page", ["papers.md", "architecture.md"])
def test_the_files_that_a_page_names_are_there(page):
    named = re.findall(r"`(\w+(?:/[\w.]+)+)`", prose(ROOT / "docs" / page))
    assert len(named) > 5
    assert not [n for n in named if not (ROOT / "src/dragoman" / n).exists() and not (ROOT / n).exists()]


def test_every_benchmark_has_its_place_and_a_run_replaces_only_that(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    run = importlib.import_module("run")
    page = run.PAGE.read_text(encoding="utf-8")
    programs = {file.stem for file in ROOT.glob("benchmarks/*.py") if "__main__" in file.read_text()}
    before = {found["name"]: found[0] for found in run.BLOCK.finditer(page)}
    assert before.keys() == programs - {"run", "hosting", "neighbour"}
    written = run.filled(page, "job", "| a \\1 table |", 60)
    [after] = [found[0] for found in run.BLOCK.finditer(written) if found["name"] == "job"]
    assert "| a \\1 table |" in after
    assert written.replace(after, before["job"]) == page
