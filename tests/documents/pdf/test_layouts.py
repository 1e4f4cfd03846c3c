"""What brochures, invoices and reports do with their text, and what their producers do with the file."""

import io
import zlib
from dataclasses import replace

import numpy as np
import pikepdf
import pytest
from pikepdf import Name

from dragoman.documents import extraction
from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.translation import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.pdf import pdfs
from tests.documents.pdf.pdfs import PROSE, made, text, texts

PARAGRAPH = " ".join(PROSE)
GREY = "BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI"


def table(*rows, columns=(30, 260)):
    return "".join(
        text(x, 200 - 12 * n, cell)
        for n, row in enumerate(rows)
        for x, cell in zip(columns, row, strict=True)
    )


def rewritten(data, change):
    """With each unit's text changed, and its marks moved on by as much as it has grown."""
    document = kit.document(data, "a.pdf", output=io.BytesIO())
    writer = extraction.Writer(walk, document)
    while writer.unit:
        unit = extraction.bare(writer.unit)
        more = len(new := change(unit.text)) - len(unit.text)
        marks = tuple(replace(mark, start=mark.start + more, end=mark.end + more) for mark in unit.marks)
        writer.add(replace(unit, text=new, marks=marks))
    return document.output.getvalue()


def test_a_drop_cap_is_its_words_first_letter_and_leaves_its_place_to_the_translation():
    beside = text(55, 240, PROSE[0][1:], PROSE[1])
    data = made(text(30, 228, "T", size=34) + beside + text(30, 216, *PROSE[2:]))
    assert texts(data) == [PARAGRAPH]
    (first, box), *rest = pdfs.words(pdfs.translated(data))
    assert (first, round(box.left)) == ("THE", 30)
    assert [word for word, _ in rest] == PARAGRAPH.upper().split()[1:]


def test_an_indexs_letter_is_no_drop_cap():
    assert texts(made(text(30, 228, "A", size=34) + text(58, 240, "Apples of the north"))) == [
        "Apples of the north"
    ]


def test_a_paragraph_runs_round_a_picture_and_so_does_its_translation():
    picture = Box(30, 190, 110, 237)
    beside = ["evening, and he carried the oil for the", "great lamp in two heavy cans that had"] * 2
    lines = text(
        30,
        252,
        "The keeper climbed all the stairs of the high tower, and",
        "he counted each of them aloud in a low voice, every",
    )
    data = made(
        f"q 80 0 0 47 30 190 cm {GREY} Q\n"
        + lines
        + text(118, 228, *beside)
        + text(30, 180, "belonged to his father, now gone.")
    )
    assert len(texts(data)) == 1
    found = pdfs.words(pdfs.translated(data, lambda said: said.replace("e", "a")))
    assert found[-1][0] == "gona."
    assert all(box.height > 8 for _, box in found)
    assert not any(box.shared_width(picture) > 0 and box.shared_height(picture) > 1 for _, box in found)


@pytest.mark.parametrize(
    "rows",
    [
        [("Support", "by email only"), ("Storage", "small disk"), ("Backups", "every week")],
        [
            ("Design of the new web site and all of its pages", "$400.00"),
            ("Hosting for twelve months with daily backups", "$120.00"),
            ("Training of staff", "$90.00"),
        ],
    ],
)
def test_a_table_without_rules_has_its_rows_apart(rows):
    assert texts(made(table(*rows))) == [cell for row in rows for cell in row if "$" not in cell]


def test_a_table_of_paragraphs_is_read_by_rows_and_no_cell_runs_on_into_the_next():
    cells = [
        [f"{name} climbed all the stairs of the tower", *PROSE[1:3]]
        for name in ("Al", "Bo", "Cy", "Di", "Ed", "Flo")
    ]
    places = [(x, y - 8 * (x > 100)) for y in (260, 190, 120) for x in (20, 210)]
    data = made("".join(text(*at, *cell, size=7, pitch=9) for at, cell in zip(places, cells, strict=True)))
    assert texts(data) == [" ".join(cell) for cell in cells]


def test_a_heading_and_a_cell_that_wrap_before_capitals_are_whole():
    heading = text(30, 270, "A Short History Of The", "Harbour And Its People", size=16, pitch=19)
    cell = text(33, 150, "Current", "Status") + "0.5 w 30 130 45 35 re S\n"
    found = texts(made(heading + text(30, 230, *PROSE) + cell))
    assert found == ["A Short History Of The Harbour And Its People", PARAGRAPH, "Current Status"]


