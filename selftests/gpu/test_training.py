# SPDX-License-Identifier: MIT
"""Training steps on Vulkan against the CPU's. As a program, it makes the former, to be traced."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from op_models import SMALL_TILE
from small_nets import NETS
from triga import train
from triga_command import succeed

STEPS = 2  # the second shows that the device gets the new weights
# Gradients of picked elements, and the comparisons of indices for those and for the accuracy.
LEFT_TO_THE_CPU = {"scatter", "pool_indices", "equal", "less"}


def steps(kind, device):
    build, batches = NETS[kind]
    net, found = build(), {}
    with train.Trainer(net, rate=0.1, devices=device) as trainer:
        for step, batch in enumerate(batches(STEPS, size=4)):
            found[f"loss {step}"] = trainer.step(*batch).loss
            gradients = trainer.get_gradients()
            assert gradients.keys() == net.parameters.keys() - net.parameters.statistics
            found |= {f"gradient {step} of {name}": x for name, x in gradients.items()}
    return found | dict(net.parameters)


def types_by_device(trace):
    events = json.loads(trace.read_text())["traceEvents"]
    tracks = {x["tid"]: x["args"]["name"] for x in events if x["name"] == "thread_name"}
    types = {"cpu": set(), "vulkan": set()}
    for op in (event for event in events if event.get("cat") == "op"):
        types[tracks[op["tid"]].split()[-1]].add(op["args"]["type"])
    return types


@pytest.mark.parametrize(
    ("kind", "products"),
    [("convolutional", {"conv", "deconv", "matmul"}), ("transformer", {"matmul"})],
)
def test_steps_agree(kind, products):
    env = {"PYTHONPATH": ":".join(sys.path), "TRIGA_GPU_TILE": SMALL_TILE}
    program = [sys.executable, "-B", __file__, kind]
    succeed("trace", "--each-op", "-o", "trace.json", "--", *program, env=env)
    got, expected = np.load("steps.npz"), steps(kind, "cpu")
    assert set(got) == set(expected)
    for name, array in expected.items():
        assert_allclose(got[name], array, 1e-4, 2e-6, err_msg=name)
    types = types_by_device(Path("trace.json"))
    assert types["vulkan"] >= products and types["cpu"] <= LEFT_TO_THE_CPU


if __name__ == "__main__":
    np.savez("steps.npz", **steps(sys.argv[1], "vulkan"))
