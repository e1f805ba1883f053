# SPDX-License-Identifier: MIT
"""However a model spells 4-bit weights, they stay small, and give what their floats would."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import assert_close, attempt, floats, make_model, node, peer, run, save, triga

INT4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)
UINT4 = helper.tensor_dtype_to_np_dtype(TensorProto.UINT4)
RANDOM = np.random.default_rng(4)


def in_blocks(shape, axis, block, dtype=np.float32):
    """The nodes and constants that make w, and its floats."""
    blocks = [-(-length // block) if at == axis else length for at, length in enumerate(shape)]
    codes, zeros = RANDOM.integers(-8, 8, shape), RANDOM.integers(-8, 8, blocks)
    scales = (floats(*blocks) / 64).astype(dtype)
    owners = np.arange(shape[axis]) // block
    real = (codes - zeros.take(owners, axis)) * scales.take(owners, axis)
    nodes = [node("DequantizeLinear", "q s z", "w", axis=axis, block_size=block)]
    return nodes, {"q": codes.astype(INT4), "s": scales, "z": zeros.astype(INT4)}, dtype(real)


def by_channel(shape, axis=0):
    codes, scales = RANDOM.integers(-8, 8, shape), floats(shape[axis]) / 8
    real = np.moveaxis(np.moveaxis(codes, axis, -1) * scales, -1, axis)
    nodes = [node("DequantizeLinear", "q s", "w", axis=axis)]
    return nodes, {"q": codes.astype(INT4), "s": scales}, np.float32(real)


def with_offsets(shape, block):
    """Some blocks are level, and so have a scale of 0; one of those is all 0."""
    rows = (np.prod(shape) // block, 1)
    codes, scales, offsets = RANDOM.integers(0, 16, (rows[0], block)), floats(*rows), floats(*rows)
    scales[::7], offsets[0] = 0, 0
    nodes = [
        node("Cast", "q", "steps", to=TensorProto.FLOAT),
        node("Mul", "steps s", "scaled"),
        node("Add", "scaled o", "rows"),
        node("Reshape", "rows shape", "w"),
    ]
    constants = {"q": codes.astype(UINT4), "s": scales, "o": offsets, "shape": np.array(shape)}
    return nodes, constants, np.float32(codes * scales + offsets).reshape(shape)


MATMUL = node("MatMul", "x w")
WINDOW = node("Conv", "x w", pads=[1] * 4)
GROUPED = node("Conv", "x w", group=4)
DEPTHWISE = node("Conv", "x w", group=4096)
UPSAMPLING = node("ConvTranspose", "x w", strides=[2, 2])
GROUPED_UPSAMPLING = node("ConvTranspose", "x w", strides=[2, 2], group=2)
LOOKUP = node("Gather", "w x")
TOKENS = RANDOM.integers(-900, 900, (2, 7))

# The op, its input, its weights, and how many bytes each of those may take.
FORMS = {
    "matrices": (MATMUL, floats(2, 4, 3, 256), in_blocks((4, 256, 128), 1, 32), 0.7),
    "matrices, many rows": (MATMUL, floats(4, 30, 256), in_blocks((4, 256, 128), 1, 32), 0.7),
    "a short last block": (MATMUL, floats(3, 509), in_blocks((509, 256), 0, 32), 0.7),
    "float16": (MATMUL, np.float16(floats(3, 512)), in_blocks((512, 256), 0, 32, np.float16), 0.7),
    "pointwise": (
        node("Conv", "x w"),
        floats(1, 509, 1, 2),
        in_blocks((256, 509, 1, 1), 1, 32),
        0.7,
    ),
    "windows": (WINDOW, floats(1, 128, 5, 4), in_blocks((128, 128, 3, 3), 1, 32), 0.7),
    "groups": (GROUPED, floats(1, 256, 4, 4), in_blocks((256, 64, 3, 3), 1, 32), 0.7),
    "depthwise": (DEPTHWISE, floats(1, 4096, 7, 8), by_channel((4096, 1, 7, 7)), 0.7),
    "transposed": (UPSAMPLING, floats(1, 128, 3, 3), by_channel((128, 64, 4, 4), 1), 0.6),
    "transposed groups": (
        GROUPED_UPSAMPLING,
        floats(1, 128, 3, 3),
        by_channel((128, 64, 4, 4), 1),
        0.6,
    ),
    "offsets": (
        node("Gemm", "x w", transB=1),
        floats(2, 512),
        with_offsets((256, 512), 64),
        0.7,
    ),
    "offsets of windows": (WINDOW, floats(1, 128, 5, 4), with_offsets((128, 128, 3, 3), 576), 0.7),
    "table": (LOOKUP, TOKENS, by_channel((900, 255)), 0.6),
    "table with offsets": (LOOKUP, TOKENS, with_offsets((900, 256), 64), 0.7),
    "table with a short block": (LOOKUP, TOKENS, in_blocks((900, 250), 1, 32), 0.7),
    "table in blocks": (LOOKUP, TOKENS, in_blocks((900, 256), 1, 32), 0.7),
}


def bytes_held(path):
    done = triga("plan", path, "--json", "--devices", "cpu", "--no-predict")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["memory"]["weights"]


@pytest.mark.parametrize("form", FORMS)
def test_form(form, tmp_path):
    op, x, (nodes, constants, real), most_bytes = FORMS[form]
    expected = peer(make_model([op], {"x": x}, {"w": real})).run(None, {"x": x})
    path = save(make_model([*nodes, op], {"x": x}, constants, opset=21), tmp_path)
    converted = tmp_path / "converted.triga"
    assert triga("convert", path, "-o", converted).returncode == 0
    for file, flags in [
        (path, ["--devices", "reference"]),
        (path, ["--devices", "cpu"]),
        (converted, ["--devices", "cpu"]),
        (path, ["--devices", "cpu,reference", "--mix", "force"]),
        *[(path, ["--devices", "cpu,reference", "--mix", f"force:{seed}"]) for seed in range(4)],
    ]:
        assert_close(run(file, {"x": x}, tmp_path, *flags), expected)
    assert bytes_held(path) == bytes_held(converted) < most_bytes * real.size


def test_real_zero_points(tmp_path):
    x, codes = floats(2, 512), RANDOM.integers(16, size=(256, 8, 64))
    scales, zeros = floats(256, 8, 1), floats(256, 8, 1, seed=1) + 8
    packed = np.uint8(codes[..., ::2] + 16 * codes[..., 1::2])
    sizes = {"K": 512, "N": 256, "bits": 4, "block_size": 64}
    product = node("MatMulNBits", "x w s z", domain="com.microsoft", **sizes)
    constants = {"w": packed, "s": scales.ravel(), "z": zeros.ravel()}
    path = save(make_model([product], {"x": x}, constants), tmp_path)
    real = ((codes - zeros) * scales).reshape(256, 512)
    assert_close(run(path, {"x": x}, tmp_path), [np.float32(x @ real.T)])
    assert bytes_held(path) < 0.7 * real.size


def test_a_small_part_of_the_weights_is_no_short_block(tmp_path):
    nodes, constants, real = in_blocks((4096, 64), 0, 32)
    constants["s"][2:] = np.inf
    nodes += [node("Slice", "w start end", "part"), node("MatMul", "x part")]
    constants |= {"start": np.array([0]), "end": np.array([64])}
    inputs = {"x": floats(3, 64)}
    path = save(make_model(nodes, inputs, constants, opset=21), tmp_path)
    assert_close(run(path, inputs, tmp_path), [inputs["x"] @ real[:64]])


@pytest.mark.parametrize("offset", [0, -np.inf])
def test_a_level_channel_is_exact(offset, tmp_path):
    nodes, constants, _ = with_offsets((256, 64), 64)
    constants["o"][0] = offset
    inputs = {"x": np.ones((1, 64), np.float32)}
    model = make_model([*nodes, node("Gemm", "x w", transB=1)], inputs, constants, opset=21)
    assert run(save(model, tmp_path), inputs, tmp_path)[0][0, 0] == offset


def test_large_strides_get_no_zeros_between_pixels(tmp_path):
    nodes, constants, _ = by_channel((64, 64, 2, 2), 1)
    upsampling = node("ConvTranspose", "x w", strides=[16, 16], dilations=[2, 2])
    inputs = {"x": floats(1, 64, 3, 3)}
    path = save(make_model([*nodes, upsampling], inputs, constants, opset=21), tmp_path)
    done = triga("plan", path, "--json", "--devices", "cpu", "--no-predict")
    assert "deconv" in [step["type"] for step in json.loads(done.stdout)["nodes"]]


def test_a_row_that_the_table_lacks(tmp_path):
    nodes, constants, _ = by_channel((900, 255))
    inputs = {"x": np.array([3, 900])}
    path = save(make_model([*nodes, LOOKUP], inputs, constants, opset=21), tmp_path)
    done = attempt(path, inputs, tmp_path)
    assert done.returncode == 1 and "index 900 is out of range" in done.stderr
