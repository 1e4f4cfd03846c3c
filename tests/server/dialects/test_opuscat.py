"""The requests of OPUS-CAT's plug-ins, with a translator that gives a text back and one that shouts."""

from contextlib import closing

import pytest

from dragoman import languages
from dragoman.server.dialects import opuscat_tags
from dragoman.store import Database
from tests.server.hardening.world import Bare
from tests.server.running import bearer, refusal
from tests.support.training import add_version

SETTINGS = """
[limits]
texts = 3
characters = 200

[profiles.brazil]
target = "pt-BR"
translator = "shout"
"""
EN_DE = {"tokenCode": "0", "srcLangCode": "en", "trgLangCode": "de"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Bare(tmp_path_factory.mktemp("opuscat"), SETTINGS).running() as running:
        running.ann = running.key("ann")
        yield running
        running.check_log()


def get(server, action, key=None, **fields):
    return server.http.get(
        f"/MtRestService/{action}", params=EN_DE | fields, headers=bearer(key or server.ann)
    )


@pytest.mark.parametrize(
    ("source", "target", "code"),
    [
        ("eng", "ger", "de"),
        ("eng-US", "fre-FR", "fr"),
        ("eng-GB", "por-BR", "pt-BR"),
        ("dut", "zho-TW", "zh-Hant"),
    ],
)
def test_memoq_has_its_own_codes_and_quotes_an_empty_tag(server, source, target, code):
    key = server.key("memoq", profile="brazil") if code == "pt-BR" else None
    answer = get(server, "CheckModelStatus", key, srcLangCode=source, trgLangCode=target, modelTag='""')
    assert f"into {languages.name(code)} with" in answer.json()


def test_the_answer_has_the_translation_under_both_names(server):
    answer = get(server, "TranslateJson", input="a car", modelTag="shout").json()
    assert (answer["translation"], answer["Translation"]) == ("A CAR de", "A CAR de")
    assert get(server, "TranslateJson", input="").json()["translation"] == ""
    posted = server.ask(server.ann, "POST", "/mtrestservice/translatepost", params=EN_DE | {"input": "a car"})
    assert posted.json()["translation"] == "a car"


@pytest.mark.parametrize("start", ["/opus-cat/KEY", "/opus-cat/KEY/:8500"])
def test_the_key_may_be_in_the_address_and_is_not_logged(server, start):
    def ask(key):
        path = f"{start.replace('KEY', key)}/MTRestService/TranslateJson"
        return server.http.get(path, params=EN_DE | {"input": "confidential"})

    assert ask(server.ann).json()["translation"] == "confidential"
    assert ask(server.key("ann", revoked=True)).status_code == 401
    assert server.http.get(f"/opus-cat/{server.ann}/MTRestService/Customize").status_code == 404
    assert "ann GET /MTRestService/TranslateJson 200" in server.log
    assert not any(secret in server.log for secret in (server.ann, "confidential"))


def test_the_key_may_be_the_token_and_has_its_rate(server):
    asked = EN_DE | {"tokenCode": server.key("cy", rate=1)}
    answers = [server.http.get("/MTRestService/Translate", params=each) for each in (EN_DE, asked, asked)]
    assert [each.status_code for each in answers] == [401, 200, 429]


def test_a_segment_has_the_limit_of_any_text(server):
    assert refusal(get(server, "TranslateJson", input="a" * 201))[0] == 413


def test_tags_are_the_profiles_and_the_tenants_engines_for_a_pair(server):
    key = server.key("dee")
    with closing(Database(server.database)) as database:
        for name in ("cars", "shout"):
            add_version(database, "dee", name)
    assert get(server, "GetLanguagePairModelTags", key).json()[-2:] == ["cars", "shout@1"]
    assert "cars" not in get(server, "GetLanguagePairModelTags").json()
    assert get(server, "GetLanguagePairModelTags", key, trgLangCode="fr").json() == ["shout"]


def test_a_tag_adds_the_region_that_trados_leaves_out(server):
    assert get(server, "GetLanguagePairModelTags", trgLangCode="pt").json() == ["brazil"]
    assert get(server, "Translate", input="hi", trgLangCode="pt", modelTag="brazil").json() == "HI pt-BR"


def test_a_tag_for_other_languages_is_ignored_aloud_and_an_unknown_one_refused(server):
    answer = get(server, "TranslateJson", input="hi", modelTag="brazil")
    assert (answer.json()["translation"], answer.headers["x-dragoman-warnings"]) == ("hi", "option_ignored")
    assert "for other languages" in get(server, "CheckModelStatus", modelTag="brazil").json()
    assert get(server, "TranslateJson", input="hi", modelTag="nope").status_code == 404
    assert get(server, "CheckModelStatus", modelTag="nope").json().startswith("Dragoman cannot")
    status = get(server, "CheckModelStatus", modelTag="shout").json()
    assert status == "Dragoman translates English into German with the profile shout."


def test_each_pair_has_one_hyphen(server):
    pairs = get(server, "ListSupportedLanguagePairs").json()
    assert "en-de" in pairs
    assert {pair.count("-") for pair in pairs} == {1}


def test_a_preorder_reaches_the_model_and_counts_when_it_is_fetched(server):
    key, asked = server.key("eve"), EN_DE | {"modelTag": "model"}
    server.ask(
        key, "POST", "/MtRestService/PreOrderBatch", params=asked, json=["one", "two", "three", "four"]
    )
    assert {text for batch in server.batches for text in batch} == {"one", "two", "three"}
    assert get(server, "Translate", key, input="two", modelTag="model").json() == "owt"
    [used] = server.ask(key, "GET", "/v1/usage").json()["usage"]
    assert (used["requests"], used["characters"]) == (2, 3)


@pytest.mark.parametrize(
    ("segment", "back"),
    [
        ("Press  TAGPAIRSTART A & B TAGPAIREND .", "Press TAGPAIRSTART A & B TAGPAIREND."),
        ("One PLACEHOLDER two <b>", "One PLACEHOLDER two <b>"),
        ("End TAGPAIREND  and  TAGPAIRSTART start", "End TAGPAIREND and TAGPAIRSTART start"),
        (" PLACEHOLDER  PLACEHOLDER ", "PLACEHOLDER PLACEHOLDER"),
    ],
)
def test_the_words_for_tags_come_back(server, segment, back):
    assert get(server, "Translate", input=segment).json() == back


def test_a_model_never_sees_those_words(server):
    found = get(
        server, "Translate", input="Press  TAGPAIRSTART here TAGPAIREND  now", modelTag="model"
    ).json()
    assert found.index("TAGPAIRSTART") < found.index("TAGPAIREND")
    assert not any("TAGPAIR" in text for batch in server.batches for text in batch)


@pytest.mark.parametrize("translation", ["Das Buch  ist „neu“. ", "这本书是新的。", "Ja", ""])
def test_the_alignment_covers_each_token_and_rebuilds_the_translation(translation):
    fields = opuscat_tags.alignment("The book is new.", translation)
    target, links = fields["SegmentedTranslation"], fields["SegmentedAlignmentSourceToTarget"]
    assert "".join(target).replace("▁", " ") == translation
    assert fields["SegmentedSourceSentence"] == ["The", "▁book", "▁is", "▁new", "."]
    assert (list(links), links["0"], links["4"]) == (list("01234"), [0], [len(target) - 1])
