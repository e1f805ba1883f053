# SPDX-License-Identifier: MIT
"""Detection helpers, beside NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import triga
from triga.detect import Box, Boxes, Head, Level, Output, points_to_source


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def corners(centres, sizes):
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def check(boxes, expected, scores, threshold):
    """`scores` is [candidates, classes]."""
    best = scores.max(axis=1)
    assert_array_equal(np.sort(boxes.candidates), np.flatnonzero(best > threshold))
    assert len(boxes) and (np.diff(boxes.scores) <= 0).all()
    assert_array_equal(boxes.labels, scores.argmax(axis=1)[boxes.candidates])
    assert_allclose(boxes.scores, best[boxes.candidates], rtol=1e-5)
    assert_allclose(boxes.corners, expected[boxes.candidates], atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
def test_yolo_v8_with_more_boxes_than_the_first_guess(dtype):
    output = uniform(2, 7, 6000).astype(dtype)
    rows, head = output[1].T.astype(np.float32), Head("yolo_v8", extras=1)
    boxes = head.decode([output], 0.25, item=1)
    assert len(boxes) > 5000
    check(boxes, corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:6], 0.25)
    assert list(head.decode(output, 0.25, item=1, limit=3)) == list(boxes[:3])


def test_a_quantised_output_with_y_first():
    sides, scores = uniform(1, 30, 4), np.uint8(uniform(1, 30, 3, seed=1) * 255)
    sides[..., 2:] += 1
    head = Head("corners", (200, 100), normalised=True, y_first=True)
    boxes = head.decode([sides, Output(scores, scale=1 / 256, zero_point=10)], 0.5)
    check(boxes, sides[0][:, [1, 0, 3, 2]] * [200, 100, 200, 100], (scores[0] - 10.0) / 256, 0.5)


def test_ssd_by_levels_and_by_priors():
    y, x = np.mgrid[:2, :4].reshape(2, -1)
    priors = np.stack([(x + 0.5) / 4, (y + 0.5) / 2, np.full(8, 0.25), np.full(8, 0.75)], axis=1)
    offsets, scores = uniform(1, 8, 4), uniform(1, 8, 3, seed=1)
    centres = priors[:, :2] + offsets[0, :, :2] * 0.1 * priors[:, 2:]
    expected = corners(centres, priors[:, 2:] * np.exp(offsets[0, :, 2:] * 0.3)) * [32, 16, 32, 16]
    common = {"background": "first", "variances": (0.1, 0.1, 0.3, 0.3), "scores": "sigmoid"}
    by_levels = Head("ssd", (32, 16), levels=[Level(8, [(8, 12)])], **common)
    assert_allclose(by_levels.make_priors(), priors)
    for head in (by_levels, Head("ssd", (32, 16), priors=priors, **common)):
        check(head.decode([offsets, scores], 0.6), expected, sigmoid(scores[0]) * [0, 1, 1], 0.6)


def test_a_grid_of_yolo_v5():
    raw = uniform(1, 2, 3, 4, 7) * 4 - 2
    anchors = np.float32([[10, 13], [30, 20]])
    anchor, y, x = np.mgrid[:2, :3, :4].reshape(3, -1)
    rows = sigmoid(raw.reshape(-1, 7))
    centres = (rows[:, :2] * 2 - 0.5 + np.stack([x, y], axis=1)) * 8
    expected = corners(centres, (rows[:, 2:4] * 2) ** 2 * anchors[anchor])
    boxes = Head("yolo_v5_grids", (32, 24), levels=[Level(8, anchors)]).decode(raw, 0.2)
    check(boxes, expected, rows[:, 4:5] * rows[:, 5:], 0.2)


@pytest.mark.parametrize("overlap", [0, 0.3])
def test_suppression_beside_opencv(overlap):
    places, scores = uniform(200, 4) * [100, 100, 30, 30], uniform(200, seed=1)
    labels = np.arange(200) % 3
    boxes = Boxes(np.hstack([places[:, :2], places[:, :2] + places[:, 2:]]), scores, labels)
    across = cv2.dnn.NMSBoxes(places, scores, 0, overlap)
    assert_array_equal(boxes.suppress(overlap, across_classes=True).candidates, across)
    within = cv2.dnn.NMSBoxesBatched(places, scores, np.int32(labels), 0, overlap)
    assert_array_equal(boxes.suppress(overlap, limit=20).candidates, within[:20])
    assert_array_equal(boxes.scores, scores)


def test_the_way_back_through_a_letterbox():
    how = triga.Preprocess(fit="letterbox", size=(100, 100))
    _, mapping = triga.Image.new("grey", 200, 100).to_array(how, return_mapping=True)
    boxes = Boxes([[10, 20, 30, 45], [0, 0, 50, 20]], [0.5, 0.75], [7, 8])
    assert list(boxes.to_source(mapping)) == [Box(20, 0, 60, 40, 0.5, 7, 0, 0)]
    assert_allclose(points_to_source([[10, 20]], mapping), [[20, -10]])
    assert boxes[boxes.scores > 0.6][0].label == 8
    assert not Boxes([], []).suppress().to_source(mapping)


BAD_CALLS = {
    "kind must be one of": lambda: Head("yolo").decode(uniform(1, 6, 9), 0.5),
    "output": lambda: Head("yolo_v10").decode(uniform(1, 9, 7), 0.5),
    "threshold must be finite": lambda: Head("yolo_v8").decode(uniform(1, 6, 9), np.nan),
    r"corners must have the shape \[N, 4\]": lambda: Boxes([1, 2, 3, 4], [1]),
    r"scores must have the shape \[1\]": lambda: Boxes([[1, 2, 3, 4]], [1, 2]),
    "-1 does not fit uint32": lambda: Boxes([[1, 2, 3, 4]], [1], [-1]),
    "overlap": lambda: Boxes([[1, 2, 3, 4]], [1]).suppress(1.5),
}


@pytest.mark.parametrize("words", BAD_CALLS)
def test_a_bad_argument(words):
    with pytest.raises(triga.InvalidArgumentError, match=words):
        BAD_CALLS[words]()
