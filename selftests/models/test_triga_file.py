# SPDX-License-Identifier: MIT
"""Files of version 1, written from the specification, and what a reader must refuse."""

import hashlib
import json

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import triga_file
from harness import assert_close, floats, run, triga
from library import NCHW, NHWC, TrigaError, infer, lib, model_of, session_of
from triga_file import (
    MODEL,
    NODES,
    ORIGINS,
    VALUES,
    WORDS,
    File,
    flow_net,
    image_net,
    negation,
    ramp,
    words,
)


def test_the_checksum_is_xxh64():
    assert triga_file.xxh64(b"") == 0xEF46DB3751D8E999
    assert triga_file.xxh64(bytes(range(64))) == 0xF7C67301DB6713F0


def test_the_bytes_of_version_1_stay_as_they_are():
    data = bytes(image_net()) + bytes(flow_net())
    assert hashlib.sha256(data).hexdigest()[:16] == "8a98ff044f9a590e"


def test_an_image_net_of_version_1(tmp_path):
    path = tmp_path / "net.triga"
    path.write_bytes(bytes(image_net()))
    image = floats(2, 5, 5, 3) / 8
    windows = sliding_window_view(np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    features = np.maximum(np.einsum("nhwcij,oijc->nhwo", windows, ramp(80, 3, 3, 3)) + ramp(80), 0)
    pooled = features[:, :4, :4].reshape(2, 2, 2, 2, 2, 80).max((2, 4))
    powers = np.exp(pooled.mean((1, 2)) @ ramp(4, 80).T)
    scores = powers / powers.sum(1, keepdims=True)
    classes = np.argsort(-scores)[:, :2]
    expected = [scores, np.take_along_axis(scores, classes, 1), classes]
    assert_close(run(path, {"image": image}, tmp_path), expected)
    assert_close(run(path, {"image": image}, tmp_path, "--output", "features"), [features])

    found = json.loads(triga("inspect", path, "--json").stdout)
    assert found["format"] == "triga"
    assert found["inputs"] == [{"name": "image", "type": "float32", "shape": ["batch", 5, 5, 3]}]
    assert [port["name"] for port in found["outputs"]] == ["scores", "best", "classes"]
    assert found["metadata"] == [{"key": "author", "value": "Zoë"}, {"key": "empty", "value": ""}]
    assert {"name": "Convolution", "nodes": 1} in found["ops"]
    with model_of(path) as model:
        value = lib.triga_graph_find(lib.triga_model_graph(model), b"image")
        assert lib.triga_value_layout(value) == NHWC


def test_a_loop_and_a_branch_of_version_1():
    with session_of(bytes(flow_net())) as session:
        for x, n, flip in [(floats(3), 4, True), (floats(2, 2), 0, False), (floats(3), 1, False)]:
            got = infer(session, {"x": x, "n": np.array(n), "flip": np.array(flip)})
            assert_close(got, [x * 2**n * (-1 if flip else 1)])


def test_packed_sections_and_a_listed_constant_of_version_1():
    with session_of(bytes(triga_file.packed_net())) as session:
        expected = floats(2, 1) * ramp(201) + np.arange(-100, 101, dtype=np.float32)
        assert_close(infer(session, {"x": floats(2, 1)}), [expected])


def test_a_usual_shape_and_a_layout_survive_converting(tmp_path):
    file, path = File(), tmp_path / "net.triga"
    x = file.input("x", "float32", ["n", 2, 3], layout=NHWC, usual=[5, 2, 3])
    path.write_bytes(bytes(file.finish([file.node(9, [x], [20], ["y"])])))
    assert triga("convert", path, "-o", path).returncode == 0
    assert json.loads(triga("inspect", path, "--json").stdout)["outputs"][0]["shape"] == [5, 2, 3]
    with model_of(path) as model:
        values = [lib.triga_graph_find(lib.triga_model_graph(model), n) for n in (b"x", b"y")]
        assert list(map(lib.triga_value_layout, values)) == [NHWC, NCHW]


def test_a_usual_shape_that_does_not_fit_leaves_the_model_dynamic(tmp_path):
    file, path = File(), tmp_path / "net.triga"
    x = file.input("x", "float32", ["n"], usual=[2])
    path.write_bytes(bytes(file.finish([file.node(10, [x, ramp(3)], [1], ["y"])])))
    done = triga("inspect", path, "--json")
    assert json.loads(done.stdout)["inputs"][0]["shape"] == ["n"]
    assert "the shapes in the file do not fit" in done.stderr
    assert triga("inspect", path, "--shape", "2").returncode == 1


def failure_of(data):
    with pytest.raises(TrigaError) as caught, model_of(bytes(data)):
        pass
    return str(caught.value)


def test_every_changed_byte_is_found():
    data = bytes(flow_net())
    for at in range(6, len(data)):
        message = failure_of(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        assert "the file is damaged" in message, at


def test_every_other_length_is_found():
    data = bytes(flow_net())
    for length in range(2, len(data)):
        assert "the file is truncated" in failure_of(data[:length]), length
    assert "the file is damaged" in failure_of(data + b"\n")
    assert "copied as text" in failure_of(data.replace(b"\r\n", b"\n"))


def add_section(file, kind):
    file.records[kind], file.sizes[kind] = [b"news"], 4


def widen(file, kind, word):
    file.records[kind] = [record + words(word) for record in file.records[kind]]
    file.sizes[kind] += 4


def put(file, kind, index, field, word):
    record = file.records[kind][index]
    file.records[kind][index] = record[: 4 * field] + words(word) + record[4 * field + 4 :]


def test_what_a_later_release_can_do_without_is_passed_over():
    file = negation()
    add_section(file, 1 << 31 | 9)
    for kind in (MODEL, VALUES, NODES, ORIGINS):
        widen(file, kind, 0)
    put(file, NODES, 0, 1, file.list([20, *[0] * 40]))
    with session_of(bytes(file)) as session:
        assert_close(infer(session, {"x": floats(2)}), [-floats(2)])


def pack_with(file, end):
    file.packers[VALUES] = lambda data: triga_file.packed(data) + end


FAULTS = {
    "a packed word is too long": lambda f: pack_with(f, b"\x80" * 5 + b"\0"),
    "word is too long, or": lambda f: pack_with(f, b"\x80" * 4 + b"\x10"),
    "or has no end": lambda f: pack_with(f, b"\x80"),
    "records of a wrong size": lambda f: pack_with(f, b"\0"),
    "a constant does not have the size": lambda f: (
        f.listed_constant(ramp(3)),
        put(f, VALUES, 2, 3, f.list([1, 2])),
    ),
    "its version is 2": lambda f: setattr(f, "version", 2),
    "a section of kind 8": lambda f: add_section(f, 8),
    "section 3 has a new field": lambda f: widen(f, VALUES, 1),
    "a value of kind 2 and type 999": lambda f: put(f, VALUES, 0, 1, 999),
    "no op number 999": lambda f: put(f, NODES, 0, 0, 999),
    "unary has an attribute that": lambda f: put(f, NODES, 0, 1, f.list([20, *[1] * 40])),
    "used before it is made": lambda f: put(f, NODES, 0, 2, f.list([2])),
    "the number of outputs is wrong": lambda f: put(f, NODES, 0, 3, 2),
    "a node has no origin": lambda f: put(f, NODES, 0, 4, 1),
    "a node's number is too large": lambda f: put(f, ORIGINS, 0, 2, 2**32 - 1),
    "a text is out of bounds": lambda f: put(f, VALUES, 0, 4, 2**31),
    "a list is out of bounds": lambda f: put(f, WORDS, 1, 0, 2**32 - 1),
    "a record is missing": lambda f: f.records[MODEL].clear(),
    "rank 9, but the limit is 8": lambda f: f.input("z", "float32", [1] * 9),
    "past the limit of 65536 MiB": lambda f: f.input("z", "float32", [2**40]),
    "past the limit of 262144 MiB": lambda f: [f.input(n, "int8", [2**36]) for n in "abcde"],
    "does not have the size of its data": lambda f: (f.constant(ramp(3)), f.blobs.insert(0, b"x")),
    'two tensors are called "x"': lambda f: f.input("x", "float32", []),
    "a branch or a loop has no end": lambda f: f.node(35, [f.input("c", "bool", [])]),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_file_with_good_checksums_is_still_checked(cause):
    file = negation()
    FAULTS[cause](file)
    assert cause in failure_of(file)
