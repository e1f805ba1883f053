# SPDX-License-Identifier: MIT
"""The OpenCL kernels on Oclgrind, which prints bad accesses, races and uninitialised values."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness import floats
from integer_nets import POOL_MEAN, Net, Window
from op_models import SMALL_TILE, TILES
from small_models import KERNELS, MODELS, Trial, kernels_of, winograd_model
from triga_command import BUILT, FULL, succeed

# The length of a row, the input channels and the output channels.
SHAPES = [(3, 5, 5), (9, 45, 20)] if FULL else [(3, 5, 5)]


@pytest.fixture
def oclgrind(tmp_path):
    """The command `oclgrind` would not do: it cannot get between a plug-in and its loader."""
    Path("oclgrind.icd").write_text("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    return {
        "OCL_ICD_VENDORS": tmp_path,
        "OCLGRIND_CHECK_API": 1,
        "OCLGRIND_DATA_RACES": 1,
        "OCLGRIND_UNINITIALIZED": 1,
        "OCLGRIND_LOCAL_MEM_SIZE": 1 << 16,
        "OCLGRIND_MAX_ERRORS": 3,
        # Oclgrind 21.10 cannot run all that its optimiser and its inliner make.
        "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable -Dalways_inline=noinline",
    }


@pytest.mark.parametrize("precision", ["normal", "low"])
def test_every_kernel_but_winograd(oclgrind, precision):
    assert kernels_of(MODELS.values(), "opencl", precision, oclgrind) == KERNELS - {"winograd"}


@pytest.mark.parametrize("outputs", [33, 32] if FULL else [33])
def test_winograd(oclgrind, outputs):
    assert "winograd" in kernels_of([winograd_model(outputs)], "opencl", "normal", oclgrind)


def test_a_row_in_pieces(oclgrind):
    trial = Trial("y = LogSoftmax (x)", "y", {"x": floats(1031)}, {})
    assert len(trial.programs("opencl", "normal", oclgrind | {"OCLGRIND_MAX_WGSIZE": 16})) == 2


def test_threads_that_share_integer_sums(oclgrind):
    """The inputs fill whole words, since Oclgrind objects to the unwritten rest of one."""
    net = Net()
    x, zero = net.input(net.integers("int8", 1, 16, 19, 3)), np.int8(5)
    net.mean(x, POOL_MEAN, (16, 18), Window(), zero, np.float32(0.1), zero)
    net.integer_product(net.input(net.integers("uint8", 4, 9)), net.integers("int8", 9, 5))
    env = oclgrind | {"TRIGA_GPU_TILE": SMALL_TILE, "TRIGA_CACHE_DIR": "/dev/null"}
    log = succeed("run", *net.save("opencl", "normal"), env=env).stderr
    assert re.fullmatch(r"(triga: .*\n|\d+ warnings? generated.\n)*", log), log


def test_a_kernel_without_its_barriers_is_caught(oclgrind):
    oclgrind["OCLGRIND_BUILD_OPTIONS"] += " -Dbarrier=(void)"
    oclgrind |= {"OCLGRIND_MAX_WGSIZE": 4, "OCLGRIND_MAX_ERRORS": 1000}
    trial = Trial("y = Softmax (x)", "y", {"x": floats(64)}, {})
    with pytest.raises(AssertionError, match="data race") as caught:
        trial.programs("opencl", "normal", oclgrind)
    assert caught.match("uninitialized value")


@pytest.mark.parametrize("precision", ["normal", "low"] if FULL else ["normal"])
@pytest.mark.parametrize(("length", "inputs", "outputs"), SHAPES)
def test_tiles(oclgrind, length, inputs, outputs, precision):
    trial = Trial(
        "y = Conv <pads = [0, 1, 0, 1]> (x, weights, bias)",
        "y",
        {"x": floats(1, inputs, 1, length)},
        {"weights": floats(outputs, inputs, 1, 3) / inputs, "bias": floats(outputs)},
    )

    def constants_of(tile):
        env = oclgrind | {"TRIGA_GPU_TILE": tile}
        return dict(trial.programs("opencl", precision, env))["gemm"]

    tiles = TILES if FULL else TILES[::4]
    assert len(set(map(constants_of, tiles))) == len(tiles), "a tile that did not fit was replaced"


def test_the_kernels_as_planned_for_a_small_card(oclgrind):
    shim = {"LD_PRELOAD": BUILT / "loaders/libshim.so", "TRIGA_TEST_GPU": "least"}
    limits = {"OCLGRIND_MAX_WGSIZE": 64, "OCLGRIND_LOCAL_MEM_SIZE": 16384}
    built = kernels_of(MODELS.values(), "opencl", "normal", oclgrind | shim | limits)
    assert built == KERNELS - {"winograd"}
