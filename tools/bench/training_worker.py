# SPDX-License-Identifier: MIT
"""Trains one net with one engine on a fixed batch, and prints its losses, times and memory."""

import argparse
import importlib
import json
import math
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from training_nets import TASKS, Task, Tensor

RATE, MOMENTUM = 0.001, 0.9
WARM_STEPS = 2

Array = NDArray[Any]
Step = Callable[[], float]


def first_weights(layer: int, shape: tuple[int, ...]) -> Array:
    """With the channels last."""
    weights = np.random.default_rng(layer).standard_normal(shape, np.float32)
    weights *= math.prod(shape[1:]) ** -0.5
    return weights


class TrigaLayers:
    def __init__(self, net: Any) -> None:
        self.net, self.count = net, 0

    def start(self, name: str) -> None:
        shape = self.net.find(f"{name}.weight").shape
        self.net.parameters[f"{name}.weight"] = first_weights(self.count, shape)
        self.count += 1

    def conv_norm(
        self, x: Tensor, channels: int, kernel: int, stride: int = 1, groups: int = 1
    ) -> Tensor:
        name = f"conv{self.count}"
        window = {"stride": stride, "padding": "same", "groups": groups}
        x = self.net.conv(name, x, channels, kernel, bias=False, **window)
        self.start(name)
        return self.net.batch_norm(f"{name}.norm", x)

    def add(self, x: Tensor, shortcut: Tensor) -> Tensor:
        return x + shortcut

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def relu6(self, x: Tensor) -> Tensor:
        return x.relu6()

    def max_pool(self, x: Tensor, kernel: int, stride: int, padding: int) -> Tensor:
        return self.net.max_pool(x, kernel, stride=stride, padding=padding)

    def global_pool(self, x: Tensor) -> Tensor:
        return self.net.global_pool(x)

    def flatten(self, x: Tensor) -> Tensor:
        return self.net.flatten(x)

    def linear(self, x: Tensor, channels: int) -> Tensor:
        name = f"linear{self.count}"
        x = self.net.linear(name, x, channels)
        self.start(name)
        self.net.parameters[f"{name}.bias"] = np.zeros(channels, np.float32)
        return x


def triga_step(train: Any, task: Task, images: Array, labels: Array, threads: int) -> Step:
    net = train.Net()
    logits = task.logits(TrigaLayers(net), net.input("image", images.shape))
    net.set_loss(net.cross_entropy(logits, net.input("label", labels.shape, labels.dtype)))
    momentum = MOMENTUM if task.optimiser == "sgd" else 0
    trainer = train.Trainer(net, task.optimiser, rate=RATE, momentum=momentum, threads=threads)
    return lambda: float(trainer.step(images, labels).loss)


class TorchLayers:
    """The first pass makes the modules, and later ones find them by their order."""

    def __init__(self, torch: Any, layout: Any) -> None:
        self.torch, self.nn, self.layout = torch, torch.nn, layout
        self.modules: list[Any] = []
        self.count = 0
        self.image: tuple[int, ...] = ()  # what was flattened last, if its channels came first

    def apply(self, x: Tensor, make: Callable[[], Any]) -> Tensor:
        if self.count == len(self.modules):
            self.modules.append(make())
        self.count += 1
        return self.modules[self.count - 1](x)

    def start(self, module: Any, shape: tuple[int, ...]) -> None:
        weights = self.torch.from_numpy(first_weights(self.count, shape)).movedim(-1, 1)
        module.weight.data.copy_(weights.reshape(module.weight.shape))

    def conv_norm(
        self, x: Tensor, channels: int, kernel: int, stride: int = 1, groups: int = 1
    ) -> Tensor:
        def make() -> Any:
            sizes = x.shape[1], channels, kernel, stride, kernel // 2
            conv = self.nn.Conv2d(*sizes, groups=groups, bias=False)
            self.start(conv, (channels, kernel, kernel, x.shape[1] // groups))
            pair = self.nn.Sequential(conv, self.nn.BatchNorm2d(channels))
            return pair.to(memory_format=self.layout)

        return self.apply(x, make)

    def add(self, x: Tensor, shortcut: Tensor) -> Tensor:
        return x.add_(shortcut)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()

    def relu6(self, x: Tensor) -> Tensor:
        return self.nn.functional.relu6(x, inplace=True)

    def max_pool(self, x: Tensor, kernel: int, stride: int, padding: int) -> Tensor:
        return self.nn.functional.max_pool2d(x, kernel, stride, padding)

    def global_pool(self, x: Tensor) -> Tensor:
        return self.nn.functional.adaptive_avg_pool2d(x, 1).flatten(1)

    def flatten(self, x: Tensor) -> Tensor:
        """In the order of memory, which costs nothing."""
        if self.layout == self.torch.channels_last:
            return x.movedim(1, -1).flatten(1)
        self.image = (*x.shape[2:], x.shape[1])
        return x.flatten(1)

    def linear(self, x: Tensor, channels: int) -> Tensor:
        def make() -> Any:
            module = self.nn.Linear(x.shape[1], channels)
            self.start(module, (channels, *(self.image or x.shape[1:])))
            module.bias.data.zero_()
            return module

        x, self.image = self.apply(x, make), ()
        return x


def torch_step(torch: Any, task: Task, images: Array, labels: Array, layout: str) -> Step:
    layers = TorchLayers(torch, getattr(torch, layout))
    x, targets = torch.from_numpy(images), torch.from_numpy(labels)
    if layout == "channels_last":
        x = x.movedim(-1, 1)
    with torch.no_grad():
        task.logits(layers, x[:2])
    parameters = torch.nn.ModuleList(layers.modules).parameters()
    if task.optimiser == "sgd":
        optimiser = torch.optim.SGD(parameters, RATE, MOMENTUM, fused=True)
    else:
        optimiser = torch.optim.Adam(parameters, RATE, fused=True)

    def step() -> float:
        layers.count = 0
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(task.logits(layers, x), targets)
        loss.backward()
        optimiser.step()
        return float(loss.item())

    return step


def status_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", choices=TASKS)
    parser.add_argument("--torch", choices=["channels_last", "contiguous_format"])
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch", type=int)
    options = parser.parse_args()
    task = TASKS[options.net]

    rng, batch = np.random.default_rng(1), options.batch or task.batch
    images = rng.standard_normal((batch, task.side, task.side, task.channels), np.float32)
    labels = rng.integers(task.classes, size=batch)
    engine = importlib.import_module("torch" if options.torch else "triga.train")
    if options.torch:
        importlib.import_module("torch._dynamo")  # which its optimisers would import later
        engine.set_num_threads(options.threads)
    if options.torch == "contiguous_format":
        images = np.ascontiguousarray(np.moveaxis(images, -1, 1))
    before = status_mib("VmRSS")
    if options.torch:
        step = torch_step(engine, task, images, labels, options.torch)
    else:
        step = triga_step(engine, task, images, labels, options.threads)
    losses, times = [step() for _ in range(WARM_STEPS)], []
    for _ in range(task.steps):
        start = time.perf_counter()
        step()
        times.append(1e3 * (time.perf_counter() - start))
    print(json.dumps({"losses": losses, "ms": times, "mib": status_mib("VmHWM") - before}))


if __name__ == "__main__":
    main()
