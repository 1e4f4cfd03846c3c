from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from dragoman.models.routes import routes

CODES = st.sampled_from(["en", "de", "fr", "pt", "pt-BR"])


@given(CODES, CODES, st.sets(st.tuples(CODES, CODES)))
def test_every_route_joins_up_and_uses_only_pairs_that_are_served(source, target, served):
    found = routes(source, target, lambda *pair: pair in served)
    for route in filter(None, found):
        assert set(route) <= served
        assert (route[0][0], route[-1][1]) == (source, target)
        assert all(first[1] == second[0] == "en" for first, second in pairwise(route))
    assert ([] in found) == (source == target or {source, target} == {"pt", "pt-BR"})
    if source != target and (source, target) in served:
        assert found[0] == [(source, target)]


def test_english_is_the_way_between_pairs_with_no_translator():
    served = {("de", "en"), ("en", "fr")}
    assert routes("de", "fr", lambda *pair: pair in served) == [[("de", "en"), ("en", "fr")]]
    assert routes("fr", "de", lambda *pair: pair in served) == []
