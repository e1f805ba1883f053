# SPDX-License-Identifier: MIT
"""Measures Triga beside other engines: fp32, in turns, each in a process of its own."""

import argparse
import importlib.metadata
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import onnx

import chart
from engines import PEERS
from entrants import Entrant, Field, Unfit, fastest
from nets import NETS
from racing import Engine, cpu_name, positive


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
CELL = 17

LEGEND = """\
Beside a peer's figure is that over Triga's: above 1.00x Triga is ahead. The share of the peak
counts the multiplies of the plain algorithm, so Winograd's can pass 100%. The first result counts
from opening the file, without a compile cache. Triga's memory is the peak of its whole process;
a peer's is the growth of its peak over Python with the peer's modules."""

Figures = dict[str, float]
Race = dict[str, Figures]  # by engine, from Triga on


def race(entrants: list[Entrant], threads: int, options: argparse.Namespace) -> Race:
    rounds = [[it.bench(threads, options.runs) for it in entrants] for _ in range(options.rounds)]
    return {
        entrant.engine.name: {
            key: column.over_rounds(turn[key] for turn in turns) for key, column in COLUMNS.items()
        }
        for entrant, turns in zip(entrants, zip(*rounds, strict=True), strict=True)
    }


def measure_peak(program: str, threads: int) -> float:
    """The GFLOP/s of so many cores at once."""
    running = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in range(threads)]
    return sum(float(process.communicate()[0]) for process in running)


def print_row(net: str, threads: object, engine: str, cells: Iterable[str]) -> None:
    text = "".join(f" {cell:>{CELL}}" for cell in cells)
    print(f"{net[:24]:24} {threads!s:>7}  {engine:11}{text}", flush=True)


def print_race(net: str, threads: int, figures: Race, peak_ms: float) -> None:
    for engine, own in figures.items():
        ratios = (f"{own[key] / figures['triga'][key]:6.2f}x" for key in COLUMNS)
        cells = [
            f"{own[key]:.2f}{ratio if engine != 'triga' else '':7}"
            for key, ratio in zip(COLUMNS, ratios, strict=True)
        ]
        print_row(net, threads, engine, [*cells, f"{peak_ms / own['min_ms']:.0%}"])


def print_summary(races: list[Race], peers: list[str]) -> None:
    def row(title: str, engine: str, ratios: list[Figures], over: Callable[..., float]) -> None:
        cells = (f"{over([each[key] for each in ratios]):.2f}x" for key in COLUMNS)
        print_row(title, "", engine, cells)

    def over_ours(figures: Race, names: list[str]) -> Figures:
        best = {
            key: min(figures[name][key] for name in names if name in figures) for key in COLUMNS
        }
        return {key: best[key] / figures["triga"][key] for key in COLUMNS}

    for name in peers:
        if ratios := [over_ours(figures, [name]) for figures in races if name in figures]:
            row("geometric mean", name, ratios, statistics.geometric_mean)
    ratios = [over_ours(figures, peers) for figures in races]
    row("geometric mean", "best peer", ratios, statistics.geometric_mean)
    row("least", "best peer", ratios, min)


def model_files(options: argparse.Namespace) -> Iterator[tuple[Path, Path]]:
    """Each model, and a folder that lasts until the next."""
    nets = options.nets or ([] if options.models else NETS)
    for net in [*nets, *options.models]:
        with tempfile.TemporaryDirectory() as folder:
            model = net.absolute() if isinstance(net, Path) else Path(folder, f"{net}.onnx")
            if not isinstance(net, Path):
                onnx.save(NETS[net](), model)
            yield model, Path(folder)


def gather_peers(field: Field, names: list[str]) -> list[list[Entrant]]:
    peers = []
    for name in names:
        try:
            peers.append(field.enter(name))
        except Unfit as reason:
            print_row(field.model.stem, "", name, [f"left out: {reason}"])
    if not peers:
        sys.exit(f"{field.model}: no peer confirms Triga's outputs")
    return peers


def parse_options() -> argparse.Namespace:
    threads = sorted({1, min(2, len(os.sched_getaffinity(0)))})
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", default="build", help="the build folder to measure")
    add("--nets", nargs="+", choices=NETS, help="default: all, unless there are --models")
    add("--models", nargs="+", type=Path, default=[], help="files, with fixed float32 inputs")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    add("--threads", nargs="+", type=positive, default=threads)
    add("--memory", choices=["normal", "low"], default="normal", help="Triga's setting")
    add("--rounds", type=positive, default=3, help="turns of each engine")
    add("--runs", type=positive, default=25, help="timed runs in a turn")
    add("--chart", type=Path, help="an SVG file, for the fastest runs on the most threads")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    os.environ["TRIGA_CACHE_DIR"] = os.devnull
    flags = ["--devices", "cpu", "--memory", options.memory]
    triga = Engine("triga", [f"{options.build}/bin/triga"], flags)
    versions = [triga._replace(flags=[]).call("--version").strip()]
    versions += [f"{it} {importlib.metadata.version(PEERS[it].package)}" for it in options.peers]
    peaks = {count: measure_peak(f"{options.build}/bench/peak", count) for count in options.threads}
    rates = " and ".join(f"{rate:.0f}" for rate in peaks.values())
    print(f"{cpu_name()}, with a peak of {rates} GFLOP/s; {', '.join(versions)}\n{LEGEND}\n")
    print_row("net", "threads", "engine", [*(it.title for it in COLUMNS.values()), "of the peak"])

    races: dict[tuple[str, int], Race] = {}
    for model, folder in model_files(options):
        field = Field(triga, model, folder)
        peers = gather_peers(field, options.peers)
        for threads in options.threads:
            entrants = [field.ours, *(fastest(settings, threads) for settings in peers)]
            figures = races[model.stem, threads] = race(entrants, threads, options)
            print_race(model.stem, threads, figures, 1e-6 * field.flops / peaks[threads])
    print_summary(list(races.values()), options.peers)
    if options.chart:
        most = max(options.threads)
        times = {
            net: {engine: own["min_ms"] for engine, own in figures.items()}
            for (net, threads), figures in races.items()
            if threads == most
        }
        title = f"Fastest run in ms; float32, batch 1, threads: {most}, {cpu_name()}"
        options.chart.write_text(chart.draw(title, times))


if __name__ == "__main__":
    main()
