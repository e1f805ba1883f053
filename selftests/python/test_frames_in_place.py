# SPDX-License-Identifier: MIT
"""Attached preprocessing on a GPU, which must read a frame with padded rows where it lies."""

import logging
import os

import numpy as np
import onnx.parser
import pytest

from triga import Image, InferenceSession, Matrix, Model, Plane, Preprocess

NET = """<ir_version: 8, opset_import: ["": 17]>
g (float[1, 3, 16, 24] x) => (float[1, 3, 16, 24] y) {y = Relu(x)}"""
WIDTH, HEIGHT = 100, 64


@pytest.mark.parametrize(
    "how",
    [Preprocess(fit="letterbox"), Preprocess(warp=Matrix().scale(0.3).rotate(20), fill=9)],
    ids=["letterbox", "warp"],
)
@pytest.mark.parametrize(
    ("format", "stride", "planes"), [("nv12", 128, ["x.y", "x.uv"]), ("rgb", 320, ["x.pixels"])]
)
def test_vulkan_reads_the_frame_in_place(how, format, stride, planes, caplog):
    with open(os.memfd_create("frame"), "wb", buffering=0) as file:
        file.write(np.random.default_rng(1).bytes(stride * HEIGHT * 3 // 2))
        frame = Image.from_dmabuf(Plane(file, 0, stride), format, WIDTH, HEIGHT)
    model = Model(onnx.parser.parse_model(NET).SerializeToString()).attach(frame, how)
    with caplog.at_level(logging.INFO, "triga"):
        session = InferenceSession(model, providers=["vulkan"], strict=True)
        (got,) = session.run(None, {"x": frame})
    expected = frame.to_array(how, size=(24, 16), layout="nchw", dtype=np.float32)
    np.testing.assert_allclose(got, expected, atol=1e-3)
    for plane in planes:
        assert f'"{plane}" in a dma-buf is used in place' in caplog.text
