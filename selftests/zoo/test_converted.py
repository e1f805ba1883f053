# SPDX-License-Identifier: MIT
"""The benchmark's nets after MNN's and ncnn's own converters, against those runtimes."""

import sys
from pathlib import Path

import numpy as np
import pytest

import mnn_runtime
import ncnn_runtime
from harness import assert_close, floats, peer, run
from store import HERE, folder_for

sys.path.append(str(HERE.parents[1] / "tools/bench"))
import nets

TOLERANCE = 3e-4


def converted(name, runtime, flags):
    """The model's file, an input, and what ONNX Runtime makes of the original."""
    sources = [Path(nets.__file__), Path(runtime.__file__)]
    folder = folder_for("-".join([name, runtime.__name__, *flags.split()]), *sources)
    if not (folder / "original.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        model = nets.NETS[name]()
        x = floats(*(dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim))
        made = runtime.from_onnx(model, folder, *flags.split()).name
        (y,) = peer(model).run(None, {"x": x})
        np.savez(folder / "original.npz", made=made, output=model.graph.output[0].name, x=x, y=y)
    with np.load(folder / "original.npz") as original:
        return folder / str(original["made"]), dict(original)


@pytest.mark.parametrize("flags", ["", "--fp16", "--weightQuantBits=8 --saveExternalData"])
@pytest.mark.parametrize("name", nets.NETS)
def test_mnn(name, flags, tmp_path):
    path, original = converted(name, mnn_runtime, flags)
    inputs = {"x": original["x"]}
    got = run(path, inputs, tmp_path)
    assert_close(got, mnn_runtime.run_mnn(path, inputs, [str(original["output"])]), TOLERANCE)
    if not flags:
        assert_close(got, [original["y"]], TOLERANCE)


@pytest.mark.parametrize("flags", ["fp16=0", "fp16=1"])
@pytest.mark.parametrize("name", nets.NETS)
def test_ncnn(name, flags, tmp_path):
    path, original = converted(name, ncnn_runtime, flags)
    inputs = {"in0": original["x"]}
    got = run(path, inputs, tmp_path)
    assert_close(got, ncnn_runtime.run_ncnn(path, inputs, ["out0"]), TOLERANCE)
    if flags == "fp16=0":
        assert_close([got[0].reshape(original["y"].shape)], [original["y"]], TOLERANCE)
