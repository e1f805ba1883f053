# SPDX-License-Identifier: MIT
"""The nets of the training benchmark, written once over the layers of either engine."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

from nets import MOBILE_STAGES

Tensor = Any


class Layers(Protocol):
    def conv_norm(
        self, x: Tensor, channels: int, kernel: int, stride: int = 1, groups: int = 1
    ) -> Tensor:
        """A padded convolution without a bias, and a batch norm."""

    def add(self, x: Tensor, shortcut: Tensor) -> Tensor: ...
    def relu(self, x: Tensor) -> Tensor: ...
    def relu6(self, x: Tensor) -> Tensor: ...
    def max_pool(self, x: Tensor, kernel: int, stride: int, padding: int) -> Tensor: ...
    def global_pool(self, x: Tensor) -> Tensor: ...
    def flatten(self, x: Tensor) -> Tensor: ...
    def linear(self, x: Tensor, channels: int) -> Tensor: ...


def fashion(layers: Layers, x: Tensor) -> Tensor:
    """That of tools/examples/train_fashion.c."""
    for channels in (16, 32):
        x = layers.max_pool(layers.relu(layers.conv_norm(x, channels, 3)), 2, 2, 0)
    return layers.relu(layers.linear(layers.flatten(x), 128))


def resnet18(layers: Layers, x: Tensor) -> Tensor:
    x = layers.max_pool(layers.relu(layers.conv_norm(x, 64, 7, 2)), 3, 2, 1)
    for channels, first_stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        for stride in (first_stride, 1):
            y = layers.conv_norm(layers.relu(layers.conv_norm(x, channels, 3, stride)), channels, 3)
            shortcut = x if stride == 1 else layers.conv_norm(x, channels, 1, stride)
            x = layers.relu(layers.add(y, shortcut))
    return layers.global_pool(x)


def mobilenet_v2(layers: Layers, x: Tensor) -> Tensor:
    """Without the dropout before its head, so that the engines' losses can be compared."""
    width = 32
    x = layers.relu6(layers.conv_norm(x, width, 3, 2))
    for expansion, channels, blocks, stride in MOBILE_STAGES:
        for block in range(blocks):
            inner = expansion * width
            y = x if expansion == 1 else layers.relu6(layers.conv_norm(x, inner, 1))
            y = layers.relu6(layers.conv_norm(y, inner, 3, 1 if block else stride, inner))
            y = layers.conv_norm(y, channels, 1)
            x, width = layers.add(y, x) if block else y, channels
    return layers.global_pool(layers.relu6(layers.conv_norm(x, 1280, 1)))


class Task(NamedTuple):
    features: Callable[[Layers, Tensor], Tensor]
    batch: int
    side: int
    channels: int
    classes: int
    optimiser: Literal["sgd", "adam"]
    steps: int  # that a round times

    def logits(self, layers: Layers, x: Tensor) -> Tensor:
        return layers.linear(self.features(layers, x), self.classes)


TASKS = {
    "fashion": Task(fashion, 64, 28, 1, 10, "adam", 200),
    "resnet18": Task(resnet18, 32, 224, 3, 1000, "sgd", 5),
    "mobilenet_v2": Task(mobilenet_v2, 32, 224, 3, 1000, "sgd", 5),
}
