"""A translation in a PDF, as Poppler, PDFium and qpdf find it."""

import io
import random
import subprocess
import unicodedata

import docx
import numpy as np
import pikepdf
import pytest
from pdfminer.high_level import extract_pages
from pdfminer.layout import LTChar, LTContainer
from pikepdf import Dictionary, Name

from dragoman.client import connection
from dragoman.documents.pdf import bidi
from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.writing import fonts
from dragoman.errors import LanguageError
from tests.documents import kit
from tests.documents.pdf import pdfs
from tests.documents.pdf.pdfs import PROSE, made, poppler, text, translated

FENCE = "0.5 w 26 152 236 60 re S "


def letters(data):
    def within(item):
        if isinstance(item, LTChar) and item.get_text().strip():
            yield item
        for each in item if isinstance(item, LTContainer) else []:
            yield from within(each)

    return [each for page in extract_pages(io.BytesIO(data)) for each in within(page)]


def opened(data):
    return pikepdf.open(io.BytesIO(data))


def test_the_original_is_gone_and_all_else_is_as_it_was(tmp_path):
    drawing = "1 0 0 rg 300 100 60 60 re f 0 g 20 60 m 380 60 l S "
    data = made(drawing + "BT /R 10 Tf 30 40 Td [(Total) -9000 (42)] TJ ET " + text(30, 200, *PROSE))
    written = translated(data)
    assert poppler(written).split() == f"{' '.join(PROSE)} Total 42".upper().split()
    with opened(written) as pdf:
        assert not any(
            b"keeper" in each.read_bytes() for each in pdf.objects if isinstance(each, pikepdf.Stream)
        )
    for untouched in (Box(280, 50, 400, 180), Box(100, 0, 400, 120)):
        assert np.array_equal(pdfs.pixels(data, untouched), pdfs.pixels(written, untouched))
    (tmp_path / "a.pdf").write_bytes(written)
    subprocess.run(["qpdf", "--check", tmp_path / "a.pdf"], check=True, capture_output=True)
    embedded = subprocess.run(["pdffonts", tmp_path / "a.pdf"], capture_output=True, text=True).stdout
    assert "+LiberationSans CID TrueType Identity-H yes yes yes" in " ".join(embedded.split())


def test_a_translator_that_changes_nothing_changes_no_pixel():
    assert pdfs.picture(translated(pdfs.LEAFLET, str), 2).tobytes() == pdfs.picture(pdfs.LEAFLET, 2).tobytes()


def test_size_colour_and_emphasis_go_with_their_words():
    runs = ["/T 14 Tf (Open the )", "1 0 0 rg /B 14 Tf (red)", "0 g /I 14 Tf ( door)", "/T 14 Tf ( today)"]
    data = made(f"BT 30 200 Td {' Tj '.join(runs)} Tj ET")
    styles = {}
    for each in letters(translated(data, kit.backwards)):
        key = each.fontname.partition("+")[2], round(each.size), each.graphicstate.ncolor
        styles[key] = styles.get(key, "") + each.get_text()
    assert styles == {
        ("LiberationSerif", 14, 0): "todaytheOpen",
        ("LiberationSerif-Italic", 14, 0): "door",
        ("LiberationSans-Bold", 14, (1, 0, 0)): "red",
    }


@pytest.mark.parametrize(
    ("fence", "more", "size", "pitch"),
    [("", 14, 10, 14), (FENCE, 5, 10, 14), (FENCE, 14, 10, 10.8), (FENCE, 26, None, None)],
    ids=["free space", "its last line", "tighter lines", "smaller type"],
)
def test_room_is_found_in_this_order(fence, more, size, pitch):
    written = translated(
        made(fence + text(30, 202, *PROSE[:3], "before.", pitch=14)), lambda each: each + " Wort" * more
    )
    found = letters(written)
    baselines = sorted({round(each.matrix[5], 1) for each in found})
    assert poppler(written).count("Wort") == more
    if pitch:
        assert ({round(each.size, 1) for each in found}, round(baselines[1] - baselines[0], 1)) == (
            {size},
            pitch,
        )
    else:
        assert 8 <= found[0].size < 10
    assert not fence or all(box.bottom > 152 and box.right < 262 for _, box in pdfs.words(written))


def test_what_does_not_fit_at_the_floor_is_cut_and_kept_in_a_comment():
    long = " ".join(f"Wort{n}" for n in range(200))
    warnings, written = pdfs.warnings(made(FENCE + text(30, 202, *PROSE)), lambda _: long)
    assert [(code, message[:7]) for code, message in warnings] == [("text_cut", "page 1:")]
    assert (poppler(written).strip()[-1], min(each.size for each in letters(written))) == (
        "…",
        pytest.approx(6),
    )
    with opened(written) as pdf:
        assert str(pdf.pages[0].Annots[0].Contents) == long


