import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import BlockingClient, InputError
from dragoman.errors import TooLarge
from dragoman.models.tasks import split_words
from dragoman.pipelines.arguments import vocabulary_in
from dragoman.text import vocabulary
from dragoman.text.lexicons import mishearing
from tests.server.running import Server
from tests.support.speech import HELLO, pcm

NAMES = ["Nextcloud", "Weblate", "Apple", "SimulST", "Matteo Negri", "Kubernetes"]
# What the recording says, spelt as no recogniser would.
ODD = "ComPuter TransLates"


def timed(text):
    return [(place, place + 1, word) for place, word in enumerate(split_words(text))]


def text_of(words):
    return "".join(word for *_, word in words)


@pytest.mark.parametrize(
    ("heard", "expected"),
    [
        ("We use weblate, and next cloud's app.", "We use Weblate, and Nextcloud's app."),
        ("Ask Mateo Negri.", "Ask Matteo Negri."),
        ("She ate an apple.", "She ate an apple."),
        ("You are next. Cloud cover is low.", "You are next. Cloud cover is low."),
        ("Two Nextclouds on a Kubernetes cluster", "Two Nextclouds on a Kubernetes cluster"),
    ],
)
def test_only_another_spelling_is_repaired(heard, expected):
    assert text_of(mishearing.repaired(timed(heard), NAMES, "en")) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("work with Mactheon Agri today", "worked with Matteo Negri today", "work with Matteo Negri today"),
        ("for simultaneous speech", "for SimulST speech", "for simultaneous speech"),
        ("thank you", "Weblate, Nextcloud, thank you", "thank you"),
        ("ask Bartholomeus now", "ask Weblate now", "ask Bartholomeus now"),
        ("", "Weblate", ""),
    ],
)
def test_a_second_hearing_gives_only_entries_that_sound_like_the_first(first, second, expected):
    assert text_of(mishearing.confirmed(timed(first), split_words(second), NAMES, "en")) == expected


@given(st.lists(st.sampled_from(["next", "cloud", "web", "late.", "«", "東京", "Nextcloud"]), max_size=12))
def test_repaired_words_keep_their_order_in_time_and_are_then_left_alone(said):
    words = mishearing.repaired(timed(" ".join(said)), NAMES, "en")
    times = [time for start, end, _ in words for time in (start, end)]
    assert times == sorted(times)
    assert mishearing.repaired(words, NAMES, "en") == words


def test_a_prompt_is_a_list_or_sentences():
    assert vocabulary.in_prompt("Qorvex, Node.js,\nZyxtra.") == ("Qorvex", "Node.js", "Zyxtra")
    assert vocabulary.in_prompt("This is a talk by Sara Papi about the iPhone.") == ("Sara Papi", "iPhone")


def test_files(tmp_path):
    (path := tmp_path / "names.txt").write_bytes(" Jürgen  Roß \r\n\r\nQorvex\r\nQorvex".encode("utf-16"))
    assert vocabulary_in(path) == ("Jürgen Roß", "Qorvex")
    with pytest.raises(InputError, match="cannot read the vocabulary"):
        vocabulary_in(tmp_path / "none.txt")
    with pytest.raises(TooLarge, match="at most 1,000 entries"):
        vocabulary_in([str(number) for number in range(1001)])


def test_in_a_file_and_from_a_glossary(dragoman):
    assert ODD in dragoman.transcribe(HELLO, source="en", vocabulary=[ODD]).transcript
    done = dragoman.translate_file(HELLO, "de", source="en", glossary={ODD: ODD})
    assert ODD in done.translations[0].text
    assert not {"Qorvex", "Zyxtra"} & set(
        dragoman.transcribe(HELLO, vocabulary=["Qorvex", "Zyxtra"]).transcript.split()
    )


def test_in_a_job_a_stream_and_a_profile(tmp_path):
    (tmp_path / "names.txt").write_text(ODD)
    settings = '[profiles.named]\nsource = "en"\nvocabulary = "names.txt"\n'
    with Server(tmp_path, settings).running() as server, BlockingClient(server.url) as client:
        job = client.wait(client.submit_file(HELLO, source="en", vocabulary=[ODD, "Qorvex"]))
        assert ODD in " ".join(each.text for each in client.results(job))
        for asked in ({"source": "en", "vocabulary": [ODD]}, {"profile": "named"}):
            assert any(each.final and ODD in each.text for each in client.live([pcm(HELLO)], **asked))
