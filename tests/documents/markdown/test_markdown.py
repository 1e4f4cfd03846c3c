import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from dragoman.documents.markdown.blocks import walk
from dragoman.errors import TooLarge
from tests.documents.kit import HOSTILE, backwards, rewritten, texts
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.md").read_text()
ANCHOR = re.compile(r'<span id="[^"]*"></span>')
READER = MarkdownIt().enable(["table", "strikethrough"]).use(footnote_plugin).use(front_matter_plugin)


def test_the_units():
    assert texts(walk, SAMPLE) == [
        "Getting started",
        "Getting started",
        "The garden planner helps you choose plants that suit your soil, and tells you when to water them. "
        "Run planner init first.[^setup]",
        "How much water",
        "Frost can come as late as May, so read the calendar before you sow.",
        "Measure the bed",
        "Buy seeds young plants at the café",
        "Press <kbd>Ctrl</kbd> and click Order.",
        *["Plant", "Needs", "Basil", "Sun & warmth", "A bed of herbs", "Happy gardening!"],
        *["This takes about a minute.", "The sowing calendar"],
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_what_is_not_translated_comes_back_as_it_was(end):
    source = SAMPLE.replace("\n", end)
    assert rewritten(walk, source, str) == rewritten(walk, source, None) == source
    assert rewritten(walk, source) == rewritten(walk, SAMPLE).replace("\n", end)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## Two words ##\n\nOne {#one}\n===\n", "## TWO WORDS ##\n\nONE {#one}\n===\n"),
        ("A _b_ __c__ ***d*** ~~e~~ `f` g", "A _B_ __C__ ***D*** ~~E~~ `f` G"),
        (
            "a <https://a.org> https://a.org/b_c_?d=*e, :tada:",
            "A <https://a.org> https://a.org/b_c_?d=*e, :tada:",
        ),
        ("so $a_b$ is $5 or $6 {{ user.name }}", "SO $a_b$ IS $5 OR $6 {{ user.name }}"),
        ("text\n$$\na\n- b\n$$\n:::tip\nhint\n:::\n", "TEXT\n$$\na\n- b\n$$\n:::tip\nHINT\n:::\n"),
        ("a&nbsp;b &lt;c&gt; \\*d\\* &amp;lt;", "A&nbsp;B &lt;C&gt; \\*D\\* &amp;LT;"),
        ("[a], [a][] ![a] [b][a]\n\n[a]: /u", "[A][a], [A][a] ![A][a] [B][a]\n\n[a]: /u"),
        ("[![a](i.png 'b')](/u)\n[![c](j.png)](/v)", "[![A](i.png 'B')](/u)\n[![C](j.png)](/v)"),
        ('[a](<u "v"> (t)) [b](javascript:go)', '[A](<u "v"> (T)) [B](javascript:go)'),
        ("[//]: # (a comment)\n\n    code\n\n<!-- note -->\n", None),
        ("it&#39;s &copy; me\\ too", "IT&#39;S &copy; ME\\ TOO"),
        ("---\n\ntext\n\n---\n", "---\n\nTEXT\n\n---\n"),
        ("> - one  \n>   two<br>three\n", "> - ONE  \n>   TWO<br>THREE\n"),
        ("-\tone\\\n\ttwo\n", "-\tONE\\\n\tTWO\n"),
        ("a|b\n-|-\n`c\\|d` e\\|f|b|extra\ng\n", "A|B\n-|-\n`c\\|d` E\\|F|B|extra\nG\n"),
        ('a <a title="b">c</a> <img alt="d">', 'A <a title="B">C</a> <img alt="D">'),
        ('a <span translate="no">*b*</span> <i>c *d</i>*', 'A <span translate="no">*b*</span> <i>C *D</i>*'),
        ('<img src="a">\nA *caption*\n', '<img src="a">\nA *CAPTION*\n'),
        ("> <div>\n> one\n> two\n> </div>\n", "> <div>\n> ONE TWO\n> </div>\n"),
    ],
)
def test_syntax_survives(source, expected):
    assert rewritten(walk, source) == (expected or source)
    assert rewritten(walk, source, str) == source


