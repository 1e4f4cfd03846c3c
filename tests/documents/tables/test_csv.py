import csv
import io
import tracemalloc

import pytest
from hypothesis import given, settings

from dragoman.documents import extraction
from dragoman.documents.tables.csv import walk
from dragoman.documents.tables.rows import looks_tabular, rows
from dragoman.errors import InputError, TooLarge
from tests.documents.kit import HOSTILE, document, rewritten, texts, units
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.csv").read_text()
TABBED = (SAMPLES / "sample.tsv").read_text()


def read(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))


def saved(table, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(table)
    return out.getvalue()


def cells(content, **options):
    return [row for _, row in rows(document(content, **options))]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_every_dialect_reads_alike_and_comes_back_as_it_was(delimiter, quoting, end):
    source = saved(read(SAMPLE), delimiter=delimiter, quoting=quoting, lineterminator=end)
    assert cells(source) == cells(f"sep={delimiter}{end}{source}") == read(SAMPLE)
    assert rewritten(walk, source, str) == rewritten(walk, source, None) == source
    assert read(rewritten(walk, source), delimiter) == read(rewritten(walk, SAMPLE))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("text\nHello, world\nYes, please\n", [["text"], ["Hello, world"], ["Yes, please"]]),
        ("Hello, world.\nIt costs 1,000.\n", [["Hello, world."], ["It costs 1,000."]]),
        ('text\n"One, two"\nThree\n', [["text"], ["One, two"], ["Three"]]),
        ("en, de\ncat, Katze\n", [["en", " de"], ["cat", " Katze"]]),
        ("cat,Katze", [["cat", "Katze"]]),
        ("Well, yes;1,5\rNo, sir;2,5\r", [["Well, yes", "1,5"], ["No, sir", "2,5"]]),
        ("id,tags\n1,a;b\n2,c;d\n", [["id", "tags"], ["1", "a;b"], ["2", "c;d"]]),
        ("a,b,c\n1\n\n,,\n1,2,3,4\n", [["a", "b", "c"], ["1"], ["1", "2", "3", "4"]]),
        ("Prices, May\n\na;b\n1;2\n", [["Prices, May"], ["a", "b"], ["1", "2"]]),
        ('a\t"Go on\nb\tand stop"\n"c" d\te\n', [["a", '"Go on'], ["b", 'and stop"'], ['"c" d', "e"]]),
        ("", []),
    ],
)
def test_rows(source, expected):
    assert cells(source) == expected
    assert rewritten(walk, source, str) == source


def test_rows_have_the_lines_that_they_start_on():
    assert [line for line, _ in rows(document('sep=,\na,b\n\n"c\nd",e\nf,g'))] == [2, 4, 6]


@pytest.mark.parametrize("rest", ["3,fine\n", '3,"fine, too"\n', "3,fine\n" * 500], ids=len)
def test_an_unclosed_quote_is_refused_with_its_line(rest):
    with pytest.raises(InputError, match="line 3: a quote opens a cell and is never closed"):
        texts(walk, f'id,text\n1,fine\n2,"secret\n{rest}', limits={"characters": 100})


def test_a_line_without_end_is_refused():
    with pytest.raises(TooLarge, match=r"limits\.document"):
        texts(walk, "word " * 1000, limits={"document": 1000})


def test_what_looks_tabular():
    assert looks_tabular(SAMPLE)
    assert looks_tabular("Name;Price\nChair;1,5\nTable;2\nLamp;3\nBe")
    for text in [
        "",
        "Yes, sir\nNo, sir\nWell, then\n",
        "a,b\n",
        "1,000\n2,000\n3,000\n",
        "a();\nb();\nc();\n",
        TABBED,
    ]:
        assert not looks_tabular(text)


def test_only_what_a_reader_reads_is_translated():
    data = [
        "12.5",
        "1e5",
        "EUR 12",
        "5 kg",
        "3 Jan 2024",
        "2024-01-02T10:00:00Z",
        "9:30 AM",
        "TRUE",
        "#N/A",
        "USD",
    ]
    data += [
        "en-GB",
        "SKU-12",
        "ab12cd",
        "btn_ok",
        "userName",
        "menu.open",
        "a@example.org",
        "https://example.org/a",
    ]
    data += ["=SUM(A1:A2)", '=IF(A1,"Some text")', "@SUM(A1)", "-A1+B2"]
    words = ["Chair", "May", "No", "3 chairs", "24-hour", "3個入り", "- first item", "SOLD OUT"]
    assert texts(walk, saved([["Kind", "n"], *([cell, 1] for cell in data + words)])) == ["Kind", "n", *words]


def test_a_header_of_keys_stays():
    assert texts(walk, SAMPLE)[0] == "Garden chair"
    assert texts(walk, "row_id,name,Last seen\n1, Chair ,Never\n") == ["Chair", "Never"]
    assert texts(walk, "cat\ndog\n") == ["cat", "dog"]
    assert texts(walk, "btn_save,Save\nbtn_all,Save all\n") == ["Save", "Save all"]


@pytest.mark.parametrize("title", ["", "Our range\n\n", "Our range,,,,,\n,,,,,\n", "Made,on,a,Monday\n"])
@pytest.mark.parametrize("name", ["name", " NAME ", "B", "b", "2"])
def test_columns_are_chosen_and_rows_are_named(title, name):
    found = units(walk, title + SAMPLE, columns=(name,), id_column="product_id")
    assert [(unit.id, unit.text) for unit in found[:2]] == [
        ("A-100", "Garden chair"),
        ("A-101", "Café table"),
    ]
    assert len(found) == 4


