# SPDX-License-Identifier: MIT
"""Gather, pad, pooling and resize, where conform does not reach."""

import numpy as np
import pytest

from harness import floats
from op_models import agree, run, write
from triga_command import call

pytestmark = pytest.mark.quick_on("vulkan")


def test_gather_takes_rows_by_many_indices_from_either_end(device):
    indices = np.random.default_rng(0).integers(-50, 50, (3, 200))
    agree(device, "y = Gather (table, at)", "y", {"at": indices}, {"table": floats(50, 24)})


@pytest.mark.parametrize(
    ("index", "kind"),
    [
        (50, np.int64),
        (-51, np.int32),
        (-(1 << 31), np.int32),
        ((1 << 32) + 1, np.int64),
        ((1 << 32) - 1, np.int64),
        (-(1 << 63), np.int64),
        ((1 << 31) - 1, np.int32),
    ],
)
def test_one_bad_index_among_many_fails_the_run_and_is_named(device, index, kind):
    indices = np.zeros(5000, kind)
    indices[4321] = index
    arguments = write(
        "[pick] y = Gather (table, at)", "y", {"at": indices}, {"table": floats(50, 24)}
    )
    done = call("run", *arguments, "--devices", device, "--strict")
    assert done.returncode == 1
    assert f"index {index} is out of range" in done.stderr
    assert '"pick"' in done.stderr


def test_a_bad_constant_index_fails_the_run(device):
    arguments = write("y = GatherND (x, at)", "y", {"x": floats(9, 4)}, {"at": [[8, 3], [2, 4]]})
    done = call("run", *arguments, "--devices", device, "--strict")
    assert done.returncode == 1
    assert "index 4 is out of range" in done.stderr


def test_a_bad_index_fails_a_run_that_gathers_nothing(device):
    arguments = write("y = Gather (x, at)", "y", {"x": floats(4, 0), "at": np.int64([3, 4])}, {})
    done = call("run", *arguments, "--devices", device, "--strict")
    assert done.returncode == 1
    assert "index 4 is out of range" in done.stderr


def test_gather_by_coordinates_within_batches_of_a_view(device):
    at = np.random.default_rng(0).integers(-4, 4, (2, 3, 5, 2))
    body = "view = Transpose <perm = [1, 0, 3, 2, 4]> (x) y = GatherND <batch_dims = 2> (view, at)"
    agree(device, body, "y", {"x": floats(3, 2, 4, 6, 8), "at": at})


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pads_wider_than_what_is_left_after_cropping(device, mode):
    x = floats(5, 1, 6)
    (y,) = run(
        device,
        f'y = Pad <mode = "{mode}"> (x, pads)',
        "y",
        {"x": x},
        {"pads": [-2, 2, 13, 9, 1, -3]},
    )
    assert np.array_equal(y, np.pad(x[2:, :, :3], [(0, 9), (2, 1), (13, 0)], mode))


def test_a_copy_of_rank_8_with_no_axes_to_merge(device):
    x = floats(2, 3, 2, 3, 2, 3, 4, 5)
    (y,) = run(device, "y = Transpose (x)", "y", {"x": x})
    assert np.array_equal(y, x.T)


def test_nan_wins_in_a_pooling_window(device):
    x = floats(1, 8, 6, 6)
    x[0, 1, 0, 0] = x[0, 6, 3, 5] = np.nan
    (y,) = run(device, "y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)", "y", {"x": x})
    np.testing.assert_array_equal(y, x.reshape(1, 8, 3, 2, 3, 2).max((3, 5)))


@pytest.mark.parametrize("sizes", [[1, 2, 7, 3, 12], [1, 2, 4, 5, 11]])
def test_resize_along_three_axes_or_one(device, sizes):
    body = 'y = Resize <mode = "linear"> (x, , , sizes)'
    agree(device, body, "y", {"x": floats(1, 2, 4, 5, 6)}, {"sizes": sizes})
