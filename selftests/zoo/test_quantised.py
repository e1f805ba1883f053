# SPDX-License-Identifier: MIT
"""Quantised MNN and ncnn models beside those runtimes.

One step that rounds the other way changes many in the next layer, so two runs of a deep net in
integers drift apart. They must stay closer to each other than to the net in float.
"""

from collections import Counter

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from PIL import Image

import mnn_int8_cases
import mnn_runtime
import ncnn_int8_cases
import ncnn_runtime
from answers import arithmetic_of, compute
from harness import SHARED, assert_close, peer
from mnn_files import write_net

OUTPUTS = ["scores", "boxes"]
needs_shared = pytest.mark.skipif(not SHARED, reason="TRIGA_SHARED is not set")


def photo(name):
    pixels = np.float32(Image.open(SHARED / "images" / name).convert("RGB").resize((320, 240)))
    return {"input": np.ascontiguousarray((pixels.transpose(2, 0, 1)[None] - 127) / 128)}


def photos():
    return [photo(name) for name in ["astronaut.png", "camera.png", "chelsea.png", "coffee.png"]]


def check_detector(path, runtime):
    inputs, source = photo("astronaut.png"), SHARED / "models/onnx/ultraface_rfb320.onnx"
    ours = sorted(compute(path, inputs), key=np.size)
    theirs = runtime(path, inputs, OUTPUTS)
    (real,) = peer(source).run(["scores"], inputs)
    drift, loss = (np.abs(other - theirs[0]).mean() for other in (ours[0], real))
    print(f"mean difference of the scores: {drift:.2g} to Triga, {loss:.2g} to float")
    assert drift < loss
    face = theirs[0][0, :, 1].argmax()
    assert ours[0][0, face, 1] > 0.9
    np.testing.assert_allclose(ours[1][0, face], theirs[1][0, face], 0, 0.05 * np.abs(theirs[1][0, face]).max())
    types = Counter(arithmetic_of(path))
    print(dict(types))
    assert types["integer_conv"] == 52
    assert not {"conv", "scaled_conv"} & set(types)
    return types


@pytest.mark.parametrize("net", mnn_int8_cases.CASES, ids=mnn_int8_cases.Net.title)
def test_small_mnn_net(net, tmp_path):
    got = compute(write_net(net.net(), tmp_path), net.arrays())
    assert_close(got, mnn_runtime.mnn_answer(net, tmp_path), net.tolerance)


@pytest.mark.parametrize("net", ncnn_int8_cases.CASES, ids=ncnn_int8_cases.Net.title)
def test_small_ncnn_net(net, tmp_path):
    expected = ncnn_runtime.ncnn_answer(net, tmp_path)
    assert_close(compute(net.write(tmp_path), net.arrays()), expected, net.tolerance)


@needs_shared
@pytest.mark.parametrize("method", ["KL", "ADMM", "EMA"])
def test_detector_after_mnns_quantiser(method, tmp_path):
    source = mnn_runtime.from_onnx(onnx.load(SHARED / "models/onnx/ultraface_rfb320.onnx"), tmp_path)
    check_detector(mnn_runtime.quantised(source, photos(), method), mnn_runtime.run_mnn)


class Photos(quantization.CalibrationDataReader):
    def __init__(self):
        self.rest = iter(photos())

    def get_next(self):
        return next(self.rest, None)


@needs_shared
@pytest.mark.parametrize("per_channel", [False, True])
def test_detector_that_mnn_converted_from_quantised_onnx(per_channel, tmp_path):
    model = onnx.load(SHARED / "models/onnx/ultraface_rfb320.onnx")
    model = onnx.version_converter.convert_version(model, 13)
    quantization.quantize_static(model, tmp_path / "qdq.onnx", Photos(), per_channel=per_channel)
    path = mnn_runtime.from_onnx(onnx.load(tmp_path / "qdq.onnx"), tmp_path)
    check_detector(path, mnn_runtime.run_mnn)


@needs_shared
def test_detector_in_ncnns_int8(tmp_path):
    path = ncnn_runtime.quantised(SHARED / "models/ncnn/ultraface_rfb320.param", photos(), tmp_path)
    # Only the sum of two branches is rounded apart from a product.
    assert check_detector(path, ncnn_runtime.run_ncnn)["quantise"] == 1