def test_a_highlight_and_a_strike_go_with_their_words():
    # Under "twenty", and through "forty".
    marks = "1 1 0 rg 93.4 197 29.5 12 re f 1 0 0 rg 50 202.5 19.5 0.8 re f 0 g\n"
    data = made(marks + text(30, 200, "Pay forty now twenty pounds"))
    assert texts(data) == ["Pay forty now twenty pounds"]
    written = rewritten(data, lambda said: f"From this day on and for ever: {said}")
    boxes = dict(pdfs.words(written))
    red, _, blue = np.asarray(pdfs.picture(written), int).transpose(2, 0, 1)
    yellow = np.flatnonzero((red - blue > 200).any(axis=0))
    assert (yellow[0], yellow[-1]) == pytest.approx((boxes["twenty"].left, boxes["twenty"].right), abs=2)
    struck = np.asarray(pdfs.picture(written, 4).convert("L"))[round(4 * (pdfs.HEIGHT - 202.8))]
    assert struck[round(4 * boxes["forty"].left) + 1 : round(4 * boxes["forty"].right) - 1].max() < 100


def test_a_cells_shading_is_no_highlight():
    # As Word draws it: the cell, and then the line within its padding.
    shading = "0 1 1 rg 24 197 40 12 re f 30 197 28.5 12 re f 0 g\n"
    written = pdfs.translated(made(shading + text(30, 200, "Cases")), lambda _: "It")
    assert (pdfs.pixels(written, Box(42, 198, 63, 208)) == (0, 255, 255)).all()


def test_a_watermark_and_the_text_across_it_both_keep_their_size():
    mark = "q 0.9 g 0.94 0.34 -0.34 0.94 40 190 cm " + text(0, 0, "Draft copy", size=50) + "Q\n"
    prose = text(30, 250, *PROSE)

    def sizes(content):
        with pikepdf.open(
            io.BytesIO(pdfs.translated(made(content), lambda said: said.replace("r", "s")))
        ) as pdf:
            fonts = pikepdf.parse_content_stream(pdf.pages[0], "Tf")
            return {each.operands[1] for each in fonts if str(each.operands[0]).startswith("/Dg")}

    assert sizes(mark + prose) == {10, 50}


def test_a_poster_is_set_as_a_leaflet_is():
    def lines(scale):
        def change(pdf):
            pdf.pages[0].MediaBox = [0, 0, scale * pdfs.WIDTH, scale * pdfs.HEIGHT]

        cells = "".join(text(30 + 70 * n, 200 - 7.3 * n, "Late", "payment") for n in range(5))
        data = made(f"{scale} 0 0 {scale} 0 0 cm\n" + text(30, 270, *PROSE) + cells, change=change)
        found = pdfs.words(pdfs.translated(data, lambda said: said.replace("e", "a")))
        return sorted((word, round(box.width / scale)) for word, box in found)

    assert lines(8) == lines(1)


def test_a_tables_top_rule_is_not_its_captions_underline():
    frame = "30 197.5 80 0.5 re f 30 150 0.5 48 re f 109.5 150 0.5 48 re f\n"
    data = made(frame + text(30, 200, "Reasons for doubt"))
    rule = Box(60, 197, 110, 198)
    assert (pdfs.pixels(pdfs.translated(data, lambda _: "Why"), rule) == pdfs.pixels(data, rule)).all()


def test_a_word_that_is_longer_than_its_cell_is_hyphenated():
    data = made(text(33, 200, "Late", "payment") + "0.5 w 30 150 45 65 re S")
    found = pdfs.words(pdfs.translated(data, lambda _: "Zahlungsverzugszinsen"))
    assert [word for word, _ in found] == ["Zah-", "lungs-", "verzugs-", "zinsen"]


def test_a_heading_may_reach_over_the_cells_below_it():
    data = made(text(30, 250, "Terms", size=16) + text(85, 220, *PROSE))
    found = pdfs.words(pdfs.translated(data, lambda said: said.replace("Terms", "Zahlungsbedingungen")))
    assert (found[0][0], found[0][1].width > 140) == ("Zahlungsbedingungen", True)


def test_text_whose_font_gives_the_wrong_letters_stays_with_a_warning():
    data = made(text(30, 270, "[ÉÇÉÜtuÄx VöÅtÜt wx WÑâàtwÉá") + text(30, 230, *PROSE))
    assert texts(data) == [PARAGRAPH]
    assert [code for code, _ in pdfs.warnings(data)[0]] == ["not_translated"]


