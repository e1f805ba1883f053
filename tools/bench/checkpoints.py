# SPDX-License-Identifier: MIT
"""ViT and DETR as ONNX graphs, with the weights of their checkpoints, batch norm folded."""

import numpy as np
import onnx

from engines import Array
from nets import Net

BACKBONE = "model.backbone.conv_encoder.model"


class Checkpoint(Net):
    """Takes layers by the names that they have in the checkpoint."""

    def __init__(self, tensors: dict[str, Array], *shape: int) -> None:
        super().__init__(*shape)
        self.tensors = tensors

    def terms(self, name: str) -> tuple[Array, Array]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def dense(self, x: str, name: str) -> str:
        weights, bias = self.terms(name)
        return self.op("Add", self.op("MatMul", x, self.const(weights.T)), self.const(bias))

    def norm(self, x: str, name: str, epsilon: float = 1e-5) -> str:
        terms = map(self.const, self.terms(name))
        return self.op("LayerNormalization", x, *terms, axis=-1, epsilon=epsilon)

    def conv_norm(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        weights, (gain, bias) = self.tensors[f"{conv}.weight"], self.terms(norm)
        gain = gain / np.sqrt(self.tensors[f"{norm}.running_var"] + 1e-5)
        bias = bias - gain * self.tensors[f"{norm}.running_mean"]
        pad = weights.shape[-1] // 2
        return self.conv_with(x, weights * gain[:, None, None, None], bias, stride, pad)

    def tokens(self, image: str, count: int, width: int) -> str:
        pixels = self.op("Transpose", image, perm=[0, 2, 3, 1])
        return self.op("Reshape", pixels, self.ints(1, count, width))


def vit(tensors: dict[str, Array]) -> onnx.ModelProto:
    """ViT-B/16, which classifies."""
    net, epsilon = Checkpoint(tensors, 1, 3, 224, 224), 1e-12
    patches = net.conv_with("x", *net.terms("vit.embeddings.patch_embeddings.projection"), 16)
    first = net.const(tensors["vit.embeddings.cls_token"])
    x = net.op("Concat", first, net.tokens(patches, 196, 768), axis=1)
    x = net.op("Add", x, net.const(tensors["vit.embeddings.position_embeddings"]))
    for layer in (f"vit.encoder.layer.{index}" for index in range(12)):
        y = net.norm(x, f"{layer}.layernorm_before", epsilon)
        parts = (f"{layer}.attention.attention.{part}" for part in ("query", "key", "value"))
        y = net.attend([net.dense(y, part) for part in parts], 768, 12)
        x = net.op("Add", net.dense(y, f"{layer}.attention.output.dense"), x)
        y = net.norm(x, f"{layer}.layernorm_after", epsilon)
        y = net.gelu(net.dense(y, f"{layer}.intermediate.dense"))
        x = net.op("Add", net.dense(y, f"{layer}.output.dense"), x)
    x = net.op("Slice", net.norm(x, "vit.layernorm", epsilon), *map(net.ints, (0, 1, 1)))
    return net.finish(net.dense(x, "classifier"))


def detr_backbone(net: Checkpoint) -> str:
    x = net.op("Relu", net.conv_norm("x", f"{BACKBONE}.conv1", f"{BACKBONE}.bn1", 2))
    x = net.max_pool(x, 3, 2, 1)
    for stage, depth in enumerate([3, 4, 6, 3], 1):
        for block in range(depth):
            name, stride = f"{BACKBONE}.layer{stage}.{block}", 2 if stage > 1 and not block else 1
            y = net.op("Relu", net.conv_norm(x, f"{name}.conv1", f"{name}.bn1"))
            y = net.op("Relu", net.conv_norm(y, f"{name}.conv2", f"{name}.bn2", stride))
            y = net.conv_norm(y, f"{name}.conv3", f"{name}.bn3")
            if not block:
                x = net.conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = net.op("Relu", net.op("Add", y, x))
    return net.conv_with(x, *net.terms("model.input_projection"))


def sine_positions(rows: int, columns: int) -> Array:
    """For each pixel, 64 pairs of a sine and a cosine of its row, and then 64 of its column."""
    turns = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    angles = 2 * np.pi * turns[..., None] / 10000 ** (np.arange(64) / 64)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(1, -1, 256)


def detr(tensors: dict[str, Array], height: int = 480, width: int = 640) -> onnx.ModelProto:
    """DETR on ResNet-50, which gives the classes and boxes of 100 objects."""
    net, grid = Checkpoint(tensors, 1, 3, height, width), (height // 32, width // 32)

    def attention(x: str, name: str, query: str, key: str, value: str) -> str:
        sources = {"q": query, "k": key, "v": value}
        projections = [net.dense(y, f"{name}.{part}_proj") for part, y in sources.items()]
        y = net.dense(net.attend(projections, 256, 8), f"{name}.out_proj")
        return net.norm(net.op("Add", y, x), f"{name}_layer_norm")

    def feed_forward(x: str, layer: str) -> str:
        y = net.dense(net.op("Relu", net.dense(x, f"{layer}.fc1")), f"{layer}.fc2")
        return net.norm(net.op("Add", y, x), f"{layer}.final_layer_norm")

    x = net.tokens(detr_backbone(net), grid[0] * grid[1], 256)
    positions = net.const(sine_positions(*grid))
    for layer in (f"model.encoder.layers.{index}" for index in range(6)):
        placed = net.op("Add", x, positions)
        x = feed_forward(attention(x, f"{layer}.self_attn", placed, placed, x), layer)

    memory, keys = x, net.op("Add", x, positions)
    queries = net.const(tensors["model.query_position_embeddings.weight"][None])
    x = net.const(np.zeros((1, 100, 256)))
    for layer in (f"model.decoder.layers.{index}" for index in range(6)):
        placed = net.op("Add", x, queries)
        x = attention(x, f"{layer}.self_attn", placed, placed, x)
        x = attention(x, f"{layer}.encoder_attn", net.op("Add", x, queries), keys, memory)
        x = feed_forward(x, layer)
    x = net.norm(x, "model.decoder.layernorm")
    classes = net.dense(x, "class_labels_classifier")
    for index, activation in enumerate(["Relu", "Relu", "Sigmoid"]):
        x = net.op(activation, net.dense(x, f"bbox_predictor.layers.{index}"))
    return net.finish(classes, x)
