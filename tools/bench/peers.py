# SPDX-License-Identifier: MIT
"""Takes the place of `triga` for one of the engines of engines.py, with the same arguments:
peers.py PEER (run | bench) MODEL (-i INPUT.npy)... --threads N [-o DIR] [--runs N] [--json]
"""

import argparse
import json
import os
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from engines import PEERS, Array, Runner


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
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("command", choices=["run", "bench"])
    parser.add_argument("model", type=Path)
    parser.add_argument("-i", dest="inputs", type=Path, action="append", required=True)
    parser.add_argument("-o", dest="folder", type=Path, default=Path())
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--json", action="store_true", help="bench always prints JSON")
    parser.add_argument("--setting", help="one of the peer's; default: its first")
    options = parser.parse_args()

    # Some peers talk on standard output.
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    peer = PEERS[options.peer]
    module = peer.load()
    x = [np.load(file) for file in options.inputs]

    def open_model() -> Runner:
        return peer.open(
            module, options.model, options.threads, options.setting or peer.settings[0]
        )

    if options.command == "bench":
        print(json.dumps(bench(open_model, x, options.runs)), file=report, flush=True)
        return
    options.folder.mkdir(parents=True, exist_ok=True)
    for index, output in enumerate(open_model()(x)):
        np.save(options.folder / f"{index}_output.npy", output)


if __name__ == "__main__":
    main()
