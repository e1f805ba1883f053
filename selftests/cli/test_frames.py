# SPDX-License-Identifier: MIT
"""--frame, and models that take frames."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from command import (
    assert_mentions,
    assert_same,
    fail,
    floats,
    identity,
    node,
    outputs,
    port,
    report,
    succeed,
    write_array,
    write_model,
)

RANDOM = np.random.default_rng(5)
LUMA = RANDOM.integers(0, 256, (6, 8), np.uint8)
CHROMA = RANDOM.integers(0, 256, (3, 4, 2), np.uint8)
FRAME = ["--frame", "nv12:8x6:bt601-full"]


def raw_frame():
    Path("frame.yuv").write_bytes(LUMA.tobytes() + CHROMA.tobytes())
    return "frame.yuv"


def assert_is_the_frame(planes):
    """JPEG's YCbCr, which Pillow has, is BT.601 in the full range."""
    pixels = np.dstack([LUMA, CHROMA.repeat(2, 0).repeat(2, 1)])
    expected = Image.frombytes("YCbCr", (8, 6), pixels.tobytes()).convert("RGB")
    np.testing.assert_allclose(planes[0].transpose(1, 2, 0), np.asarray(expected), atol=1.5)


def test_a_converted_model_takes_raw_frames_and_planes():
    succeed("convert", identity([1, 3, 6, 8]), *FRAME, "--std", "255", "-o", "camera.triga")
    inputs = report("inspect", "camera.triga")["inputs"]
    assert [(it["name"], it["shape"]) for it in inputs] == [
        ("x.y", [1, 6, 8, 1]),
        ("x.uv", [1, 3, 4, 2]),
    ]
    planes = ["-i", "x.y=" + write_array("y.npy", LUMA[None, ..., None])]
    planes += ["-i", "x.uv=" + write_array("uv.npy", CHROMA[None])]
    for given in (["-i", raw_frame()], ["-i", "x=frame.yuv"], planes):
        assert_is_the_frame(255 * outputs("camera.triga", *given)[0])
    assert_mentions(fail("run", "camera.triga", *planes[:2]), "missing input", "x.uv")
    assert_mentions(fail("run", "camera.triga", "-i", "frame.yuv", "--mean", "1"), "its own")
    assert_mentions(fail("run", "camera.triga", "-i", "frame.yuv", *FRAME), "already")


@pytest.mark.parametrize("device", ["cpu", "npu-sim"])
def test_run_attaches_by_itself(device):
    flags = ["-i", raw_frame(), *FRAME, "--devices", device, "--strict"]
    assert_is_the_frame(outputs(identity(["n", 3, "h", "w"]), *flags)[0])


def test_a_photo_becomes_a_frame():
    pixels = RANDOM.integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(pixels).save("x.png")
    flags = ["-i", "x.png", "--frame", "bgrx:8x6", "--rotate", "180"]
    assert_same(outputs(identity([1, 6, 8, 3], "u1"), *flags)[0][0], pixels[::-1, ::-1])


def test_files_without_names_skip_the_later_planes():
    inputs = [port("gain", [1]), port("x", [1, 3, 6, 8])]
    model = write_model([node("Mul", ["x", "gain"], ["y"])], inputs, [port("y")])
    flags = ["--frame", "x=nv12:8x6:bt601-full", "-i", raw_frame(), "-i", floats("gain.npy", [2])]
    assert_is_the_frame(outputs(model, *flags)[0] / 2)
    assert_mentions(fail("run", model, *FRAME), "--frame", "2 inputs")


def test_a_shape_for_the_picture_points_to_size():
    flags = ["-i", raw_frame(), *FRAME, "--shape", "x=1x3x4x4"]
    assert_mentions(fail("run", identity(["n", 3, "h", "w"]), *flags), "--shape", "--size")


def test_a_raw_frame_of_another_size_is_refused():
    message = fail("run", identity([1, 3, 6, 8]), "--frame", "yuyv:8x6", "-i", raw_frame())
    assert_mentions(message, "frame.yuv", "72 bytes", "yuyv frame of 8x6 has 96")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--frame p010:8x6", "nv12, nv21"),
        ("--frame nv12", "nv12:1920x1080"),
        ("--frame nv12:8x0", "nv12:1920x1080"),
        ("--frame nv12:8x6:", "bt709-full"),
        ("--frame nv12:8x6:bt2020", "bt709-full"),
        ("--frame nv12:8x6 --crop 4x4", "640x480+100+0"),
        ("--frame nv12:8x6 --rotate 45", "0|90|180|270"),
        ("--std 255", "only with --frame"),
    ],
)
def test_wrong_usage(flags, cause):
    assert cause in fail("convert", "net.onnx", "-o", "x.triga", *flags.split(), status=2)
