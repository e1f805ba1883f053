# SPDX-License-Identifier: MIT
"""Training and fine-tuning, on any device.

    net = train.Net("resnet18.onnx", classes=3)
    net.set_loss(net.cross_entropy(net.outputs[0], net.input("label", (None,), "int32")))
    train.Trainer(net, "adam").fit(train.Loader(pictures, shuffle=True), epochs=5)
    net.export().save("tuned.triga")

One thread at a time may use a net with its trainers, or a loader. Another gets a BusyError.
"""

from ._dataset import Dataset, Field
from ._layers import Net
from ._loader import Loader, Position, Sample
from ._parameters import Parameters
from ._trainer import Metrics, Trainer, Update
from ._value import Value, concat, maximum, minimum, where

__all__ = [
    "Dataset",
    "Field",
    "Loader",
    "Metrics",
    "Net",
    "Parameters",
    "Position",
    "Sample",
    "Trainer",
    "Update",
    "Value",
    "concat",
    "maximum",
    "minimum",
    "where",
]

for _name in __all__:
    globals()[_name].__module__ = __name__
