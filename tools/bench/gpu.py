# SPDX-License-Identifier: MIT
"""Measures Triga's GPU backends: Vulkan beside ncnn, OpenCL beside CLBlast, and a large GEMM."""

import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime

import gpu_ncnn
from engines import open_onnxruntime
from gpu_clblast import open_clblast
from gpu_triga import Device, list_devices, open_triga
from gpu_worker import PROCESSES, Case, Opener, Worker
from nets import NETS, Net
from racing import positive

BACKENDS = ["vulkan", "opencl", "gles"]
PEERS = {"ncnn": gpu_ncnn.open_ncnn, "clblast": open_clblast}
CONVOLUTIONAL_NETS = [name for name in NETS if name != "bert6"]
GEMM_SIZES = [256, 512, 1024]
# The input's side and channels, the output's channels, and the window's side and stride.
CONVOLUTIONS = [(224, 3, 64, 7, 2), (56, 64, 64, 3, 1), (28, 512, 128, 1, 1), (14, 256, 256, 3, 1)]

LEGEND = """\
Times are of the fastest frame: upload the input, run, and read the output back. The ratio is the
peer's time over Triga's: above 1.00x Triga is ahead. A peer runs at its fastest right setting.
Rows without a peer are timed by the device's clock, without transfers."""

Result = dict[str, Any]


class Row(NamedTuple):
    device: Device
    work: str
    build: Callable[[], onnx.ModelProto]
    peer: str = ""
    precision: str = "fp32"
    flops: int = 0

    def case(self, folder: Path) -> Case:
        return Case(folder / f"{self.work}.onnx", self.precision == "fp16")


def named_net(name: str) -> onnx.ModelProto:
    return NETS[name]()


def gemm_net(size: int) -> onnx.ModelProto:
    net = Net(size, size)
    return net.finish(net.op("MatMul", "x", net.random(size**-0.5, size, size)))


