# SPDX-License-Identifier: MIT
"""MediaPipe's custom ops, each with its results by plain loops. LiteRT lacks most of them."""

import math
from array import array
from itertools import product

import numpy as np

from harness import floats
from tflite_files import given, i32, result
from tflite_forms import Form, f32

SAME, VALID = 1, 2
MEDIAPIPE: list[tuple[Form, list[np.ndarray]]] = []


def expect(op: str, inputs: list, outputs: list, settings: object = None, **rest: object) -> None:
    outputs = [f32(output) for output in outputs]
    declared = [result(np.float32, *output.shape) for output in outputs]
    MEDIAPIPE.append((Form(op, tuple(inputs), declared, settings, **rest), outputs))


def spread(x: np.ndarray, weights: np.ndarray, strides: tuple[int, int]) -> np.ndarray:
    (rows, columns), (height, width) = x.shape[1:3], weights.shape[1:3]
    size = (rows - 1) * strides[0] + height, (columns - 1) * strides[1] + width
    y = np.zeros((1, *size, len(weights)))
    for row, column in product(range(rows), range(columns)):
        top, left = row * strides[0], column * strides[1]
        patch = np.einsum("ohwc,c->hwo", weights, x[0, row, column])
        y[0, top : top + height, left : left + width] += patch
    return y


def pool(x: np.ndarray, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """With SAME padding, and strides of the window's size."""
    extra = [-x.shape[1] % height, -x.shape[2] % width]
    pads = [(0, 0), *[(count // 2, count - count // 2) for count in extra], (0, 0)]
    x = np.pad(x, pads, constant_values=-np.inf)
    x = x.reshape(len(x), x.shape[1] // height, height, -1, width, x.shape[3])
    taps = x.transpose(0, 1, 3, 5, 2, 4).reshape(*x.shape[:2], x.shape[3], x.shape[5], -1)
    return taps.max(-1), taps.argmax(-1) + 0.1


def unpool(x: np.ndarray, taps: np.ndarray, height: int, width: int) -> np.ndarray:
    y = np.zeros((len(x), x.shape[1] * height, x.shape[2] * width, x.shape[3]))
    for (image, row, column, channel), tap in np.ndenumerate(taps.astype(int)):
        place = image, row * height + tap // width, column * width + tap % width, channel
        y[place] = x[image, row, column, channel]
    return y


def bilinear(image: np.ndarray, x: float, y: float) -> np.ndarray:
    rows, columns = (np.arange(length) for length in image.shape[:2])
    weights = np.outer(np.maximum(1 - abs(rows - y), 0), np.maximum(1 - abs(columns - x), 0))
    return np.einsum("hw,hwc->c", weights, image)


def warp(image: np.ndarray, matrix: np.ndarray, height: int, width: int) -> np.ndarray:
    out = np.zeros((height, width, image.shape[2]))
    for row, column in product(range(height), range(width)):
        x, y = (matrix @ [column + 0.5, row + 0.5, 0, 1] - 0.5)[:2]
        if 0 <= x <= image.shape[1] - 1 and 0 <= y <= image.shape[0] - 1:
            out[row, column] = bilinear(image, x, y)
    return out


def motion(angle: float = 0, shift: object = (0, 0), scale: object = (1, 1)) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:2, :2] = [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
    matrix[:2, :2] *= scale
    matrix[:2, 3] = shift
    return matrix


def crop_matrix(points: np.ndarray, crop: dict) -> np.ndarray:
    x, y, _ = points[crop["right_rotation_idx"]] - points[crop["left_rotation_idx"]]
    angle = crop["target_rotation_radians"] - math.atan2(y, x)
    turned = points[crop["subset_idxs"], :2] @ motion(angle)[:2, :2].T
    low, high = turned.min(0), turned.max(0)
    centre = motion(-angle)[:2, :2] @ (low + high) / 2
    size = np.array([crop["output_width"], crop["output_height"]])
    scale = (high - low) * [crop["scale_x"], crop["scale_y"]] / size
    return motion(shift=centre) @ motion(-angle) @ motion(scale=scale) @ motion(shift=-size / 2)


IMAGE, WEIGHTS, BIAS = floats(1, 4, 6, 3), floats(2, 4, 3, 3), floats(2)
FULL = spread(IMAGE, WEIGHTS, (2, 3)) + BIAS
for padding, kept in [(VALID, FULL), (SAME, FULL[:, 1:-1])]:
    raw = i32([padding, 3, 2]).tobytes()
    expect("Convolution2DTransposeBias", [given(IMAGE), WEIGHTS, BIAS], [kept], raw)

for image, height, width in [(floats(2, 4, 6, 3), 2, 2), (floats(1, 5, 7, 2), 2, 3)]:
    raw = i32([SAME, width, height, width, height, 0, 0, 0, 0, 0]).tobytes()
    maxima, taps = pool(image, height, width)
    expect("MaxPoolingWithArgmax2D", [given(image)], [maxima, taps], raw)
    inputs = [given(maxima), given(f32(taps))]
    expect("MaxUnpooling2D", inputs, [unpool(maxima, taps, height, width)], raw)

GRID = floats(1, 4, 6, 2) * 2 + 2
sampled = [[bilinear(IMAGE[0], *place) for place in row] for row in GRID[0]]
expect("Resampler", [given(IMAGE), given(GRID)], [[sampled]])

MATRIX = f32([motion(0.4, (1.2, -0.7), (0.9, 0.8))])
size = {"output_height": 5, "output_width": 7}
warped = [warp(IMAGE[0], MATRIX[0], 5, 7)]
expect("TransformTensorBilinear", [given(IMAGE), given(MATRIX)], [warped], size, version=2)

POINTS = floats(1, 9, 3) * 10
for points in (POINTS, POINTS[..., :2]):
    moved = points.copy()
    moved[..., :2] = points[..., :2] @ MATRIX[0, :2, :2].T + MATRIX[0, :2, 3]
    expect("TransformLandmarks", [given(points), given(MATRIX)], [moved], version=2, static=True)

CROP = {"left_rotation_idx": 7, "right_rotation_idx": 2, "target_rotation_radians": 0.3}
CROP |= {"subset_idxs": array("i", [1, 8, 4, 5, 0]), "scale_x": 1.5, "scale_y": 1.25, **size}
matrix = [crop_matrix(POINTS[0], CROP)]
expect("Landmarks2TransformMatrix", [given(POINTS)], [matrix], CROP, version=2)
