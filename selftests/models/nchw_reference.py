# SPDX-License-Identifier: MIT
"""What the layers of Caffe and TNN compute, in plain loops or by ONNX Runtime."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pytest

from harness import make_model, node, peer
from library import TrigaError, model_of


def onnx_op(op: str, *arrays: np.ndarray | None, outputs: int = 1, **attributes: object):
    """One node of opset 18 in ONNX Runtime. None is an absent input."""
    given = {f"x{i}": array for i, array in enumerate(arrays) if array is not None}
    inputs = " ".join("_" if array is None else f"x{i}" for i, array in enumerate(arrays))
    names = " ".join(f"y{i}" for i in range(outputs))
    model = make_model([node(op, inputs, names, **attributes)], given, None, names, 18)
    results = peer(model).run(None, given)
    return results if outputs > 1 else results[0]


def refused(model: Path) -> str:
    """The message with which the library turns the model down, which must name its file."""
    with pytest.raises(TrigaError) as caught, model_of(model):
        pass
    assert model.name in str(caught.value)
    return str(caught.value)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def softmax(x: np.ndarray, axis: int) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def column(vector: np.ndarray) -> np.ndarray:
    return vector.reshape(-1, 1, 1)


def pool(x: np.ndarray, rows: Sequence[range], columns: Sequence[range], summary: Callable):
    """`summary` gets the part of a window that is inside the image, and its whole area."""
    y = np.empty((*x.shape[:2], len(rows), len(columns)), np.float32)
    for (i, down), (j, across) in itertools.product(enumerate(rows), enumerate(columns)):
        inside = x[:, :, max(down.start, 0) : down.stop, max(across.start, 0) : across.stop]
        y[:, :, i, j] = summary(inside, len(down) * len(across))
    return y


def maximum(inside: np.ndarray, area: int) -> np.ndarray:
    return inside.max((2, 3), initial=np.finfo(np.float32).min)


def mean_with_padding(inside: np.ndarray, area: int) -> np.ndarray:
    return inside.sum((2, 3)) / area


def mean_inside(inside: np.ndarray, area: int) -> np.ndarray:
    return inside.mean((2, 3))


def windows(length: int, kernel: int, stride: int, pad: int = 0, drop: bool = False) -> list[range]:
    """Their number rounds up, and none reaches beyond the padding."""
    count = math.ceil((length + 2 * pad - kernel) / stride) + 1
    starts = [i * stride - pad for i in range(count) if not drop or i * stride < length + pad]
    return [range(start, min(start + kernel, length + pad)) for start in starts]


def prior_boxes(cells, image, shapes, variances, step=None, offset=0.5, clip=False) -> np.ndarray:
    """Pairs are height and width."""
    step = step or np.divide(image, cells)
    boxes = []
    for row, cell in np.ndindex(*cells):
        y, x = (row + offset) * step[0], (cell + offset) * step[1]
        boxes += [[x - w / 2, y - h / 2, x + w / 2, y + h / 2] for h, w in shapes]
    corners = np.array(boxes) / np.tile(image[::-1], 2)
    corners = corners.clip(0, 1) if clip else corners
    both = [corners, np.broadcast_to(variances, corners.shape)]
    return np.array(both, np.float32).reshape(1, 2, -1)


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    common = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    if common.min() <= 0:
        return 0
    return common.prod() / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - common.prod())


def decode(coding: str, offsets: np.ndarray, priors: np.ndarray) -> np.ndarray:
    size = priors[:, 2:] - priors[:, :2]
    if coding != "CENTER_SIZE":
        return priors + offsets * (np.tile(size, 2) if coding == "CORNER_SIZE" else 1)
    centre = priors[:, :2] + size / 2 + offsets[:, :2] * size
    half = np.exp(offsets[:, 2:]) * size / 2
    return np.hstack([centre - half, centre + half])


def detections(
    offsets, scores, priors, *, coding, least, iou, top=None, keep=None, background=0, clip=False
) -> np.ndarray:
    """From offsets [images, priors, 1 or classes, 4] and scores [images, priors, classes]."""
    corners, variances = priors.reshape(2, -1, 4)
    rows = []
    for image in range(len(scores)):
        found = []
        for label in set(range(scores.shape[2])) - {background}:
            own = offsets[image, :, label % offsets.shape[2]]
            boxes, kept = decode(coding, own * variances, corners), []
            boxes = boxes.clip(0, 1) if clip else boxes
            for i in np.argsort(-scores[image, :, label], kind="stable")[:top]:
                hidden = any(overlap(boxes[i], boxes[other]) > iou for other in kept)
                if scores[image, i, label] > least and not hidden:
                    kept.append(i)
            found += [[image, label, scores[image, i, label], *boxes[i]] for i in kept]
        best = sorted(found, key=lambda row: -row[2])[:keep]
        rows += sorted(best, key=lambda row: row[1])
    rows = rows or [[image, *[-1] * 6] for image in range(len(scores))]
    return np.array([[rows]], np.float32)
