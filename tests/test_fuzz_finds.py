"""Inputs that once broke a parser, each cut down to what matters."""

import io
import json
import pickle
from http import HTTPStatus
from xmlrpc import client

import pytest

from dragoman import Message
from dragoman.audio.decoding.recording import Recording
from dragoman.cluster.xmlrpc import http, values
from dragoman.documents import formats
from dragoman.errors import InputError, ModelError
from dragoman.text.alignment.matching import Pair, mended
from tests.documents import kit
from tests.documents.office import test_epub, test_odf, test_xlsx
from tests.documents.office.libreoffice import members, zipped
from tests.models import samples
from tests.models.test_fuzz import library
from tests.support.mutation import ending, within_memory

DEEP = b"[" * 100_000


def test_many_lost_tokens_are_put_back_in_order():
    tokens = [f"[X{number}X]" for number in range(1, 8000)]
    with ending():
        text, lost = mended(" a ".join(tokens), "word " * 8000, set(tokens))
    assert lost
    assert [word for word in text.split() if word != "word"] == tokens


def test_many_marked_commas_each_find_their_own():
    pair = Pair("a, " * 10_000, "b, " * 10_000)
    with ending():
        found = [pair.counterparts(at, at + 1, None)[0][1] for at in range(1, 30_000, 3)]
    assert found == [(at, at + 1) for at in range(1, 30_000, 3)]


@pytest.mark.parametrize(
    "text",
    [("a|" * 100 + "\n" + "-|" * 100 + "\n" + "a\n" * 100 + "\n") * 3, "> # a\nb\n" * 500],
    ids=["short rows", "quotations"],
)
def test_markdown_cannot_ask_for_work_out_of_all_proportion(text):
    with pytest.raises(InputError, match="tables or quotations"):
        kit.units(formats.named("md").walk, text)


@pytest.mark.parametrize("count", ["", "1.5", "²", "9" * 5000], ids=len)
def test_a_count_that_is_no_number_is_passed_over(count):
    cell = test_odf.cell(f'a<text:s text:c="{count}"/>door', f'table:number-columns-repeated="{count}"')
    assert kit.texts(formats.named("ods").walk, test_odf.sheet(cell)) == ["a door"]
    parts = members(test_xlsx.saved(test_xlsx.book([["a door"]])))
    parts = {name: part.replace(b'<row r="1"', f'<row r="{count}"'.encode()) for name, part in parts.items()}
    assert kit.texts(formats.named("xlsx").walk, zipped(parts)) == ["a door"]


def test_a_label_within_a_label_is_one_unit():
    contents = "<ncx><navMap><navLabel><navLabel><text>A door</text></navLabel></navLabel></navMap></ncx>"
    book = zipped(test_epub.PARTS | {"book/toc.ncx": contents})
    assert kit.texts(formats.named("epub").walk, book).count("A door") == 1


@pytest.mark.parametrize("head", [b"\x89PNG\r\n", b"\xff\xd8\xff\xe0", b"RIFF0000WEBP", b"\0\0\0 ftypheic"])
def test_an_image_is_called_one(head):
    with pytest.raises(InputError, match="photo is an image"):
        Recording(io.BytesIO(head + bytes(100)), "photo")


def refusal(folder, files):
    (folder / "out").mkdir()
    with ending(), within_memory(64), pytest.raises(ModelError) as raised:
        samples.convert(samples.write(folder, files), folder / "out")
    return str(raised.value)


@pytest.mark.parametrize(
    "wrap", [bytes, lambda data: samples.zipped({"a/data.pkl": data})], ids=["old", "zip"]
)
@pytest.mark.parametrize(
    "data",
    [
        pickle.NONE + pickle.LONG_BINPUT + (1 << 23).to_bytes(4, "little") + pickle.STOP,
        pickle.BINBYTES + (1 << 27).to_bytes(4, "little"),
        pickle.EMPTY_DICT
        + pickle.NONE
        + pickle.TUPLE1 * 500_000
        + pickle.NONE
        + pickle.SETITEM
        + pickle.STOP,
    ],
    ids=["memo", "length", "nesting"],
)
def test_a_pickle_is_not_taken_on_trust(tmp_path, wrap, data):
    files = samples.marian("zip") | {"pytorch_model.bin": wrap(data)}
    assert "damaged" in refusal(tmp_path, files)


def safetensors(header):
    return {"model.safetensors": len(header).to_bytes(8, "little") + header}


def config(**changes):
    return {"config.json": samples.edited(samples.marian()["config.json"], **changes)}


TENSOR = {"dtype": "F32", "shape": ["a", 1 << 27], "data_offsets": [0, 0]}


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (config(encoder_layers=2**31), "encoder_layers"),
        (config(max_position_embeddings=2**27), "max_position_embeddings"),
        ({"config.json": b"{}"}, "lacks the files of any model"),
        ({"config.json": DEEP}, "config.json is damaged"),
        ({"vocab.json": b'{"a": 2000000000}'}, "vocab.json is damaged"),
        (safetensors(DEEP), "safetensors cannot be read"),
        (safetensors(json.dumps({"a": TENSOR}).encode()), "impossible shape"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_models_counts_are_not_taken_on_trust(tmp_path, changed, cause):
    assert cause in refusal(tmp_path, samples.marian() | changed)


def directory_says(offset, value):
    data = samples.zipped({"dragoman-models.json": b"{}"})
    at = data.index(b"PK\1\2") + offset
    return data[:at] + value + data[at + len(value) :]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (samples.zipped({"metadata.json": DEEP}), "pair of languages"),
        (samples.zipped({"metadata.json": '{"from_code": NaN, "to_code": "de"}'}), "pair of languages"),
        (samples.zipped({"dragoman-models.json": DEEP}), "index is damaged"),
        (samples.zipped({"ü": b""}).replace("ü".encode(), b"\xff\xff"), "damaged"),
        (directory_says(10, b"\x0c"), "another method"),
        (directory_says(20, b"\xff\xff\xff\x7f"), "damaged, cut short"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_damaged_package_is_refused(tmp_path, data, cause):
    (file := tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        library(tmp_path / "models").import_(file)


def test_xml_rpc_is_not_nested_without_end():
    value = "<value><array><data>" * 5000 + "</data></array></value>" * 5000
    with pytest.raises(InputError, match="levels deep"):
        http.parse(f"<params><param>{value}</param></params>".encode())


def test_any_whole_number_goes_by_xml_rpc():
    sent = values.struct(Message("a", {"status": HTTPStatus.OK, "vast": -(10**400)}))
    (got,), _ = http.parse(client.dumps((sent,)).encode())
    assert got["meta"]["status"] == 200
    assert got["meta"]["vast"] < -1e308
    with pytest.raises(InputError, match="its rate"):
        values.message_from({"content": {"pcm": b"", "rate": 2**40}})