@pytest.mark.parametrize("seed", range(6))
def test_no_text_overlaps_or_leaves_the_page(seed):
    chance = random.Random(seed)
    labels = [
        text(x, y, chance.choice(["Name", "Old price", "12.5"]))
        for x in (30, 110, 200, 340)
        for y in (20, 33, 120, 285)
    ]
    data = made("".join(labels) + text(30, 260, *PROSE) + text(30, 205, *PROSE, size=8, pitch=9))
    extra = [" ".join("W" * chance.randint(1, 25) for _ in range(chance.randint(0, 6))) for _ in range(5)]
    written = translated(data, lambda each: f"{each} {extra[len(each) % 5]}")
    assert pdfs.overlaps(written) == []
    assert all(
        box.left >= 0 and box.right <= 400 and box.bottom >= 0 and box.top <= 300
        for _, box in pdfs.words(written)
    )


def test_alignment_is_kept_and_a_leader_gives_way():
    data = made(
        text(168.3, 270, "Annual Report") + text(30, 100, "Lamps " + "." * 60 + " 4") + text(30, 200, *PROSE)
    )
    written = translated(
        data, lambda each: {"Annual Report": "Jahresbericht", "Lamps": "Leuchtturmlampen"}.get(each, each)
    )
    boxes = dict(pdfs.words(written))
    assert (boxes["Jahresbericht"].middle, boxes["4"]) == (
        pytest.approx(200, abs=1),
        dict(pdfs.words(data))["4"],
    )
    assert (pdfs.overlaps(written), boxes["Leuchtturmlampen"].height) == ([], pytest.approx(10))


def test_a_link_and_its_underline_follow_their_words():
    def linked(pdf):
        action = Dictionary(S=Name.URI, URI="https://example.org/")
        pdf.pages[0].Annots = [
            pdf.make_indirect(Dictionary(Subtype=Name.Link, Rect=[29, 197, 68, 209], A=action))
        ]

    data = made(text(30, 200, "Manuals are kept in the tower") + "30 198.5 37 0.5 re f", change=linked)
    written = translated(data, kit.backwards)
    with opened(written) as pdf:
        [link] = pdf.pages[0].Annots
        box, address = Box(*map(float, link.Rect)), str(link.A.URI)
    assert (address, box) == (
        "https://example.org/",
        pytest.approx(dict(pdfs.words(written))["Manuals"], abs=0.5),
    )
    strip = pdfs.pixels(written, Box(0, 198, 400, 199)).min(axis=(0, 2)) < 230
    assert (strip[32:45].any(), strip[round(box.left) + 1 : round(box.right) - 1].all()) == (False, True)


def test_bookmarks_and_fields_still_work_and_a_label_stops_at_its_field():
    def furnished(pdf):
        choice = Dictionary(FT=Name.Ch, T="colour", TU="Pick one", Opt=["Red", ["g", "Green"]], V="Red")
        choice.Subtype, choice.Rect, choice.DA = Name.Widget, [75, 190, 200, 215], "/R 9 Tf"
        choice.AP = Dictionary(N=pdf.make_stream(b"", Subtype=Name.Form, BBox=[0, 0, 125, 25]))
        pdf.pages[0].Annots = [choice := pdf.make_indirect(choice)]
        pdf.Root.AcroForm = Dictionary(
            Fields=[choice, pdf.make_indirect(Dictionary(FT=Name.Sig, V=Dictionary()))]
        )
        with pdf.open_outline() as outline:
            outline.root.append(pikepdf.OutlineItem("First part", 0))

    warnings, written = pdfs.warnings(
        made(text(30, 200, "Colour"), change=furnished), lambda each: f"Die {each}"
    )
    with opened(written) as pdf:
        field, bookmark = pdf.Root.AcroForm.Fields[0], pdf.Root.Outlines.First
        assert (field.T, field.V, field.TU, pdf.Root.Lang) == ("colour", "Red", "Die Pick one", "de")
        assert field.Opt == pikepdf.Array([["Red", "Die Red"], ["g", "Die Green"]])
        assert (bookmark.Title, bookmark.Dest[0].objgen) == ("Die First part", pdf.pages[0].objgen)
    assert [code for code, _ in warnings] == ["signature_void"]
    assert max(box.right for word, box in pdfs.words(written) if word != "Red") < 75


