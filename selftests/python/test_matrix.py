# SPDX-License-Identifier: MIT
"""Matrices, beside OpenCV's and NumPy's."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from triga import Matrix

CORNERS = np.float32([[0, 0], [10, 0], [10, 8], [0, 8]])
TILTED = np.float32([[1, 2], [12, 1], [9, 9], [-1, 7]])


def test_steps_follow_each_other():
    turn = np.vstack([cv2.getRotationMatrix2D((3, 4), -30, 1), [0, 0, 1]])
    expected = turn @ np.diag([2, 3, 1]) @ [[1, 0, 5], [0, 1, 6], [0, 0, 1]]
    start = Matrix().translate(5, 6)
    assert_allclose(start.scale(2, 3).rotate(30, 3, 4), expected, atol=1e-12)
    assert_allclose(start.scale(2, 3).then(Matrix(turn[:2])).invert(), np.linalg.inv(expected))
    assert start == Matrix([[1, 0, 5], [0, 1, 6]])


def test_fit_and_apply():
    matrix = Matrix.fit(CORNERS, TILTED, "perspective")
    ours = np.array(matrix)
    assert_allclose(ours / ours[2, 2], cv2.getPerspectiveTransform(CORNERS, TILTED), atol=1e-9)
    points = CORNERS.astype(np.float64).reshape(2, 2, 2)
    assert_allclose(matrix.apply(points), TILTED.reshape(2, 2, 2))
    assert_allclose(points.reshape(4, 2), CORNERS)
    affine = cv2.getAffineTransform(CORNERS[:3], TILTED[:3])
    assert_allclose(np.array(Matrix.fit(CORNERS[:3], TILTED[:3]))[:2], affine, atol=1e-9)


BAD_CALLS = {
    "3x3 or 2x3": lambda: Matrix(np.eye(4)),
    "finite": lambda: Matrix(np.full((3, 3), np.inf)),
    "4 points, but target has 3": lambda: Matrix.fit(CORNERS, TILTED[:3]),
    r"shape \[..., 2\]": lambda: Matrix().apply([1, 2, 3]),
    "inver": lambda: Matrix().scale(0).invert(),
}


@pytest.mark.parametrize("words", BAD_CALLS)
def test_a_bad_argument(words):
    with pytest.raises(ValueError, match=words):
        BAD_CALLS[words]()
