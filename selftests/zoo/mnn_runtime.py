# SPDX-License-Identifier: MIT
"""MNN's converter and quantiser, and MNN itself at float32."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

# The wrapper MNN.tools is left alone: it installs a package, and reports each use to a server.
import _tools
import MNN
import numpy as np
import onnx

from mnn_files import Case, write_net


def from_onnx(model: onnx.ModelProto, folder: Path, *flags: str) -> Path:
    source, target = folder / "model.onnx", folder / "model.mnn"
    onnx.save(model, source)
    target.unlink(missing_ok=True)
    arguments = ["-f", "ONNX", "--modelFile", str(source), "--MNNModel", str(target), *flags]
    _tools.mnnconvert(["mnnconvert", *arguments])
    source.unlink()
    assert target.exists()
    return target


def quantised(source: Path, samples: Sequence[Mapping[str, np.ndarray]], method: str) -> Path:
    """By the program behind mnnquant, which reads a folder of text files for each sample."""
    folder, target = source.with_name("samples"), source.with_name("int8.mnn")
    inputs = [{"name": name, "shape": array.shape} for name, array in samples[0].items()]
    for index, sample in enumerate(samples):
        (folder / str(index)).mkdir(parents=True)
        (folder / f"{index}/input.json").write_text(json.dumps({"inputs": inputs}))
        for name, array in sample.items():
            np.savetxt(folder / f"{index}/{name}.txt", array.ravel(), "%.7g")
    settings = {"path": str(folder), "input_type": "sequence", "inputs": inputs, "batch_size": 1}
    settings |= {"used_sample_num": len(samples), "feature_quantize_method": method}
    source.with_name("settings.json").write_text(json.dumps(settings))
    # In this process it would leave the converter in a state in which that crashes.
    program = [sys.executable, "-c", "import sys, _tools; _tools.mnnquant(sys.argv)"]
    subprocess.run([*program, source, target, source.with_name("settings.json")], check=True)
    assert target.exists()
    return target


def run_mnn(
    model: Path, inputs: Mapping[str, np.ndarray], outputs: Sequence[str]
) -> list[np.ndarray]:
    """NC4HW4 goes in and comes out as NCHW."""
    expr = MNN.expr
    module = MNN.nn.load_module_from_file(
        str(model), list(inputs), list(outputs), precision_mode=expr.PrecisionMode.High
    )
    types = {"float32": expr.float, "int32": expr.int, "uint8": expr.uint8}
    given = []
    for array, declared in zip(inputs.values(), module.get_info()["inputs"], strict=True):
        order = expr.NHWC if declared.data_format == expr.NHWC else expr.NCHW
        variable = expr.const(
            np.ascontiguousarray(array), array.shape, order, types[array.dtype.name]
        )
        given.append(expr.convert(variable, declared.data_format))
    results = []
    for result in module.forward(given):
        plain = expr.convert(result, expr.NCHW) if result.data_format == expr.NC4HW4 else result
        results.append(np.array(plain.read()).reshape(plain.shape))
    assert len(results) == len(outputs)
    return results


def mnn_answer(case: Case, folder: Path) -> list[np.ndarray]:
    return run_mnn(write_net(case.net(), folder), case.arrays(), case.output_names())