def test_a_wrapped_paragraph_is_wrapped_again_within_its_margin():
    lines = rewritten(walk, "> 1. One\n>    two.\n", lambda _: "word - " * 30 + "end").splitlines()
    assert len(lines) == 4
    assert all(line.startswith(">    word") and len(line) <= 65 for line in lines[1:])


@pytest.mark.parametrize(
    "said", ["5 * 3 = 15, a_b (c) [sic] & d < e!", "C# costs $5 - or ~6 | 7.", r"C:\Users", "-5 °C"]
)
def test_ordinary_text_has_no_backslashes(said):
    assert rewritten(walk, "Text", lambda _: said) == said


@pytest.mark.parametrize(
    "said",
    [
        "- a",
        "3. Mai",
        "# a",
        "> a",
        "---",
        "```",
        "[a](b)",
        "[a]: b",
        "*a*",
        "_a_",
        "`a`",
        "<b>",
        "a | b #",
        "a\\",
    ],
)
@pytest.mark.parametrize("source", ["Text", "# Text", "- Text", "Text\n---", "|Text|\n|-|"])
def test_an_answer_is_only_text(source, said):
    escaped = said.replace("<", "&lt;").replace(">", "&gt;")
    page = READER.render(rewritten(walk, source, lambda _: said))
    assert ANCHOR.sub("", page) == READER.render(source).replace("Text", escaped)


def test_emphasis_that_would_not_parse_is_written_as_html():
    assert rewritten(walk, "Take _1234_ now", lambda _: "取1234个") == "取<em>1234</em>个"


def test_an_html_block_stays_one():
    assert rewritten(walk, "<p>\nText\n</p>\n", lambda _: "") == "<p>\n</p>\n"


def shape(text):
    tokens = READER.parse(ANCHOR.sub("", text))
    inside = [child for token in tokens for child in token.children or ()]
    kept = [(each.type, each.attrs.get("href") or each.attrs.get("src") or each.content) for each in inside]
    kinds = ("link_open", "image", "code_inline", "footnote_ref", "html_inline")
    emphasis = ("em", "strong", "del", "&#8203;")
    return (
        [(token.type, token.content if token.type == "fence" else "") for token in tokens],
        sorted(each for each in kept if each[0] in kinds and each[1].strip("</>") not in emphasis),
    )


def emphases(text):
    page = READER.render(text)
    return sum(map(page.count, ["<em>", "<strong>", "<s>", "<del>"]))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(HOSTILE)
def test_no_answer_changes_the_sample(engine):
    written = rewritten(walk, SAMPLE, engine)
    assert shape(written) == shape(SAMPLE)
    assert emphases(written) <= emphases(SAMPLE)


PARTS = [
    "word",
    "More.",
    "*em*",
    "__bold `x`__",
    "~~gone~~",
    "[link *in*](/u 't')",
    "[ref]",
    "![alt](i)",
    "`code`",
]
PARTS += ["<u>tag</u>", "<!-- c -->", "<a@b.org>", "[^1]", "a<br>b", "&amp;", "(**so!**)", "$x$"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(
        ["So {}", "# So {}", "> - So {0}\n>   and {0}", "So {0}  \nand {0}\n===", "|So {}|b|\n|-|-|"]
    ),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=5).map(" ".join),
    HOSTILE | st.just(backwards),
)
def test_no_answer_changes_generated_markdown(block, inline, engine):
    source = block.format(inline) + "\n\n[ref]: /r\n\n[^1]: Note\n"
    written = rewritten(walk, source, engine)
    assert shape(written) == shape(source)
    assert emphases(written) <= emphases(source)


@pytest.mark.parametrize("source", ["> " * 5000 + "a", "- " * 500 + "a", "*a " * 300 + "b* " * 300], ids=len)
def test_deep_nesting_is_refused(source):
    with pytest.raises(TooLarge, match=r"limits\.depth"):
        texts(walk, source)
