# SPDX-License-Identifier: MIT
"""ncnn's converter, and ncnn itself at float32."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import ncnn
import numpy as np
import onnx

from ncnn_files import Case, padded, scales
from ncnn_int8_cases import BYTES
from store import HERE

sys.path.append(str(HERE.parents[1] / "tools/bench"))
from pnnx_program import pnnx


def from_onnx(model: onnx.ModelProto, folder: Path, *flags: str) -> Path:
    """The inputs become in0, in1 and so on, and the outputs out0."""
    onnx.save(model, folder / "model.onnx")
    subprocess.run([pnnx(), "model.onnx", *flags], cwd=folder, check=True)
    for file in folder.iterdir():
        if not file.name.startswith("model.ncnn."):
            file.unlink()
    return folder / "model.ncnn.param"


def run_ncnn(
    param: Path, inputs: Mapping[str, np.ndarray], outputs: Sequence[str]
) -> list[np.ndarray]:
    """Inputs and results have the leading axis."""
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_vulkan_compute = False
    for kind in ["fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"]:
        setattr(net.opt, f"use_{kind}", False)
    assert net.load_param(str(param)) == 0
    assert net.load_model(str(param.with_suffix(".bin"))) == 0
    arrays = {name: np.ascontiguousarray(array[0]) for name, array in inputs.items()}
    results = []
    with net.create_extractor() as extractor:
        for name, array in arrays.items():
            extractor.input(name, ncnn.Mat(array).clone())
        for name in outputs:
            status, blob = extractor.extract(name)
            assert status == 0
            results.append(np.array(blob)[None])
    return results


def quantised(source: Path, samples: Sequence[Mapping[str, np.ndarray]], folder: Path) -> Path:
    """A net whose only weights are the floats of convolutions with biases, with int8 scales.

    The wheel lacks ncnn2table and ncnn2int8. The scales are those of the largest magnitudes.
    """
    lines = [line.split() for line in source.read_text().splitlines()]
    layers = [words for words in lines if words[0].startswith("Convolution")]
    blobs = [run_ncnn(source, sample, [words[4] for words in layers]) for sample in samples]
    rest, parts = np.fromfile(source.with_suffix(".bin"), np.float32), []
    for index, words in enumerate(layers):
        params = dict(word.split("=") for word in words[6:])
        outputs, count = int(params["0"]), int(params["6"])
        _, weights, bias, rest = np.split(rest, np.cumsum([1, count, outputs]))
        weights = weights.reshape(outputs, -1)
        factors = 127 / np.abs(weights).max(1).clip(1e-30)
        steps = np.round(weights * factors[:, None]).astype(np.int8)
        peak = max(np.abs(sample[index]).max() for sample in blobs)
        parts += [BYTES, padded(steps.tobytes()), scales(*bias, *factors, 127 / peak)]
        words.append("8=1" if "7" in params else "8=2")
    (folder / "int8.bin").write_bytes(b"".join(parts))
    (folder / "int8.param").write_text("".join(" ".join(words) + "\n" for words in lines))
    return folder / "int8.param"


def ncnn_answer(case: Case, folder: Path) -> list[np.ndarray]:
    return run_ncnn(case.write(folder), case.arrays(), case.output_names())
