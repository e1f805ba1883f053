# SPDX-License-Identifier: MIT
"""The types of a byte or less against ml_dtypes, on which ONNX builds; and very large files."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from forms import Form
from harness import assert_close, floats, make_model, node, run, save
from library import infer, session_of

FLOATS = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ", "FLOAT4E2M1"]
INTEGERS = ["INT4", "UINT4", "INT2", "UINT2"]
# These are newer than the ONNX that the tests use.
SIX_BITS = {
    "FLOAT6E2M3": (27, ml_dtypes.float6_e2m3fn),
    "FLOAT6E3M2": (28, ml_dtypes.float6_e3m2fn),
}


def number_of(name):
    return SIX_BITS[name][0] if name in SIX_BITS else getattr(TensorProto, name)


def dtype_of(name):
    return (
        SIX_BITS[name][1] if name in SIX_BITS else helper.tensor_dtype_to_np_dtype(number_of(name))
    )


def every_value(name):
    bits = int(next(filter(str.isdigit, name)))
    return np.arange(2**bits, dtype=np.uint8).view(dtype_of(name))


def widened(nodes, inputs, constants=None):
    """What `nodes` leave in "narrow", as float32."""
    nodes = [*nodes, node("Cast", "narrow", to=TensorProto.FLOAT)]
    with session_of(make_model(nodes, inputs, constants, opset=25).SerializeToString()) as session:
        return infer(session, inputs)[0]


@pytest.mark.parametrize("name", [*FLOATS, *INTEGERS, "FLOAT8E8M0"])
def test_every_stored_value_is_read(name):
    """An odd number of them, and too many to be unpacked at once."""
    values = np.resize(every_value(name), (129, 257))
    got = widened([], {}, {"narrow": values})
    np.testing.assert_array_equal(got, values.astype(np.float32))


@pytest.mark.parametrize("name", SIX_BITS)
@pytest.mark.parametrize("raw", [False, True])
def test_six_bits_are_packed_only_when_raw(name, raw, tmp_path):
    values = np.resize(every_value(name), (5, 13))
    codes = values.view(np.uint8).ravel().tolist()
    model = make_model([node("DequantizeLinear", "w s")], {}, {"s": np.float32(2)}, opset=28)
    tensor = model.graph.initializer.add(name="w", dims=values.shape, data_type=number_of(name))
    if raw:
        tensor.raw_data = sum(code << 6 * i for i, code in enumerate(codes)).to_bytes(49, "little")
    else:
        tensor.int32_data.extend(codes)
    assert_close(run(save(model, tmp_path), {}, tmp_path), [values.astype(np.float32) * 2], 0)


@pytest.mark.parametrize("name", SIX_BITS)
def test_quantising_to_six_bits_saturates(name):
    x = floats(99) * 30
    quantise = node("QuantizeLinear", "x s", "narrow", output_dtype=number_of(name))
    expected = (x / 2).astype(dtype_of(name)).astype(np.float32)
    np.testing.assert_array_equal(widened([quantise], {"x": x}, {"s": np.float32(2)}), expected)


@pytest.mark.parametrize("name", [*FLOATS, *SIX_BITS])
def test_rounding_at_every_tie(name):
    values = every_value(name).astype(np.float32)
    values = np.unique(values[np.isfinite(values)])
    beyond = 2 * values[-1] - values[-2]
    values = np.concatenate([[-beyond], values, [beyond]])
    ties = (values[1:] + values[:-1]) / 2
    x = np.concatenate([values, ties, np.nextafter(ties, beyond), np.nextafter(ties, -beyond)])
    cast = node("Cast", "x", "narrow", to=number_of(name), saturate=0)
    expected = x.astype(dtype_of(name)).astype(np.float32)
    np.testing.assert_array_equal(widened([cast], {"x": x}), expected)


@pytest.mark.parametrize(("opset", "size"), [(23, np.nan), (24, 240)])
def test_infinity_saturates_from_opset_24(opset, size, tmp_path):
    x = np.array([np.inf, -np.inf, 1e9], np.float32)
    form = Form("Cast", opset, x, to=TensorProto.FLOAT8E4M3FNUZ)
    [y] = run(save(form.model(), tmp_path), form.inputs, tmp_path)
    np.testing.assert_array_equal(y, [size, -size, 240])


def test_narrow_integers_cross_the_command_line_as_bytes(tmp_path):
    x = np.arange(-8, 8, dtype=np.int8)
    model = make_model([node("Cast", "x", to=TensorProto.UINT2)], {"x": x.astype(dtype_of("INT4"))})
    assert_close(run(save(model, tmp_path), {"x": x}, tmp_path), [(x % 4).astype(np.uint8)])


def header(number, length):
    """What protobuf puts before `length` bytes of a field."""
    digits = [length >> shift & 127 for shift in range(0, length.bit_length(), 7)]
    return bytes([number << 3 | 2, *(digit | 128 for digit in digits[:-1]), digits[-1]])


def test_a_file_of_five_gigabytes(tmp_path):
    """Protobuf cannot write one. Its first tensor is a hole, and the rest lies past that."""
    x, weights, hole = floats(2, 64), floats(64, 48), 5 << 30
    model = make_model([node("MatMul", "x w")], {"x": x}, {"w": weights})
    rest = model.graph.SerializeToString()
    model.ClearField("graph")
    tensor = TensorProto(name="large", dims=[hole], data_type=TensorProto.UINT8)
    start = tensor.SerializeToString() + header(9, hole)
    start = header(5, len(start) + hole) + start
    path = save(
        model.SerializeToString() + header(7, len(start) + hole + len(rest)) + start, tmp_path
    )
    with path.open("r+b") as file:
        file.seek(hole, 2)
        file.write(rest)
    assert_close(run(path, {"x": x}, tmp_path), [x @ weights])
