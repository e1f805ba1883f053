# SPDX-License-Identifier: MIT
"""Gets timm's ResNet-18, trained on ImageNet, from Hugging Face and writes it as ONNX.

Its input "image" is normalised RGB of Nx3x224x224; its output "probabilities" is Nx1000.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from onnx import helper, numpy_helper

WEIGHTS = ("timm/resnet18.a1_in1k", "model.safetensors")
LABELS = ("microsoft/resnet-50", "config.json")

Weights = dict[str, npt.NDArray[np.float32]]


def download(repository: str, name: str) -> bytes:
    cached = try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached).read_bytes()
    print(f"Downloading {name} of {repository} from Hugging Face", file=sys.stderr)
    try:
        return Path(hf_hub_download(repository, name)).read_bytes()
    except Exception as error:  # the client passes on those of its HTTP library too
        sys.exit(f"Could not download {name} of {repository}. Is the network up?\n{error}")


def read_safetensors(data: bytes) -> Weights:
    """The format is the length of a JSON table, the table, and the tensors that it locates."""
    start = 8 + int.from_bytes(data[:8], "little")
    weights = {}
    for name, entry in json.loads(data[8:start]).items():
        if entry.get("dtype") == "F32":
            begin, end = entry["data_offsets"]
            values = np.frombuffer(data[start + begin : start + end], "<f4")
            weights[name] = values.reshape(entry["shape"])
    return weights


class Exporter:
    """Adds nodes. Each is named after its layer in the checkpoint, and so is its result."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def node(self, kind: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def conv_norm(self, x: str, conv: str, norm: str, stride: int) -> str:
        size = self.weights[f"{conv}.weight"].shape[-1]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        x = self.node("Conv", conv, [x, f"{conv}.weight"], **window)
        terms = [f"{norm}.{term}" for term in ["weight", "bias", "running_mean", "running_var"]]
        return self.node("BatchNormalization", norm, [x, *terms], epsilon=1e-5)

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.conv_norm(x, f"{name}.conv1", f"{name}.bn1", stride)
        y = self.node("Relu", f"{name}.act1", [y])
        y = self.conv_norm(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.node("Relu", f"{name}.act2", [self.node("Add", f"{name}.add", [y, x])])

    def network(self, x: str) -> str:
        x = self.node("Relu", "act1", [self.conv_norm(x, "conv1", "bn1", 2)])
        x = self.node("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in range(1, 5):
            x = self.block(x, f"layer{stage}.0", 2 if stage > 1 else 1)
            x = self.block(x, f"layer{stage}.1", 1)
        x = self.node("Flatten", "flatten", [self.node("GlobalAveragePool", "global_pool", [x])])
        x = self.node("Gemm", "fc", [x, "fc.weight", "fc.bias"], transB=1)
        return self.node("Softmax", "probabilities", [x], axis=1)


def export(weights: Weights) -> onnx.ModelProto:
    exporter = Exporter(weights)
    output = exporter.network("image")
    graph = helper.make_graph(
        exporter.nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    return model


def write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".part")
    partial.write_bytes(data)
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the ONNX file to write")
    parser.add_argument("labels", type=Path, help="the file of class names to write")
    options = parser.parse_args()

    names = json.loads(download(*LABELS))["id2label"]
    model = export(read_safetensors(download(*WEIGHTS)))
    write_whole(options.labels, "".join(f"{names[str(i)]}\n" for i in range(len(names))).encode())
    write_whole(options.model, model.SerializeToString())


if __name__ == "__main__":
    main()
