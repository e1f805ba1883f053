# SPDX-License-Identifier: MIT
"""Where the rounding of float32 shows: the pixels of a nearest resize, and tiny logarithms."""

import itertools

import numpy as np
import pytest

from answers import compute
from harness import DEVICES, assert_close, ints, make_model, node, peer, run, save
from library import infer, session_of
from tflite_files import Model, given, i32, options, result

GRIDS = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"
ROUNDINGS = "round_prefer_floor round_prefer_ceil floor ceil"
LENGTHS = [10, 14, 22, 26, 30]
SIZES = [ints(size) for size in (1, 3, 7, 22, 23, 37, 44, 46, 82, 94)]
SCALES = [np.float32([scale]) for scale in (0.6, 0.7, 1.1, 1.7, 3.3, 41)]


@pytest.mark.parametrize("grid", GRIDS.split())
@pytest.mark.parametrize("rounding", ROUNDINGS.split())
def test_nearest_pixels_are_onnx_runtimes(grid, rounding):
    form = {"coordinate_transformation_mode": grid, "nearest_mode": rounding}
    targets = {f"t{index}": target for index, target in enumerate(SIZES + SCALES)}
    nodes = [
        node("Resize", f"x _ {'_ ' * (target.dtype == np.int64)}{name}", f"y{name}", **form)
        for name, target in targets.items()
    ]
    outputs = " ".join(f"y{name}" for name in targets)
    model = make_model(nodes, {"x": np.float32([0])}, targets, outputs, 19, dynamic=True)
    theirs = peer(model)
    with session_of(model.SerializeToString()) as session:
        for length in LENGTHS:
            inputs = {"x": np.arange(length, dtype=np.float32)}
            assert_close(infer(session, inputs), theirs.run(None, inputs))


@pytest.mark.parametrize(("dtype", "pixel"), [(np.float32, 12), (np.int8, 13), (np.uint8, 13)])
def test_tflite_finds_the_pixels_of_bytes_in_fixed_point(dtype, pixel):
    """These are LiteRT's answers. In float32, 22 * (26 / 44) is just under 13."""
    model, x = Model(), np.arange(26, dtype=dtype).reshape(1, 26, 1, 1)
    model.main.give(
        *model.main.many(
            "RESIZE_NEAREST_NEIGHBOR",
            [given(x), i32([44, 1])],
            [result(dtype)],
            options("ResizeNearestNeighbor"),
            1,
        )
    )
    assert compute(bytes(model), model.main.feeds)[0][0, 22] == pixel


def test_nearest_pixels_of_upsample():
    x = np.arange(26 * 30, dtype=np.float32).reshape(1, 1, 26, 30)
    scales = {"s": np.float32([1, 1, 1.7, 1.1])}
    model = make_model([node("Upsample", "x s")], {"x": x}, scales, opset=9)
    assert_close(compute(model.SerializeToString(), {"x": x}), peer(model).run(None, {"x": x}))


@pytest.mark.parametrize(("classes", "axis"), list(itertools.product([3, 37], [1, 2])))
def test_log_softmax_is_accurate_near_zero(classes, axis, tmp_path):
    x = np.zeros((1, 4, classes), np.float32)
    x[0, :, -1] = [17, 25, 60, 20]
    x[0, 3, 0] = 20
    powers = np.exp(x.astype(float) - x[..., -1:])
    expected = x - x[..., -1:] - np.log1p(powers[..., :-1].sum(2, keepdims=True))
    inputs = {"x": x.swapaxes(2, axis).copy()}
    path = save(make_model([node("LogSoftmax", "x", axis=axis)], inputs), tmp_path)
    for device in DEVICES:
        (y,) = run(path, inputs, tmp_path, "--devices", device)
        np.testing.assert_allclose(y.swapaxes(2, axis), expected, 1e-5)
