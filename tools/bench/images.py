# SPDX-License-Identifier: MIT
"""Measures image processing beside OpenCV's, in turns, on one thread, with results checked."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from racing import cpu_name, positive
from triga import Image, Preprocess

Array = NDArray[Any]
Way = Callable[[Array], Array]

WIDTH, HEIGHT = 1920, 1080
MEAN, SCALE = (123.675, 116.28, 103.53), 1 / 58
WARP = np.array([[0.313, 0.107, -90.3], [-0.107, 0.313, 30.7], [0, 0, 1]])
LEAST_CALLS = 32  # in a turn
ROW = "{:40} {:>9} {:>9} {:>7} {:>7}"


class Case(NamedTuple):
    name: str
    format: str
    how: Preprocess
    peers: list[Way]  # ways to do it in OpenCV, of which the fastest counts


def blob_ways(size: tuple[int, int]) -> list[Way]:
    rgb, small = np.empty((HEIGHT, WIDTH, 3), np.uint8), np.empty((*size[::-1], 3), np.uint8)
    planes = np.empty((3, *size[::-1]), np.float32)

    def by_blob(frame: Array) -> Array:
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb)
        return np.asarray(cv2.dnn.blobFromImage(rgb, SCALE, size, MEAN)[0])

    def by_planes(frame: Array) -> Array:
        cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb), size, small)
        for plane, channel, mean in zip(planes, cv2.split(small), MEAN, strict=True):
            cv2.addWeighted(channel, SCALE, channel, 0, -mean * SCALE, plane, cv2.CV_32F)
        return planes

    return [by_blob, by_planes]


def resizing(size: tuple[int, int], mode: int) -> list[Way]:
    out = np.empty((*size[::-1], 3), np.uint8)
    return [lambda frame: cv2.resize(frame, size, out, interpolation=mode)]


def cases() -> Iterator[Case]:
    for size in [(224, 224), (640, 360)]:
        how = Preprocess(size=size, mean=MEAN, scale=SCALE)
        yield Case("NV12 to a normalised {}x{} tensor".format(*size), "nv12", how, blob_ways(size))
    how = Preprocess(size=(640, 360))
    yield Case("RGB to 640x360, linear", "rgb", how, resizing((640, 360), cv2.INTER_LINEAR))
    how = Preprocess(size=(224, 224), sampling="cubic")
    yield Case("RGB to 224x224, cubic", "rgb", how, resizing((224, 224), cv2.INTER_CUBIC))
    how = Preprocess(size=(224, 224), sampling="area")
    yield Case("RGB to 224x224, area", "rgb", how, resizing((224, 224), cv2.INTER_AREA))
    how = Preprocess(size=(224, 224), warp=WARP)
    peers: list[Way] = [lambda frame: cv2.warpAffine(frame, WARP[:2], (224, 224))]
    yield Case("RGB to 224x224, affine", "rgb", how, peers)
    rgb = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    peers = [lambda frame: cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb)]
    yield Case("NV12 to RGB of the same size", "nv12", Preprocess(), peers)


def race(case: Case, frame_count: int, rounds: int) -> tuple[float, float, float]:
    """Triga's and OpenCV's ms for a frame in their fastest rounds, and their worst difference."""
    shape = (HEIGHT * 3 // 2, WIDTH) if case.format == "nv12" else (HEIGHT, WIDTH, 3)
    frames = list(np.random.default_rng(1).integers(0, 256, (frame_count, *shape), np.uint8))
    images = {id(frame): Image(frame, case.format) for frame in frames}
    normalises = case.how.scale != 1
    out = images[id(frames[0])].to_array(case.how, layout="chw" if normalises else "hwc")

    def ours(frame: Array) -> Array:
        return images[id(frame)].to_array(case.how, layout="chw" if normalises else "hwc", out=out)

    ways = [ours, *case.peers]
    levels = max(float(np.abs(out.astype(float) - way(frames[0])).max()) for way in case.peers)
    fastest = [float("inf")] * len(ways)
    for _ in range(rounds):
        for index, way in enumerate(ways):
            start = time.perf_counter()
            for at in range(max(frame_count, LEAST_CALLS)):
                way(frames[at % frame_count])
            seconds = (time.perf_counter() - start) / max(frame_count, LEAST_CALLS)
            fastest[index] = min(fastest[index], 1e3 * seconds)
    return fastest[0], min(fastest[1:]), levels / (SCALE if normalises else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--frames", type=positive, default=4, help="in the ring that is gone through"
    )
    parser.add_argument("--rounds", type=positive, default=20)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"{cpu_name()}; OpenCV {cv2.__version__}; a ring of {options.frames} frames of 1080p")
    print("Both are called from Python. Above 1.00x Triga is ahead; levels is the difference.\n")
    print(ROW.format("", "triga, ms", "OpenCV", "ratio", "levels"))
    for case in cases():
        ours, theirs, levels = race(case, options.frames, options.rounds)
        cells = [f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}x", f"{levels:.1f}"]
        print(ROW.format(case.name, *cells), flush=True)
        if levels > 2:
            sys.exit("the results differ by more than two levels")


if __name__ == "__main__":
    main()