def test_the_id_column_is_not_translated_and_names_html_too():
    found = units(walk, "Name,Text\nchair,<p>Sit <b>down</b></p>\n", id_column="name")
    assert [(unit.id, unit.text) for unit in found] == [(None, "Text"), ("chair", "Sit down")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ("txet",)}, "line 1: no column is named txet; did you mean text"),
        ({"id_column": "9"}, "no column is named 9; choose from id, text"),
        ({"columns": ("note",)}, "columns 3 and 4 are each named note"),
        ({"columns": ("id",), "id_column": "A"}, "names the rows is not translated"),
    ],
)
def test_wrong_columns_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        texts(walk, "id,text,note,Note\n1,a,b,c\n", **options)


def test_quotes_are_kept_and_added_only_where_needed():
    source = 'id,text\r\n"1", "Hello"\r\n2,Bye\r\n3,<i>Go</i>'
    assert rewritten(walk, source) == 'id,text\r\n"1", "HELLO"\r\n2,BYE\r\n3,<i>GO</i>'
    assert rewritten(walk, "1,Bye\n", lambda _: 'a, "b"') == '1,"a, ""b"""\n'
    assert rewritten(walk, "text\nYes, sir\nNo\n", lambda _: "Ja, so") == 'text\nJa, so\n"Ja, so"\n'
    assert rewritten(walk, TABBED).splitlines()[2:] == [
        'msg_done\t"ALL DONE", SHE SAID.\tA QUOTATION',
        'msg_size\tTHE SCREEN IS 15" WIDE.\t',
    ]


@pytest.mark.parametrize(
    ("cell", "said", "expected"),
    [
        *(("Sum", said, f"'{said}") for said in ["=1+1", "+1", "-x", "@x", "  =1"]),
        ("- first item", "erster Punkt", "- erster Punkt"),
        ("- first item", "SUM(A1)", "'- SUM(A1)"),
        ("- first (new)", "first (new)", "- first (new)"),
    ],
)
def test_a_translation_never_becomes_a_formula(cell, said, expected):
    assert rewritten(walk, f"1,{cell}\n", lambda _: said) == f"1,{expected}\n"


@pytest.mark.parametrize("name", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excel_can_read_the_output(name):
    assert rewritten(walk, SAMPLE.encode(name), str) == SAMPLE.encode(
        "utf-8" if name == "utf-8" else "utf-8-sig"
    )


@pytest.mark.parametrize("name", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("plain", [600, 60_000])
def test_the_first_accent_may_come_late(name, plain):
    table = document(("1,plain\r\n" * plain + "2,Grüße\r\n").encode(name))
    assert list(rows(table))[-1] == (plain + 1, ["2", "Grüße"])
    assert [each.code for each in table.warnings] == (["encoding_guessed"] if name == "cp1252" else [])


def test_late_damage_is_refused():
    with pytest.raises(InputError, match="not valid UTF-8 throughout"):
        cells("1,Grüße\r\n".encode() * 40_000 + b"2,caf\xc3\r\n")


def test_a_long_table_is_not_held():
    long = document(
        "id,text\n" + f'1,"{"A chair, " * 30}"\n' * 10_000, limits={"document": 10_000}, columns=("text",)
    )
    next(extraction.units(walk, long))  # chardet loads its models once.
    tracemalloc.start()
    count = sum(1 for _ in extraction.units(walk, long))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 10_000
    assert peak < 800_000


@pytest.mark.parametrize("delimiter", ",;\t|")
@settings(derandomize=True, max_examples=50, deadline=None)
@given(engine=HOSTILE)
def test_no_answer_changes_the_shape(delimiter, engine):
    before = read(SAMPLE)
    after = read(rewritten(walk, saved(before, delimiter=delimiter), engine), delimiter)
    assert [[row[0], *row[3:]] for row in after] == [[row[0], *row[3:]] for row in before]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in after for cell in row)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *((cell, "is written") for cell in [r'"Press \"Go\", then wait."', r'"A \"b\" c"', r'"6\", or so"']),
        (r'"It is 6\""', "is written"),
        (r"Yes\, sir", "a backslash escapes"),
        ('"Press "Go", then wait."', "ends it early"),
    ],
)
def test_a_cell_that_would_fall_apart_is_refused_with_its_line(cell, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        texts(walk, f"id,text\n1,Fine\n2,{cell}\n")


def test_a_backslash_may_be_a_mere_character():
    table = [["path", "text"], ["C:\\", 'Write \\"a\\", or so'], ["C:\\a, b\\", "Fine"]]
    assert cells(saved(table)) == table


def test_keys_stay_in_a_header_that_also_has_words_and_so_do_a_programs_words_below():
    assert texts(walk, "sku,name,type,Remarks\nchair,A chair,Simple,Sold\n") == ["A chair", "Sold"]
    assert texts(walk, "id,Full name,Town\n1,Ann,Rome\n") == ["Full name", "Town", "Ann", "Rome"]
    assert texts(walk, "sku,name,Remarks\n") == texts(walk, "NAME,PRICE\n-,2\n") == []
    assert texts(walk, "Key,Text\nwelcome,Hello\n") == ["Key", "Text", "Hello"]
    assert texts(walk, "cat,A pet\ndog,A friend\n") == ["cat", "A pet", "dog", "A friend"]
