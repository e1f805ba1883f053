# SPDX-License-Identifier: MIT
"""Measures how the time and memory of loading grow with the number of nodes, in each format."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from chains import CHAINS
from expanding import EXPANDING
from racing import Engine, positive

FORMATS = [*CHAINS, "triga"]
COLUMNS = ["inspect, CPU ms", "first result, CPU ms", "peak memory, MiB"]
LEGEND = """\
Each cell has the figure for the fewer nodes, that for the more, and the growth of the figure over
that of the nodes: 1 is linear. Caches make a large graph somewhat slower for each node. The last
column has the CPU time in which a file with one node more than the limit is refused."""
MAX_NODES = 250_000
MOST_GROWTH = 2.5


def cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (usage.ru_utime + usage.ru_stime)


def measure(triga: Engine, model: Path) -> list[float]:
    """With one timed run the benchmark is nearly all opening and planning."""
    start = cpu_ms()
    triga.call("inspect", model)
    inspected = cpu_ms()
    bench = triga.call("bench", model, "--devices", "cpu", "--threads", 1, "--runs", 1, "--json")
    return [inspected - start, cpu_ms() - inspected, json.loads(bench)["peak_rss_mib"]]


def figures(triga: Engine, name: str, count: int, rounds: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "chain")
        model.write_bytes(CHAINS.get(name, CHAINS["onnx"])(count, 0))
        if name == "triga":
            triga.call("convert", model, "-o", Path(folder, "chain.triga"))
            model = Path(folder, "chain.triga")
        return [
            min(each) for each in zip(*(measure(triga, model) for _ in range(rounds)), strict=True)
        ]


def refusal_ms(triga: str, name: str, content: bytes) -> float:
    with tempfile.NamedTemporaryFile() as model:
        Path(model.name).write_bytes(content)
        start = cpu_ms()
        done = subprocess.run([triga, "inspect", model.name], capture_output=True, text=True)
    if "limit" not in done.stderr and str(MAX_NODES) not in done.stderr:
        sys.exit(f"{name}: no limit is named in: {done.stderr}")
    return cpu_ms() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triga", default="build/bin/triga", help="the command to measure")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--nodes", nargs=2, type=positive, default=[10_000, 100_000])
    parser.add_argument("--rounds", type=positive, default=3, help="runs of each measurement")
    options = parser.parse_args()
    os.environ["TRIGA_CACHE_DIR"] = os.devnull
    triga = Engine("triga", [options.triga], [])
    few, many = options.nodes

    print(f"{few:,} and {many:,} nodes.\n{LEGEND}\n")
    print(f"{'format':12}" + "".join(f"{title:>24}" for title in COLUMNS) + "  refusal, ms")
    worst = 0.0
    for name in options.formats:
        small, large = (figures(triga, name, count, options.rounds) for count in (few, many))
        cells = [(a, b, b / a * few / many) for a, b in zip(small, large, strict=True)]
        row = "".join(f"{a:10.1f}{b:8.1f}{up:6.2f}" for a, b, up in cells)
        if name in CHAINS:
            row += f"{refusal_ms(options.triga, name, CHAINS[name](1, MAX_NODES)):13.0f}"
        print(f"{name:12}{row}", flush=True)
        worst = max(worst, *(up for _, _, up in cells))
    print("\nCPU ms in which a file of 32 MiB that expands past a limit is refused:")
    for name, write in EXPANDING.items():
        print(f"{name:28}{refusal_ms(options.triga, name, write()):6.0f}", flush=True)
    if worst > MOST_GROWTH:
        sys.exit(f"a figure grows {worst:.1f} times as fast as the nodes")


if __name__ == "__main__":
    main()
