"""Which paragraphs are found in a PDF, and in which order."""

import subprocess

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from dragoman.documents.pdf.translation import walk
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.documents.pdf import pdfs
from tests.documents.pdf.pdfs import PROSE, made, text, texts
from tests.support import mutation

PARAGRAPH = " ".join(PROSE)
PAPER = r"""\documentclass[twocolumn]{article}\begin{document}\section{Introduction}
Let $a_n = \frac{1}{n^2}$ be a sequence of positive numbers, and suppose that $\sqrt{a_n} \le \epsilon$
holds. G\"odel discussed this \emph{difficult} question in an incomprehensible correspondence.
\[ \int_0^x \exp(-t^2)\,dt \] The function \texttt{add\_terms} computes the sums.\end{document}"""


def test_columns_are_read_in_turn_and_a_paragraph_runs_on_past_a_footnote_and_a_running_head():
    left = text(20, 240, *PROSE[:3], size=7, pitch=9) + text(20, 40, "A note on lamps.", size=5)
    right = text(
        210,
        240,
        "before him, although they leaked and although he",
        "had often been offered new ones by the society for",
        "the care of lights, which had its seat in the town of",
        size=7,
        pitch=9,
    )
    # The file has the second column first.
    first = text(20, 270, "A title that spans both of the columns of this page", size=14) + right + left
    second = text(20, 288, "Annual Report", size=7) + text(20, 240, "Bergen. He kept them.", size=7)
    found = texts(made(first, second))
    assert [each.split()[-1] for each in found] == ["page", "them.", "lamps.", "Report"]
    assert "his father before him, although" in found[1]
    assert "town of Bergen." in found[1]


def column(x, y, *lines):
    return text(x, y, *lines, size=6, pitch=8)


def test_a_running_head_across_the_gutter_does_not_make_a_row_of_the_columns_first_lines():
    head = text(90, 285, "The Annual Report of the Society of Keepers", size=8) + text(385, 285, "17", size=8)
    left = column(20, 260, "The keeper came to the island in his youth and", "stayed there for good.")
    left += column(20, 236, *PROSE[:3])
    right = column(170, 260, "before him, although they leaked and although", "he had newer ones.")
    right += column(170, 236, "The society for the care of lights had its seat in", "the town of Bergen.")
    found = texts(made(head + left + right))
    assert [each.split()[-1] for each in found] == ["Keepers", "good.", "ones.", "Bergen."]
    assert "his father before him" in found[2]


def test_columns_begin_anew_below_a_figure_that_spans_them():
    left = column(20, 260, "The keeper came to the island in his youth and", "stayed there for good.")
    right = column(170, 260, "The society for the care of lights had its seat in", "the town of Bergen.")
    below = column(20, 100, *PROSE[:3])
    below += column(170, 100, "before him, although they leaked and although", "he had newer ones.")
    assert [each.split()[-1] for each in texts(made(left + right + below))] == ["good.", "Bergen.", "ones."]


def test_a_few_lines_that_are_spread_over_the_columns_are_one_paragraph():
    found = texts(made(column(20, 100, *PROSE[:2]) + column(170, 100, *PROSE[2:])))
    assert found == [PARAGRAPH]


def test_two_captions_side_by_side_stay_two():
    left, right = ["before the repair, with the old lamp and its", "broken glass"], PROSE[2:]
    assert texts(made(column(20, 100, *left) + column(170, 100, *right))) == [" ".join(left), " ".join(right)]


def test_rows_of_two_line_cells_stay_cells():
    rows = (column(20, y, *PROSE[:2]) + column(170, y, *PROSE[2:]) for y in (160, 130, 100))
    assert texts(made("".join(rows))) == [" ".join(PROSE[:2]), " ".join(PROSE[2:])] * 3


def test_a_ragged_paragraph_runs_on_although_its_column_ends_short():
    left = column(
        20,
        260,
        *PROSE[:2],
        "in two heavy cans of a make that was",
        "incomprehensibly old, and which, like the lamp,",
    )
    left += column(20, 228, "had once belonged to his father and")
    right = column(170, 260, "grandfather, although they leaked and although", "he had newer ones.")
    [found] = texts(made(left + right))
    assert "his father and grandfather" in found


