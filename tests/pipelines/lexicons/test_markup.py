"""A memory's matches with tags, access keys and plurals, and how a bilingual file marks them."""

import csv
import io
import re
import zipfile

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.lexicons.memory import Memory
from dragoman.text.lexicons.segment import CODE

SAVE = "Press <b>Save</b> to <i>keep</i> it.", "Zum <i>Behalten</i> bitte <b>Sichern</b> drücken."


def tmx(source, target):
    variants = f'<tuv xml:lang="en"><seg>{source}</seg></tuv><tuv xml:lang="de"><seg>{target}</seg></tuv>'
    return f'<tmx version="1.4"><header srclang="en"/><body><tu>{variants}</tu></body></tmx>'


def xliff(source, target=None):
    unit = f"<source>{source}</source>" + (f"<target>{target}</target>" if target else "")
    body = f'<body><trans-unit id="u">{unit}</trans-unit></body>'
    return f'<xliff version="1.2"><file source-language="en" target-language="de">{body}</file></xliff>'


def table(*pairs, to="de"):
    csv.writer(file := io.StringIO()).writerows([("en", to), *pairs])
    return file.getvalue()


def coded(opening, closing):
    """The two sides of `SAVE`, with codes for its tags."""

    def code(tag):
        return (closing if tag[1] else opening).format(name=tag[2], number="bi".index(tag[2]) + 1)

    return [re.sub(r"<(/?)(\w)>", code, side) for side in SAVE]


MEMORIES = {
    "tags": table(SAVE),
    "bpt": tmx(*coded('<bpt i="{number}" x="{number}"/>', '<ept i="{number}"/>')),
    "native": tmx(*coded('<bpt i="7">&lt;{name}></bpt>', '<ept i="7">&lt;/{name}></ept>')),
    "ph": tmx(*coded("<ph>&lt;{name}></ph>", "<ph>&lt;/{name}></ph>")),
    "g": xliff(*coded('<g id="{number}">', "</g>")),
}


@pytest.fixture
def translated(faked, engine, tmp_path):
    def translate(name, content, memory, to="de", **options):
        (file := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (remembered := tmp_path / "memory").write_text(memory)
        done = faked.translate_file(file, to, source="en", profile="fake", memory=remembered, **options)
        return done.translations[0].text

    return translate


@pytest.mark.parametrize("kind", MEMORIES)
@pytest.mark.parametrize(
    ("name", "template", "bold", "italic"),
    [
        ("a.json", '{{"a": "{}"}}', "<0>{}</0>", "<1>{}</1>"),
        ("a.html", "<p>{}</p>", "<strong>{}</strong>", '<a href="x">{}</a>'),
        ("a.md", "{}\n", "**{}**", "[{}](x)"),
        ("a.txt", "{}\n", "{}", "{}"),
        ("a.xml", '<resources><string name="a">{}</string></resources>', "<u>{}</u>", "<u>{}</u>"),
    ],
)
def test_tags_go_where_the_person_put_them(translated, kind, name, template, bold, italic):
    source, target = (
        re.sub(r"<(.)>(\w+)</.>", lambda tag: (bold if tag[1] == "b" else italic).format(tag[2]), side)
        for side in SAVE
    )
    assert translated(name, template.format(source), MEMORIES[kind]) == template.format(target)


def test_so_does_a_word_documents_formatting(translated, tmp_path):
    paragraph = (written := docx.Document()).add_paragraph("Press ")
    paragraph.add_run("Save").bold = True
    paragraph.add_run(" to keep it.")
    written.save(file := io.BytesIO())
    translated("a.docx", file.getvalue(), MEMORIES["bpt"], output=tmp_path / "b.docx")
    assert zipfile.is_zipfile(tmp_path / "b.docx")
    runs = docx.Document(tmp_path / "b.docx").paragraphs[0].runs
    assert [(run.text, bool(run.bold)) for run in runs] == [
        ("Zum Behalten bitte ", False),
        ("Sichern", True),
        (" drücken.", False),
    ]


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("_Print", "Dr_ucken", "_Print", "Dr_ucken"),
        ("_Print", "Dr_ucken", "&Print", "Dr&ucken"),
        ("P&rint", "&Drucken", "Print", "Drucken"),
        ("Print", "Drucken", "P&rint", "D&rucken"),
        ("E_xit", "_Beenden", "Exit", "Beenden"),
        ("&Print", "印刷(&P)", "Print", "印刷"),
        ("&Print", "印刷(&P)", "_Print", "印刷(_P)"),
        ("&Save && close", "&Sichern && zu", "Save & close", "Sichern & zu"),
        ("_Open %(file_name)s", "%(file_name)s ö_ffnen", "Open %(file_name)s", "%(file_name)s öffnen"),
        ("Save &amp; close", "Sichern &amp; zu", "Save & close", "Sichern & zu"),
        ("Save & close", "Sichern & zu", "Save &amp; close", "Sichern &amp; zu"),
        ("%d%% done", "%d %% fertig", "%d% done", "%d % fertig"),
        ("Save", "Sichern", "<b>Save</b>", "<b>Sichern</b>"),
        ("One<br>two", "Eins<br>zwei", "One two", "Eins zwei"),
        ("<p>One.</p><p>Two.</p>", "<p>Eins.</p><p>Zwei.</p>", "Two.", "Zwei."),
        ("Delete <file>", "<Datei> löschen", "Delete", None),
        ("Delete <icon/>", "<icon/> löschen", "Delete", None),
        ("<b>Save</b> it", "Es <b>sichern</b>", "Save <b>it</b>", None),
        ("file_name", "file_name", "filename", None),
    ],
)
def test_a_translation_is_fitted_to_the_text(source, target, text, expected):
    assert Memory([{"en": [source], "de": [target]}]).find(text, "en", "de") == expected


