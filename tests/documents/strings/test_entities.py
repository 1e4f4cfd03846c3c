import pytest
from hypothesis import given, settings

from tests.documents import kit
from tests.documents.strings.test_messages import walk


@pytest.mark.parametrize(
    ("text", "read", "said", "expected"),
    [
        ("It is &ldquo;waste.&rdquo;", "It is “waste.”", "Es ist „Müll“.", "Es ist &ldquo;Müll&rdquo;."),
        ("Say &#8220;no&#8221;", "Say “no”", "Dis « non »", "Dis &#8220;non&#8221;"),
        ("Say &ldquo;no&rdquo;", "Say “no”", 'Sag "a", "b"', "Sag &ldquo;a&rdquo;, &ldquo;b&rdquo;"),
        ("Say &quot;no&quot;", 'Say "no"', "Sag „nein“", "Sag &quot;nein&quot;"),
        ("It&rsquo;s on", "It’s on", "C'est bon", "C&rsquo;est bon"),
        ("Go &mdash; now&hellip;", "Go — now…", "Geh - jetzt...", "Geh &mdash; jetzt&hellip;"),
        ("Save&nbsp;it", "Save\xa0it", "Es sichern", "Es&nbsp;sichern"),
        ("Save\xa0\xa0it", "Save\xa0\xa0it", "Es sichern", "Es\xa0\xa0sichern"),
        ("&nbsp;Save &#160;", "Save", "Sichern", "&nbsp;Sichern &#160;"),
        ("Price:\xa0ten", "Price:\xa0ten", "Der volle Preis: zehn", "Der volle Preis:\xa0zehn"),
        ("Le nom\xa0:", "Le nom\xa0:", "The name:", "The name:"),
    ],
)
def test_a_model_reads_characters_and_they_are_written_as_before(text, read, said, expected):
    assert kit.texts(walk, text) == [read]
    assert kit.rewritten(walk, text, lambda _: said) == expected


@settings(max_examples=50)
@given(kit.HOSTILE)
def test_whatever_comes_back_the_signs_of_markup_stay_escaped(engine):
    written = kit.rewritten(walk, "&nbsp;Press &lt;it&gt; &mdash; &ldquo;<b>a&nbsp;b</b>&rdquo;", engine)
    assert written.startswith("&nbsp;")
    assert [written.count(each) for each in ("&lt;", "&gt;", "<b>", "</b>")] == [1, 1, 1, 1]
