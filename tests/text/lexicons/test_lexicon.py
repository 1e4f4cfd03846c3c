import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import TooLarge
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.lexicons.memory import Memory

words = st.lists(st.sampled_from(["ab", "cd", "ef"]), min_size=1, max_size=4).map(tuple)


def glossary(pairs):
    return Glossary({"source": [term], "target": [translation]} for term, translation in pairs.items())


@given(st.sets(words), st.lists(words, max_size=5))
def test_the_leftmost_term_wins_and_then_the_longest(terms, parts):
    text, expected, index = sum(parts, ()), [], 0
    while index < len(text):
        found = max((term for term in terms if text[index : index + len(term)] == term), key=len, default=())
        if found:
            expected.append((3 * index, 3 * (index + len(found)) - 1, "".join(found)))
        index += len(found) or 1
    lexicon = Lexicon([glossary({" ".join(term): "".join(term) for term in terms})])
    found = lexicon.terms(" ".join(text), "en", "de")
    assert [(start, end, term.translation) for start, end, term in found] == expected


def test_nested_terms_cost_one_comparison_for_each_match(monkeypatch):
    nested, compared = glossary({" ".join("a" * count): "b" for count in range(1, 251)}), []
    real = nested._translation
    monkeypatch.setattr(nested, "_translation", lambda *given: compared.append(1) or real(*given))
    assert len(Lexicon([nested]).terms("a " * 1000, "en", "de")) == len(compared) == 4


def test_a_text_that_would_grow_too_much_is_not_searched_to_its_end(monkeypatch):
    long, compared = glossary({"a": "b" * 500}), []
    real = long._translation
    monkeypatch.setattr(long, "_translation", lambda *given: compared.append(1) or real(*given))
    with pytest.raises(TooLarge):
        Lexicon([long]).terms("a " * 1000, "en", "de")
    assert 0 < len(compared) < 50


def test_a_text_may_not_grow_without_bound():
    lexicon = Lexicon([glossary({"a": "b" * 500})], [Memory([{"source": ["Hi"], "target": ["b" * 2000]}])])
    assert len(lexicon.terms("a a", "en", "de")) == 2
    with pytest.raises(TooLarge, match="10 times as long"):
        lexicon.terms("a a a", "en", "de")
    with pytest.raises(TooLarge, match="10 times as long"):
        lexicon.recall("Hi", "en", "de")
