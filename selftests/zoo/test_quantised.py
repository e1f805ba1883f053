# SPDX-License-Identifier: MIT
"""Quantised MNN and ncnn models beside those runtimes.

One step that rounds the other way changes many in the next layer, so two runs of a deep net in
integers drift apart. They must stay closer to each other than to the net in float.
"""

from collections import Counter

import numpy as np
import onnx
import pytest
from PIL import Image

import mnn_int8_cases
import mnn_runtime
import ncnn_int8_cases
import ncnn_runtime
from answers import arithmetic_of, compute
from harness import SHARED, assert_close
from mnn_files import write_net

OUTPUTS = ["scores", "boxes"]
needs_shared = pytest.mark.skipif(not SHARED, reason="TRIGA_SHARED is not set")


def photo(name):
    pixels = np.float32(Image.open(SHARED / "images" / name).convert("RGB").resize((320, 240)))
    return {"input": np.ascontiguousarray((pixels.transpose(2, 0, 1)[None] - 127) / 128)}


def photos():
    return [photo(name) for name in ["astronaut.png", "camera.png", "chelsea.png", "coffee.png"]]


def check_detector(source, path, runtime, runtime_is_right=True):
    """Gives how many planned nodes have each type."""
    inputs = photo("astronaut.png")
    ours = sorted(compute(path, inputs), key=np.size)
    theirs, real = (runtime(model, inputs, OUTPUTS) for model in (path, source))
    for our, their, exact in zip(ours, theirs, real, strict=True):
        drift, our_loss, their_loss = (
            np.abs(a - b).mean() for a, b in [(our, their), (our, exact), (their, exact)]
        )
        print(f"drift {drift:.2g}, our loss {our_loss:.2g}, their loss {their_loss:.2g}")
        assert our_loss < 1.2 * their_loss
        assert drift < their_loss or not runtime_is_right
    assert ours[0][0, real[0][0, :, 1].argmax(), 1] > 0.9
    types = Counter(arithmetic_of(path, "--shape", "input=1x3x240x320"))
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
    source = mnn_runtime.from_onnx(
        onnx.load(SHARED / "models/onnx/ultraface_rfb320.onnx"), tmp_path
    )
    path = mnn_runtime.quantised(source, photos(), method)
    # EMA gives zero points, with which MNN 3.6 gets the ReLU of a sum wrong.
    types = check_detector(source, path, mnn_runtime.run_mnn, method != "EMA")
    # Only a softmax is rounded apart from the op before it.
    assert types["quantise"] <= 1


@needs_shared
def test_detector_in_ncnns_int8(tmp_path):
    source = SHARED / "models/ncnn/ultraface_rfb320.param"
    path = ncnn_runtime.quantised(source, photos(), tmp_path)
    check_detector(source, path, ncnn_runtime.run_ncnn)
