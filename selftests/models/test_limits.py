# SPDX-License-Identifier: MIT
"""Small files that ask for much, and files that are taken for a model."""

import pickle
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from harness import DEVICES, attempt, floats, ints, make_model, node, refusal, run, save, triga
from library import TrigaError, model_of

INPUTS = {"x": floats(1)}


def filled(name, number):
    value = numpy_helper.from_array(np.float32([number]))
    return node("ConstantOfShape", "shape", name, value=value)


def test_weights_are_limited_in_all(tmp_path):
    nodes = [filled(name, number) for number, name in enumerate("abcde")]
    model = make_model([*nodes, node("Sum", "x a b c d e")], INPUTS, {"shape": ints(2**34)})
    assert "in all, which is past the limit of 262144 MiB" in refusal(save(model, tmp_path))


@pytest.mark.parametrize("summed", [True, False])
def test_a_plan_that_no_machine_holds_is_refused_before_it_is_filled(summed, tmp_path):
    names = [f"c{i}" for i in range(300)]
    nodes = [node("Shape", "x", "one"), node("Mul", "one size", "shape")]
    nodes += [filled(name, number) for number, name in enumerate(names)]
    nodes.append(node("Sum", " ".join(["x", *names])))
    outputs = "y" if summed else " ".join(names)
    model = make_model(nodes, INPUTS, {"size": ints(2**34)}, outputs, dynamic=True)
    done = triga("plan", save(model, tmp_path), "--devices", "cpu", "--no-predict")
    assert done.returncode == 1
    assert "out of memory: the plan needs" in done.stderr


def summing(count):
    nodes = [filled("ones", 0.5), node("ReduceMax", "ones", "most"), node("Add", "x most")]
    return make_model(nodes, INPUTS, {"shape": ints(count)})


def test_opening_leaves_a_costly_fold_to_planning(tmp_path):
    for count, left in [(2**34, True), (2**16, False)]:
        done = triga("inspect", save(summing(count), tmp_path))
        assert done.returncode == 0, done.stderr
        assert ("ReduceMax" in done.stdout) == left
    assert run(save(summing(2**23), tmp_path), INPUTS, tmp_path) == [INPUTS["x"] + 0.5]


def test_a_foreign_file_is_told_for_what_it_is(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.pt", "w") as archive:
        archive.writestr("net/data.pkl", pickle.dumps({}, 2))
    (tmp_path / "old.pth").write_bytes(pickle.dumps(0x1950A86A20F9469CFC6C, 2) + bytes(50))
    (tmp_path / "lfs.onnx").write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
    )
    (tmp_path / "page.prototxt").write_text('\n\n<!DOCTYPE html>\n<html lang="en">layer { }')
    (tmp_path / "note.onnx").write_text("<!-- Sign in -->\n<HTML><body>")
    (tmp_path / "xhtml.onnx").write_text('<?xml version="1.0"?>\n<!DOCTYPE html>')
    for protocol in range(2, 6):
        (tmp_path / f"{protocol}.pkl").write_bytes(pickle.dumps({"weights": [1.5]}, protocol))
    (tmp_path / "export/variables").mkdir(parents=True)
    (tmp_path / "export/saved_model.pb").write_bytes(b"\x08\x01\x12\x09\x0a\x07\x22\x05serve")
    causes = {
        "net.pt": "this is a PyTorch checkpoint; export the model with torch.onnx.export()",
        "old.pth": "this is a PyTorch checkpoint",
        "lfs.onnx": 'a Git LFS pointer, not the model itself; get that with "git lfs pull"',
        "page.prototxt": "this is a web page, not a model; download the raw file",
        "note.onnx": "this is a web page",
        "xhtml.onnx": "this is a web page",
        **{f"{protocol}.pkl": "this is a Python pickle" for protocol in range(2, 6)},
        "export": "this is a TensorFlow SavedModel; convert it",
        "export/saved_model.pb": "SavedModel",
        "export/variables": "this is a folder, not a file",
    }
    for name, cause in causes.items():
        assert cause in refusal(tmp_path / name)