def test_an_indented_line_that_is_centred_by_chance_begins_a_paragraph():
    first = [
        "The keeper climbed the stairs each day",
        "and carried the oil up to the",
        "lamp, as his own father had done too.",
    ]
    indented = "Then he went down again and sat"
    full, short = (
        max(box.right for _, box in pdfs.words(made(text(0, 200, each)))) for each in (first[-1], indented)
    )
    content = (
        text(30, 200, *first) + text(30 + (full - short) / 2, 164, indented) + text(30, 152, "by the fire.")
    )
    assert texts(made(content)) == [" ".join(first), f"{indented} by the fire."]


def test_a_tables_cells_are_read_one_by_one_and_its_figures_are_not():
    rows = [
        ("Name of fruit", "Place", "Price"),
        ("Green apples", "Old barn", "3.50"),
        ("Red plums", "Cellar", "12"),
    ]
    cells = "".join(
        text(x, 200 - 12 * n, cell)
        for n, row in enumerate(rows)
        for x, cell in zip((30, 92, 150), row, strict=True)
    )
    # Only the rule parts the first two columns.
    assert texts(made(cells + "0.5 w 90 170 m 90 212 l S")) == [
        cell for row in rows for cell in row if cell[0].isalpha()
    ]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            [
                "Simple is good.",
                "Special cases are never special enough to break the rules.",
                "Now is better.",
                "Flat is best.",
            ],
            None,
        ),
        (["• Milk and honey", "• eggs", "2. Bread"], ["Milk and honey", "eggs", "Bread"]),
        (
            [
                "The keeper climbed the stairs of the light-",
                "house with a well-known and very well-",
                "known can.",
            ],
            ["The keeper climbed the stairs of the lighthouse with a well-known and very well-known can."],
        ),
        (
            [
                "The keeper climbed the stairs in the year",
                "20. Then he carried the oil up to the lamp",
                "and lit it, as he did on any other evening.",
            ],
            [
                "The keeper climbed the stairs in the year 20. Then he carried the oil up to the lamp "
                "and lit it, as he did on any other evening."
            ],
        ),
        (
            [
                "The whole report is at https://example.org/",
                "reports/2018/accidents/aviation/final/a/PK-",
                "LQP.pdf for all those who want to read it.",
            ],
            [
                "The whole report is at https://example.org/reports/2018/accidents/aviation/final/a/"
                "PK-LQP.pdf for all those who want to read it."
            ],
        ),
        (
            ["He lit the lamp on each day for the old Bergen", "Harbour Society."],
            ["He lit the lamp on each day for the old Bergen Harbour Society."],
        ),
        (["The Bergen Harbour Society", "It lights the lamps."], None),
        (["What to do if the lamp does not light", "Check the fuse first."], None),
        (["Subject: Your request for a copy of the Lease", "Dear Sir or Madam:"], None),
        (["The Society for the Care of Lights and Buoys", "12 Harbour St."], None),
        (["Mark it ‘‘secret’’, as it’s ‘ours’."], ["Mark it “secret”, as it’s ‘ours’."]),
        (["Introduction .................... 4", "iv", "https://example.org/a", "17"], ["Introduction"]),
    ],
)
def test_lines_are_joined_only_where_they_were_wrapped(lines, expected):
    assert texts(made(text(30, 200, *lines))) == (expected or lines)


def test_a_loose_justified_line_is_one_line():
    full = text(30, 200, "The keeper climbed the stairs of the tower daily,") + text(30, 176, "to the lamp.")
    right = max(box.right for _, box in pdfs.words(made(full)))
    loose = "".join(
        text(x, 188, word)
        for x, word in [(30, "carrying"), ((65.56 + right - 11.12) / 2 - 5, "oil"), (right - 11.12, "up")]
    )
    assert texts(made(full + loose)) == [
        "The keeper climbed the stairs of the tower daily, carrying oil up to the lamp."
    ]


def test_emphasis_is_marked_and_code_is_kept():
    content = "BT /R 10 Tf 30 200 Td (Open the ) Tj /B 10 Tf (red door) Tj /R 10 Tf ( with ) Tj "
    content += "/C 10 Tf (open\\(x\\)) Tj ET"
    [unit] = kit.units(walk, made(content))
    assert (unit.text, unit.plain) == ("Open the red door with [X1X]", "Open the red door with open(x)")
    assert [unit.text[mark.start : mark.end] for mark in unit.marks] == ["red door"]


