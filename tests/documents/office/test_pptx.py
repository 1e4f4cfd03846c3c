from io import BytesIO

import openpyxl
import pptx as python_pptx
from hypothesis import given, settings
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.lang import MSO_LANGUAGE_ID

from dragoman.documents.office.pptx import walk
from tests.documents import kit
from tests.documents.office.libreoffice import saved


def build():
    deck = python_pptx.Presentation()
    last, slide = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    order = deck.element.sldIdLst
    order.append(order[0])
    last.shapes.title.text, slide.shapes.title.text = "The end", "Your visit\vin summer"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    for text in ("Op", "en the ", "red", " door and read ", "the rules"):
        (run := paragraph.add_run()).text = text
        run.font.language_id, run.font.bold = MSO_LANGUAGE_ID.ENGLISH_UK, text == "red"
        run.font._rPr.set("dirty", str(len(text) % 2))
    run.hyperlink.address = "https://example.org/rules"
    (data := CategoryChartData()).categories = ["Adults"]
    data.add_series("Tickets", [3])
    chart = slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data).chart
    chart.chart_title.text_frame.text = "Who came"
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    deck.slide_master.placeholders[3].text_frame.text = "The city museum"
    return saved(deck)


DECK = build()


def test_slides_come_in_their_order_and_prompts_are_left():
    assert kit.texts(walk, DECK) == [
        *["Your visit\nin summer", "Open the red door and read the rules", "Who came", "Tickets", "Adults"],
        *["Speak slowly.", "The end", "The city museum"],
    ]


def test_formatting_and_links_stay_on_their_words():
    slide = python_pptx.Presentation(BytesIO(kit.rewritten(walk, DECK))).slides[0]
    runs = slide.placeholders[1].text_frame.paragraphs[0].runs
    assert [(each.text, each.font.bold, each.hyperlink.address) for each in runs] == [
        ("OPEN THE ", False, None),
        ("RED", True, None),
        (" DOOR AND READ ", False, None),
        ("THE RULES", False, "https://example.org/rules"),
    ]
    assert {each.font.language_id for each in runs} == {MSO_LANGUAGE_ID.GERMAN}
    assert slide.shapes.title.text == "YOUR VISIT\vIN SUMMER"
    assert slide.shapes[2].chart.plots[0].series[0].values == (3,)


@settings(max_examples=15)
@given(kit.HOSTILE)
def test_whatever_comes_back_the_shapes_are_the_same(engine):
    slide = python_pptx.Presentation(BytesIO(kit.rewritten(walk, DECK, engine))).slides[0]
    assert [len(each.text_frame.paragraphs) for each in slide.placeholders] == [1, 1]
    assert slide.shapes[2].chart.has_title


def test_a_charts_data_gets_its_labels():
    chart = python_pptx.Presentation(BytesIO(kit.rewritten(walk, DECK))).slides[0].shapes[2].chart
    sheet = openpyxl.load_workbook(BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
    assert list(sheet.values) == [(None, "TICKETS"), ("ADULTS", 3)]


def test_only_a_note_mark_is_raised():
    deck = python_pptx.Presentation()
    paragraph = deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text_frame.paragraphs[0]
    for text, height in (("It rose.", "0"), ("b", "30000"), (" We saw CO", "0"), ("2", "-25000")):
        (run := paragraph.add_run()).text = text
        run.font._rPr.set("baseline", height)
    german = {"It rose.": "Es stieg an.", "We saw [X1X]": "Wir haben [X1X] gesehen"}
    title = (
        python_pptx.Presentation(BytesIO(kit.rewritten(walk, saved(deck), german.get))).slides[0].shapes.title
    )
    runs = title.text_frame.paragraphs[0].runs
    assert [each.text for each in runs] == ["Es stieg an.", "b", " Wir haben CO", "2", " gesehen"]


def test_slides_turn_for_hebrew_and_turn_back():
    def directions(data):
        deck = python_pptx.Presentation(BytesIO(data))
        [body] = deck.slide_master.element.xpath("//p:bodyStyle/a:lvl1pPr")
        [title] = deck.slide_master.element.xpath("//p:titleStyle/a:lvl1pPr")
        own = set(deck.slides[0].element.xpath("//a:pPr/@rtl"))
        return body.get("algn"), title.get("algn"), body.get("rtl"), own

    hebrew = kit.rewritten(walk, DECK, lambda _: "שלום", to="he")
    assert directions(hebrew) == ("r", "ctr", "1", {"1"})
    assert directions(kit.rewritten(walk, hebrew, lambda _: "سلام", to="ar")) == directions(hebrew)
    assert directions(kit.rewritten(walk, hebrew, lambda _: "Hello", to="en")) == ("l", "ctr", "0", {"0"})