def test_an_entry_in_the_same_form_wins_but_not_over_a_correction_in_its_context():
    pairs = [("_Open", "Ö_ffnen"), ("Open", "Offen"), ("<b>Open</b>", "<b>Auf</b>")]
    memory = Memory({"en": [source], "de": [target], "context": ["a"]} for source, target in pairs)
    assert [(source, memory.find(source, "en", "de")) for source, _ in pairs] == pairs
    memory.add({"en": ["Open"], "de": ["Aufmachen"], "context": ["a"]})
    assert memory.find("<b>Open</b>", "en", "de", "a") == "<b>Aufmachen</b>"


TEXTS = st.lists(
    st.sampled_from(["a", " ", "<b>", "</b>", "<g1>", "</g1>", "<x2/>", "<br>", "&", "_", "&amp;", "%%"])
).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_no_code_of_an_entry_reaches_a_text(source, target, text):
    memory = Memory([{"en": [f"a{source}"], "de": [f"b{target}"]}])
    for asked in (f"a{text}", f"a{source}", CODE.sub("", f"a{source}")):
        assert set(CODE.findall(memory.find(asked, "en", "de") or "")) <= set(CODE.findall(asked))


PAIRS = [
    SAVE,
    ("_Print the page", "Seite _drucken"),
    ("Close", "Schließen"),
    ("_Name", "_Name"),
    ("Need %sB of it", "Braucht %sB davon"),
    ("It is a long\nway to go", "Der Weg dorthin ist\nweit"),
    ("Ends in 14 days.", "Endet in 14 Tagen."),
    ("%(count)s day ago", "vor einem Tag"),
    ("%(count)s days ago", "vor %(count)s Tagen"),
    ("%d file", "eine Datei"),
    ("%d files", "%d Dateien"),
    ("# file", "eine Datei"),
    ("# files", "# Dateien"),
]


