# SPDX-License-Identifier: MIT
"""Makes small ONNX models, runs them with the triga command, and compares the results."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

BUILD = Path(os.environ.get("TRIGA_BUILD", "build")).absolute()
TRIGA = Path(os.environ.get("TRIGA", BUILD / "bin/triga")).absolute()
SHARED = Path(os.environ["TRIGA_SHARED"]) if os.environ.get("TRIGA_SHARED") else None
DEVICES = ["reference", "auto"]

Arrays = Mapping[str, np.ndarray]


def floats(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


def node(op: str, inputs: str, outputs: str = "y", **attributes: object) -> onnx.NodeProto:
    """Names are divided by spaces, and _ stands for an absent one."""
    lists = [["" if name == "_" else name for name in names.split()] for names in (inputs, outputs)]
    return helper.make_node(op, *lists, **attributes)


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Arrays,
    constants: Arrays | None = None,
    outputs: str = "y",
    opset: int = 17,
    dynamic: bool = False,
) -> onnx.ModelProto:
    """With `dynamic`, inputs declare only their ranks. Outputs declare nothing."""
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                [None] * array.ndim if dynamic else array.shape,
            )
            for name, array in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs.split()],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )
    versions = {node.domain: 1 for node in nodes if node.domain == "com.microsoft"}
    opsets = [helper.make_opsetid(*pair) for pair in {"": opset, **versions}.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def save(model: onnx.ModelProto | bytes, folder: Path) -> Path:
    path = folder / "model.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def triga(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [str(TRIGA), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)


def attempt(
    model: Path, inputs: Mapping[str, np.ndarray | Path], folder: Path, *flags: object
) -> subprocess.CompletedProcess[str]:
    """Runs the model, which leaves its outputs in `folder`/out."""
    arguments = []
    for index, (name, value) in enumerate(inputs.items()):
        path = value if isinstance(value, Path) else folder / f"input{index}.npy"
        if not isinstance(value, Path):
            np.save(path, value)
        arguments += ["-i", f"{name}={path}"]
    for stale in folder.glob("out/*"):
        stale.unlink()
    return triga("run", model, *arguments, "-o", folder / "out", *flags)


def run(
    model: Path, inputs: Mapping[str, np.ndarray | Path], folder: Path, *flags: object
) -> list[np.ndarray]:
    done = attempt(model, inputs, folder, *flags)
    assert done.returncode == 0, done.stderr
    files = sorted(folder.glob("out/*.npy"), key=lambda file: int(file.name.split("_")[0]))
    return [np.load(file) for file in files]


def refusal(model: Path) -> str:
    """The message with which the model is turned down, which must name its file."""
    done = triga("inspect", model)
    assert done.returncode == 1, done.stderr
    assert model.name in done.stderr
    return done.stderr


def peer(model: onnx.ModelProto | Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def assert_close(
    got: Iterable[np.ndarray],
    expected: Iterable[np.ndarray],
    tolerance: float = 2e-5,
    floor: float = 0,
) -> None:
    """Floats may differ by `tolerance` of an output's largest magnitude, or by `floor`."""
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind != "f":
            np.testing.assert_array_equal(ours, theirs)
            continue
        scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=1e-6))
        allowed = scale * max(tolerance, 4 * float(np.finfo(theirs.dtype).eps))
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), 0, max(allowed, floor))


def check(
    model: onnx.ModelProto,
    inputs: Arrays,
    folder: Path,
    expected: Sequence[np.ndarray] | None = None,
) -> None:
    """Holds every device to `expected`, which by default is what ONNX Runtime computes."""
    if expected is None:
        expected = peer(model).run(None, dict(inputs))
    for device in DEVICES:
        assert_close(run(save(model, folder), inputs, folder, "--devices", device), expected)