def test_a_ligature_that_is_mapped_to_its_last_letter_is_read_by_its_name():
    def change(pdf):
        font = pdf.pages[0].Resources.Font.R
        font.Encoding = pikepdf.Dictionary(Differences=[ord("X"), Name("/f_f_i")])
        font.ToUnicode = pdf.make_stream(b"1 beginbfchar <58> <0069> endbfchar")

    assert texts(made(text(30, 200, "oXce"), change=change)) == ["office"]


def test_the_lines_of_a_crooked_scan_are_one_paragraph_and_are_set_apart():
    wide = [f"{PROSE[0]} {PROSE[1]}", "before him."] * 2
    layer = "3 Tr " + text(0, 0, *wide, size=8, pitch=9)
    data = made(f"q 400 0 0 300 0 0 cm {GREY} Q q 1 -0.045 0.045 1 20 250 cm {layer} Q")
    assert texts(data) == [" ".join(wide[:2])] * 2
    assert not pdfs.overlaps(pdfs.translated(data, lambda said: said.replace("e", "a")))


def test_sentences_in_a_typewriters_font_are_prose_and_a_listing_is_not():
    typed = text(30, 150, "The lamp was lit at dusk on every day.", font="C")
    listing = text(30, 100, "Print the value of lamp(oil) to a file.", font="C")
    assert texts(made(text(30, 250, *PROSE) + typed + listing)) == [
        PARAGRAPH,
        "The lamp was lit at dusk on every day.",
    ]


def test_a_leader_whose_actual_text_says_nothing_is_still_a_leader():
    dots = f"/Span <</ActualText <FEFF0008{'FFFD' * 20}>>> BDC {text(72, 200, '.' * 20)} EMC"
    assert texts(made(text(30, 200, "Defence") + dots)) == ["Defence"]


@pytest.mark.parametrize(("bits", "width", "is_named"), [(1, 200, True), (1, 40, False), (8, 200, False)])
def test_a_black_and_white_figure_among_text_is_named_unlike_a_logo_or_a_photograph(bits, width, is_named):
    def change(pdf):
        kind = {"Subtype": Name.Image, "ColorSpace": Name.DeviceGray, "BitsPerComponent": bits}
        figure = pdf.make_stream(bytes(8 * bits), Width=8, Height=8, **kind)
        pdf.pages[0].Resources.XObject = pikepdf.Dictionary(Figure=figure)

    data = made(text(30, 250, *PROSE) + f"q {width} 0 0 50 30 100 cm /Figure Do Q", change=change)
    named = [("not_translated", "page 1: a picture stays, with any text in it")]
    assert pdfs.warnings(data)[0] == (named if is_named else [])


def test_ideographs_that_are_placed_in_a_column_stay_with_a_warning():
    def change(pdf):
        mapping = pdf.make_stream(b"1 beginbfchar <78> <6E2F> endbfchar")
        pdf.pages[0].Resources.Font.T.ToUnicode = mapping

    data = made(text(30, 250, *PROSE) + text(350, 250, *"xxxxxx", font="T", pitch=10), change=change)
    assert texts(data) == [PARAGRAPH]
    assert [code for code, _ in pdfs.warnings(data)[0]] == ["not_translated"]


def with_content(compressed):
    def change(pdf):
        pdf.pages[0].Contents = pdf.make_stream(compressed, Filter=Name.FlateDecode)

    return made("", change=change, stream_decode_level=pikepdf.StreamDecodeLevel.none)


def test_a_stream_may_lack_its_checksum_but_not_its_end():
    content, packer = text(30, 250, *PROSE).encode(), zlib.compressobj()
    flushed = packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH)
    assert texts(with_content(flushed)) == texts(with_content(zlib.compress(content)[:-4])) == [PARAGRAPH]
    with pytest.raises(InputError, match="damaged"):
        texts(with_content(zlib.compress(content)[:-40]))


def test_a_small_file_may_have_high_numbers_for_its_objects():
    data = pdfs.LEAFLET
    earlier = int(data.split(b"startxref")[-1].split()[0])
    with pikepdf.open(io.BytesIO(data)) as pdf:
        root = b"90000 0 obj %s endobj\n" % pdf.Root.unparse(resolved=True)
    table = b"xref\n90000 1\n%010d 00000 n \n" % len(data)
    trailer = b"trailer <</Size 90001 /Root 90000 0 R /Prev %d>>\n" % earlier
    assert texts(data + root + table + trailer + b"startxref\n%d\n%%%%EOF" % len(data + root)) == texts(data)