def test_a_form_that_two_pages_share_is_translated_on_both_and_tags_lead_to_the_new_text():
    def shared(pdf):
        form = pdf.make_stream(text(0, 0, "Running head").encode(), Subtype=Name.Form, BBox=[-9, -9, 300, 30])
        form.Matrix, pdf.pages[0].StructParents = [1, 0, 0, 1, 30, 270], 0
        pdf.pages[0].Resources.XObject = Dictionary(X=form)
        element = pdf.make_indirect(Dictionary(S=Name.P, K=0, Pg=pdf.pages[0].obj))
        tree = pdf.make_indirect(Dictionary(Nums=[0, pdf.make_indirect(pikepdf.Array([element]))]))
        pdf.Root.StructTreeRoot = pdf.make_indirect(
            Dictionary(Type=Name.StructTreeRoot, K=element, ParentTree=tree)
        )
        element.P, pdf.Root.MarkInfo = pdf.Root.StructTreeRoot, Dictionary(Marked=True)

    # The first page ends in a state that it does not restore.
    first = f"/X Do /P <</MCID 0>> BDC {text(30, 200, 'Tagged words')} EMC q 0.1 0 0 0.1 0 0 cm"
    written = translated(made(first, "Q /X Do", change=shared))
    assert poppler(written).split() == ["RUNNING", "HEAD", "TAGGED", "WORDS", "RUNNING", "HEAD"]
    assert dict(pdfs.words(written))["TAGGED"].left == pytest.approx(30)
    with opened(written) as pdf:
        assert not any(
            b"Running" in each.read_bytes() for each in pdf.objects if isinstance(each, pikepdf.Stream)
        )
    structure = subprocess.run(["pdfinfo", "-struct-text", "-"], input=written, capture_output=True).stdout
    assert b"TAGGED WORDS" in structure


@pytest.mark.parametrize(
    ("language", "said", "font"),
    [
        ("ar", "السلام عليكم في المنارة", "NotoSansArabic"),
        ("he", "שלום לכם במגדלור", "NotoSansHebrew|LiberationSans"),
        ("hi", "क्षत्रिय धर्म की किताब", "NotoSansDevanagari"),
        ("ru", "Смотритель маяка", "LiberationSans"),
    ],
)
def test_another_script_is_shaped_and_reads_back(language, said, font):
    written = translated(made(text(30, 200, "The keeper of the lighthouse")), lambda _: said, to=language)
    assert unicodedata.normalize("NFKC", poppler(written)).strip("\u202b\u202c\n\f") == said
    assert pdfs.texts(written) == [said]
    assert letters(written)[0].fontname.partition("+")[2].partition("-")[0] in font.split("|")


def test_arabic_letters_are_joined_and_a_list_is_mirrored():
    data = made(text(30, 200, "• " + PROSE[0], *PROSE[1:]))
    written = translated(data, lambda _: "سسسسسس", to="ar")
    boxes = sorted(box for _, box in pdfs.words(written))
    assert (pdfs.words(written)[-1][1].left > 150, poppler(written, "-bbox").count("•")) == (True, 1)
    inked = pdfs.pixels(written, boxes[0].grown(-2, 2)).min(axis=(0, 2)) < 200
    assert (inked.all(), boxes[1].width < 5) == (True, True)


def test_the_client_raises_a_missing_font_as_the_library_does():
    assert isinstance(connection.from_code(fonts.FontMissing.code, ""), LanguageError)


def test_a_missing_font_says_what_to_install(monkeypatch, tmp_path):
    [latin] = [each for folder in fonts.folders() for each in folder.rglob("LiberationSans-Regular.ttf")][:1]
    (tmp_path / "a.ttf").symlink_to(latin)
    (tmp_path / "b.ttf").write_text("no font")
    monkeypatch.setattr(fonts, "folders", lambda: [tmp_path])
    with pytest.raises(fonts.FontMissing, match=r"Devanagari script.*fonts-noto-core"):
        translated(pdfs.LEAFLET, lambda _: "नमस्ते", to="hi")
    for language, package in [("ja", "cjk"), ("zh-Hant", "cjk"), ("ar", "core"), ("th", "core")]:
        with pytest.raises(fonts.FontMissing, match=f"fonts-noto-{package}"):
            fonts.FontChooser(language).require_script()
    fonts.FontChooser("pt-BR").require_script()


@pytest.mark.parametrize(
    ("read", "right_to_left", "seen"),
    [
        ("אב 12.5% גד", True, "דג 12.5% בא"),
        ("אב (ab 2) ג.", True, ".ג )ab 2( בא"),
        ("a אב 12 גד b", False, "a דג 12 בא b"),
    ],
)
def test_mixed_directions(read, right_to_left, seen):
    assert "".join(bidi.reordered(read, bidi.levels(read, right_to_left))) == seen


def test_as_a_word_file_it_has_its_paragraphs_and_tables():
    table = text(30, 100, "Fruit", "Green & <ripe>") + text(200, 100, "Price", "3.50")
    written = translated(
        made(text(30, 260, "The tower", font="B", size=16) + text(30, 230, *PROSE) + table), into="docx"
    )
    word = docx.Document(io.BytesIO(written))
    assert [each.text for each in word.paragraphs][:2] == ["THE TOWER", " ".join(PROSE).upper()]
    assert (word.paragraphs[0].runs[0].bold, word.paragraphs[0].runs[0].font.size.pt) == (True, 16)
    cells = [[cell.text for cell in row.cells] for row in word.tables[0].rows]
    assert cells == [["FRUIT", "PRICE"], ["GREEN & <RIPE>", "3.50"]]
