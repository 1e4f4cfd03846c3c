import json

import pytest

from dragoman.documents import values
from dragoman.documents.strings import json as json_file
from dragoman.documents.strings import properties, yaml
from tests.documents import kit


@pytest.mark.parametrize(
    "text",
    [
        *[
            "MMMM D, YYYY [at] h:mm A",
            "EEEE, MMMM d, y 'at' h:mm a",
            "Do MMMM",
            "dddd [at] LT",
            "LL",
            "h:mma",
        ],
        *[
            "yyyyMMddTHHmmssZ",
            "yMMMd",
            "yyyy年M月d日",
            "F j, Y",
            "Y-m-d",
            "g:i a",
            "M/d/y",
            r"j \d\e F \d\e Y",
        ],
        *[
            "Jan 2, 2006",
            "Mon, 02 Jan 2006 15:04:05 MST",
            "#,##0.00",
            '0.00 "kg"',
            "#,##0;[Red]-#,##0",
            "0,0a",
        ],
        *["Europe/Berlin", "Ctrl+Shift+S", "1px solid red", "0 auto 2em", "Open Sans, Arial, sans-serif"],
        *[
            "color: red; margin: 0 auto;",
            "^[a-z]+$",
            r"\d{3}-[A-Z]",
            "SELECT name FROM users",
            "ltr",
            "_blank",
        ],
    ],
)
def test_a_pattern_is_data(text):
    assert values.is_data(text)


@pytest.mark.parametrize(
    "text",
    [
        *[
            "Add",
            "Adds",
            "Daddy",
            "May",
            "Mass",
            "N/A",
            "Y/N",
            "A-Z",
            "I do",
            "Do it",
            "[Add]",
            '"Add a day"',
        ],
        *["Use the format YYYY-MM-DD", "January 2006", "Version 1.0", "Note: be quick", "Europe or Asia"],
        *["Select a file from the list", "Press Ctrl+S", "solid", "auto", "12px wide", "0.0 of them"],
    ],
)
def test_words_are_not(text):
    assert not values.is_data(text)


SETTINGS = {
    "date": {"order": ["year", "month", "day"], "am": "am"},
    "theme": "dark",
    "button": {"type": "submit", "textAlign": "center", "className": "btn btn-primary", "method": "POST"},
    "fields": [{"id": "Email", "type": "Button", "name": "email", "label": "Your address"}],
    "labels": {"type": "Kind", "status": "status", "name": "surname", "size": "very large"},
    "days": ["today"],
}
READ = ["Your address", "Kind", "status", "surname", "very large", "today"]


@pytest.mark.parametrize("walk", [json_file.walk, yaml.walk])
def test_a_programs_own_word_is_told_by_its_key(walk):
    assert kit.texts(walk, json.dumps(SETTINGS)) == READ


def test_so_it_is_in_properties():
    assert kit.texts(properties.walk, "window.mode=dark\nlabel.mode=Mode\nlabel.open=open\n") == [
        "Mode",
        "open",
    ]


def test_typefaces_and_style_classes_stay_but_their_labels_do_not():
    strings = {
        "font": "Times New Roman",
        "headingFontFamily": "Open Sans",
        "cssClass": "btn btn-primary",
        "labels": {"font": "Font", "fontFamily": "Font Family", "chooseFont": "Pick one", "class": "Class"},
    }
    assert kit.texts(json_file.walk, json.dumps(strings)) == ["Font", "Font Family", "Pick one", "Class"]
