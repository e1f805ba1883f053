# SPDX-License-Identifier: MIT
"""Compiling ahead of time for devices on the plug-in kit."""

import struct
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from command import assert_mentions, assert_same, fail, floats, outputs, report, succeed
from kit_nets import Net, chains, classifier, detector

both_devices = pytest.mark.parametrize("device", ["nchw", "nhwc"])


def views():
    net = Net([2, 3, 4, 5])
    x = net.conv("x", 3, 6)
    perms = [[0, 2, 3, 1], [3, 2, 1, 0]]
    return net.write([x, *(net.add("Transpose", y, perm=p) for y in ["x", x] for p in perms)])


def only_a_view():
    net = Net([2, 3, 4, 5])
    return net.write([net.add("Transpose", "x", perm=[0, 2, 3, 1])])


@both_devices
@pytest.mark.parametrize("net", [detector, classifier, views, only_a_view, lambda: chains(0)])
def test_a_net_runs_with_no_compiler(kit, device, net):
    model = net()
    kit("hardware")
    succeed("convert", model, "--devices", device, "--strict", "-o", "net.triga")
    kit("compiler")
    peer = onnxruntime.InferenceSession(model)
    x = np.random.default_rng(0).standard_normal(peer.get_inputs()[0].shape, np.float32)
    got = outputs("net.triga", "-i", floats("x.npy", x), "--devices", device, "--strict")
    for ours, theirs in zip(got, peer.run(None, {"x": x}), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max(), strict=True)


def test_the_drivers_check_decides(kit):
    succeed("convert", classifier(), "--devices", "nchw", "-o", "net.triga")
    kit("compiler,firmware")
    for step in report("plan", "net.triga", "--devices", "nchw", "--no-predict")["nodes"]:
        assert_mentions(step["reason"], "fallback", "the firmware is too old")


def rectifier_blob():
    """Returns it, and where its moves and the driver's own bytes start."""
    net = Net([6])
    succeed("convert", net.write([net.add("Relu", "x")]), "--devices=nchw", "--raw", "-o", "blob")
    data = Path("blob").read_bytes()
    (name_bytes,) = struct.unpack_from("<I", data, 36)
    moves = 40 + 2 * 80
    return bytearray(data), moves, -(-(moves + 2 * 136 + name_bytes) // 64) * 64


def test_a_blob_of_the_drivers_own_is_aligned_and_run(kit):
    data, _, own = rectifier_blob()
    Path("blob").write_bytes(data[own:])
    x = np.arange(-2, 4, dtype=np.float32)
    (got,) = outputs("blob", "--blob=nchw", "--devices=nchw", "-i", floats("x.npy", x))
    assert_same(got, np.maximum(x, 0))


def test_a_move_that_does_not_span_its_tensor_is_refused(kit):
    data, moves, _ = rectifier_blob()
    length = 8 + 8 * struct.unpack_from("<4q", data, moves + 8).index(6)
    sizes = [(length, 7), (length, 5), (length + 64, 2), (length + 64, 0)]
    for offset, number in (0, 1), (4, 1), *sizes, (136, 1), (140, 5):
        changed = data.copy()
        struct.pack_into("<I", changed, moves + offset, number)
        Path("blob").write_bytes(changed)
        assert "the program is damaged" in fail("plan", "blob", "--blob=nchw", "--devices=nchw")


def test_a_blob_that_ends_before_the_drivers_part_is_refused(kit):
    data, _, own = rectifier_blob()
    Path("blob").write_bytes(data[:own])
    assert "the device's part is missing" in fail("plan", "blob", "--blob=nchw", "--devices=nchw")
