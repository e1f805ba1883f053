# SPDX-License-Identifier: MIT
"""Measures Triga beside other engines: fp32, batch 1, in turns, each in a process of its own."""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

import peers
from nets import NETS

TOLERANCE = 3e-4  # of an output's largest magnitude


class Column(NamedTuple):
    title: str
    over_rounds: Callable[[Iterable[float]], float]


# By their keys in the JSON of `triga bench`.
COLUMNS = {
    "min_ms": Column("fastest run, ms", min),
    "median_ms": Column("median, ms", statistics.median),
    "first_result_ms": Column("first result, ms", min),
    "peak_rss_mib": Column("peak memory, MiB", max),
}
CELL = 23

LEGEND = """\
Each cell has Triga's figure, the peer's, and the peer's over Triga's: above 1.00x Triga is ahead.
The first result counts from opening the file, without a compile cache. Triga's memory is the peak
of its whole process; a peer's is the growth of its peak over Python with the peer's modules."""

Figures = dict[str, float]


class Engine(NamedTuple):
    name: str
    command: list[str]
    flags: list[str]

    def call(self, *arguments: object) -> str:
        command = [*self.command, *map(str, arguments), *self.flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)}: exit status {done.returncode}\n{done.stderr}")
        return done.stdout

    def outputs(self, case: list[object]) -> list[peers.Array]:
        with tempfile.TemporaryDirectory() as folder:
            self.call("run", *case, "-o", folder)
            return [np.load(file) for file in sorted(Path(folder).iterdir())]


def agree(ours: list[peers.Array], theirs: list[peers.Array]) -> bool:
    if not ours or [output.shape for output in ours] != [output.shape for output in theirs]:
        return False
    pairs = zip(ours, theirs, strict=True)
    return all(np.abs(a - b).max() <= TOLERANCE * np.abs(b).max() for a, b in pairs)


def write_net(name: str, folder: Path) -> list[object]:
    """Writes a net and a seeded input for it, and returns the arguments that name them."""
    model, sample = folder / f"{name}.onnx", folder / f"{name}.npy"
    net = NETS[name]()
    onnx.save(net, model)
    shape = [dim.dim_value for dim in net.graph.input[0].type.tensor_type.shape.dim]
    np.save(sample, np.random.default_rng(1).standard_normal(shape, np.float32))
    return [model, "-i", sample]


def race(engines: list[Engine], case: list[object], rounds: int, runs: int) -> list[Figures]:
    """Checks that all agree with the first engine, and then returns each one's figures."""
    ours = engines[0].outputs(case)
    for peer in engines[1:]:
        if not agree(ours, peer.outputs(case)):
            sys.exit(f"{case[0]}: the outputs of {engines[0].name} and {peer.name} differ")
    reports = [
        [json.loads(engine.call("bench", *case, "--runs", runs, "--json")) for engine in engines]
        for _ in range(rounds)
    ]
    return [
        {key: column.over_rounds(turn[key] for turn in turns) for key, column in COLUMNS.items()}
        for turns in zip(*reports, strict=True)
    ]


def cpu_name() -> str:
    names = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return str(names[0]) if names else platform.machine()


def print_row(net: str, threads: object, peer: str, cells: Iterable[str]) -> None:
    text = "".join(f"  {cell:>{CELL}}" for cell in cells)
    print(f"{net:14} {threads!s:>7}  {peer:11}{text}", flush=True)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    threads = sorted({1, min(2, len(os.sched_getaffinity(0)))})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triga", default="build/bin/triga", help="the command to measure")
    parser.add_argument("--nets", nargs="+", choices=NETS, default=list(NETS))
    parser.add_argument("--peers", nargs="+", choices=peers.PEERS, default=list(peers.PEERS))
    parser.add_argument("--threads", nargs="+", type=positive, default=threads)
    parser.add_argument("--rounds", type=positive, default=3, help="turns of each engine")
    parser.add_argument("--runs", type=positive, default=25, help="timed runs in a turn")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    os.environ["TRIGA_CACHE_DIR"] = os.devnull
    triga = Engine("triga", [options.triga], ["--devices", "cpu"])
    rivals = [
        Engine(name, [sys.executable, "-B", peers.__file__, name], []) for name in options.peers
    ]
    versions = [triga._replace(flags=[]).call("--version").strip()]
    versions += [f"{name} {importlib.metadata.version(name)}" for name in options.peers]
    print(f"{cpu_name()}; {', '.join(versions)}\n{LEGEND}\n")
    print_row("net", "threads", "peer", (column.title for column in COLUMNS.values()))

    ratios: dict[str, list[Figures]] = {name: [] for name in options.peers}
    with tempfile.TemporaryDirectory() as folder:
        for net in options.nets:
            files = write_net(net, Path(folder))
            for threads in options.threads:
                case = [*files, "--threads", threads]
                ours, *others = race([triga, *rivals], case, options.rounds, options.runs)
                for name, theirs in zip(options.peers, others, strict=True):
                    ratio = {key: theirs[key] / ours[key] for key in COLUMNS}
                    ratios[name].append(ratio)
                    cells = (f"{ours[k]:8.2f}{theirs[k]:8.2f}{ratio[k]:6.2f}x" for k in COLUMNS)
                    print_row(net, threads, name, cells)
    for name, rows in ratios.items():
        means = (statistics.geometric_mean(row[key] for row in rows) for key in COLUMNS)
        print_row("geometric mean", "", name, (f"{mean:.2f}x" for mean in means))


if __name__ == "__main__":
    main()
