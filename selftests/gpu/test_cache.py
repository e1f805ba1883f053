# SPDX-License-Identifier: MIT
"""Plans and programs in the compile cache."""

import os
from pathlib import Path

import numpy as np
import pytest

import nets
from harness import assert_close
from op_models import TOLERANCES, write_case
from triga_command import DEVICES, succeed

pytestmark = pytest.mark.quick_on("gles")


def convolution(seed=0):
    net = nets.Net(1, 4, 1, 1)
    net.rng = np.random.default_rng(seed)
    return net.finish(net.conv("x", 4, 1))


def log_of_checked_run(model, device, precision="normal"):
    case, expected = write_case(model)
    flags = ["--devices", device, "--strict", "--precision", precision, "-v", "-o", "out"]
    log = succeed("run", *case, *flags).stderr
    assert_close(map(np.load, Path("out").iterdir()), expected, TOLERANCES[precision])
    return log


@pytest.mark.quick_on(*DEVICES)
def test_second_start_comes_from_the_cache(empty_cache, device):
    assert f"cache miss for {device}" in log_of_checked_run(convolution(), device)
    assert f"cache hit for {device}" in log_of_checked_run(convolution(), device)


@pytest.mark.quick_on("vulkan")
def test_cache_does_not_mix_up_weights_or_precisions(empty_cache, device):
    log_of_checked_run(convolution(), device, "low")
    assert "cache hit" not in log_of_checked_run(convolution(), device)
    log_of_checked_run(convolution(seed=1), device)


def test_damaged_cache_entry_is_made_again(empty_cache, device):
    log_of_checked_run(convolution(), device)
    for entry in empty_cache.iterdir():
        os.truncate(entry, entry.stat().st_size // 2)
    assert "it is damaged" in log_of_checked_run(convolution(), device)
    assert f"cache hit for {device}" in log_of_checked_run(convolution(), device)
