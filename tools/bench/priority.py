# SPDX-License-Identifier: MIT
"""Writes the two models of priority.sh into a folder."""

import sys
from pathlib import Path

import onnx

from nets import NETS, Net


def small() -> onnx.ModelProto:
    net = Net(1, 3, 32, 32)
    x = "x"
    for channels in (16, 32, 64):
        x = net.conv(x, channels, 3, stride=2)
    return net.finish(x)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(NETS["resnet50"](), folder / "resnet50.onnx")
    onnx.save(small(), folder / "small.onnx")


if __name__ == "__main__":
    main()
