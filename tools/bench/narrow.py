# SPDX-License-Identifier: MIT
"""Measures a decoder's matmuls with narrow weights, beside ONNX Runtime's and Triga's floats."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper

import peers
from engines import open_onnxruntime
from nets import Net
from racing import Engine, cpu_name, positive

WIDTH, HIDDEN, BLOCK = 1536, 6144, 32
FLOAT_BITS = 32
INT8_ACCURACY = 4  # MatMulNBits may then round its input to int8

LEGEND = f"""\
Layers of {WIDTH}x{HIDDEN} and back, with integers in blocks of {BLOCK}. For each number of rows:
the fastest run in ms, and Triga's fp32 time over it. The last columns are for the first number.
The error is that against ONNX Runtime's float arithmetic on the same weights, as a share of the
largest output. Memory is counted as in `make bench`."""


class Entry(NamedTuple):
    title: str
    engine: Engine
    bits: int
    tolerance: float
    accuracy: int = 0


def dense(net: Net, x: str, depth: int, columns: int, bits: int, accuracy: int) -> str:
    if bits == FLOAT_BITS:
        return net.op("MatMul", x, net.random(depth**-0.5, depth, columns))
    blocks = depth // BLOCK
    codes = net.rng.integers(256, size=(columns, blocks, BLOCK * bits // 8), dtype=np.uint8)
    scales = net.random(12**0.5 * depth**-0.5 / 2**bits, columns * blocks)
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": BLOCK}
    y = net.op("MatMulNBits", x, net.const(codes, "uint8"), scales, **sizes)
    net.nodes[-1].attribute.append(helper.make_attribute("accuracy_level", accuracy))
    net.nodes[-1].domain = "com.microsoft"
    return y


def write_stack(path: Path, layers: int, bits: int, accuracy: int) -> None:
    net, x = Net(1, WIDTH), "x"
    for _ in range(layers):
        y = net.op("Relu", dense(net, x, WIDTH, HIDDEN, bits, accuracy))
        x = net.op("Add", x, dense(net, y, HIDDEN, WIDTH, bits, accuracy))
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["rows", WIDTH])]
        for name in ("x", x)
    ]
    graph = helper.make_graph(net.nodes, "stack", ends[0], ends[1], net.weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def list_entries(command: str, peer: Engine) -> list[Entry]:
    def triga(*flags: str) -> Engine:
        return Engine("triga", [command], ["--devices", "cpu", *flags])

    low = ["--precision", "low"]
    entries = [
        Entry("triga fp32", triga(), FLOAT_BITS, 1e-4),
        Entry("  precision low", triga(*low), FLOAT_BITS, 1e-2),
        Entry("  and memory low", triga(*low, "--memory", "low"), FLOAT_BITS, 1e-2),
    ]
    for bits in (8, 4):
        entries += [
            Entry(f"triga int{bits}", triga(), bits, 1e-4),
            Entry(f"onnxruntime int{bits}", peer, bits, 1e-4),
            Entry("  input in int8", peer, bits, 5e-2, INT8_ACCURACY),
        ]
    return entries


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triga", default="build/bin/triga", help="the command to measure")
    parser.add_argument("--rows", nargs="+", type=positive, default=[1, 128])
    parser.add_argument("--layers", type=positive, default=4)
    parser.add_argument("--threads", type=positive, default=min(2, len(os.sched_getaffinity(0))))
    return parser.parse_args()


def error_of(entry: Entry, model: Path, sample: Path, exact: Path) -> float:
    runner = open_onnxruntime(onnxruntime, exact, 1)
    (expected,) = runner([np.load(sample)])
    (got,) = entry.engine.outputs([model, "-i", sample, "--threads", 1])
    error = float(np.abs(got - expected).max() / np.abs(expected).max())
    if not error <= entry.tolerance:
        sys.exit(f"{entry.title.strip()}: the output is off by {error:.1e}")
    return error


def main() -> None:
    options = parse_options()
    os.environ["TRIGA_CACHE_DIR"] = os.devnull
    peer = Engine("onnxruntime", [sys.executable, "-B", peers.__file__, "onnxruntime"], [])
    print(f"{cpu_name()}; threads: {options.threads}\n{LEGEND}\n")
    titles = "".join(f"{f'rows: {rows}':>17}" for rows in options.rows)
    print(f"{'':18}{titles}{'error':>9}{'first result, ms':>18}{'peak MiB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        samples = [Path(folder, f"{rows}.npy") for rows in options.rows]
        for rows, sample in zip(options.rows, samples, strict=True):
            np.save(sample, np.random.default_rng(1).standard_normal((rows, WIDTH), np.float32))
        floats: list[float] = []
        for entry in list_entries(options.triga, peer):
            model = Path(folder, f"{entry.bits}-{entry.accuracy}.onnx")
            if not model.exists():
                write_stack(model, options.layers, entry.bits, entry.accuracy)
            error = error_of(entry, model, samples[0], Path(folder, f"{entry.bits}-0.onnx"))
            reports = []
            for rows, sample in zip(options.rows, samples, strict=True):
                case = [model, "-i", sample, "--threads", options.threads]
                runs = 4 + 16 // rows
                reports.append(
                    json.loads(entry.engine.call("bench", *case, "--runs", runs, "--json"))
                )
            times = [report["min_ms"] for report in reports]
            floats = floats or times
            pairs = zip(times, floats, strict=True)
            cells = "".join(f"{ms:10.2f}{plain / ms:6.2f}x" for ms, plain in pairs)
            start, peak = reports[0]["first_result_ms"], reports[0]["peak_rss_mib"]
            print(f"{entry.title:18}{cells}{error:9.0e}{start:18.0f}{peak:10.0f}", flush=True)


if __name__ == "__main__":
    main()
