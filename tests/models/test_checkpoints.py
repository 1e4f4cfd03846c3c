import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

from dragoman.models.checkpoints import index_pytorch
from tests.models import samples

GRID = np.arange(12.0).reshape(3, 4)
VIEWS = samples.FIXTURES / "views.bin"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("transposed", GRID.T), ("sliced", GRID[1:, ::2]), ("parameter", GRID), ("half", GRID), ("brain", GRID)],
)
def test_reads_views_and_narrow_floats(name, expected):
    array = index_pytorch(VIEWS)[name].load()
    np.testing.assert_array_equal(array, expected)
    assert array.dtype == np.float32
    assert array.flags.c_contiguous


class Touches:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: samples.zipped({"archive/data.pkl": data})])
def test_a_pickle_that_names_another_global_is_refused(tmp_path, wrap):
    witness, file = tmp_path / "ran", tmp_path / "pytorch_model.bin"
    data = pickle.dumps({"weight": Touches(witness)})
    file.write_bytes(wrap(data))

    with pytest.raises(ValueError, match=r"pathlib.*not allowed"):
        index_pytorch(file)
    assert not witness.exists()

    pickle.loads(data)
    assert witness.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"offset": 1},
        {"offset": -1},
        {"shape": (4, 4)},
        {"strides": (5, 1)},
        {"strides": (-4, 1), "offset": 8},
        {"strides": (1,)},
        {"shape": (10**6, 10**6), "strides": (0, 0)},
    ],
)
def test_a_view_cannot_reach_beyond_its_storage(change):
    tensor = dataclasses.replace(index_pytorch(VIEWS)["parameter"], **change)
    with pytest.raises(ValueError, match=r"beyond its data|impossible shape|shorter"):
        tensor.load()


@pytest.mark.parametrize("form", ["zip", "legacy"])
@pytest.mark.parametrize("keep", [0, 10, 3000, -1000])
def test_a_file_cut_short_is_refused(tmp_path, form, keep):
    file = tmp_path / "pytorch_model.bin"
    file.write_bytes(samples.marian(form)[file.name][:keep])
    with pytest.raises(ValueError, match="cut short"):
        index_pytorch(file)
