import pytest

from dragoman.documents.subtitles import srt, vtt
from dragoman.documents.subtitles.conversion import converted
from tests.documents.kit import texts
from tests.documents.subtitles.films import film, shown


@pytest.mark.parametrize("walk", [srt.walk, vtt.walk])
@pytest.mark.parametrize(
    ("cue", "said", "written"),
    [
        ("Salt &amp; pepper,&nbsp;please.", "Salt & pepper,\xa0please.", "SALT &amp; PEPPER,&nbsp;PLEASE."),
        ("It&#39;s &quot;so&quot;&hellip;", 'It\'s "so"…', "IT&#39;S &quot;SO&quot;&hellip;"),
        ("It&amp;#39;s late", "It's late", "IT&amp;#39;S LATE"),
        ("Type &lt;b&gt; here", "Type <b> here", "TYPE &lt;B&gt; HERE"),
        (
            "&nbsp;&nbsp;We will&nbsp;\n&nbsp;go on&nbsp;",
            "We will go on",
            "&nbsp;&nbsp;WE WILL&nbsp;\n&nbsp;GO ON&nbsp;",
        ),
    ],
)
def test_a_model_reads_characters_and_the_file_keeps_its_spelling(walk, cue, said, written):
    assert texts(walk, film(cue)) == [said]
    assert shown([cue], str.upper, walk) == [written]


def test_an_ampersand_that_starts_no_entity_is_itself():
    assert texts(vtt.walk, film("See a&copy=2 and &notaname;")) == ["See a&copy=2 and &notaname;"]
    assert shown(["Fish & chips"], str.upper) == ["FISH & CHIPS"]


def test_conversion_does_not_escape_twice():
    assert "\nSalt &amp; pepper,\xa0please.\n" in converted(
        film("Salt &amp; pepper,&nbsp;please."), "srt", "vtt"
    )
