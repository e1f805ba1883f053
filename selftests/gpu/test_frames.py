# SPDX-License-Identifier: MIT
"""Attached preprocessing, all of it on the GPU. selftests/image holds the CPU's to a reference."""

from pathlib import Path

import numpy as np
import onnx.parser
import pytest

from triga_command import outputs

CASES = [
    (
        "float[1, 3, 12, 12]",
        33 * 17 + 34 * 9,
        "nv21:33x17:bt709 --fit letterbox --fill 1,2,3 --std 2",
    ),
    ("uint8[1, 9, 7, 3]", 68 * 17, "yuyv:33x17 --rotate 90 --crop 30x15+3+1 --sampling cubic"),
]


@pytest.mark.quick_on("vulkan")
@pytest.mark.parametrize(("tensor", "size", "flags"), CASES, ids=["nv21", "yuyv"])
def test_agrees_with_the_cpu(device, tensor, size, flags):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    text = f"{header} g ({tensor} x) => ({tensor} y) {{y = Identity(x)}}"
    onnx.save(onnx.parser.parse_model(text), "net.onnx")
    Path("frame").write_bytes(np.random.default_rng(1).bytes(size))
    run = ["net.onnx", "-i", "frame", "--frame", *flags.split(), "--strict", "--devices"]
    (got,), (expected,) = outputs(*run, device), outputs(*run, "cpu")
    assert np.ptp(expected) > 50
    np.testing.assert_allclose(got.astype(float), expected, atol=1 if "uint8" in tensor else 1e-3)
