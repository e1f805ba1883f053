# SPDX-License-Identifier: MIT
"""Models of every format give the same bits after converting: the fuzzer's seeds, and real ones.

CONVERT_SEEDS bounds how many seeds of a format are tried.
"""

import os
import runpy
import sys
from ctypes import byref, create_string_buffer

import numpy as np
import pytest

from harness import SHARED
from library import DECLARED, Shape, TrigaError, lib, model_of, session_of, succeed

FORMATS = ["onnx", "tflite", "tensorflow", "caffe", "mnn", "ncnn", "tnn"]
WEIGHTS = {"caffe": ".caffemodel", "ncnn": ".bin", "tnn": ".tnnmodel"}
DIVIDER = b"\n==== weights ====\n"
MOST_SEEDS = int(os.environ.get("CONVERT_SEEDS", "40"))
FLOATS = {"float16", "float32", "float64"}


def dims_of(tensor):
    shape = lib.triga_tensor_shape(tensor).contents
    return shape.dims[: shape.rank] if shape.rank >= 0 else [1, 4, 4, 4]


def feed(tensor, random, given):
    """A dynamic dimension is 4. Integers are 0, which serves as an index or a count."""
    array = given.get("in:" + lib.triga_tensor_name(tensor).decode())
    dims = [4 if dim < 0 else dim for dim in dims_of(tensor)] if array is None else array.shape
    succeed(lib.triga_tensor_resize(tensor, byref(Shape(len(dims), 0, tuple(dims)))))
    name = lib.triga_type_name(lib.triga_tensor_type(tensor)).decode()
    if array is None and name in FLOATS:
        array = random.standard_normal(dims).astype(name)
    data = bytes(lib.triga_tensor_bytes(tensor, DECLARED)) if array is None else array.tobytes()
    succeed(lib.triga_tensor_write(tensor, data, len(data), DECLARED))


def bits_of(tensor):
    data = create_string_buffer(lib.triga_tensor_bytes(tensor, DECLARED))
    succeed(lib.triga_tensor_read(tensor, data, len(data), DECLARED))
    return lib.triga_tensor_name(tensor), lib.triga_tensor_type(tensor), dims_of(tensor), data.raw


def results(path, given):
    random = np.random.default_rng(0)
    with session_of(path) as session:
        for index in range(lib.triga_session_input_count(session)):
            feed(lib.triga_session_input_at(session, index), random, given)
        succeed(lib.triga_session_run(session))
        count = lib.triga_session_output_count(session)
        return [bits_of(lib.triga_session_output_at(session, index)) for index in range(count)]


def assert_converted_gives(expected, source, given, target):
    with model_of(source) as model:
        succeed(lib.triga_model_save(model, bytes(target), None))
    assert results(target, given) == expected, source.name


def seeds(name, folder, monkeypatch):
    """A seed may be both files of a model in one."""
    monkeypatch.setattr(sys, "argv", ["seeds", str(folder)])
    runpy.run_module(f"seeds_{name}", run_name="__main__")
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    files = [path for path in files if path.suffix not in WEIGHTS.values()]
    for path in files[:: 1 + len(files) // MOST_SEEDS]:
        text, divided, weights = path.read_bytes().partition(DIVIDER)
        if divided:
            path.with_suffix(".text").write_bytes(text)
            path.with_suffix(WEIGHTS[name]).write_bytes(weights)
        yield path.with_suffix(".text") if divided else path


@pytest.mark.parametrize("name", FORMATS)
def test_a_format(name, tmp_path, monkeypatch):
    """Some seeds are damaged, or do not take the made-up inputs."""
    compared = []
    for source in seeds(name, tmp_path / "seeds", monkeypatch):
        try:
            expected = results(source, {})
        except TrigaError:
            compared.append(False)
            continue
        assert_converted_gives(expected, source, {}, tmp_path / "net.triga")
        compared.append(True)
    assert np.mean(compared) > 0.5

    for data in sorted(SHARED.glob(f"models/{name}/*.npz") if SHARED else []):
        others = {".npz", *WEIGHTS.values()}
        (source,) = [
            file for file in data.parent.glob(f"{data.stem}.*") if file.suffix not in others
        ]
        given = dict(np.load(data))
        assert_converted_gives(results(source, given), source, given, tmp_path / "net.triga")