def test_what_a_download_leaves_in_place_of_weights(tmp_path):
    model = make_model([node("Add", "x w")], INPUTS, {"w": floats(4)})
    onnx.save(
        model,
        tmp_path / "net.onnx",
        save_as_external_data=True,
        location="net.caffemodel",
        size_threshold=0,
    )
    (tmp_path / "net.prototxt").write_text(
        """input: "x" input_shape { dim: 1 dim: 1 } layer { name: "n" type: "InnerProduct"
        bottom: "x" top: "y" inner_product_param { num_output: 1 } }"""
    )
    causes = {
        "version https://git-lfs.github.com/spec/v1\n": "git lfs pull",
        "<!DOCTYPE html><html>": "web page",
    }
    for text, cause in causes.items():
        (tmp_path / "net.caffemodel").write_text(text)
        assert all(cause in refusal(tmp_path / name) for name in ("net.onnx", "net.prototxt"))


def test_too_many_nodes_are_refused_before_any_is_read(tmp_path):
    nodes = b"\x0a\x00" * (2**22 + 1)
    (tmp_path / "net.onnx").write_bytes(b"\x08\x08\x3a\x82\x80\x80\x04" + nodes)
    (tmp_path / "net.pb").write_bytes(b"\x0a\x06\x0a\x01n\x12\x01T" + nodes)
    for name in ("net.onnx", "net.pb"):
        assert "past the limit of 250000 nodes" in refusal(tmp_path / name)


def ncnn_chain(count):
    layers = "".join(f"Noop n{i} 1 1 t{i} t{i + 1}\n" for i in range(count - 1))
    return f"7767517\n{count} {count}\nInput t0 0 1 t0 0=2\n{layers}".encode()


def tensorflow_chain(count):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    dtype = field(5, field(1, b"dtype") + field(2, b"\x30\x01"))
    nodes = [field(1, b"t0") + field(2, b"Placeholder") + dtype]
    for i in range(1, count):
        nodes.append(field(1, b"t%d" % i) + field(2, b"Tanh") + field(3, b"t%d" % (i - 1)))
    return b"".join(field(1, node) for node in nodes)


@pytest.mark.parametrize("chain", [ncnn_chain, tensorflow_chain])
def test_nodes_that_are_read_twice_count_once(chain):
    with model_of(chain(250_000)):
        pass
    with pytest.raises(TrigaError, match="250000"), model_of(chain(250_001)):
        pass


@pytest.mark.parametrize(
    ("last", "limit"),
    [
        (node("Resize", "x _ _ s", mode="cubic", antialias=1), "1000000 tensors"),
        (node("Tanh", "x"), "250000 nodes"),
    ],
)
def test_a_large_file_may_expand_no_further_than_a_small_one(last, limit, tmp_path):
    inputs = {"x": floats(1, 1, 4, 4), "s": ints(1, 1, 4, 4)}
    model = make_model([node("f6", "x s", domain="own")], inputs, opset=19, dynamic=True)
    model.opset_import.append(helper.make_opsetid("own", 1))
    model.doc_string = " " * (8 << 20)
    body = [last]
    for name in (f"f{depth}" for depth in range(7)):
        model.functions.append(
            helper.make_function("own", name, "xs", "y", body, model.opset_import)
        )
        body = [
            node(name, f"{a} s", b, domain="own")
            for a, b in zip("xabcdefg", "abcdefgy", strict=True)
        ]
    assert f"expands past the limit of {limit}" in refusal(save(model, tmp_path))


@pytest.mark.parametrize("op", ["ScatterND", "ScatterElements"])
def test_no_index_is_in_range_of_an_empty_tensor(op, tmp_path):
    inputs = {"x": floats(0, 1), "i": ints(0).reshape(1, 1), "u": floats(1, 1)}
    path = save(make_model([node(op, "x i u")], inputs), tmp_path)
    for device in DEVICES:
        done = attempt(path, inputs, tmp_path, "--devices", device)
        assert done.returncode == 1 and "index 0 is out of range" in done.stderr


@pytest.mark.parametrize(("shape", "axis"), [((3, 0), 0), ((0, 3), 1), ((0, 3, 0), 1)])
def test_indices_that_pick_nothing_are_checked(shape, axis, tmp_path):
    inputs = {"x": floats(*shape), "i": ints(2, -3)}
    path = save(make_model([node("Gather", "x i", axis=axis)], inputs), tmp_path)
    for device in DEVICES:
        assert not run(path, inputs, tmp_path, "--devices", device)[0].size
        done = attempt(path, {**inputs, "i": ints(2, 3)}, tmp_path, "--devices", device)
        assert done.returncode == 1 and "index 3 is out of range" in done.stderr
