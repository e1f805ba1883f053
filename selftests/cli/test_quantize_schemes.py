# SPDX-License-Identifier: MIT
"""triga quantize --devices: the file is read by its specification, and then run on the device."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest

from command import assert_same, call, fail, floats, outputs, report, succeed
from kit_nets import RUN, Net, classifier, detector, expected, plan

QUANTIZE = ["quantize", "net.onnx", "--calibrate", "set", "-o", "net.triga", "--max-error", "none"]
WORDS, VALUES, NODES, BLOBS = 1, 3, 4, 6
PACKED = 1 << 30
QUANTISE, DEQUANTISE = 29, 30
TYPES = {1: np.float32, 5: np.int8, 6: np.uint8}
SCHEMES = [
    "",
    "symmetric-weights,narrow",
    "uint8-activations,uint8-weights,per-tensor",
    "uint8-activations,symmetric-weights",
    "symmetric-activations,symmetric-weights,per-tensor,power-of-two",
    "uint8-activations,uint8-weights,symmetric-activations,symmetric-weights",
    "uint8-weights,narrow,power-of-two",
    "uint8-activations,symmetric-weights,byte-results",
]


@pytest.fixture(autouse=True)
def net_and_samples(in_empty_folder, kit):
    classifier()
    os.mkdir("set")
    for seed in range(4):
        floats(f"set/{seed}.npy", np.random.default_rng(seed).standard_normal((1, 3, 12, 12)))


def unpack(data):
    word = shift = 0
    for byte in data:
        word, shift = word | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield word
            word = shift = 0


class File:
    def __init__(self, path):
        self.data, self.records = Path(path).read_bytes(), {}
        for index in range(struct.unpack_from("<I", self.data, 20)[0]):
            kind, size, start, length = struct.unpack_from("<2I2Q", self.data, 32 + 32 * index)
            part = self.data[start : start + length]
            if kind & PACKED:
                part = np.array(list(unpack(part)), np.uint32).tobytes()
            if size > 1:
                self.records[kind & ~PACKED] = np.frombuffer(part, np.uint32).reshape(-1, size // 4)

    def list(self, index):
        words = self.records[WORDS].ravel()
        return words[index + 1 : index + 1 + words[index]]

    def constant(self, number):
        kind, code, dims, blob = self.records[VALUES][number - 1][:4]
        if not number or kind not in (1, 4):
            return None
        shape = self.list(dims).view(np.int64)
        data = self.list(blob) if kind == 4 else self.data[self.records[BLOBS][blob][0] :]
        return np.frombuffer(data, TYPES[code], int(np.prod(shape))).reshape(shape)

    def inputs(self, op):
        """Of each such node: the data, scale and zero, or None for what is no constant."""
        lists = [self.list(record[2]) for record in self.records[NODES] if record[0] == op]
        return [[*map(self.constant, numbers), None][:3] for numbers in lists]


def check_grids(grids, dtype, symmetric, power_of_two):
    zeros = [np.zeros(1, data.dtype) if zero is None else zero for data, _, zero in grids]
    assert {zero.dtype for zero in zeros} == {np.dtype(dtype)}
    middle = 128 if dtype == np.uint8 else 0
    assert all((zero == middle).all() for zero in zeros) == symmetric
    assert all((np.frexp(scale)[0] == 0.5).all() for _, scale, _ in grids) == power_of_two


@pytest.mark.parametrize("scheme", SCHEMES)
def test_obeys_the_scheme_of_an_absent_device_that_then_takes_all(kit, monkeypatch, scheme):
    words = scheme.split(",")
    monkeypatch.setenv("NCHW_SCHEME", scheme)
    kit("hardware")
    assert "not plugged in" in fail("run", "net.onnx", *RUN, "nchw")
    found = report(*QUANTIZE, "--devices", "nchw,cpu")

    activation_type = np.uint8 if "uint8-activations" in words else np.int8
    weights_type = np.uint8 if "uint8-weights" in words else np.int8
    types = {(layer["input"], layer["weights"]) for layer in found["layers"]}
    assert types == {(activation_type.__name__, weights_type.__name__)}
    file = File("net.triga")
    weights = [grid for grid in file.inputs(DEQUANTISE) if grid[0] is not None]
    assert len(weights) == found["integer_layers"] == 6
    power_of_two = "power-of-two" in words
    check_grids(
        file.inputs(QUANTISE), activation_type, "symmetric-activations" in words, power_of_two
    )
    check_grids(weights, weights_type, "symmetric-weights" in words, power_of_two)
    assert {scale.size == 1 for _, scale, _ in weights} == {"per-tensor" in words}
    has_lowest = any(data.min() == np.iinfo(weights_type).min for data, _, _ in weights)
    assert has_lowest == ("narrow" not in words and "symmetric-weights" not in words)

    kit("")
    ops = [step["type"] for step in plan("net.triga", "nchw", "--strict")]
    assert (ops.count("integer_conv"), ops.count("integer_matmul")) == (5, 1)
    assert not {"conv", "matmul", "add", "sigmoid"} & set(ops)
    assert ops.count("dequantise") == ("byte-results" in words)
    (got,), (truth,) = outputs("net.triga", *RUN, "nchw", "--strict"), expected()
    assert 0 < np.linalg.norm(got - truth) < 0.04 * np.linalg.norm(truth)
    np.testing.assert_allclose(got, outputs("net.triga", *RUN, "reference")[0], atol=1e-5)


@pytest.mark.parametrize(
    ("made", "wanted", "wish"),
    [
        ("", "uint8-activations", "uint8 activations"),
        ("", "uint8-weights", "uint8 weights"),
        ("", "symmetric-activations", "symmetric activations"),
        ("", "symmetric-weights", "symmetric weights"),
        ("symmetric-weights", "per-tensor", "one scale for each tensor"),
        ("", "narrow", "weights without their type's lowest number"),
        ("", "power-of-two", "scales that are powers of two"),
    ],
)
def test_the_device_declines_another_scheme_and_says_what_to_do(monkeypatch, made, wanted, wish):
    monkeypatch.setenv("NCHW_SCHEME", made)
    succeed(*QUANTIZE, "--devices", "nchw")
    monkeypatch.setenv("NCHW_SCHEME", wanted)
    convs = [step for step in plan("net.triga", "nchw") if step["type"] == "integer_conv"]
    assert convs[0]["device"] == "cpu"
    assert f"the device wants {wish}; quantise with --devices nchw" in convs[0]["reason"]


def test_a_detectors_heads_give_bytes_only_if_the_scheme_says_so(monkeypatch):
    detector()
    for seed in range(4):
        floats(f"set/{seed}.npy", np.random.default_rng(seed).standard_normal((1, 3, 24, 32)))
    monkeypatch.setenv("NCHW_SCHEME", "byte-results")
    succeed(*QUANTIZE)
    assert "wants products that give bytes" in fail("run", "net.triga", *RUN, "nchw", "--strict")
    succeed(*QUANTIZE, "--devices", "nchw")
    for got, truth in zip(outputs("net.triga", *RUN, "nchw", "--strict"), expected(), strict=True):
        assert 0 < np.linalg.norm(got - truth) < 0.04 * np.linalg.norm(truth)


@pytest.mark.parametrize("scheme", ["uint8-activations,symmetric-weights", "uint8-weights,narrow"])
def test_both_operands_of_attention_are_activations(monkeypatch, scheme):
    net = Net([1, 3, 12, 12])
    queries, keys = net.conv("x", 3, 4), net.conv("x", 3, 4)
    net.write([net.conv(net.add("MatMul", queries, keys), 4, 2), queries, keys])
    monkeypatch.setenv("NCHW_SCHEME", f"{scheme},byte-results")
    succeed(*QUANTIZE, "--devices", "nchw")
    assert "integer_matmul" in [step["type"] for step in plan("net.triga", "nchw", "--strict")]
    for got, truth in zip(outputs("net.triga", *RUN, "nchw", "--strict"), expected(), strict=True):
        assert 0 < np.linalg.norm(got - truth) < 0.08 * np.linalg.norm(truth)


def test_devices_without_a_scheme_change_nothing():
    succeed(*QUANTIZE)
    plain = np.fromfile("net.triga", np.uint8)
    succeed(*QUANTIZE, "--devices", "nchw,cpu")
    assert_same(np.fromfile("net.triga", np.uint8), plain)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--devices nchw,absent", 'there is no device "absent"'),
        ("--devices nchw,", 'there is no device ""'),
        ("--devices auto", "name the devices to quantise for"),
        ("--devices nchw --mode weights-int8", "--devices needs --mode int8"),
    ],
)
def test_refusals(flags, message):
    done = call(*QUANTIZE, *flags.split())
    assert done.returncode and message in done.stderr.decode()
    assert not Path("net.triga").exists()
