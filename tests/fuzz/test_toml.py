"""TOML that once got past its reader."""

import pytest

from dragoman.errors import GraphError
from dragoman.pipelines.wiring import reading
from tests.fuzz.mutation import ending


@pytest.mark.parametrize(
    "text",
    ['output = "~nobody-of-this-name"\n[nodes.echo]', "window = " + "9" * 5000, 'a = "' + '\\"' * 50_000],
    ids=["home", "digits", "quotes"],
)
def test_a_bad_descriptor_is_refused(tmp_path, text):
    (file := tmp_path / "a.toml").write_text(text)
    with ending(), pytest.raises(GraphError):
        reading.read(file)
