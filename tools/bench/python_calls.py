# SPDX-License-Identifier: MIT
"""Measures what a Python call adds to a run, and how two Python threads share the work."""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import triga
from racing import cpu_name, positive

# The shape of each input, and how many pairs of an input and an output there are.
TINY = {"fixed shape": ("[1, 8]", 1), "dynamic shape": ("[n, 8]", 1), "8 in, 8 out": ("[1, 8]", 8)}
SIDE = 384
CALL_ROW = "{:16} {:>8} {:>8} {:>8} {:>13}"
THREAD_ROW = "{:16} {:>10} {:>11} {:>7}"


def save(text: str, path: Path) -> Path:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {text}'), path)
    return path


def tiny(shape: str, pairs: int) -> str:
    inputs, outputs = (", ".join(f"float{shape} {x}{i}" for i in range(pairs)) for x in "xy")
    nodes = "\n".join(f"y{i} = Relu(x{i})" for i in range(pairs))
    return f"({inputs}) => ({outputs}) {{ {nodes} }}"


def sessions(path: Path) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return {
        "triga": triga.InferenceSession(path, devices="cpu", threads=1),
        "onnxruntime": onnxruntime.InferenceSession(path, options),
    }


def seconds_per_run(session: Any, feeds: dict[str, Any], runs: int) -> float:
    session.run(None, feeds)
    start = time.perf_counter()
    for _ in range(runs):
        session.run(None, feeds)
    return (time.perf_counter() - start) / runs


def time_calls(folder: Path, options: argparse.Namespace) -> None:
    print("Microseconds for a run of a tiny model, in the best round.\n")
    print(CALL_ROW.format("model", "C", "Python", "added", "onnxruntime"))
    for name, (shape, pairs) in TINY.items():
        path = save(tiny(shape, pairs), folder / f"{name}.onnx")
        feeds = {f"x{i}": np.zeros((1, 8), np.float32) for i in range(pairs)}
        both, command = sessions(path).values(), [options.c_calls, path, str(options.runs)]
        rounds = [
            [
                float(subprocess.check_output(command)),
                *(seconds_per_run(session, feeds, options.runs) for session in both),
            ]
            for _ in range(options.rounds)
        ]
        c, ours, theirs = np.min(rounds, axis=0) * 1e6
        print(CALL_ROW.format(name, *(f"{x:.2f}" for x in (c, ours, ours - c, theirs))))


def runs_per_second(at_once: list[Any], runs: int) -> float:
    feeds = {"x": np.ones((SIDE, SIDE), np.float32)}
    with ThreadPoolExecutor(len(at_once)) as pool:
        start = time.perf_counter()
        list(pool.map(lambda session: seconds_per_run(session, feeds, runs), at_once))
        return len(at_once) * (runs + 1) / (time.perf_counter() - start)


def time_threads(folder: Path, options: argparse.Namespace) -> None:
    print(f"\nRuns a second of a {SIDE}x{SIDE} product, with a session for each Python thread.\n")
    print(THREAD_ROW.format("engine", "one thread", "two threads", "ratio"))
    square = f"float[{SIDE}, {SIDE}]"
    path = save(f"({square} x) => ({square} y) {{ y = MatMul(x, x) }}", folder / "product.onnx")
    first, second, runs = sessions(path), sessions(path), max(options.runs // 50, 1)
    for name in first:
        rounds = [
            [runs_per_second(some, runs) for some in ([first[name]], [first[name], second[name]])]
            for _ in range(options.rounds)
        ]
        one, two = np.max(rounds, axis=0)
        print(THREAD_ROW.format(name, f"{one:.0f}", f"{two:.0f}", f"{two / one:.2f}x"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("c_calls", type=Path, help="the program that runs a model from C")
    parser.add_argument("--runs", type=positive, default=5000, help="of a tiny model, in a round")
    parser.add_argument("--rounds", type=positive, default=15)
    options = parser.parse_args()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        time_calls(Path(folder), options)
        time_threads(Path(folder), options)


if __name__ == "__main__":
    main()
