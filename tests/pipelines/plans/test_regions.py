"""Targets keep their regions, and models never see them."""

import json

import pytest

from dragoman import BlockingDragoman, languages
from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.lexicons.memory import Memory
from tests.support.fakes import FAKES


@pytest.mark.parametrize(
    ("name", "locale", "language"),
    [
        ("de_ch.UTF-8", "de-CH", "de"),
        ("German", "de", "de"),
        ("EN-gb", "en-GB", "en"),
        ("es-419", "es-419", "es"),
        ("pt_PT", "pt-PT", "pt"),
        ("pt-br", "pt-BR", "pt-BR"),
        ("zh-Hant", "zh-Hant", "zh-Hant"),
        ("zh-Hant-TW", "zh-TW", "zh-Hant"),
        ("zh-Hans", "zh", "zh"),
        ("zh-Hans-HK", "zh-Hans-HK", "zh"),
        ("nb_NO", "nb-NO", "no"),
        ("fil-PH", "fil-PH", "tl"),
        ("deu-AT", "de-AT", "de"),
    ],
)
def test_a_locale_has_one_spelling(name, locale, language):
    assert languages.locale(name) == languages.locale(locale) == locale
    assert languages.normalize(locale) == language


@pytest.fixture
def translate(faked, engine):
    return lambda text, to, **options: [
        (each.target, each.text) for each in faked.translate(text, to, source="en", profile="fake", **options)
    ]


@pytest.mark.parametrize("memory", [None, "en,de\nOther,Anderes\n"])
def test_regions_share_one_translation_and_the_swiss_have_no_sharp_s(translate, engine, tmp_path, memory):
    engine.answer = lambda sentence: "Große Straße: http://x.org/straße"
    if memory:
        (path := tmp_path / "memory.csv").write_text(memory)
    assert translate("A big street", "de_CH,de-DE,de", memory=memory and path) == [
        ("de-CH", "Grosse Strasse: http://x.org/straße"),
        ("de-DE", "Große Straße: http://x.org/straße"),
        ("de", "Große Straße: http://x.org/straße"),
    ]
    assert engine.saw == ["A big street"]


def test_each_region_gets_its_own_entries_and_terms(translate, tmp_path):
    (path := tmp_path / "own.csv").write_text("en-US,de-DE,de-CH\nbike,Fahrrad,Velo (ß)\nstreet,Straße,\n")
    assert translate(["bike", "street"], "de-DE,de-CH,de-AT", memory=path) == [
        *[("de-DE", "Fahrrad"), ("de-CH", "Velo (ß)"), ("de-AT", "Fahrrad")],
        *[("de-DE", "Straße"), ("de-CH", "Strasse"), ("de-AT", "Straße")],
    ]
    assert [text[:6] for _, text in translate("a bike", "de-DE,de-CH", glossary=path)] == ["A Fahr", "A Velo"]


def test_a_name_keeps_its_sharp_s(translate, tmp_path):
    (glossary := tmp_path / "terms.csv").write_text("en,de\nMeißner,Meißner\nstreet,Straße\n")
    assert translate("Meißner street", "de-DE,de-CH", glossary=glossary) == [
        ("de-DE", "Meißner-Straße"),
        ("de-CH", "Meißner-Strasse"),
    ]


def test_its_own_region_wins_then_none_and_then_another():
    def recalled(target, *memories):
        indexes = [Memory({"en": ["a"], key: [key]} for key in keys.split()) for keys in memories]
        return Lexicon(memories=indexes).recall("a", "en", target)

    assert recalled("de-CH", "de-CH de de-DE") == "de-CH"
    assert recalled("de-CH", "de de-DE") == "de"
    assert recalled("de-CH", "de-DE de-AT") == "de-AT"
    assert recalled("de", "de de-DE de-CH") == "de-DE"
    assert recalled("de-DE", "de-CH", "de") == "de"
    assert recalled("de-DE", "de", "de-DE") == "de"
    assert recalled("pt-PT", "pt pt-BR") == "pt"
    assert recalled("zh-TW", "zh-Hant zh") == "zh-Hant"
    assert recalled("en-GB", "en-GB") == "en-GB"
    assert recalled("en-GB", "de") is None


@pytest.mark.parametrize(
    ("name", "content", "tag"),
    [
        ("a.html", '<html lang="en"><p>A street</p></html>', 'lang="de-CH"'),
        ("a.pot", 'msgid "A street"\nmsgstr ""\n', "Language: de_CH"),
        ("a.arb", json.dumps({"@@locale": "en", "a": "A street"}), '"de_CH"'),
        ("a.yml", "en:\n  a: A street\n", "de-CH:"),
        (
            "a.xlf",
            '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
            '<trans-unit id="a"><source>A street</source></trans-unit></body></file></xliff>',
            'target-language="de-CH"',
        ),
        (
            "a.tmx",
            '<tmx version="1.4"><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>A street</seg></tuv>'
            '<tuv xml:lang="de"><seg>Eine Straße</seg></tuv></tu></body></tmx>',
            'xml:lang="de-CH"',
        ),
    ],
)
def test_a_file_is_named_and_tagged_with_its_region(faked, engine, tmp_path, name, content, tag):
    (source := tmp_path / name).write_text(content)
    options = {"source": "en", "profile": "fake", "output": tmp_path / f"{{target}}.{name}"}
    faked.translate_file(source, "de-DE,de-CH", **options)
    assert tag in (tmp_path / f"de-CH.{name}").read_text()
    assert "CH" not in (tmp_path / f"de-DE.{name}").read_text()


def test_a_profile_lends_its_region_and_serves_the_others(engine):
    profiles = {"swiss": {"translator": "fake", "source": "en", "target": "de-CH"}}
    with BlockingDragoman(settings={**FAKES, "profiles": profiles}) as dragoman:
        results = [dragoman.translate("A street", to, profile="swiss") for to in (None, "de", "de-AT")]
    assert [each.target for [each] in results] == ["de-CH", "de-CH", "de-AT"]
