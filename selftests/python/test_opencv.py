# SPDX-License-Identifier: MIT
"""Conversions and warps beside OpenCV's, within two levels."""

import cv2
import numpy as np
import pytest

from triga import Image, Matrix, Preprocess

RANDOM = np.random.default_rng(10)
SAMPLINGS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}
# Of a picture of 70x46.
SHAPES = {
    **dict.fromkeys(["rgb", "bgr"], (46, 70, 3)),
    **dict.fromkeys(["rgba", "bgra"], (46, 70, 4)),
    **dict.fromkeys(["nv12", "nv21", "i420", "yv12"], (69, 70)),
    **dict.fromkeys(["yuyv", "uyvy"], (46, 70, 2)),
    "gray": (46, 70),
}
PACKED = ["rgb", "bgr", "rgba", "bgra", "gray"]
AFFINE = np.array([[0.713, 0.291, -7.37], [-0.337, 0.859, 11.13], [0, 0, 1]])
PERSPECTIVE = np.array([[1.317, 0.113, -4.71], [0.071, 1.193, -3.29], [0.00413, 0.00271, 1]])


def noise(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def assert_agree(ours, theirs, levels=2):
    ours = np.asarray(ours, float).reshape(theirs.shape)
    assert np.abs(ours - theirs).max() <= levels


def opencv_convert(pixels, source, target):
    if source == target:
        return pixels
    name = f"{source}2{target}" if source in PACKED else f"yuv2{target}_{source}"
    return cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{name.upper()}"))


@pytest.mark.parametrize("target", PACKED)
@pytest.mark.parametrize("source", SHAPES)
def test_colour_conversions(source, target):
    """OpenCV's grey is a frame's luma as it stands, which is that of the full range."""
    pixels = noise(*SHAPES[source])
    image = Image(pixels, source, encoding="bt601_full" if target == "gray" else "bt601")
    assert_agree(image.convert(target), opencv_convert(pixels, source, target))


def test_the_full_range():
    frame = noise(*SHAPES["nv21"])
    chroma = frame[46:].reshape(23, 35, 2).repeat(2, 0).repeat(2, 1)
    expected = cv2.cvtColor(np.dstack([frame[:46], chroma]), cv2.COLOR_YCrCb2RGB)
    assert_agree(Image(frame, "nv21", encoding="bt601_full").convert("rgb"), expected)


@pytest.mark.parametrize("target", ["i420", "yv12", "yuyv", "uyvy"])
def test_targets_with_chroma(target):
    """In 4:2:0 OpenCV takes one pixel's chroma for the mean of four, so those are made alike."""
    pixels = (
        noise(23, 35, 3).repeat(2, 0).repeat(2, 1) if "y" not in target[2:] else noise(46, 70, 3)
    )
    expected = cv2.cvtColor(pixels, getattr(cv2, f"COLOR_RGB2YUV_{target.upper()}"))
    assert_agree(Image(pixels).convert(target), expected)


@pytest.mark.parametrize(
    "size", [(1, 1), (35, 23), (33, 17), (9, 45), (70, 20), (140, 92), (101, 77)]
)
@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("source", ["gray", "rgb", "nv12", "yuyv"])
def test_resizing(source, sampling, size):
    pixels = noise(*SHAPES[source])
    rgb = opencv_convert(pixels, source, "rgb")
    ours = Image(pixels, source).to_array(Preprocess(sampling=sampling), size=size)
    assert_agree(ours, cv2.resize(rgb, size, interpolation=SAMPLINGS[sampling]))


@pytest.mark.parametrize(("flip", "code"), [("horizontal", 1), ("vertical", 0), ("both", -1)])
@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_crop_rotate_and_flip(rotate, flip, code):
    frame = noise(*SHAPES["i420"])
    part = opencv_convert(frame, "i420", "bgr")[3:40, 5:66]
    expected = cv2.flip(cv2.rotate(part, rotate // 90 - 1), code)
    how = Preprocess(crop=(5, 3, 61, 37), rotate=rotate, flip=flip, channels="bgr")
    assert_agree(Image(frame, "i420").to_array(how), expected)


def test_a_letterboxed_blob():
    frame, mean = noise(*SHAPES["nv12"]), (123.7, 116.3, 103.5)
    inner = cv2.resize(opencv_convert(frame, "nv12", "rgb"), (32, 21))
    boxed = cv2.copyMakeBorder(inner, 5, 6, 0, 0, cv2.BORDER_CONSTANT, value=(114, 115, 116))
    how = Preprocess(fit="letterbox", fill=(114, 115, 116), mean=mean, scale=1 / 58)
    ours = Image(frame, "nv12").to_array(how, size=(32, 32), layout="nchw")
    assert_agree(ours, cv2.dnn.blobFromImage(boxed, 1 / 58, mean=mean), levels=2 / 58)


@pytest.mark.parametrize("border", ["fill", "edge"])
@pytest.mark.parametrize("sampling", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("matrix", [AFFINE, PERSPECTIVE], ids=["affine", "perspective"])
@pytest.mark.parametrize("source", ["rgb", "nv21"])
def test_warps(source, matrix, sampling, border):
    pixels = noise(*SHAPES[source])
    warp = cv2.warpPerspective if matrix[2, 0] else cv2.warpAffine
    expected = warp(
        opencv_convert(pixels, source, "rgb"),
        matrix if matrix[2, 0] else matrix[:2],
        (61, 53),
        flags=SAMPLINGS[sampling],
        borderMode=cv2.BORDER_CONSTANT if border == "fill" else cv2.BORDER_REPLICATE,
        borderValue=(110, 130, 150),
    )
    how = Preprocess(warp=matrix, sampling=sampling, border=border, fill=(110, 130, 150))
    assert_agree(Image(pixels, source).to_array(how, size=(61, 53)), expected)


def test_matrices():
    corners = np.float32([[3, 5], [60, 2], [66, 44], [1, 39]])
    square = np.float32([[0, 0], [31, 0], [31, 31], [0, 31]])
    pairs = [
        (Matrix.fit(corners, square, "perspective"), cv2.getPerspectiveTransform(corners, square)),
        (Matrix.fit(corners[:3], square[:3]), cv2.getAffineTransform(corners[:3], square[:3])),
        (Matrix().rotate(30, 12, 7), cv2.getRotationMatrix2D((12, 7), -30, 1)),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(np.array(ours)[: len(theirs)], theirs, atol=1e-9)
