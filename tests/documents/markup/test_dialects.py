import pytest

from dragoman.errors import InputError
from tests.documents.test_unsupported import PROSE, format_of
from tests.support.paths import SAMPLES

MARKDOWN = "# Roses\n\n```sh\nshop open\n```\n"


@pytest.mark.parametrize("name", ["standard input", "a.txt", "a.md", "a.rst", "a.tex"])
@pytest.mark.parametrize("kind", ["rst", "tex", "rtf"])
def test_content_counts_for_more_than_a_name(kind, name):
    assert format_of((SAMPLES / f"sample.{kind}").read_bytes(), name) == kind


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        (MARKDOWN, "a.rst", "md"),
        (MARKDOWN, "a.tex", "md"),
        (PROSE, "a.rst", "rst"),
        (PROSE, "a.tex", "tex"),
        ("# Sums\n\n\\begin{align}\na\n\\end{align}\n", "a.md", "md"),
        ("Roses\n\n```{eval-rst}\n.. note:: Red\n```\n", "a.md", "md"),
        ("Start it with\n\n\\documentclass{article}\n", "a.txt", "txt"),
        ("Write it so::\n\n  # Roses\n\n  ```sh\n  shop open\n  ```\n", "a.rst", "rst"),
    ],
)
def test_one_may_quote_another(text, name, expected):
    assert format_of(text, name) == expected


@pytest.mark.parametrize(("name", "cause"), [("a.rtf", "it is text, not rtf"), ("a.sty", "not supported")])
def test_a_refusal(name, cause):
    with pytest.raises(InputError, match=cause):
        format_of(PROSE, name)


@pytest.mark.parametrize("name", ["standard input", "a.txt"])
@pytest.mark.parametrize(
    "quoted",
    [".. note:: Red\n", "\\begin{center}\n", "\\documentclass{book}\n\\usepackage{url}\n\\begin{document}\n"],
)
def test_prose_that_quotes_markup_is_plain_text(quoted, name):
    assert format_of(f"{PROSE}\n\n{quoted}\n{PROSE}", name) == "txt"


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_rtf_that_a_text_editor_has_saved_is_not_prose(codec):
    assert format_of((SAMPLES / "sample.rtf").read_text().encode(codec), "a.txt") == "rtf"
