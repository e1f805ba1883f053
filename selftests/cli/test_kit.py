# SPDX-License-Identifier: MIT
"""The plug-in kit, through two devices that convert nothing: 4-D NCHW, and 5-D NHWC with gaps."""

import os
from pathlib import Path

import numpy as np
import pytest

from command import assert_mentions, fail, floats, outputs, report, succeed
from kit_nets import RUN, Net, assert_agrees, chains, classifier, detector, plan

pytestmark = pytest.mark.usefixtures("kit")
both_devices = pytest.mark.parametrize("device", ["nchw", "nhwc"])
CONVERTED = """reshape transpose slice broadcast concat pad-constant gather-axis gather-elements add
    select reduce-sum reduce-argmax pool-max pool-mean matmul matmul-batched conv conv-depthwise
    conv-grouped deconv resize-linear softmax norm quantise dequantise lookup integer-add
    integer-pool-mean integer-matmul integer-conv graph graph-mixed fence-failing
    callbacks failure-index cache"""


@both_devices
def test_conforms(device):
    found = report("conform", device)
    assert found["conforms"]
    assert {check["name"] for check in found["checks"] if check["passed"]} >= set(CONVERTED.split())


@both_devices
@pytest.mark.parametrize("net", [detector, classifier])
def test_takes_a_whole_net(device, net):
    assert_agrees(net(), device, "--strict")


@both_devices
@pytest.mark.parametrize("seed", range(5))
def test_takes_random_ops_on_any_axes(device, seed):
    assert_agrees(chains(seed), device, "--strict")


@both_devices
def test_takes_upsampling_and_one_spatial_axis(device):
    net = Net([1, 3, 4, 5])
    x = net.conv("x", 3, 4, 3)
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    doubled = net.add("Resize", x, "", np.float32([1, 1, 2, 2]), **nearest)
    blended = net.add("Resize", x, "", np.float32([1, 1, 1.4, 2.5]), mode="linear")
    spread = net.add("ConvTranspose", x, net.noise(4, 3, 2, 3), strides=[2, 1], group=2)
    line = net.add("Reshape", x, [1, 4, 20])
    line = net.add("Conv", line, net.noise(2, 4, 3), strides=[2], pads=[2, 0], dilations=[2])
    line = net.add("AveragePool", line, kernel_shape=[3], pads=[0, 1])
    assert_agrees(net.write([doubled, blended, spread, line]), device, "--strict")


def test_drops_axes_of_length_one_to_fit_a_channel_shuffle():
    net = Net([1, 3, 4, 5])
    x = net.add("Reshape", net.conv("x", 3, 6), [1, 2, 3, 4, 5])
    x = net.add("Reshape", net.add("Transpose", x, perm=[0, 2, 1, 3, 4]), [1, 6, 4, 5])
    assert_agrees(net.write([net.conv(x, 6, 2)]), "nchw", "--strict")


def test_outputs_that_are_views_of_inputs_and_of_each_other():
    net = Net([2, 3, 4, 5])
    x = net.conv("x", 3, 6)
    perms = [[0, 2, 3, 1], [3, 2, 1, 0]]
    views = [net.add("Transpose", source, perm=perm) for source in ["x", x] for perm in perms]
    assert_agrees(net.write([x, *views]), "nchw", "--strict")


def test_a_channels_first_net_needs_no_transpose_on_the_device(kit):
    kit("transpose,reshape")
    net = Net([1, 3, 8, 8])
    x = net.conv("x", 3, 4, 3)
    x = net.add("Softmax", net.add("Concat", x, net.separable(x, 4, 2), axis=1), axis=1)
    assert_agrees(net.write([x]), "nchw", "--strict")
    assert len(report("plan", "net.onnx", "--devices", "nchw")["jobs"]) == 1


@pytest.mark.parametrize("lacks", ["transpose", "other-axes", "transpose,other-axes"])
def test_finds_a_way_round_what_the_device_lacks(kit, lacks):
    kit(lacks)
    assert_agrees(detector(), "nchw", "--strict")
    assert [step["type"] for step in plan("net.onnx", "nchw")].count("softmax") == 1
    assert_agrees(chains(7), "nchw", "--strict")


def test_declines_with_a_reason():
    net = Net([2, 3, 4, 5, 6])
    model = net.write([net.add("CumSum", net.add("Relu", "x"), 1)])
    assert_mentions(
        succeed("plan", model, "--devices", "nchw"),
        "it needs 5 axes, and the device has 4",
        "this cumulate has no form in the device's layout",
    )
    assert_agrees(model, "nchw")


@pytest.mark.parametrize(
    ("lacks", "message"),
    [
        ("rank", "device-nchw.so cannot be loaded: the kit's driver: its rank must be 4 or 5"),
        ("layout", "the channels are not on the declared axis"),
        ("alignment", "a buffer is not aligned to 256 bytes"),
    ],
)
def test_the_device_fails_unless_it_declares_its_form(kit, lacks, message):
    kit(lacks)
    assert message in fail("run", detector(), *RUN, "nchw", "--strict")


def test_what_was_saved_for_another_form_is_not_loaded(kit):
    """The softmax gets other axes, though the device's version is the same."""
    net = Net([1, 3, 4, 4])
    model = net.write([net.add("Softmax", net.conv("x", 3, 4), axis=3)])
    assert_agrees(model, "nchw", "--strict")
    kit("other-axes")
    assert_agrees(model, "nchw", "--strict")


if os.environ.get("TRIGA_SHARED"):
    MODELS = Path(os.environ["TRIGA_SHARED"]).absolute() / "models/onnx"

    @pytest.mark.parametrize("name", ["ultraface_slim320", "ultraface_rfb320"])
    def test_ultraface(name):
        stored = np.load(MODELS / f"{name}.npz")
        floats("x.npy", stored["in:input"])
        scores, boxes = outputs(MODELS / f"{name}.onnx", *RUN, "nchw", "--strict")
        np.testing.assert_allclose(scores, stored["out:scores"], atol=1e-5)
        np.testing.assert_allclose(boxes, stored["out:boxes"], atol=1e-4)
