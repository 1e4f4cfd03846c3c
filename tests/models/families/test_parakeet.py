"""Parakeet through onnx-asr, on graphs of its layout that write a fixed script."""

import json

import numpy as np
import pytest

from dragoman import BlockingDragoman
from dragoman.errors import DragomanError, LanguageError
from dragoman.models.decoder import onnx_format
from tests.support.speech import HELLO

# A token for each frame of 80 ms. The last full stop is late, as the real model's are.
SCRIPT = {2: "▁Bu", 3: "enos", 6: "▁días", 8: "<unk>", 9: "▁a", 11: "▁todos", 13: "▁ustedes", 30: "."}
VOCABULARY, FRAMES, DURATIONS = 8193, 32, 2


def graph(file, inputs, constants, outputs):
    """Each of the `outputs` is an operator's result on one value."""
    nodes = [onnx_format.node(operator, "", [of], [name], {}) for name, (operator, of, _) in outputs.items()]
    tensors = [onnx_format.tensor(name, values, external=False) for name, values in constants.items()]
    results = [onnx_format.value(name, kind) for name, (_, _, kind) in outputs.items()]
    file.write_bytes(onnx_format.model(nodes, tensors, inputs, results, {"": 17}))


def state(name):
    """An input whose shape is known."""
    message = onnx_format._message
    shape = message({1: [message({1: 1})] * 3})
    return message({1: name, 2: message({1: message({1: onnx_format.type_number(np.float32), 2: shape})})})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, value = tmp_path_factory.mktemp("parakeet"), onnx_format.value
    tokens = [*SCRIPT.values(), *map(str, range(VOCABULARY - len(SCRIPT) - 1)), "<blk>"]
    (folder / "vocab.txt").write_text("".join(f"{token} {number}\n" for number, token in enumerate(tokens)))
    (folder / "config.json").write_text(
        json.dumps({"model_type": "nemo-conformer-tdt", "features_size": 128})
    )
    scores = np.zeros((1, VOCABULARY + DURATIONS, FRAMES), np.float32)
    for frame in range(FRAMES):
        scores[0, [tokens.index(SCRIPT.get(frame, "<blk>")), -1], frame] = 20
    graph(
        folder / "encoder-model.int8.onnx",
        [value("audio_signal", np.float32), value("length", np.int64)],
        {"scores": scores, "frames": np.array([FRAMES])},
        {"outputs": ("Identity", "scores", np.float32), "encoded_lengths": ("Identity", "frames", np.int64)},
    )
    graph(
        folder / "decoder_joint-model.int8.onnx",
        [
            value("encoder_outputs", np.float32),
            *(value(name, np.int32) for name in ("targets", "target_length")),
            *(state(f"input_states_{number}") for number in (1, 2)),
        ],
        {},
        {
            "outputs": ("Identity", "encoder_outputs", np.float32),
            **{f"output_states_{n}": ("Identity", f"input_states_{n}", np.float32) for n in (1, 2)},
        },
    )
    return folder


@pytest.fixture(scope="module")
def parakeet(folder):
    with BlockingDragoman(settings={"models": {"recognizer": str(folder)}}) as dragoman:
        yield dragoman


def test_tokens_become_timed_words_whose_language_is_told_from_the_text(parakeet):
    done = parakeet.transcribe(HELLO)
    first = done.segments[0]
    assert (done.source, first.text) == ("es", "Buenos días a todos ustedes.")
    assert first.end < 1.8  # The full stop comes at 2.4 s.


def test_a_language_that_it_was_not_taught_is_refused(parakeet):
    with pytest.raises(LanguageError, match="does not know Japanese"):
        parakeet.transcribe(HELLO, source="ja")


def test_a_folder_that_lacks_a_file_says_which(folder, tmp_path):
    (tmp_path / "config.json").write_bytes((folder / "config.json").read_bytes())
    settings = {"models": {"recognizer": str(tmp_path)}}
    with (
        BlockingDragoman(settings=settings) as dragoman,
        pytest.raises(DragomanError, match=r"no vocab\.txt"),
    ):
        dragoman.transcribe(HELLO)
