# SPDX-License-Identifier: MIT
"""The GPU benchmark's rows, and its refusal to time a wrong answer. No time is judged."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpu
from gpu_worker import Case, EngineError, Race, Setting

LIBRARY = Path(os.environ["TRIGA_BUILD"], "lib/libtriga.so")


def table(*flags):
    command = [sys.executable, "-B", gpu.__file__, "--library", LIBRARY, "--json", "table.json"]
    done = subprocess.run([*command, "--rounds", "1", *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, json.loads(Path("table.json").read_text())["rows"]


def test_peak_rows_and_a_missing_device():
    flags = ["--rows", "peak", "--peak-size", "64", "--peak-gflops", "50"]
    text, (row,) = table("--devices", "vulkan", "vulkan:9", *flags)
    assert "vulkan:9: not measured" in text
    assert ("software GPU" in text.splitlines()[-1]) == row["software_gpu"]
    assert row["share_of_peak"] == pytest.approx(2 * 64**3 / row["triga"]["min_ms"] / 1e6 / 50)


@pytest.fixture
def case(tmp_path):
    np.save("net.expected.npy", np.float32([1, -2]))
    return Case(tmp_path / "net.onnx", half=False)


def test_fastest_right_setting_counts(case):
    settings = [
        Setting("wrong", lambda: np.float32([1, -2.01]), lambda: 1),
        Setting("slow", lambda: np.float32([1, -2]), lambda: 3),
        Setting("fast", lambda: np.float32([1, -2]), lambda: 2),
    ]
    figures = Race(lambda _: settings, case).turn(1)
    assert (figures["setting"], figures["min_ms"]) == ("fast", 2)
    assert figures["wrong_settings"] == ["wrong"]


@pytest.mark.parametrize("output", [[1, 2], [1, np.nan], [1]])
def test_wrong_engine_is_not_timed(case, output):
    with pytest.raises(EngineError, match="differs from ONNX Runtime"):
        Race(lambda _: [Setting("only", lambda: np.float32(output))], case)