def test_what_cannot_be_seen_is_not_read_and_what_is_printed_twice_is_read_once():
    hidden = f"q 1 g {text(30, 100, 'White words')} Q q 0 0 1 1 re W n {text(30, 80, 'Clipped words')} Q"
    hidden += f" {text(900, 60, 'Far words')} {text(30, 40, 'Covered words')} 0.5 g 20 30 200 30 re f 0 g "
    shadowed = text(30.5, 199.5, "Shadowed words") + text(30, 200, "Shadowed words")
    assert texts(made(hidden + shadowed + "q 0 1 -1 0 380 20 cm " + text(0, 0, "Upright words") + "Q")) == [
        "Shadowed words",
        "Upright words",
    ]


def test_formulas_from_tex_stay_whole_and_move_with_their_sentence(tmp_path):
    (tmp_path / "a.tex").write_text(PAPER)
    subprocess.run(["pdflatex", "-interaction=batchmode", "a"], cwd=tmp_path, check=True, capture_output=True)
    data = (tmp_path / "a.pdf").read_bytes()
    assert [unit.text for unit in kit.units(walk, data)] == [
        "Introduction",
        "Let [X1X] be a sequence of positive numbers, and suppose that [X2X] holds. Gödel discussed this "
        "difficult question in an incomprehensible correspondence.",
        "The function [X1X] computes the sums.",
    ]
    again = kit.units(walk, pdfs.translated(data, kit.backwards))
    assert sorted(again[1].shown.values()) == sorted(kit.units(walk, data)[1].shown.values())


def renumbered(pdf):
    names = [Name(f"/g{code + 300}") for code in range(32, 127)]
    pdf.pages[0].Resources.Font.R.Encoding = Dictionary(Differences=[32, *names])


def looping(pdf):
    form = pdf.make_stream(b"/X Do /X Do", Subtype=Name.Form, BBox=[0, 0, 9, 9])
    pdf.pages[0].Resources.XObject = Dictionary(X=form)


def garbled(pdf):
    pdf.pages[1].Contents.write(b"no deflated data", filter=Name.FlateDecode)


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (
            made(text(30, 200, "Hello"), encryption=pikepdf.Encryption(user="a", owner="b")),
            InputError,
            "an encrypted PDF",
        ),
        (
            made(text(30, 200, "Hello"), encryption=pikepdf.Encryption(user="", owner="b")),
            InputError,
            "an encrypted PDF",
        ),
        (pdfs.LEAFLET[:-200], InputError, "damaged PDF: its end is missing"),
        (b"%PDF-1.4\nwords\n%%EOF", InputError, "damaged PDF: it cannot be opened"),
        (made(text(30, 200, "Hello"), "", change=garbled), InputError, "damaged PDF: page 2"),
        (made(*[text(30, 200, "Hello")] * 4), TooLarge, "has 4 pages, and may have 3"),
        (made(text(30, 200, *PROSE), change=renumbered), InputError, "cannot be mapped to Unicode"),
        (made("/X Do", change=looping), TooLarge, "page 1: a page may have at most"),
        (made("0 0 9 9 re f"), InputError, "no page has any text"),
    ],
    ids=range(9),
)
def test_a_refusal_names_the_file_and_the_cause(data, kind, cause):
    with pytest.raises(kind, match=f"^a.pdf.*{cause}"):
        texts(data, limits={"pages": 3})


def test_a_wrong_table_of_places_or_a_line_before_the_header_does_no_harm():
    assert texts(b"\r\n" + pdfs.LEAFLET.replace(b"startxref\n", b"startxref\n1")) == [
        "The lighthouse",
        PARAGRAPH,
    ]


def test_damaged_content_is_refused_or_translated():
    content = (
        f"q 1 0 0 1 2 3 cm /P <</MCID 0 /ActualText (Hi)>> BDC {text(30, 270, 'Hi')} EMC "
        f"0 0 1 rg {text(30, 230, *PROSE)}"
        "30 228 50 0.5 re f Q BT /B 9 Tf 2 Tc 90 Tz 1 0 0 1 30 90 Tm "
        '[(Op) 20 (en) -300 (doors)] TJ 1 2 (Shut them) " ET'
    )

    def check(damaged):
        with mutation.refusing(InputError, "a.pdf"):
            return pdfs.translated(made(damaged.decode("latin-1")), kit.backwards)

    mutation.campaign("pdf", 12, lambda random: mutation.as_text(random, content.encode()), check)