@pytest.mark.parametrize(
    ("source", "target", "is_approved"),
    [
        (*SAVE, True),
        ("_Print the page", "Seite _drucken", True),
        ("&Print the page", "Seite &drucken", True),
        ("Need %sB of it", "Braucht %sB davon", True),
        ("It is a long\\nway to go", "Der Weg dorthin ist\\nweit", True),
        ("Cl_ose", "_Schließen", True),
        ("_Name", 'msgstr "_Name', True),
        ("E_xit", "E_XIT", False),
        ("C&lose", "Sch&ließen", True),
        ("Ends in 30 days.", "Endet in 30 Tagen.", False),
        ("Close\\nOther words", "Schließen\\nOTHER WORDS", False),
    ],
)
def test_only_peoples_own_translations_are_not_fuzzy(translated, source, target, is_approved):
    written = translated("a.pot", f'#, fuzzy\nmsgid "{source}"\nmsgstr ""\n', table(*PAIRS))
    entry = written.split("\n\n")[-1]
    assert (target in entry.replace('"\n"', ""), "fuzzy" not in entry) == (True, is_approved)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.xlf", xliff("{}")),
        (
            "b.xlf",
            '<xliff version="2.0" srcLang="en"><file id="f"><unit id="u">'
            "<segment><source>{}</source></segment></unit></file></xliff>",
        ),
        ("a.tmx", tmx("{}", "")),
    ],
)
def test_nor_do_they_need_review(translated, name, template):
    assert "needs-review" not in translated(name, template.format("Close"), table(*PAIRS))
    assert "needs-review" in translated(name, template.format("Close:"), table(*PAIRS))


@pytest.mark.parametrize(
    ("flag", "number", "to", "first", "is_approved"),
    [
        ("python", "%(count)s day{} ago", "de", "vor einem Tag", True),
        ("python", "%(count)s day{} ago", "fr", "vor einem Tag", True),
        ("c", "%d file{}", "de", "eine Datei", True),
        ("python", "%d file{}", "de", "%d", False),  # Python would have a value left over.
        ("c", "%d file{}", "ru", "%d Dateien", False),  # The form also serves 21.
    ],
)
def test_a_singular_may_spell_its_number_out(translated, flag, number, to, first, is_approved):
    forms = f'msgid "{number.format("")}"\nmsgid_plural "{number.format("s")}"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    written = translated("a.pot", f"#, {flag}-format\n{forms}", table(*PAIRS, to=to), to)
    assert (f'msgstr[0] "{first}' in written, "fuzzy" not in written) == (True, is_approved)


def test_also_in_a_strings_file_but_only_as_a_plural_form(translated):
    strings = '{"n_one": "%d file", "size": "%d file", "icu": "{n, plural, one {# file} other {# files}}"}'
    assert translated("a.json", strings, table(*PAIRS)) == (
        '{"n_one": "eine Datei", "size": "%d FILE", "icu": "{n, plural, one {eine Datei} other {# Dateien}}"}'
    )


LINES = "Cannot go on.", "Es geht\n  nicht weiter."


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.po", 'msgid "Cannot go on."\nmsgstr ""\n', '"Es geht\\n"\n"  nicht weiter."'),
        ("a.json", '{"a": "Cannot go on."}', r'"Es geht\n  nicht weiter."'),
        ("a.properties", "a=Cannot go on.\n", r"a=Es geht\n  nicht weiter."),
        ("a.yaml", "a: Cannot go on.\n", r'a: "Es geht\n  nicht weiter."'),
        ("a.xml", '<resources><string name="a">Cannot go on.</string></resources>', r"Es geht\n"),
        ("a.md", "# Cannot go on.\n", "# Es geht "),
    ],
)
def test_a_persons_line_break_stays_where_the_format_can_hold_it(translated, name, content, expected):
    assert expected in translated(name, content, table(LINES))


@pytest.mark.parametrize(("theirs", "is_fuzzy"), [("<Name> eingeben", True), ("Name < 5 & gut", False)])
def test_a_match_that_had_to_be_altered_is_marked_for_review(translated, theirs, is_fuzzy):
    memory = table(("Enter name", theirs))
    assert ("fuzzy" in translated("a.po", 'msgid "Enter name"\nmsgstr ""\n', memory)) == is_fuzzy
    assert ("needs-review" in translated("a.xlf", xliff("Enter name"), memory)) == is_fuzzy


def test_signs_that_a_program_would_misread_are_not_removed_in_silence(faked, tmp_path):
    (source := tmp_path / "en.json").write_text('{"a": "Enter your name"}')
    memory = {"Enter your name": "<Name> eingeben"}
    done = faked.translate_file(
        source, "de", source="en", profile="fake", memory=memory, output=tmp_path / "de.json"
    )
    assert (tmp_path / "de.json").read_text() == '{"a": "Name eingeben"}'
    assert [each.code for each in done.translations[0].warnings] == ["signs_removed"]
