# SPDX-License-Identifier: MIT
"""The engines that Triga is measured beside.

As a program it takes the place of `triga` for one of them, with the same arguments and results:
peers.py PEER (run | bench) MODEL (-i INPUT.npy)... --threads N [-o DIR] [--runs N] [--json]
"""

import argparse
import importlib
import json
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Runner = Callable[[list[Array]], list[Array]]


def open_onnxruntime(module: ModuleType, model: Path, threads: int) -> Runner:
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    session = module.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def open_litert(module: ModuleType, model: Path, threads: int) -> Runner:
    """With its default delegate, which is XNNPACK."""
    interpreter = importlib.import_module(f"{module.__name__}.interpreter").Interpreter
    session = interpreter(str(model), num_threads=threads)
    session.allocate_tensors()
    sources = [port["index"] for port in session.get_input_details()]
    results = [port["index"] for port in session.get_output_details()]

    def run(inputs: list[Array]) -> list[Array]:
        for index, array in zip(sources, inputs, strict=True):
            session.set_tensor(index, array)
        session.invoke()
        return [session.get_tensor(index) for index in results]

    return run


# By the name of the Python module. A peer is a row here, and its module in BENCH_MODULES.
PEERS: dict[str, Callable[[ModuleType, Path, int], Runner]] = {
    "onnxruntime": open_onnxruntime,
}
ALL_PEERS = {**PEERS, "ai_edge_litert": open_litert}  # those that read no ONNX too


def peak_rss_mib() -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def milliseconds(run: Runner, x: list[Array]) -> float:
    start = time.perf_counter()
    run(x)
    return 1e3 * (time.perf_counter() - start)


def bench(open_model: Callable[[], Runner], x: list[Array], runs: int) -> dict[str, float]:
    interpreter = peak_rss_mib()
    start = time.perf_counter()
    run = open_model()
    run(x)
    first_result = 1e3 * (time.perf_counter() - start)
    times = [milliseconds(run, x) for _ in range(runs)]
    return {
        "min_ms": min(times),
        "median_ms": statistics.median(times),
        "first_result_ms": first_result,
        "peak_rss_mib": peak_rss_mib() - interpreter,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=ALL_PEERS)
    parser.add_argument("command", choices=["run", "bench"])
    parser.add_argument("model", type=Path)
    parser.add_argument("-i", dest="inputs", type=Path, action="append", required=True)
    parser.add_argument("-o", dest="folder", type=Path, default=Path())
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--json", action="store_true", help="bench always prints JSON")
    options = parser.parse_args()

    module = importlib.import_module(options.peer)
    x = [np.load(file) for file in options.inputs]

    def open_model() -> Runner:
        return ALL_PEERS[options.peer](module, options.model, options.threads)

    if options.command == "bench":
        print(json.dumps(bench(open_model, x, options.runs)))
        return
    options.folder.mkdir(parents=True, exist_ok=True)
    for index, output in enumerate(open_model()(x)):
        np.save(options.folder / f"{index}_output.npy", output)


if __name__ == "__main__":
    main()
