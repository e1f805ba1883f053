# SPDX-License-Identifier: MIT
"""Convolutions large enough for Winograd's transforms, and the options that forbid them."""

import numpy as np
import pytest

from harness import floats
from op_models import agree, write
from triga_command import outputs

BODY = """
    plain = Conv <pads = [1, 1, 1, 1]> (x, w)
    lopsided = Conv <pads = [0, 2, 3, 0]> (x, v, bias)
    joined = Add (lopsided, residual)
    bent = LeakyRelu (joined)
    inside = Concat <axis = 1> (residual, bent)
"""


@pytest.mark.quick_on("vulkan", "opencl")
def test_ragged_tiles_odd_channels_and_an_epilogue(device):
    inputs = {"x": floats(2, 67, 27, 30), "residual": floats(2, 70, 28, 30)}
    constants = {
        "w": floats(52, 67, 3, 3, seed=1) / 24,
        "v": floats(70, 67, 3, 3, seed=2) / 24,
        "bias": floats(70),
    }
    agree(device, BODY, "plain inside", inputs, constants, tolerance=1e-4)


@pytest.mark.parametrize(
    ("options", "spreads"),
    [([], True), (["--precision", "high"], False), (["--memory", "low"], False)],
)
def test_only_the_transforms_spread_a_nan_past_its_window(options, spreads):
    x = floats(2, 64, 32, 32)
    x[0, 0, 9, 9] = np.nan
    body = "y = Conv <pads = [1, 1, 1, 1]> (x, w)"
    arguments = write(body, "y", {"x": x}, {"w": floats(64, 64, 3, 3)})
    (y,) = outputs(*arguments, "--devices", "gles", "--strict", *options)
    assert np.isnan(y[0, :, 8:11, 8:11]).all()
    assert (np.isnan(y).sum() > 64 * 9) == spreads
