import pytest

from dragoman.documents.office.docx import walk
from tests.documents import kit
from tests.documents.office.docx.making import DECLARED, field, found, run, said, sign, word
from tests.documents.office.libreoffice import members

ITEMS = '<w:listItem w:displayText="Dark green" w:value="g"/><w:listItem w:value="Light blue"/>'


def control(properties, text):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


@pytest.mark.parametrize("kind", ["dropDownList", "comboBox"])
def test_a_lists_labels_are_translated_and_its_values_and_binding_stay(kind):
    data = word(run("Colour: ") + control(f"<w:dataBinding/><w:{kind}>{ITEMS}</w:{kind}>", "Dark green"))
    written = kit.rewritten(walk, data)
    assert said(written) == ["COLOUR: DARK GREEN"]
    assert found(written, "//@w:displayText") == ["DARK GREEN", "LIGHT BLUE"]
    assert found(written, "//@w:value") == ["g", "Light blue"]
    assert found(written, "//w:dataBinding")


def test_choices_that_would_read_the_same_are_told_apart():
    data = word(control(f"<w:dropDownList>{ITEMS}</w:dropDownList>", "Light blue"))
    written = kit.rewritten(walk, data, lambda _: "Ao")
    assert found(written, "//@w:displayText") == ["Ao (Dark green)", "Ao (Light blue)"]
    assert said(written) == ["Ao (Light blue)"]


def test_a_prompt_is_translated_here_and_where_word_takes_it_from():
    prompts = f"<w:glossaryDocument {DECLARED}><w:p>{run('Pick a day')}</w:p></w:glossaryDocument>"
    data = word(
        control("<w:showingPlcHdr/><w:dataBinding/><w:date/>", "Pick a day"), glossaryDocument=prompts
    )
    written = kit.rewritten(walk, data)
    assert said(written, "//w:sdt[.//w:dataBinding]") == ["PICK A DAY"]
    assert b"PICK A DAY" in members(written)["glossaryDocument"]


def test_a_title_that_is_shown_stays_bound_to_its_translation():
    core = {"core-properties": "<core><title>Old maps</title><creator>Ann Lee</creator></core>"}
    bound = control('<w:dataBinding w:xpath="/a:coreProperties[1]/b:title[1]"/>', "Old maps")
    for shown in (bound, field(" TITLE ", "Old maps")):
        written = kit.rewritten(walk, word(shown, **core))
        assert said(written) == ["OLD MAPS"]
        assert b"<title>OLD MAPS</title><creator>Ann Lee<" in members(written)["core-properties"]
        assert len(found(written, "//w:dataBinding")) == (shown == bound)
    assert kit.texts(walk, word(run("Hello"), **core)) == ["Hello"]


def test_form_fields_and_buttons_of_the_older_kind():
    form = (
        '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:name w:val="colour"/>'
        '<w:statusText w:type="text" w:val="Pick one"/><w:ddList><w:listEntry w:val="Red"/></w:ddList>'
        f"</w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMDROPDOWN</w:instrText></w:r>{sign('end')}"
    )
    pieces = "".join(
        f"<w:r><w:instrText>{each}</w:instrText></w:r>" for each in ("MACROBUTTON go Cli", "ck me")
    )
    written = kit.rewritten(walk, word(form, sign("begin") + pieces + sign("end")))
    assert found(written, "//@w:val") == ["colour", "PICK ONE", "RED"]
    assert found(written, "//w:instrText/text()") == ["FORMDROPDOWN", "MACROBUTTON go CLICK ME"]
