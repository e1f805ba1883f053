# SPDX-License-Identifier: MIT
"""Reading and writing .npy and .pb files."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import (
    assert_mentions,
    assert_same,
    fail,
    floats,
    identity,
    outputs,
    succeed,
    write_array,
)

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def sample(dtype, shape=(2, 3, 4)):
    random = np.random.default_rng(1)
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values = np.asarray(random.standard_normal(shape))
    return values > 0 if dtype == "?" else values.astype(dtype)


def handmade(header, data=b""):
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + data)
    return "x.npy"


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_in_every_order(dtype):
    x = sample(dtype)
    model = identity(x.shape, dtype)
    swapped = x.astype(x.dtype.newbyteorder())
    for stored in (x, swapped, np.asfortranarray(x), np.asfortranarray(swapped)):
        assert_same(outputs(model, "-i", write_array("x.npy", stored))[0], x)
    onnx.save_tensor(numpy_helper.from_array(x), "x.pb")
    assert_same(outputs(model, "-i", "x.pb")[0], x)


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 0, 3), (1, 2) * 4, (70, 50, 3)])
def test_output_is_the_file_that_numpy_writes(shape):
    x = sample("f4", shape)
    model = identity([f"d{axis}" for axis in range(x.ndim)])
    assert_same(outputs(model, "-i", write_array("f.npy", x.copy("F")))[0], x)
    stored = Path("out/0_y.npy").read_bytes()
    assert (len(stored) - x.nbytes) % 64 == 0
    assert (
        stored[10:].split(b"}")[0] == Path(write_array("x.npy", x)).read_bytes()[10:].split(b"}")[0]
    )


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_versions(version):
    x = sample("f4")
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    assert_same(outputs(identity(x.shape), "-i", "x.npy")[0], x)


def test_header_of_another_writer():
    x = sample("i2", (2, 3))
    file = handmade(b'{"shape":(2L, 3L,),"fortran_order":False,"descr":"<i2"}\n', x.tobytes())
    assert_same(outputs(identity(x.shape, "i2"), "-i", file)[0], x)


def test_format_is_known_by_content_even_from_a_pipe():
    x = sample("f4", (300, 300))
    model = identity(x.shape)
    assert_same(outputs(model, "-i", write_array("x.png", x))[0], x)
    for data in (Path("x.png").read_bytes(), numpy_helper.from_array(x).SerializeToString()):
        assert_same(outputs(model, "-i", "/dev/stdin", input=data)[0], x)


def test_bfloat16_travels_as_float32():
    model = identity([3], onnx.TensorProto.BFLOAT16)
    got = outputs(model, "-i", floats("x.npy", [1.5, -(2.0**100), 1 + 3 / 512]))[0]
    assert_same(got, np.float32([1.5, -(2.0**100), 1 + 1 / 128]))


def test_summary():
    large = write_array("x.npy", np.int64([2**62 + 1, -3]))
    assert f"{2**62 + 1} -3" in succeed("run", identity([2], "i8"), "-i", large)
    text = succeed("run", identity([12]), "-i", floats("x.npy", [*range(11), np.nan]))
    assert text == "y: float32 [12]\n  0 1 2 3 4 5 6 7 8 9 ...\n  min 0  max 10  mean 5  1 NaN\n"


def test_wrong_type_names_both():
    message = fail("run", identity([2]), "-i", write_array("x.npy", np.zeros(2)))
    assert_mentions(message, "x.npy", '"x"', "float64", "float32")


@pytest.mark.parametrize("shape", [(2, 4), (6,), (1, 2, 3)])
def test_wrong_shape_names_both(shape):
    message = fail("run", identity([2, 3]), "-i", floats("x.npy", np.zeros(shape)))
    assert_mentions(message, "x.npy", '"x"', "[2, 3]", str(list(shape)))


@pytest.mark.parametrize("dtype", ["c8", "U3", "O", "M8[s]", [("a", "f4")]], ids=str)
def test_arrays_of_other_things(dtype):
    message = fail("run", identity([2]), "-i", write_array("x.npy", np.zeros(2, dtype)))
    assert_mentions(message, "x.npy", "records" if isinstance(dtype, list) else "type")


def test_npy_of_the_wrong_length():
    model = identity([4])
    whole = Path(floats("x.npy", range(4))).read_bytes()
    for length in (6, 7, 9, 10, 60, 128, len(whole) - 1):
        Path("x.npy").write_bytes(whole[:length])
        assert_mentions(fail("run", model, "-i", "x.npy"), "x.npy", "truncated")
    Path("x.npy").write_bytes(whole + whole)
    assert "too long" in fail("run", model, "-i", "x.npy")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b"}", "damaged"),
        (b"'shape': (2", "damaged"),
        (b"'shape': (-1,)}", "damaged"),
        (b"'shape': (" + b"1," * 9 + b")}", "limit of 8"),
        (b"'shape': (4611686018427387904, 4)}", "truncated"),
    ],
)
def test_bad_header(rest, cause):
    file = handmade(b"{'descr': '<f4', 'fortran_order': False, " + rest)
    assert_mentions(fail("run", identity(["n"]), "-i", file), file, cause)


def test_files_that_are_no_input():
    model = identity([4])
    Path("empty").touch()
    Path("folder").mkdir()
    Path("table.csv").write_text("1,2,3,4\n")
    Path("cut.pb").write_bytes(numpy_helper.from_array(sample("f4", 4)).SerializeToString()[:-3])
    causes = {
        "absent": "No such file",
        "empty": "is empty",
        "folder": "Is a directory",
        "table.csv": "not a .npy, PNG, JPEG or ONNX tensor",
        "cut.pb": "truncated",
        model: "a model, not a tensor",
    }
    for file, cause in causes.items():
        assert_mentions(fail("run", model, "-i", file), file, cause)
