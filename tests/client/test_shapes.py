"""What the server writes, the client reads back as it was."""

import json

from hypothesis import given, seed
from hypothesis import strategies as st

from dragoman import Problem, Result
from dragoman.client.connection import result_from
from dragoman.pipelines import serialize

PROBLEMS = st.builds(Problem, st.text(), st.text())
COMMON = {
    "confidence": st.none() | st.floats(0, 1),
    "alternatives": st.none() | st.lists(st.text(), max_size=2).map(tuple),
    "index": st.integers(0),
    "id": st.none() | st.integers() | st.text() | st.just("7"),
    "warnings": st.lists(PROBLEMS, max_size=2).map(tuple),
}
SECONDS = st.floats(0, 1e6)
RESULTS = st.one_of(
    st.builds(Result, **COMMON, text=st.text()),
    st.builds(Result, **COMMON, text=st.none(), error=PROBLEMS),
    st.builds(Result, **COMMON, text=st.text(), start=SECONDS, end=SECONDS, transcript=st.text()),
)


@seed(0)
@given(RESULTS)
def test_a_result_survives_json_and_a_field_from_a_later_release(result):
    fields = json.loads(serialize.encoded(result))
    assert ("text" in fields) != ("error" in fields)
    assert result_from(fields | {"later": 1}) == result
