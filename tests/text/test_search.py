"""What a query finds in a text, and what it marks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import InputError
from dragoman.text.search import words
from dragoman.text.search.query import SearchQuery, mentions

CASES = [
    ("en", "Elections were held; she was ELECTED.", "election", ["Elections", "ELECTED"]),
    ("en", "Obama's plan", "plans obama’s", ["Obama", "plan"]),
    ("en", "The interest rate rose.", '"interest rates"', ["interest rate"]),
    ("en", "The rate of interest rose.", "“interest rates”", []),
    ("en", "The rate of interest rose.", "interest rates", ["rate", "interest"]),
    ("en", "The rate rose.", "interest rates", []),
    ("en", "A category", "cat", []),
    ("en", "COVID 19 and the G-20", "covid-19 G20", ["COVID 19", "G-20"]),
    ("en", "It cost 1,500.5 or 0.500", "1.500,5", ["1,500.5"]),
    ("en", "It cost 0.500 or 15.00", "1500", []),
    ("en", "cats and dogs", "cats OR birds", []),
    ("en", "cats or dogs", 'cat* OR (dogs) -- ; "', ["cats", "or", "dogs"]),
    (
        "fr",
        "L'économie a 10\u202f000 écoles",
        "ecole l’economie 10000",
        ["économie", "10\u202f000", "écoles"],
    ),
    ("fr", "Elle est arrive\u0301e", "arriver", ["arrive\u0301e"]),
    ("de", "Die Häuser an der Straße", "haus STRASSE", ["Häuser", "Straße"]),
    ("es", "Las elecciones en España", "eleccion espana", ["elecciones", "España"]),
    ("es", "Los gobiernos, la mujer", "gobierno mujeres", ["gobiernos", "mujer"]),
    ("es", "Los líderes de la ciudad", '"lider de la ciudades"', ["líderes de la ciudad"]),
    ("es", "Me llamo", "mes", []),
    ("fr", "Comme les commissions", "commission", ["commissions"]),
    ("fr", "Des étrangers", "etranger", ["étrangers"]),
    ("de", "Trumps Plan für Europa", "Trump Europas", ["Trumps", "Europa"]),
    ("pt-BR", "As cidades", "cidade", ["cidades"]),
    ("tr", "İSTANBUL'da kitaplar", "istanbul kitap", ["İSTANBUL", "kitaplar"]),
    ("ru", "Выборы ещё идут", "выборов еще", ["Выборы", "ещё"]),
    ("el", "Η ΚΥΒΕΡΝΗΣΗ", "κυβέρνησης", ["ΚΥΒΕΡΝΗΣΗ"]),
    ("hi", "लड़कों ने कहा", "लड़का", ["लड़कों"]),
    ("sw", "Habari za Leo", "leo", ["Leo"]),
    ("ar", "وبالحكومة للحكومات حكومته", "حكومة", ["وبالحكومة", "للحكومات", "حكومته"]),
    ("ar", "الْحُكُومَةُ الأمريكيـــة", '"حكومه امريكيه"', ["الْحُكُومَةُ الأمريكيـــة"]),
    ("ar", "لبريطانيا ووزيرها", "الوزير بريطانيا", ["لبريطانيا", "ووزيرها"]),
    ("ar", "عام ٢٠٢٤", "2024", ["٢٠٢٤"]),
    ("ar", "تاب الرجل", "كتاب", []),
    ("he", "ובממשלה", "הממשלה", ["ובממשלה"]),
    ("zh", "中国的经济在2024年增长", "经济 2024年", ["经济", "2024年"]),
    ("zh-Hant", "中國的經濟", "中国", ["中國"]),
    ("zh", "其中，国家", "中国", []),
    ("zh", "济经", "经济", []),
    ("ja", "東京都のコンピューターとＮＨＫ", "ｺﾝﾋﾟｭｰﾀｰ 東京 nhk", ["東京", "コンピューター", "ＮＨＫ"]),
    ("ja", "ガス", "カス", []),
    ("ko", "대통령은 대한 국민", "대통령", ["대통령"]),
    ("ko", "대한 국민", "한국", []),
    ("th", "รัฐบาลไทยกินข้าว", "ข้าว รัฐบาล", ["รัฐบาล", "ข้าว"]),
    ("th", "ข่าววันนี้", "ข้าว", []),
]


@pytest.mark.parametrize(("language", "text", "query", "marked"), CASES)
def test_what_is_marked(language, text, query, marked):
    assert [text[start:end] for start, end in SearchQuery.parse(query).marks(text, language)] == marked


def test_a_keyword_is_a_phrase():
    found = [mentions("Interest rates rose", "en", each) for each in ("interest rate", "rate interest", "?")]
    assert found == [True, False, False]


@pytest.mark.parametrize(
    ("query", "cause"), [(' "*" ', "give a word"), ("a" * 201, "200 characters"), ("字" * 33, "32 words")]
)
def test_a_query_that_is_refused(query, cause):
    with pytest.raises(InputError, match=cause):
        SearchQuery.parse(query)


@given(
    st.text() | st.text("ls'’ aé1,.\u00a0\u0301中，한ـّال\0"),
    st.sampled_from(["en", "tr", "el", "ar", "he", "zh", "und"]),
)
def test_any_text_has_each_of_its_own_words(text, language):
    assert words.words(text) == [text[start:end] for start, end in words.places(text)]
    assert all(SearchQuery(((word,),)).marks(text, language) for word in words.words(text))
