"""TOML that once got past its reader."""

import pytest

from dragoman.errors import GraphError
from dragoman.pipelines.descriptors import reading
from dragoman.settings.files import beside
from tests.support.mutation import ending


@pytest.mark.parametrize(
    "text",
    ["window = " + "9" * 5000, 'a = "' + '\\"' * 50_000],
    ids=["digits", "quotes"],
)
def test_a_bad_descriptor_is_refused(tmp_path, text):
    (file := tmp_path / "a.toml").write_text(text)
    with ending(), pytest.raises(GraphError):
        reading.read(file)


def test_the_home_of_nobody_is_a_plain_name(tmp_path):
    assert beside(tmp_path / "a.toml", "~nobody-of-this-name") == tmp_path / "~nobody-of-this-name"
