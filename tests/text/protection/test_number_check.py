import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.protection import number_check


def lost(pair, source, output):
    return {figure.text for figure in number_check.lost(source, output, tuple(pair.split("-")))}


@pytest.mark.parametrize(
    ("pair", "source", "output"),
    [
        ("en-de", "It costs 1,250.50 now", "Es kostet 1.250,50"),
        ("en-de", "Come at 5 p.m. on the 3rd", "Komm am dritten um 17 Uhr"),
        ("en-ar", "Room 12", "الغرفة ١٢"),
        ("en-ar", "Over 100,000 or 1,500,000", "أكثر من 100،000 أو ١،٥٠٠،٠٠٠"),
        ("ar-en", "نحو 100،000 شخص و2،5 كيلو", "Some 100,000 people and 2.5 kilos"),
        ("en-ar", "Rooms 1, 2 and 30, 400", "الغرف 1،2 و30، 400"),
        ("en-de", "Pay 3.5 now", "Zahle 3,50"),
        ("en-de", "On 4/3/2020", "Am 03.04.2020"),
        ("en-fr", "On May 5, 300 came", "En mai, le 5 300 sont venus"),
        ("en-es", "It costs 3 billion", "Cuesta 3.000 millones"),
        ("en-de", "It costs 3 billion", "Es kostet 3 Milliarden"),
        ("en-zh", "It costs 1,500,000", "价格是150万"),
        ("en-fr", "In 2018-19", "En 2018-2019"),
        ("en-fr", "The 19th century", "Le XIXe siècle"),
        ("en-de", "It went at 85 mph", "Es fuhr mit 136 km/h"),
        ("en-es", "Waves of 20 feet", "Olas de seis metros"),
        ("de-en", "Es kamen 12 Leute", "Twelve people came"),
        ("ja-en", "3月5日に3万5000人", "35,000 people on March 5"),
        ("ja-en", "2人が1億2000万円を払った", "Two people paid 120 million yen"),
        ("ja-en", "３割が来た", "30% came"),
        ("ko-en", "10월에 2억 3천만 원", "230 million won in October"),
        ("zh-en", "20世纪70年代", "the 1970s"),
        ("en-ja", "2 to 3 million", "200万から300万"),
    ],
)
def test_a_number_may_be_written_in_any_way(pair, source, output):
    assert lost(pair, source, output) == set()


@pytest.mark.parametrize(
    ("pair", "source", "output", "missing"),
    [
        ("en-de", "Bus 23 to gate 11", "Bus 23 zum Tor", "11"),
        ("en-de", "Pay 500 now", "Zahle 5000", "500"),
        ("en-de", "Pay 500 now", "Zahle 500.000", "500"),
        ("en-de", "Pay 1,000 now", "Zahle 100", "1,000"),
        ("en-de", "Pay 0.5 now", "Zahle 5", "0.5"),
        ("en-de", "Pay 12.5 now", "Zahle 125", "12.5"),
        ("en-de", "Pay 1,250.50 now", "Zahle 1,250,50", "1,250.50"),
        ("en-de", "Room 12", "Raum 1 und 2", "12"),
        ("en-de", "It costs 3 billion", "Es kostet 3 Billionen", "3 billion"),
        ("zh-en", "23亿美元", "$23 billion", "23亿"),
        ("ja-en", "3万5000人", "3,500 people", "3万5000"),
        ("ja-en", "3月に", "in May", "3"),
    ],
)
def test_another_value_is_noticed(pair, source, output, missing):
    assert lost(pair, source, output) == {missing}


separators = st.sampled_from(["", ",", ".", " ", "\u202f", "'"])


@given(st.integers(13, 10**12), separators, separators, st.sampled_from("0٠०０"), st.integers(0, 9))
def test_a_number_is_the_same_in_any_notation_and_no_other(number, ours, theirs, zero, extra):
    def written(value):
        return "".join(chr(ord(zero) + int(c)) if c != "," else theirs for c in f"{value:,}")

    source = f"{number:,}".replace(",", ours)
    assert not lost("en-de", f"Pay {source} now", f"Zahle {written(number)} jetzt")
    assert lost("en-de", f"Pay {number} now", f"Zahle {written(number * 10 + extra)} jetzt")


@given(st.integers(1, 9999), st.integers(1, 9999), st.integers(1, 9999))
def test_myriads_add_up(high, middle, low):
    value = high * 10**8 + middle * 10**4 + low
    assert not lost("ja-en", f"{high}億{middle}万{low}円", f"{value:,} yen")
    assert lost("ja-en", f"{high}億{middle}万{low}円", f"{value + 1:,} yen")


def test_a_letter_of_scale_on_money_may_not_be_lost():
    assert lost("en-de", "It costs $2.5m", "Es kostet 2,5 $") == {"2.5m"}
    assert lost("en-de", "It costs $2.5m", "Es kostet 2,5 Mio. $") == set()
    assert lost("en-de", "It is 2.5m high", "Es ist 2,5 Meter hoch") == set()
