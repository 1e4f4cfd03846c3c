"""A damaged descriptor is a graph, or a GraphError that names the file."""

import pytest

from dragoman.errors import GraphError
from dragoman.pipelines.descriptors import reading
from tests.support import mutation
from tests.support.paths import EXAMPLES

TOML = [b"0", b"-1", b"true", b"inf", b'""', b'"\\u0000"', b"[]", b"[[1]]", b"{}", b"2020-01-01"]
KEYS = b"after router returns deadline service input output source target window folder command env".split()


def damaged(random, data):
    if random.random() < 0.5:
        return mutation.as_text(random, data)
    if data.startswith(b"<"):
        return mutation.as_xml(random, data)
    lines = [line for line in data.splitlines() if line and not line.startswith(b"#")]
    at = random.randrange(len(lines))
    key = lines.pop(at).partition(b"=")[0] if b"=" in lines[at] and at % 2 else random.choice(KEYS)
    return b"\n".join([*lines[:at], key + b" = " + random.choice(TOML), *lines[at:]])


@pytest.mark.parametrize(
    "name", ["figure8.xml", "routing.toml", "combination.toml", "apertium_festival.toml"]
)
def test_a_descriptor(name, tmp_path):
    data, file = (EXAMPLES / name).read_bytes(), tmp_path / name

    def reads(made):
        file.write_bytes(made)
        with mutation.refusing(GraphError, name):
            return reading.read(file)

    mutation.campaign(name, 100, lambda random: damaged(random, data), reads)
