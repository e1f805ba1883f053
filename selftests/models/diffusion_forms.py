# SPDX-License-Identifier: MIT
"""Fusions that ONNX Runtime has no CPU kernel for, each with what NumPy makes of its text."""

import math

import numpy as np

from forms import CUBE, IMAGE, Fed, Form
from harness import floats
from newest_forms import Answer
from rare_forms import fused

SCALE, SHIFT, BIAS = (floats(6, seed=seed) for seed in (1, 2, 3))


def normalised(x: np.ndarray, epsilon: float = 1e-5) -> np.ndarray:
    """Two groups of channels, which are last."""
    groups = x.astype(np.float32).reshape(2, -1, 2, 3)
    groups = groups - groups.mean((1, 3), keepdims=True)
    groups /= np.sqrt(groups.var((1, 3), keepdims=True) + epsilon)
    return (groups.reshape(x.shape) * SCALE + SHIFT).astype(x.dtype)


def silu(x: np.ndarray) -> np.ndarray:
    return x / (1 + np.exp(-x))


def group_norm(x: np.ndarray, *terms: object, **attributes: object) -> Form:
    return fused(
        "SkipGroupNorm" if terms else "GroupNorm", x, SCALE, SHIFT, *terms, groups=2, **attributes
    )


def split_gelu() -> Answer:
    left, right = np.split(IMAGE[0] + BIAS, 2, -1)
    gelu = right * (1 + np.vectorize(math.erf)(right / math.sqrt(2))) / 2
    return fused("BiasSplitGelu", IMAGE[0], BIAS), (left * gelu).astype(np.float32)


def convolution() -> Answer:
    weights = floats(6, 3, 2, 6)
    padded = np.pad(IMAGE, [(0, 0), (1, 0), (0, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 2), (1, 2))[:, :, ::2]
    form = fused(
        "NhwcConv", IMAGE, weights, BIAS, kernel_shape=[3, 2], pads=[1, 0, 0, 1], strides=[1, 2]
    )
    return form, np.einsum("nhwcij,oijc->nhwo", windows, weights) + BIAS


SKIP, HALF = floats(2, 4, 5, 6, seed=1), IMAGE.astype(np.float16)

DIFFUSION: list[Answer] = [
    (group_norm(IMAGE, activation=1, epsilon=0.5), silu(normalised(IMAGE, 0.5))),
    (group_norm(HALF, activation=0), normalised(HALF)),
    (
        group_norm(IMAGE.transpose(0, 3, 1, 2), activation=0, channels_last=0),
        normalised(IMAGE).transpose(0, 3, 1, 2),
    ),
    (group_norm(IMAGE, Fed(SKIP), activation=1), silu(normalised(IMAGE + SKIP))),
    (
        group_norm(IMAGE, Fed(SKIP[:, 0, 0]), BIAS, activation=0),
        normalised(IMAGE + SKIP[:, :1, :1] + BIAS),
    ),
    (group_norm(IMAGE, Fed(SKIP), BIAS, activation=1, outputs="_ y"), IMAGE + SKIP + BIAS),
    (fused("BiasAdd", CUBE, floats(5), Fed(CUBE * 2)), CUBE * 3 + floats(5)),
    split_gelu(),
    convolution(),
]
