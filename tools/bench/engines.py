# SPDX-License-Identifier: MIT
"""How each peer opens a model and runs it in float32 on the CPU."""

import importlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Runner = Callable[[list[Array]], list[Array]]


def open_onnxruntime(module: ModuleType, model: Path, threads: int, setting: str = "") -> Runner:
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = module.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def open_openvino(module: ModuleType, model: Path, threads: int, setting: str) -> Runner:
    config = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    compiled = module.Core().compile_model(str(model), "CPU", config)
    request = compiled.create_infer_request()
    return lambda inputs: list(request.infer(inputs, share_inputs=True).values())


def open_mnn(module: ModuleType, model: Path, threads: int, setting: str) -> Runner:
    """The names of its inputs and outputs, in their order, lie beside the model."""
    sources, results = json.loads(model.with_suffix(".json").read_text())
    interpreter = module.Interpreter(str(model))
    session = interpreter.createSession({"numThread": threads, "precision": setting})

    def on_host(tensor: Any, array: Array) -> Any:
        is_nhwc = tensor.getDimensionType() == module.Tensor_DimensionType_Tensorflow
        order = tensor.getDimensionType() if is_nhwc else module.Tensor_DimensionType_Caffe
        return module.Tensor(array.shape, module.Halide_Type_Float, array, order)

    def run(inputs: list[Array]) -> list[Array]:
        for name, array in zip(sources, inputs, strict=True):
            tensor = interpreter.getSessionInput(session, name)
            tensor.copyFrom(on_host(tensor, array))
        interpreter.runSession(session)
        outputs = []
        for name in results:
            tensor = interpreter.getSessionOutput(session, name)
            copy = on_host(tensor, np.empty(tensor.getShape(), np.float32))
            tensor.copyToHostTensor(copy)
            outputs.append(np.array(copy.getNumpyData()))
        return outputs

    return run


def open_ncnn(module: ModuleType, model: Path, threads: int, setting: str) -> Runner:
    """It has no batch axis. The setting names the kinds of convolution to do without."""
    net = module.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    narrow = ["fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"]
    for feature in [*narrow, *setting.split()]:
        setattr(net.opt, f"use_{feature}", False)
    if net.load_param(str(model)) or net.load_model(str(model.with_suffix(".bin"))):
        sys.exit("ncnn cannot load it")

    def run(inputs: list[Array]) -> list[Array]:
        with net.create_extractor() as extractor:
            for name, array in zip(net.input_names(), inputs, strict=True):
                extractor.input(name, module.Mat(array[0]).clone())
            return [np.array(extractor.extract(name)[1])[None] for name in net.output_names()]

    return run


def open_litert(module: ModuleType, model: Path, threads: int, setting: str) -> Runner:
    """With its default delegate, which is XNNPACK."""
    session = module.Interpreter(str(model), num_threads=threads)
    session.allocate_tensors()
    sources = [port["index"] for port in session.get_input_details()]
    results = [port["index"] for port in session.get_output_details()]

    def run(inputs: list[Array]) -> list[Array]:
        for index, array in zip(sources, inputs, strict=True):
            session.set_tensor(index, array)
        session.invoke()
        return [session.get_tensor(index) for index in results]

    return run


class Peer(NamedTuple):
    """`reads`: suffixes, of which a model in none is converted to the first."""

    module: str
    package: str
    open: Callable[[ModuleType, Path, int, str], Runner]
    reads: tuple[str, ...]
    settings: tuple[str, ...] = ("",)

    def load(self) -> ModuleType:
        # Without this module, OpenVINO reports its use to nobody.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        return importlib.import_module(self.module)


PEERS = {
    "onnxruntime": Peer("onnxruntime", "onnxruntime", open_onnxruntime, (".onnx",)),
    "openvino": Peer("openvino", "openvino", open_openvino, (".onnx", ".tflite", ".pb")),
    "mnn": Peer("MNN", "MNN", open_mnn, (".mnn",), ("normal", "high")),
    "ncnn": Peer("ncnn", "ncnn", open_ncnn, (".param",), ("", "winograd_convolution")),
    "litert": Peer("ai_edge_litert.interpreter", "ai-edge-litert", open_litert, (".tflite",)),
}
