# SPDX-License-Identifier: MIT
"""Measures Triga beside other engines: fp32, in turns, each in a process of its own."""

import argparse
import importlib.metadata
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import onnx

import chart
from engines import PEERS
from entrants import Field, Figures, Race, one_and_two, race_parser, triga_on_cpu
from nets import NETS
from racing import Engine, cpu_name, positive
from trained import TRAINED, Missing, write_trained

# By their keys in the JSON of `triga bench`.
COLUMNS = {
    "min_ms": "fastest run, ms",
    "median_ms": "median, ms",
    "first_result_ms": "first result, ms",
    "peak_rss_mib": "peak memory, MiB",
}
CELL = 17
# Each has a table and a summary of its own.
GROUPS = {"nets": list(NETS), "trained": list(TRAINED), "models": []}

Races = dict[tuple[str, int], Race]  # by net and threads

LEGEND = """\
Beside a peer's figure is that over Triga's: above 1.00x Triga is ahead. The share of the peak
counts the multiplies of the plain algorithm, so Winograd's can pass 100%. The first result counts
from opening the file, without a compile cache. Triga's memory is the peak of its whole process;
a peer's is the growth of its peak over Python with the peer's modules."""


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


def fields(triga: Engine, group: str, names: list[str]) -> Iterator[Field]:
    """The files of each last until the next."""
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            model, originals = Path(folder, f"{name}.onnx"), {}
            if group == "models":
                model = Path(name).absolute()
            elif group == "nets":
                onnx.save(NETS[name](), model)
            else:
                try:
                    originals = write_trained(name, model)
                except Missing as reason:
                    print_row(name, "", "", [f"left out: {reason}"])
                    continue
            yield Field(triga, model, Path(folder), originals)


def race_all(group: Iterable[Field], peaks: dict[int, float], options: argparse.Namespace) -> Races:
    print_row("net", "threads", "engine", [*COLUMNS.values(), "of the peak"])
    races = {}
    for field in group:
        net = field.model.stem
        for peer, reason in field.invite(options.peers).items():
            print_row(net, "", peer, [f"left out: {reason}"])
        for threads in options.threads:
            figures = races[net, threads] = field.race(threads, options.rounds, options.runs)
            print_race(net, threads, figures, 1e-6 * field.flops / peaks[threads])
    if races:
        print_summary(list(races.values()), options.peers)
    return races


def draw_chart(races: Races, most: int) -> str:
    times = {
        net: {engine: own["min_ms"] for engine, own in figures.items()}
        for (net, threads), figures in races.items()
        if threads == most
    }
    return chart.draw(f"Fastest run in ms; float32, batch 1, threads: {most}, {cpu_name()}", times)


def parse_options() -> argparse.Namespace:
    parser = race_parser(__doc__)
    add = parser.add_argument
    add("--nets", nargs="*", choices=NETS, help="with no names, all")
    add("--trained", nargs="*", choices=TRAINED, help="with no names, all")
    add("--models", nargs="+", help="files, with fixed float32 inputs")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    add("--threads", nargs="+", type=positive, default=one_and_two())
    add("--memory", choices=["normal", "low"], default="normal", help="Triga's setting")
    add("--chart", type=Path, help="an SVG file, for the first table's runs on the most threads")
    parser.epilog = "Without --nets, --trained and --models, it measures all of the first two."
    options = parser.parse_args()
    asked = [group for group in GROUPS if getattr(options, group) is not None]
    options.groups = {
        group: getattr(options, group) or GROUPS[group] for group in asked or ["nets", "trained"]
    }
    return options


def main() -> None:
    options = parse_options()
    triga = triga_on_cpu(options.build, "--memory", options.memory)
    versions = [triga._replace(flags=[]).call("--version").strip()]
    versions += [f"{it} {importlib.metadata.version(PEERS[it].package)}" for it in options.peers]
    peaks = {count: measure_peak(f"{options.build}/bench/peak", count) for count in options.threads}
    rates = " and ".join(f"{rate:.0f}" for rate in peaks.values())
    print(f"{cpu_name()}, with a peak of {rates} GFLOP/s; {', '.join(versions)}\n{LEGEND}")

    for index, (group, names) in enumerate(options.groups.items()):
        print()
        races = race_all(fields(triga, group, names), peaks, options)
        if options.chart and not index:
            options.chart.write_text(draw_chart(races, max(options.threads)))


if __name__ == "__main__":
    main()