def convolution_net(side: int, depth: int, out: int, size: int, stride: int) -> onnx.ModelProto:
    net = Net(1, depth, side, side)
    weights = net.random(depth**-0.5 / size, out, depth, size, size)
    return net.finish(net.op("Conv", "x", weights, strides=[stride] * 2, pads=[size // 2] * 4))


def gemm_row(device: Device, size: int, peer: str = "") -> Row:
    return Row(device, f"gemm{size}", partial(gemm_net, size), peer, flops=2 * size**3)


def rows_of(device: Device, options: argparse.Namespace) -> Iterator[Row]:
    backend = device.name.partition(":")[0]
    if backend == "vulkan" and "nets" in options.rows:
        for name in options.nets:
            for precision in options.precisions:
                yield Row(device, name, partial(named_net, name), "ncnn", precision)
    if backend == "opencl" and "gemm" in options.rows:
        yield from (gemm_row(device, size, "clblast") for size in options.gemm_sizes)
    if backend == "opencl" and "conv" in options.rows:
        for layer in CONVOLUTIONS:
            side, depth, out, size, stride = layer
            work = f"conv{size}x{size}s{stride}_{side}x{side}x{depth}_{out}"
            flops = 2 * (side // stride * size) ** 2 * depth * out
            yield Row(device, work, partial(convolution_net, *layer), "clblast", flops=flops)
    if "peak" in options.rows:
        yield gemm_row(device, options.peak_size or (1024 if device.software else 4096))


def write_case(folder: Path, row: Row) -> None:
    """The model, a seeded input, and what ONNX Runtime makes of it."""
    path, model = row.case(folder).model, row.build()
    onnx.save(model, path)
    if row.peer == "ncnn":
        gpu_ncnn.write_net(model, path)
    shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
    x = np.random.default_rng(1).standard_normal(shape, np.float32)
    np.save(path.with_suffix(".input.npy"), x)
    np.save(path.with_suffix(".expected.npy"), open_onnxruntime(onnxruntime, path, 0)([x])[0])


def summarise(row: Row, workers: list[Worker], peak_gflops: float | None) -> Result:
    result: Result = {"device": row.device.name, "software_gpu": row.device.software}
    result |= {"work": row.work, "precision": row.precision, "peer": row.peer or None}
    result["failures"] = [worker.failure for worker in workers if worker.failure]
    result |= {worker.name: worker.figures for worker in workers if not worker.failure}
    if "triga" in result and row.peer in result:
        result["ratio"] = result[row.peer]["min_ms"] / result["triga"]["min_ms"]
    if "triga" in result and row.flops:
        result["gflops_per_s"] = row.flops / result["triga"]["min_ms"] / 1e6
        if peak_gflops and not row.peer:
            result["share_of_peak"] = result["gflops_per_s"] / peak_gflops
    return result


def measure(rows: list[Row], folder: Path, options: argparse.Namespace) -> Iterator[Result]:
    """The peers compile all at once. Triga times as it tunes, so it prepares one row at a time,
    and on a software GPU, which needs the cores, only when the peer has finished.
    """
    with ExitStack() as stack:

        def start(name: str, opener: Opener, row: Row) -> Worker:
            worker = Worker(name, opener, row.case(folder))
            stack.callback(worker.close)
            return worker

        def start_peer(row: Row) -> Worker:
            opener = partial(PEERS[row.peer], row.device.description, not options.peer_defaults)
            return start(row.peer, opener, row)

        peers = [[start_peer(row)] if row.peer else [] for row in rows]
        races = []
        for row, rivals in zip(rows, peers, strict=True):
            for peer in rivals if row.device.software else []:
                peer.wait_until_ready(options.timeout)
            opener = partial(open_triga, options.library, row.device.name, not row.peer)
            races.append([start("triga", opener, row), *rivals])
            races[-1][0].wait_until_ready(options.timeout)
        for worker in itertools.chain(*peers):
            worker.wait_until_ready(options.timeout)
        for row, workers in zip(rows, races, strict=True):
            for worker in workers * options.rounds:
                worker.take_turn(options.runs, options.timeout)
            for worker in workers:
                worker.close()
            yield summarise(row, workers, options.peak_gflops)


def print_line(*cells: str) -> None:
    print("{:9}{:29}{:6}{:>10}{:>9}  {:8}{:>9}{:>8}  {}".format(*cells).rstrip(), flush=True)


def print_result(result: Result) -> None:
    def cell(figures: Result, key: str, form: str) -> str:
        return form.format(figures[key]) if key in figures else ""

    ours, theirs = result.get("triga", {}), result.get(result["peer"], {})
    notes = [
        "software GPU" if result["software_gpu"] else "",
        cell(theirs, "setting", "peer's setting: {}"),
        cell(result, "share_of_peak", "{:.0%} of the peak"),
        *result["failures"],
    ]
    print_line(
        *(result[key] for key in ["device", "work", "precision"]),
        cell(ours, "min_ms", "{:.3f}"),
        cell(result, "gflops_per_s", "{:.1f}"),
        result["peer"] or "",
        cell(theirs, "min_ms", "{:.3f}"),
        cell(result, "ratio", "{:.2f}x"),
        "; ".join(filter(None, notes)),
    )


def print_means(results: list[Result]) -> None:
    ratios: dict[tuple[str, str, str], list[float]] = {}
    for result in results:
        if "ratio" in result:
            key = (result["device"], result["precision"], result["peer"])
            ratios.setdefault(key, []).append(result["ratio"])
    for (device, precision, peer), values in ratios.items():
        mean = f"{statistics.geometric_mean(values):.2f}x"
        print_line(
            device, f"geometric mean of {len(values)}", precision, "", "", peer, "", mean, ""
        )


def find_devices(options: argparse.Namespace) -> Iterator[Device]:
    with ProcessPoolExecutor(1, PROCESSES) as pool:
        listed = pool.submit(list_devices, options.library).result()
    by_name = {device.name.removesuffix(":0"): device for device in listed}
    for name in options.devices:
        if device := by_name.get(name.removesuffix(":0")):
            label = " (a software GPU)" if device.software else ""
            print(f"{name}: {device.description}{label}")
            yield device
        else:
            print(f"{name}: not measured, since its plug-in, loader or driver is missing")


def parse_options() -> argparse.Namespace:
    groups, precisions = ["nets", "gemm", "conv", "peak"], ["fp32", "fp16"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--library", type=Path, default=Path("build/lib/libtriga.so"), help="the one to measure")
    add("--devices", nargs="+", default=BACKENDS, help="as `triga devices` names them")
    add("--rows", nargs="+", choices=groups, default=groups)
    add("--nets", nargs="+", choices=CONVOLUTIONAL_NETS, default=CONVOLUTIONAL_NETS)
    add("--precisions", nargs="+", choices=precisions, default=precisions, help="of the nets")
    add("--gemm-sizes", nargs="+", type=positive, default=GEMM_SIZES, help="beside CLBlast")
    add("--peak-size", type=positive, help="default: 4096, and 1024 on a software GPU")
    add("--peak-gflops", type=float, help="the device's fp32 peak, to give a share of")
    add("--peer-defaults", action="store_true", help="do not search for a peer's best setting")
    add("--rounds", type=positive, default=3, help="turns of each engine")
    add("--runs", type=positive, default=25, help="frames in a turn, or as many as take 0.5 s")
    add("--timeout", type=positive, default=600, help="seconds to prepare, and for a turn")
    add("--json", type=Path, metavar="FILE", help="also write all figures there, after each row")
    options = parser.parse_args()
    if not options.library.is_file():
        parser.error(f"there is no library at {options.library}")
    options.library = options.library.absolute()
    return options


def main() -> int:
    options = parse_options()
    devices = list(find_devices(options))
    rows = [row for device in devices for row in rows_of(device, options)]
    cores = len(os.sched_getaffinity(0))
    results: list[Result] = []

    def save() -> None:
        report = {"devices": [device._asdict() for device in devices], "rows": results}
        if options.json:
            options.json.write_text(json.dumps(report, indent=1) + "\n")

    save()
    if not rows:
        return 0
    print(f"{LEGEND}\n")
    print_line("device", "work", "type", "Triga, ms", "GFLOP/s", "peer", "ms", "ratio", "")
    with tempfile.TemporaryDirectory() as scratch:
        with ProcessPoolExecutor(cores, PROCESSES) as pool:
            works = {row.work: row for row in rows}.values()
            list(pool.map(partial(write_case, Path(scratch)), works))
        # Each peer that waits holds its weights in every setting.
        batch = 1 if any(device.software for device in devices) else 2 * cores
        for first in range(0, len(rows), batch):
            for result in measure(rows[first : first + batch], Path(scratch), options):
                results.append(result)
                print_result(result)
                save()
    print_means(results)
    return int(any(result["failures"] for result in results))


if __name__ == "__main__":
    sys.exit(main())
