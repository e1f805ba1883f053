# SPDX-License-Identifier: MIT
"""Caffe's layers and a whole SSD, beside OpenCV."""

import subprocess

import numpy as np
import pytest

from caffe_files import CASES, caffemodel, inputs_text, layer, save
from harness import assert_close, floats
from library import infer, session_of
from store import HERE, python_with

ABSENT = """ArgMax Axpy BatchReindex Bias Clip DepthwiseConvolution DummyData Embed Filter Im2col
LSTM Parameter RNN Reduction SPP Split Threshold Tile Upsample"""

# Forms that OpenCV refuses, or in which it ignores a field.
DEPARTURES = [
    "axis: -1 num_axes: 0",
    "beta: 2",
    "concat_dim",
    "k: 2",
    "kernel_h: 1 kernel_w: 1",
    "log_param",
    "order: 0 order: 3",
    "pad_w: 2 stride_h",
    "round_mode",
    "shrink_factor",
    "slice_dim",
    "transpose: true",
    "use_global_stats: false",
]


def is_comparable(case):
    """Detectors are tested whole. OpenCV reads no blobs of rank 0 or 5."""
    left_out = [*ABSENT.split(), "DetectionOutput", "PriorBox", *["Slice"] * (not case.fields)]
    return (
        case.kind not in left_out
        and not any(words in case.fields for words in DEPARTURES)
        and all(np.ndim(blob) not in (0, 5) for blob in case.blobs)
    )


@pytest.fixture(scope="module")
def both():
    python = python_with(HERE / "opencv.txt")

    def outputs(path, feeds):
        np.savez(path.with_name("inputs.npz"), **feeds)
        subprocess.run([python, "-B", HERE / "run_opencv.py", path], check=True)
        with session_of(path) as session, np.load(path.with_name("outputs.npz")) as theirs:
            return infer(session, feeds), list(theirs.values())

    return outputs


@pytest.mark.parametrize("case", [*filter(is_comparable, CASES)], ids=lambda case: case.kind)
def test_layer(case, both, tmp_path):
    ours, theirs = both(save(tmp_path, case.text, case.weights), case.feeds)
    # OpenCV gives a maximum's mask unasked.
    assert_close(ours, theirs[: len(ours)], 1e-4)


CLASSES, WIDTH = 5, 8


def detector(image, priors: str, shapes: int, detection: str, boxes: int) -> tuple[str, bytes]:
    """Three maps, each with `shapes` priors to a cell and `boxes` boxes to a prior."""
    text, blobs = [inputs_text({"x": image})], {}

    def add(kind, fields, bottoms, name, *weights):
        text.append(layer(kind, fields, bottoms, name, name))
        if weights:
            blobs[name] = weights
        return name

    def convolve(bottom, name, inputs, outputs):
        fields = f"convolution_param {{ num_output: {outputs} kernel_size: 3 pad: 1 }}"
        weights = floats(outputs, inputs, 3, 3, seed=len(text)) / np.float32(3 * inputs**0.5)
        return add("Convolution", fields, bottom, name, weights, floats(outputs) / 4)

    last = "x"
    for level in range(3):
        last = convolve(last, f"conv{level}", WIDTH if level else 3, WIDTH)
        last = add("ReLU", "", last, f"relu{level}")
        last = add(
            "Pooling", "pooling_param { pool: MAX kernel_size: 3 stride: 2 }", last, f"pool{level}"
        )
        fields = "norm_param { across_spatial: false channel_shared: false }"
        source = add("Normalize", fields, last, f"norm{level}", floats(WIDTH) + 4)
        for head, count in ("offsets", 4 * boxes), ("scores", CLASSES):
            top = convolve(source, f"{head}_map{level}", WIDTH, shapes * count)
            top = add("Permute", "permute_param { order: [0, 2, 3, 1] }", top, f"{top}_last")
            add("Flatten", "flatten_param { axis: 1 }", top, f"{head}{level}")
        fields = f"min_size: {9 << level} {priors} variance: [0.1, 0.1, 0.2, 0.2]"
        add("PriorBox", f"prior_box_param {{ {fields} }}", f"{source} x", f"priors{level}")
    for head, axis in ("offsets", 1), ("scores", 1), ("priors", 2):
        add("Concat", f"concat_param {{ axis: {axis} }}", f"{head}0 {head}1 {head}2", head)
    add("Reshape", f"reshape_param {{ shape {{ dim: [0, -1, {CLASSES}] }} }}", "scores", "rows")
    add("Softmax", "softmax_param { axis: 2 }", "rows", "shares")
    add("Flatten", "flatten_param { axis: 1 }", "shares", "flat")
    fields = f"num_classes: {CLASSES} {detection} share_location: {str(boxes == 1).lower()}"
    fields += " confidence_threshold: 0.3 nms_param { nms_threshold: 0.45 top_k: 60 }"
    add("DetectionOutput", f"detection_output_param {{ {fields} }}", "offsets flat priors", "y")
    return "".join(text), caffemodel(blobs)


USUAL = "code_type: CENTER_SIZE background_label_id: 0 keep_top_k: 50"
DETECTORS = {
    "usual": (
        1,
        "max_size: 40 aspect_ratio: 2 aspect_ratio: 3 flip: true clip: false",
        6,
        USUAL,
        1,
    ),
    "batch": (2, "aspect_ratio: 2 flip: false clip: true step: 4 offset: 0.25", 2, USUAL, 1),
    "clipped": (1, "aspect_ratio: 2 flip: true clip: false", 3, USUAL + " clip: true", 1),
    "corners": (1, "clip: false", 1, "code_type: CORNER background_label_id: 2 keep_top_k: 900", 1),
    "per class": (1, "clip: false", 1, USUAL, CLASSES),
}


@pytest.mark.parametrize("name", DETECTORS)
def test_detector(name, both, tmp_path):
    images, *form = DETECTORS[name]
    image = floats(images, 3, 45, 62)
    (ours,), (theirs,) = both(save(tmp_path, *detector(image, *form)), {"x": image})
    # OpenCV fills its rows up with zeros, and orders an image's rows by score alone.
    theirs = theirs[:, :, theirs[0, 0].any(1)]
    assert theirs.shape[2] > 20
    assert_close([ours[:, :, np.lexsort([-ours[0, 0, :, 2], ours[0, 0, :, 0]])]], [theirs], 1e-4)
