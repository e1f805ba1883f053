# SPDX-License-Identifier: MIT
"""Measures the NPU's simulator beside the CPU, and devices' cached starts beside their compiles."""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import onnx

from nets import NETS

ROUNDS = 7
NO_CACHE = "/dev/null/cache"


def call(triga: str, cache: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, "TRIGA_CACHE_DIR": cache}
    command = [triga, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True)


def first_job(log: str) -> tuple[int, int]:
    """Its cycles, and those on a MAC array."""
    cycles, busy = re.findall(r"a job of (\d+) cycles, (\d+) of", log)[0]
    return int(cycles), int(busy)


def simulate(triga: str, name: str, model: Path) -> None:
    precisions = {"cpu": "normal", "npu-sim": "low"}
    fastest = {"cpu": float("inf"), "npu-sim": float("inf")}
    for device in list(fastest) * ROUNDS:
        flags = ["--devices", device, "--threads", 1, "--runs", 10, "--json", "-v"]
        done = call(triga, NO_CACHE, "bench", model, *flags, "--precision", precisions[device])
        fastest[device] = min(fastest[device], json.loads(done.stdout)["min_ms"])
    cycles, busy = first_job(done.stderr)
    normal = call(triga, NO_CACHE, "bench", model, "--devices", "npu-sim", "--runs", 1, "-v")
    cpu, simulator = fastest.values()
    print(f"{name:14}{cycles / 1e6:11.2f}{busy / cycles:10.0%}{simulator:12.1f}", end="")
    print(f"{cpu:8.1f}{simulator / cpu:8.2f}{first_job(normal.stderr)[0] / 1e6:19.2f}")


def start(triga: str, device: str, model: Path, cache: str) -> None:
    """Times all of `triga plan`. The compile writes no entry; the first round fills the cache."""
    fastest = {NO_CACHE: float("inf"), cache: float("inf")}
    for folder in list(fastest) * (ROUNDS + 1):
        began = time.perf_counter()
        call(triga, folder, "plan", model, "--devices", device, "--threads", 1, "--no-predict")
        fastest[folder] = min(fastest[folder], 1000 * (time.perf_counter() - began))
    compiled, cached = fastest.values()
    print(f"{device:14}{compiled:11.1f}{cached:10.1f}{compiled / cached:8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triga", default="build/bin/triga", help="the command to measure")
    parser.add_argument("models", nargs="*", type=Path, help="further ones to simulate")
    options = parser.parse_args()
    triga = options.triga
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        print("The simulated NPU at precision low: its cycles, and its time on one core, in ms.")
        print(f"{'net':14}{'Mcycles':>11}{'MAC busy':>10}{'simulator':>12}", end="")
        print(f"{'CPU':>8}{'ratio':>8}{'Mcycles at normal':>19}")
        for name, build in NETS.items():
            onnx.save(build(), Path(scratch, name))
            simulate(triga, name, Path(scratch, name))
        for model in options.models:
            simulate(triga, model.stem[:14], model)
        print("\nStarting ResNet-50, in ms.")
        print(f"{'device':14}{'compiled':>11}{'cached':>10}{'ratio':>8}")
        for device in json.loads(call(triga, NO_CACHE, "devices", "--json").stdout)["devices"]:
            if device["version"]:
                start(triga, device["name"], Path(scratch, "resnet50"), f"{scratch}/cache")


if __name__ == "__main__":
    main()
