# SPDX-License-Identifier: MIT
"""Trains a small MobileNet on Fashion-MNIST and writes it as ONNX: train_fashion.py DATA FILE.

It runs in the environment of torch.txt, and takes about three minutes on one core.
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

import fashion

EPOCHS, BATCH = 3, 100


def unit(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU6()]


def separable(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return unit(inputs, inputs, 3, stride, inputs) + unit(inputs, outputs, 1)


class InvertedResidual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        wide = 3 * channels
        super().__init__(*unit(channels, wide, 1), *separable(wide, channels, 1)[:-1])

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def mobilenet() -> nn.Module:
    return nn.Sequential(
        *unit(1, 16, 3, 2),
        *separable(16, 32, 1),
        *separable(32, 32, 2)[:-1],
        InvertedResidual(32),
        *separable(32, 64, 2)[:-1],
        InvertedResidual(64),
        *separable(64, 384, 2),
        *separable(384, 512, 2),
        *unit(512, 512, 1),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, 10),
    )


def train(net: nn.Module, images: Tensor, labels: Tensor) -> None:
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.02, fused=True)
    steps = EPOCHS * len(images) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    for epoch in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            loss = nn.functional.cross_entropy(net(images[batch]), labels[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        print(f"Trained epoch {epoch + 1} of {EPOCHS}", file=sys.stderr)


def main() -> None:
    data, target = map(Path, sys.argv[1:])
    torch.manual_seed(0)
    torch.set_num_threads(1)
    images, labels = (
        torch.from_numpy(a[: fashion.VALIDATION]) for a in fashion.load(data, "train")
    )
    net = mobilenet().to(memory_format=torch.channels_last)
    train(net, images, labels)
    partial = target.with_suffix(".part")
    axes = {"image": {0: "batch"}, "scores": {0: "batch"}}
    names = {"input_names": ["image"], "output_names": ["scores"]}
    torch.onnx.export(net.eval(), (images[:1],), partial, dynamic_axes=axes, **names)
    partial.replace(target)


if __name__ == "__main__":
    main()
